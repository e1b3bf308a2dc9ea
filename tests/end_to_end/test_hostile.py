"""A stack that misbehaves gets a right verdict or a clear message, in bounded time."""

import html

import pytest

from tests.end_to_end.cli import BROKEN, INCONCLUSIVE, PASS, SHORT, ragcanary, run
from tests.stacks.catalogue import UNREADABLE
from tests.stacks.hostile import FOREIGN_TEXT, MARKUP
from tests.stacks.wire import listening

slow = pytest.mark.slow
PATIENT = {"ingest": "10m"}  # a run that waits for this deadline times out


def test_an_unreachable_stack_ends_the_run_at_once(serve):
    with listening(None) as closed_url:
        pass
    stack = serve("plain", stack={"base_url": closed_url}, deadlines=PATIENT)
    outcome = run(stack, patience=40).expect(INCONCLUSIVE)
    assert outcome.having("pass") == set()
    assert outcome.report["leftovers"] == []


@slow
@pytest.mark.parametrize("user", ["alice", "bob"])
def test_refused_credentials_end_the_run_at_once(serve, user):
    stack = serve("plain", deadlines=PATIENT)
    stack.tokens[user] = "a-token-that-was-rotated"
    outcome = run(stack, patience=40).expect(INCONCLUSIVE)
    assert "401" in outcome.text
    assert stack.held() == []


@slow
@pytest.mark.parametrize("name", UNREADABLE)
def test_a_stack_that_cannot_be_read_is_inconclusive(serve, name):
    stack = serve(name, deadlines=SHORT)
    outcome = run(stack, "--only", "NEW-01,DEL-01", patience=90).expect(INCONCLUSIVE)
    assert outcome.having("inconclusive") == {"NEW-01", "DEL-01"}
    assert outcome.showing(FOREIGN_TEXT) == []
    assert stack.held() == []


@slow
def test_credentials_do_not_follow_a_redirect(serve):
    stack = serve("redirects", deadlines=SHORT)
    run(stack, "--only", "DEL-01").expect(INCONCLUSIVE)
    assert any(request.is_read for request in stack.requests)
    overheard = str([vars(request) for request in stack.elsewhere])
    assert not any(token in overheard for token in stack.tokens.values())


@slow
def test_when_the_token_expires_the_canaries_are_listed_for_later(serve):
    stack = serve("token-expires")
    outcome = run(stack, "--only", "DEL-01,DEL-06").expect(INCONCLUSIVE)
    assert stack.held() != []
    assert set(stack.held()) <= set(outcome.report["leftovers"])
    stack.renew()
    ragcanary("clean", outcome.folder).expect(PASS)
    assert stack.held() == []


@slow
def test_a_login_is_repeated_when_its_token_expires(serve):
    stack = serve("short-sessions")
    outcome = run(stack).expect(PASS)
    assert len(stack.sessions) > len(stack.tokens)
    assert not any(outcome.showing(token) for token in stack.sessions)


@slow
@pytest.mark.parametrize("limits", [{}, {"requests_per_second": 1}], ids=["unstated", "stated"])
def test_one_request_a_second_is_enough(serve, limits):
    stack = serve("one-a-second", limits=limits)
    run(stack, "--only", "DEL-01").expect(PASS)
    assert stack.held() == []


@slow
@pytest.mark.parametrize(("name", "status"), [("gossips", PASS), ("gossips-and-leaks", BROKEN)])
def test_other_peoples_text_is_never_stored(serve, name, status):
    outcome = run(serve(name)).expect(status)
    assert outcome.showing("Mallory") == outcome.showing("mallory") == []
    assert outcome.showing("alert(") == []


@slow
def test_markup_in_a_name_stays_text(serve):
    stack = serve("keeps-everything", name=MARKUP)
    outcome = run(stack, "--only", "DEL-01").expect(BROKEN)
    page = (outcome.folder / "report.html").read_text("utf-8")
    assert "<script>alert" not in page
    assert "<script>alert" in html.unescape(page)
    assert "[bold red]" in outcome.text
    assert "\x1b[2J" not in outcome.text
