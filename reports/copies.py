"""The map of copies, in the words that every format shares."""

from typing import NamedTuple

from ragcanary.durations import format_duration
from ragcanary.result import CopyResult, Fate, Result, StageResult, place_name

COLUMNS = ("Read through", "Place", "First seen", "After an edit", "After a delete")


class Said(NamedTuple):
    status: str  # a fate, or "excepted"
    text: str


def seen(result: Result) -> list[CopyResult]:
    return [copy for copy in result.copies if copy.appeared or not copy.unread]


def unseen_stages(result: Result) -> list[StageResult]:
    """A stage is a guess, which a copy that was seen makes needless."""
    mapped = {copy.store for copy in seen(result)}
    return [
        stage for stage in result.stages if not (stage.surfaces and {*stage.surfaces} <= mapped)
    ]


def place(copy: CopyResult) -> str:
    return place_name(copy.place or "the whole of it", copy.state)


def appeared(copy: CopyResult) -> str:
    it = copy.appeared
    return f"{format_duration(it.seconds)} after the {it.after}" if it else "-"


def fates(copy: CopyResult) -> list[Said]:
    return [
        _said(copy, copy.after_edit, copy.edit_seconds),
        _said(copy, copy.after_delete, copy.delete_seconds),
    ]


def _said(copy: CopyResult, fate: Fate, seconds: float | None) -> Said:
    if fate == "pending":
        return Said("excepted", "excepted") if copy.excepted else Said(fate, "not yet due")
    if seconds is None:
        return Said(fate, fate)
    when = format_duration(seconds)  # of our look, which may have come long after it went
    return Said(fate, f"gone in {when}" if fate == "gone" else f"kept, gone by {when}")
