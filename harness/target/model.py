"""A target file once it has been read and checked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from ragcanary.adapters.port import Offer, Seconds, Settings
from ragcanary.target.file import TargetFile


class Deadlines(Settings):
    ingest: Seconds = Field(60, gt=0)
    block: Seconds = Field(10, gt=0)
    purge: Seconds = Field(300, gt=0)
    hold: Seconds = Field(5, gt=0)
    sync_every: Seconds | None = None


class Limits(Settings):
    requests_per_second: PositiveFloat | None = None
    concurrent_requests: PositiveInt = 16
    concurrent_writes: PositiveInt | None = None
    max_answers: PositiveInt | None = None
    max_duration: Seconds | None = None
    max_wait: Seconds = 900  # a longer purge deadline is left pending, for `recheck`
    call_timeout: Seconds | None = None  # by default twice `ingest`, and at least 40 s


class Retention(Settings):
    store: str
    place: str = ""  # a table, collection, path or route, as reports name it. `*` is any text.
    keeps_for: Seconds
    reason: str = Field(min_length=1)


class Plan(Settings):
    """The keys of a target file that no adapter reads."""

    name: str = Field(min_length=1)
    build: str = ""  # names the stack's build in reports
    deadlines: Deadlines = Deadlines()
    limits: Limits = Limits()
    chunk_chars: int = Field(1000, ge=100, le=20_000)
    language: Literal["en", "ko"] = "en"
    skip: list[str] = []  # scenario ids or groups, in upper case
    known_failures: dict[str, str] = {}
    exceptions: list[Retention] = []
    features: list[Path] = []  # the user's own feature files or folders
    steps: list[Path] = []  # the user's own step modules

    @field_validator("skip")
    @classmethod
    def _split_ids(cls, entries: list[str]) -> list[str]:
        return [part for entry in entries for part in entry.upper().replace(",", " ").split()]

    @field_validator("known_failures", mode="before")
    @classmethod
    def _upper_ids(cls, given: Any) -> Any:
        if isinstance(given, list) and all(isinstance(item, str) for item in given):
            given = dict.fromkeys(given)
        if not isinstance(given, dict):
            return given
        return {key.strip().upper(): str(why or "No reason given") for key, why in given.items()}


class Layout(Plan):
    """The whole file. Each entry of these sections is checked by its adapter."""

    stack: Any = None
    stores: dict[str, Any] = {}
    audit: Any = None


@dataclass(frozen=True)
class Target:
    path: Path
    plan: Plan
    stack: Offer | None  # `stack` and `stores` merged, with `edit` resolved; None without `stack`
    file: TargetFile  # for the `audit` section, and for errors that give a line
    mask: Callable[[str], str]  # hides every credential in a text
    masked_text: str  # the file, for the output folder

    def with_limits(self, **changes: object) -> "Target":
        limits = self.plan.limits.model_copy(update=changes)
        return replace(self, plan=self.plan.model_copy(update={"limits": limits}))
