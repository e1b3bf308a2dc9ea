"""When a watch polls, on a clock that the test moves."""

from collections import defaultdict
from types import SimpleNamespace

import pytest

from ragcanary.probe import lags
from ragcanary.probe.watches.gone import GoneWatch
from tests.core.histories import gone, history_of

DEADLINE = 90


@pytest.mark.parametrize("reply_takes", [0.001, 0.4, 8])
def test_a_slow_reply_does_not_put_off_the_poll_after_the_deadline(monkeypatch, reply_takes):
    clock = [0.0]
    monkeypatch.setattr(lags, "now", lambda: clock[-1])
    halt = SimpleNamespace(sleep_until=lambda moment: clock.append(max(clock[-1], moment)))
    claim = SimpleNamespace(since=0, deadline=DEADLINE, is_setup=False)
    polls = lags.Polls(lags.Lag.expected(1), halt, claim, usual=1, coarse=True)
    sent = 0
    while sent <= DEADLINE:
        polls.wait(float("inf"))
        sent = clock[-1]
        clock.append(sent + reply_takes)
    assert sent <= DEADLINE + reply_takes + 0.02


def test_after_one_lasting_leak_other_failures_there_are_watched_only_for_the_hold(monkeypatch):
    clock = [DEADLINE + 1]
    monkeypatch.setattr("ragcanary.probe.watches.gone.now", lambda: clock[-1])
    asker = SimpleNamespace(
        lags=defaultdict(lags.Lag),
        surfaces=defaultdict(lambda: SimpleNamespace(is_queried=False)),
        history=history_of([]),
        grace=lambda claim: 30,
    )

    def watched_for(surface):
        claim = gone(surface=surface, since=0, made=0, deadline=DEADLINE, hold=2)
        return GoneWatch(asker, None, claim).grace_ends() - claim.due

    first = GoneWatch(asker, None, gone(since=0, made=0, deadline=DEADLINE, hold=2))
    first.ask = lambda missing: None
    first.pause_in_grace = lambda: clock.append(first.grace_ends())
    leak = SimpleNamespace(probe=SimpleNamespace(topic="a", sent=DEADLINE), took_effect=None)
    assert first.see_if_it_clears(leak)
    assert watched_for("it") == 30
    assert not first.see_if_it_clears(leak)
    assert (watched_for("it"), watched_for("another")) == (2, 30)
