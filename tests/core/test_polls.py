"""When a watch polls, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

from ragcanary.probe import lags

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
