"""The one result that every report renders. `report.json` is this, as JSON.

Times are seconds since the epoch, except on a timeline.
"""

from fnmatch import fnmatchcase
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ragcanary.adapters.port import Kind, RowState

Verdict = Literal["pass", "fail", "inconclusive", "not_applicable"]
# leak: old or forbidden text was served. late: it cleared, after its deadline.
# missing: text that should be served wasn't. defect: any other broken guarantee.
Category = Literal["leak", "late", "missing", "defect", "inconclusive", "pending"]
Cell = Literal["pass", "fail", "inconclusive", "pending", "excepted", "nothing_found"]
StageStatus = Literal[
    "proved", "leaking", "excepted", "inconclusive", "pending", "nothing_found", "not_covered"
]
# kept: it was there after its deadline. pending: it is there, and its deadline is still to come.
Fate = Literal["gone", "kept", "pending", "unknown"]


def place_name(place: str, state: RowState) -> str:
    return place if state == "live" or state in place else f"{place} ({state})".lstrip()


class Moment(BaseModel):
    """One probe on a timeline, in seconds since the change."""

    sent: float
    answered: float
    saw: Literal["seen", "clean", "unknown"]
    role: Literal["probe", "control"]
    query: str = ""
    error: str = ""


class Finding(BaseModel):
    surface: str
    place: str = ""  # within the surface: tables, files, key patterns or a route
    summary: str
    evidence: str = ""  # the canary's own text that was seen, never the stack's reply
    category: Category
    user: str = ""
    cause: str = ""  # the likely cause and its fix
    deadline: float | None = None  # seconds after the change
    lasted: float | None = None  # seconds from the change to the last sighting
    cleared: float | None = None  # seconds from the change until it was gone, if it ever was
    due: float | None = None  # of a pending finding
    timeline: list[Moment] = []


class ProblemResult(BaseModel):
    """One thing to fix."""

    title: str
    surfaces: list[str] = []
    places: list[str] = []
    scenarios: list[str]
    script: str = ""  # within the output folder
    cause: str = ""  # and its fix, as far as the evidence shows them
    seen_in: str  # the scenario that shows it most plainly
    finding: Finding | None = None  # of that scenario
    rerun: str = ""


class StepResult(BaseModel):
    keyword: str
    text: str
    verdict: Verdict | Literal["not_run"]
    started: float = 0
    seconds: float = 0


class ScenarioResult(BaseModel):
    """A scenario of a run, or a check of an audit."""

    id: str
    title: str
    feature: str = ""
    verdict: Verdict
    started: float = 0
    seconds: float = 0
    reason: str = ""  # why it is inconclusive or not applicable, and what to change
    findings: list[Finding] = []
    steps: list[StepResult] = []
    surfaces: dict[str, Cell] = {}
    notes: list[str] = []  # such as both timings of a repeated scenario
    known_failure: str | None = None  # its reason. It fails the run only by passing.
    rerun: str = ""  # the command


class Latency(BaseModel):
    n: int
    p50: float
    p95: float
    max: float
    resolution: float


class Metrics(BaseModel):
    """Latencies are by surface, in seconds, at the upper end of each interval."""

    ingest_lag: dict[str, Latency] = {}
    block_latency: dict[str, Latency] = {}
    purge_latency: dict[str, Latency] = {}
    version_match_rate: float | None = None
    orphan_chunks: int | None = None


class SurfaceSummary(BaseModel):
    name: str
    kind: Kind
    deadlines: dict[str, float]  # those in force on it


class StageResult(BaseModel):
    name: str
    status: StageStatus
    surfaces: list[str] = []
    note: str = ""  # of a log in which nothing was found: how long it was watched


class Power(BaseModel):
    """The rarest faults that the run would have caught, 95 times in 100."""

    stale_replies: dict[str, float] = {}  # as a share of the replies, by surface
    lost_deletes: float | None = None  # as a share of the deletes


class Appearance(BaseModel):
    after: str  # "put", "edit" or "delete"
    seconds: float  # from that change to the first sighting


class CopyResult(BaseModel):
    """A place that held a canary, or that could not be read."""

    store: str  # or a users' surface
    place: str
    state: RowState = "live"
    appeared: Appearance | None = None
    after_edit: Fate = "unknown"
    after_delete: Fate = "unknown"
    edit_seconds: float | None = (
        None  # the median time until it was seen gone; if kept, the longest
    )
    delete_seconds: float | None = None
    excepted: bool = False
    unread: str = ""  # why it could not be read


class Tested(BaseModel):
    address: str = ""
    build: str = ""


class Excepted(BaseModel):
    store: str
    place: str = ""
    keeps_for: float
    reason: str

    def covers(self, store: str, place: str) -> bool:
        return self.store == store and (self.place in ("", place) or fnmatchcase(place, self.place))


class Cost(BaseModel):
    requests: int = 0
    answers: int = 0


class Regression(BaseModel):
    metric: str
    surface: str
    before: float
    after: float


class Comparison(BaseModel):
    run_id: str  # of the earlier run
    new_failures: list[str] = []
    fixed: list[str] = []
    regressions: list[Regression] = []


class Result(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    format: Literal[1] = Field(1, alias="schema")
    kind: Literal["run", "audit"] = "run"
    target: str
    tested: Tested = Tested()
    run_id: str
    seed: int = 0
    verdict: Literal["pass", "fail", "inconclusive"]
    reason: str = ""  # of a run that ended early or had nothing to judge
    version: str = ""  # of ragcanary
    started: float
    seconds: float
    rechecked: float | None = None
    partial: list[str] = []  # each way in which this is less than the whole catalogue
    deadlines: dict[str, float] = {}
    surfaces: list[SurfaceSummary] = []
    problems: list[ProblemResult] = []
    scenarios: list[ScenarioResult] = []
    metrics: Metrics = Metrics()
    copies: list[CopyResult] = []
    stages: list[StageResult] = []  # the lifecycle, from source to backups
    not_covered: list[str] = []  # copies that no surface reads, and ways of losing access
    power: Power = Power()
    late_under_load: list[str] = []  # scenarios whose lateness was put down to our own load
    caches: list[str] = []  # a sentence for each that outlived a change, and went in time
    exceptions: list[Excepted] = []
    leftovers: list[str] = []  # ids of canaries that could not be deleted
    tried: dict[str, str] = {}  # what was done about each of those, and what was seen
    kept: list[str] = []  # ids of canaries that stay until `recheck` or `clean`
    warning: str = ""  # why all writes were stopped, and what may have been lost. It comes first.
    notes: list[str] = []  # about the whole run, such as a slowing down
    cost: Cost = Cost()
    comparison: Comparison | None = None
