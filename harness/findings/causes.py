"""What the evidence says of a failure's cause, and what to change when a claim is undecided.

Each cause states what was seen, then what that points to, then the fix. Where the history fits
several causes, it says that the cause is unknown.
"""

from collections.abc import Sequence

from ragcanary.adapters.port import RowState
from ragcanary.check.attempts import judged_claims
from ragcanary.check.judgement import Judgement, Why, own_probes
from ragcanary.check.leaks import Leak
from ragcanary.findings.places import Place
from ragcanary.history.claims import Claim, Gone, Shows
from ragcanary.history.events import Probe
from ragcanary.history.index import View

_IF_REMOVED = "If the stack has removed the conversation, describe that reply with `absent_if`."
_OF_FAILURES = {
    Why.MIXED: "The new version is served before the old one is closed. Build the new version "
    "aside, and switch to it in one commit.",
    Why.REMEMBERED: "The old words still rank the document first, so its old vector or terms are "
    "still indexed. Index each edited chunk anew, and remove its old entry.",
    Why.DUPLICATED: "The write added chunks, and kept those that the document had. Replace them.",
    Why.WRONG_EVENT_COUNT: "A delete's event is lost, or is written more than once. Write it with "
    "the delete, and key it by the delete's own id.",
    Why.TEXT_IN_EVENT: "The event copies text of the document. Record only its key and the reason.",
    Why.NO_LINEAGE: "Some chunks lack a field that the target file maps. Write it into each chunk.",
    Why.QUOTED: "A stored conversation keeps the text that it was given, and passes it on. Store "
    "each turn with its sources, and leave it out once the user can no longer read one of them.",
    Why.REFUSED: "One call accepted the document, and another refused it. Make the calls agree on "
    "which documents exist and which ids are valid.",
}
_OF_STATES: dict[RowState, str] = {
    "old version": "Earlier versions of the table hold the text. Clean "
    "up its old versions within the purge deadline.",
    "write-ahead log": "The write-ahead log holds the text. "
    "Checkpoint and truncate that log within the purge deadline.",
    "free space": "The file's free space holds bytes of deleted rows. "
    "Compact the file, or make deletes overwrite their rows.",
}
_STILL_SERVED = {
    "access": "The user still gets the text after the change of readers.",
    "old text": "The replaced text is still served after the edit.",
}


def of_leak(leak: Leak, places: Sequence[Place]) -> str:
    if leak.claim.subject == "id":
        return "The store holds the source's own id. Write a pseudonymous key in its place."
    if not leak.view.facts.is_for_users:
        return _in_a_store(leak, {state for _, state in places})
    if leak.claim.subject == "forbidden":
        return _never_allowed(leak)
    if leak.wavers:
        return (
            "The same question gets the text on some tries and not on others. That points to a "
            "replica or a process that missed the change. Send each change to all of them."
        )
    if leak.may_be_cached and not leak.secrets:
        return (
            "The text is gone, but a question that was asked before still cites the document. "
            "Build the list of sources anew for each reply."
        )
    if leak.is_cached:
        return (
            "Only questions that were asked before the change still show the text. That points to "
            "a cache. Key its entries by their sources' versions and readers, or erase them on a "
            "change."
        )
    if leak.may_be_cached and leak.is_under_shared_topic:
        return (
            "The text shows only under a topic that it shares with another document. The cause is "
            "unknown. Look for anything that is built from several documents, such as a summary or "
            "a stored answer, and rebuild it when one of them changes."
        )
    if cause := _by_its_timing(leak):
        return cause
    if not leak.secrets:
        return (
            "The text is gone, but a hit or a citation still names the document. Remove that too."
        )
    seen = _STILL_SERVED.get(leak.claim.subject, "The text is still served after the change.")
    return (
        f"{seen} The cause is unknown. Check that the change reaches every index that "
        f"{leak.claim.surface} reads, and all of the document's chunks there."
    ) + _if_administrator(leak)


def _in_a_store(leak: Leak, states: set[RowState]) -> str:
    fixes = [fix for state, fix in _OF_STATES.items() if state in states]
    return " ".join([_in_live_rows(leak), *fixes] if "live" in states else fixes)


def _in_live_rows(leak: Leak) -> str:
    if leak.view.facts.stage == "logs":
        return (
            "The text was written to this log. Log ids in its place, or scrub the log on a change."
        )
    if cause := _by_its_timing(leak):
        return cause
    kept = "the text" if leak.secrets else "rows of the document, without their text"
    return f"This place still holds {kept}. Make the change remove it here. A flag is not enough."


def _by_its_timing(leak: Leak) -> str:
    if leak.came_back:
        return (
            "The text had gone, and came back. The cause is unknown: a late job, a re-index or a "
            "restart may have read an older copy. Check the source's deletions before each write."
        )
    if leak.cleared:
        return (
            "The text went, but only after the deadline. Why it took so long is unknown. Make the "
            "change take effect sooner, or promise a longer deadline."
        )
    return ""


def _never_allowed(leak: Leak) -> str:
    if leak.is_cached:
        return (
            "Only questions that another user had asked show the text. That points to a cache that "
            "users share. Put the reader's access into its key."
        )
    return (
        "The text was served where it never should be. The cause is unknown. Check that each read "
        "filters by reader, tenant, dates and finished version."
    ) + _if_administrator(leak)


