import sys
from textwrap import dedent

import pytest

from ragcanary.target.load import load_target


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads the text as a target file, with the keyword arguments as modules beside it."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    targets = []

    def load(text, **modules):
        for name, source in modules.items():
            (tmp_path / f"{name}.py").write_text(dedent(source), encoding="utf-8")
        path = tmp_path / "target.yaml"
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
        targets.append(load_target(path))
        return targets[-1]

    yield load
    for target in targets:
        if target.stack:
            target.stack.close()
