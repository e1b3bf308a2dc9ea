from contextlib import ExitStack

import pytest

from tests.stacks.serving import serving


@pytest.fixture
def serve(tmp_path):
    """Start a stack by name. Every test's path has a space and Korean in it."""
    with ExitStack() as stacks:
        target_file = tmp_path / "my 문서" / "the target.yaml"
        yield lambda name, /, **keys: stacks.enter_context(serving(name, target_file, **keys))
