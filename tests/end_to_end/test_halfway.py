"""A scenario tries more than the simplest case of what its title says."""

import pytest

from tests.end_to_end.cli import BROKEN, PASS, run
from tests.stacks import halfway
from tests.stacks.catalogue import HALFWAY

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("name", "stack"), HALFWAY.items(), ids=HALFWAY)
def test_only_the_sound_twin_passes(serve, name, stack):
    status, verdict = (PASS, "pass") if stack in halfway.SOUND else (BROKEN, "fail")
    outcome = run(serve(name), "--only", stack.scenarios).expect(status)
    assert outcome.having(verdict) == set(stack.scenarios.split(","))