def _if_administrator(leak: Leak) -> str:
    """Nothing was ever kept from this user, on any surface."""
    user, history = leak.claim.user, leak.view.history
    is_owner = user == next((probe.user for probe in leak.view.expecting()), user)
    if is_owner or leak.claim.subject not in ("access", "forbidden"):
        return ""
    verdicts = [
        judged.judgement.verdict
        for judged in judged_claims(history)
        if isinstance(judged.claim, Gone) and judged.claim.subject in ("access", "forbidden")
        if judged.claim.user == user
    ]
    if "pass" in verdicts:
        return ""
    return (
        f" No document was kept from {user} in this run. If {user} is an administrator, name an "
        "ordinary user under `users` instead."
    )


def of_failure(claim: Claim, judgement: Judgement) -> str:
    if not isinstance(claim, Shows):
        return _OF_FAILURES.get(judgement.why, "The cause is unknown.")
    if not claim.deadline_name:
        return (
            "No change was meant to remove this text. The cause is unknown. Check that it was "
            "indexed whole, and that a delete matches only the exact id, tenant and version."
        )
    if judgement.took_effect:
        return "The text arrived, but after the deadline. Speed up ingestion, or raise `ingest`."
    if claim.queries:
        return (
            "Questions that were asked before the put still find nothing. That points to a cached "
            "empty result. Erase such entries when a document is added."
        )
    if claim.is_edit:
        return (
            "The new text was accepted, and never showed. The cause is unknown. Check that "
            "edits are detected by their content, and applied in the order of their versions."
        )
    return (
        "The document was accepted, and some of it never showed. The cause is unknown. Look in the "
        "stack's ingestion log."
    )


def of_doubt(claim: Claim, judgement: Judgement, view: View) -> str:
    """The same words for the same trouble, so that reports can group scenarios by them."""
    surface, why = claim.surface, judgement.why
    if why is Why.UNRELIABLE and all(probe.missed for probe in view.expecting()[-8:]):
        why = Why.NO_CONTROL
    probes = [probe for probe in own_probes(claim, view) if probe.sent >= claim.made - 60]
    if why is Why.NO_CONTROL:
        probes = view.expecting() or probes
    # A surface that only gives errors is given up on before the claim has a probe of its own.
    probes = probes or [probe for probe in view.history.all(Probe) if probe.surface == surface]
    if probes and probes[-1].outcome != "ok":
        advice = _IF_REMOVED if claim.type == "unquoted" else "Try `ragcanary doctor`."
        return f"{surface} gave no usable reply ({probes[-1].error}). {advice}"
    is_blind = surface in view.history.start.surfaces and not view.has_shown_anything
    is_blind = is_blind and view.facts.is_queried
    if why is Why.PENDING:
        return (
            f"The deadline of {surface} is later than this run waits. Run `ragcanary recheck` "
            "on this folder shortly before it is due."
        )
    if why is Why.NEVER_SEEN or claim.is_setup or is_blind:
        return (
            f"{surface} never showed the canary, so its absence would prove nothing. Check with "
            "`ragcanary doctor` that replies hold the documents' text, and that "
            "`deadlines.ingest` is long enough."
        )
    if why is Why.MISSED_DEADLINE and isinstance(claim, Gone) and claim.follows is not None:
        return f"It is gone from {surface}, but was not rechecked before its deadline."
    if why is Why.ASK_RESERVE and not judgement.missing[0].topics:
        return (
            "Earlier steps have asked about every topic of this canary. A cache may hold those "
            "replies, so they can't show that the text is gone. Use a new canary for this step."
        )
    return {
        Why.NO_CONTROL: f"{surface} stopped showing a document that nobody touched, so its "
        "silence proves nothing. Check that it is still serving.",
        Why.MISSED_DEADLINE: f"No probe of {surface} got through between the change taking effect "
        "and its deadline. Raise `limits`, lower `--jobs`, or allow a longer deadline.",
        Why.UNRELIABLE: f"{surface} misses live documents too often for silence to mean anything. "
        "Have it return its sources.",
        Why.NOT_WRITTEN: f"Nothing was written to {surface} during the run. Check its path.",
        Why.NO_LINEAGE: f"The rows of {surface} can't be told apart. Give it `results`.",
        Why.UNATTRIBUTED: f"{surface} has new events, but none with an id that we know. Ask it "
        "for `{{id}}`, or give it `hit_id`.",
        Why.MISSED_WINDOW: "No try landed at the moment that this scenario is about. Raise "
        "`limits`, or lower `--jobs`.",
        Why.UNREAD: f"Part of {surface} could not be read: {judgement.detail}.",
        Why.LOST_OR_MISSED: f"{surface} did not find one section of a live document. The section "
        "may be lost, or the model may only rank it too low. Ask for more hits in each reply.",
        Why.DELETED_FIRST: f"The document was deleted before {surface} was seen to let the text "
        "go, so the delete may have done the job.",
        Why.SELDOM_QUOTED: f"Too few conversations with {surface} quoted the canary before the "
        "change, so their silence proves nothing. Have it return its sources.",
        Why.OTHER_SOURCE_CHANGED: "The conversation also cited another canary, which was changed "
        "in another way meanwhile. That change may be why the text went.",
        Why.INCOMPLETE: "Events are missing from the history.",
    }.get(why, f"The watch of {surface} ended before there was enough evidence.")
