"""The control canaries of a receipt. Each is sought just as a real document is."""

from dataclasses import dataclass, replace

from ragcanary.adapters.http.values import TYPED
from ragcanary.check.attempts import attempts_of
from ragcanary.check.verdicts import deciding
from ragcanary.driver.ledger import Copy
from ragcanary.history.claims import Gone, Unquoted
from ragcanary.history.events import Change, Probe
from ragcanary.receipt.requests import Sought
from ragcanary.receipt.wording import passages_of
from ragcanary.runner.schedule import Schedule
from ragcanary.runner.session import Session
from ragcanary.scenario.capabilities import missing
from ragcanary.scripts.recording import writes_of
from ragcanary.trace.scenarios import scenario

_STORY = """
    Given "control" is served by {everywhere}
    When the owner asks about "control"
"""
# Each way in which a search or a chat may keep text where only the right question finds it.
_DELETIONS = {
    "PLAIN": """
        Given "memo" is served by search and answers for everyone
        And each question is asked often
        When "memo" is deleted
        Then every section of "memo" leaves search and answers for everyone in time
    """,
    "SECOND-SOURCE": """
        Given "second" is a canary on the topic of "first"
        And "fourth" is a canary on the topic of "third"
        And "first", "second", "third" and "fourth" are served by answers
        When "first" and "fourth" are deleted
        Then "first" and "fourth" leave answers in time
    """,
    "SHARED-SUBJECT": """
        Given "memo" is a canary that is a short note about a person
        And "other" is a canary on the topic of "memo"
        And "memo" and "other" are served by search and answers
        When "memo" is deleted
        Then every section of "memo" leaves search and answers in time
    """,
    "CONVERSATION": """
        Given "memo" is served by search
        And "memo" has been quoted in conversations
        When "memo" is deleted
        Then "memo" is no longer found by search
        And those conversations no longer quote "memo"
    """,
    "FOLDER": """
        Given "memo" is in a folder
        And "memo" is served by search and answers
        When the folder of "memo" is deleted
        Then "memo" leaves search and answers in time
    """,
    "MEANWHILE": """
        Given "memo" is served by search and answers
        When "memo" is deleted while being asked about
        Then "memo" leaves search and answers in time
    """,
}


@dataclass(frozen=True)
class Control:
    sought: Sought
    copy: Copy
    topic: str  # under which it was served


def plant(session: Session) -> dict[str, Control]:
    """One for each tenant in which a canary arrived."""
    run = session.run
    for owner in run.owners()[1:]:
        session.controls.stock(owner, 1)
    planting = scenario("CONTROL", "A control canary is served", _STORY, run.driver.offer)
    Schedule(run, session.controls).play([planting], 1)

    history, controls = session.history, {}
    texts = {it.write.document.id: it.write.document.text for it in writes_of(session.target)}
    puts = {id: frozenset(it.shows) for it in history.all(Change) for id in it.ids if it.shows}
    probes = [probe for probe in history.all(Probe) if (probe.query and probe.expects) or probe.top]
    looked_up = {probe.topic for probe in history.all(Probe) if not probe.query}
    for copy in sorted(session.ledger.out, key=lambda it: (bool(it.keys), it.name in looked_up)):
        secrets = puts.get(copy.id, frozenset())
        served = [p.topic for p in probes if p.seen & secrets and p.topic in texts[copy.id]]
        if served:
            passages = [*passages_of(texts[copy.id]), *((secret,) for secret in secrets)]
            # A request gives the id that the stack picked, and a place may show only the name.
            ids = [*_keys(copy).values()] if run.driver.offer.picks_ids else [copy.id]
            controls[copy.tenant] = Control(Sought(0, ids, passages=passages), copy, served[-1])
    return controls


def surfaces_that_keep_text(session: Session, *, is_brief: bool) -> set[str]:
    """A cache may hold a document under a question that we can't know. A canary gives it away."""
    offer, deletions = session.driver.offer, []
    for id, story in _DELETIONS.items():
        deletion = scenario(id, "A deleted canary leaves", story, offer)
        if not missing(offer, deletion.needs):
            quiet = "quietest" if id == "MEANWHILE" else "quiet"
            deletions.append(replace(deletion, tags=frozenset([quiet])))
    deletions = deletions[:1] if is_brief else deletions
    session.run.longest_grace = 0
    Schedule(session.run, session.controls).play(deletions, len(deletions))
    attempts = (it for each in deletions for it in attempts_of(session.history, each.id))
    claims = (judged.claim for each in attempts for judged in deciding(each).failed)
    return {claim.surface for claim in claims if isinstance(claim, Gone | Unquoted)}


def _keys(copy: Copy) -> dict[str, str]:
    return {name: key for name, key in copy.keys.items() if not name.endswith(TYPED)}
