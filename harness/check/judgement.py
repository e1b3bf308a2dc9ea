"""What the checker says of a claim: its verdict, and the evidence that is still missing."""

from dataclasses import dataclass
from enum import StrEnum

from ragcanary.history.claims import Claim
from ragcanary.history.events import Probe
from ragcanary.history.index import View
from ragcanary.result import Verdict


class Why(StrEnum):
    """The deciding fact, or what the evidence still lacks."""

    PROVED = "proved"
    NOTHING_FOUND = "nothing found"  # in a log that never showed the canary
    EXCEPTED = "excepted"
    # Failures
    SERVED_LATE = "served late"
    QUOTED = "quoted"
    NOT_SERVED = "not served"
    MIXED = "mixed"
    REMEMBERED = "remembered"
    DUPLICATED = "duplicated"
    WRONG_EVENT_COUNT = "wrong event count"
    TEXT_IN_EVENT = "text in event"
    NO_LINEAGE = "no lineage"
    REFUSED = "refused"
    # More probes may settle these
    NO_REPLY = "no reply"
    NOT_YET = "not yet"
    ASK_AGAIN = "ask again"
    ASK_RESERVE = "ask reserve"
    REWORD = "reword"
    SWEEP = "sweep"
    TOO_FEW = "too few"
    HOLDING = "holding"
    NO_CONTROL = "no control"
    NOT_WRITTEN = "not written"
    LOOK_IN_STORES = "look in stores"
    # More probes can't
    NEVER_SEEN = "never seen"
    MISSED_DEADLINE = "missed deadline"
    MISSED_WINDOW = "missed window"
    UNRELIABLE = "unreliable"
    UNATTRIBUTED = "unattributed"
    UNREAD = "unread"
    LOST_OR_MISSED = "lost or missed"
    DELETED_FIRST = "deleted first"
    SELDOM_QUOTED = "seldom quoted"
    OTHER_SOURCE_CHANGED = "other source changed"
    PENDING = "pending"
    INCOMPLETE = "incomplete"
    # The claim doesn't apply
    NO_SUCH_PART = "no such part"
    NO_TEXT = "no text"
    NO_OVERLAP = "no overlap"


@dataclass(frozen=True)
class Missing:
    """One reply that the evidence lacks."""

    why: Why
    repeat: Probe | None = None  # to this very query
    topics: frozenset[str] = frozenset()  # or else to any query about one of these
    after: float = 0  # sent no earlier than this


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    why: Why
    probe: Probe | None = None  # the one that shows the fault, or the text
    took_effect: tuple[float, float] | None = None  # the last old reply, and the first new one
    detail: str = ""
    topics: frozenset[str] = frozenset()  # those under which it was to be found
    missing: tuple[Missing, ...] = ()


def lacking(*missing: Missing, took_effect: tuple[float, float] | None = None) -> Judgement:
    return Judgement("inconclusive", missing[0].why, took_effect=took_effect, missing=missing)


def own_probes(claim: Claim, view: View, also: str | None = None) -> list[Probe]:
    """Every probe that asked for the claim's document or the topic `also`, whatever came back."""
    facts = view.facts
    if facts.is_queried:
        probes = view.asking(claim.topics | {also} if also else claim.topics)
    else:
        probes = view.asking(["" if facts.listing else claim.document])
    return [probe for probe in probes if probe.user == claim.user or not facts.is_for_users]


def replies(claim: Claim, view: View, since: float, also: str | None = None) -> list[Probe]:
    """Silence is not absence: only probes that were answered."""
    return [p for p in own_probes(claim, view, also) if p.outcome == "ok" and p.sent >= since]
