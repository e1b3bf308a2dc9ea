import pytest

from ragcanary.evidence.events import Began, Claimed, Ended
from ragcanary.evidence.takes import deciding, takes_of
from tests.core.histories import DUE, gone, history_of, primed, probe


@pytest.mark.parametrize(("is_after_repeat", "verdict"), [(False, "pass"), (True, "fail")])
def test_a_repeat_answers_only_for_what_failed_before_it(is_after_repeat, verdict):
    history = history_of([primed(), probe(DUE + 1, seen=["first"])])

    def play():
        take = history.append(Began(scenario="DEL-01", at=0)).seq
        history.append(Ended(take=take, at=0, outcome="complete"))
        return take

    leak = Claimed(take=play(), step=0, claim=gone())
    if not is_after_repeat:
        history.append(leak)
    play()
    if is_after_repeat:
        history.append(leak)
    [takes] = takes_of(history, "DEL-01")
    assert deciding(takes).verdict == verdict
