"""A run's output folder: where it is, and the files that are not reports."""

import re
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from ragcanary.errors import UsageError
from ragcanary.result import Result

M = TypeVar("M", bound=BaseModel)

RESULTS = Path("ragcanary-results")
_REPORTS = ("report.json", "report.html", "junit.xml", "summary.md", "manifest.json")


def new_folder(name: str) -> Path:
    stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")[:-3]
    return RESULTS / f"{_slug(name)}-{stamp}"


def latest_folder(name: str) -> Path | None:
    reports = sorted(RESULTS.glob(f"{_slug(name)}-{'[0-9]' * 8}-*/report.json"))
    return reports[-1].parent if reports else None


def _slug(name: str) -> str:
    return re.sub(r"\W+", "-", name).strip("-")[:60] or "run"


class _Origin(BaseModel):
    format: Literal[1]
    target: Path


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def history(self) -> Path:
        return self.path / "history.jsonl"

    @property
    def ledger(self) -> Path:
        return self.path / "ledger.jsonl"

    def prepare(self, target: Path, masked_text: str) -> None:
        """An earlier run's reports go first, so that a killed run can't leave a stale pass."""
        if self.path.is_file():
            raise UsageError(f"{self.path} is a file. Give a folder as --out.")
        self.path.mkdir(parents=True, exist_ok=True)
        for name in _REPORTS:
            (self.path / name).unlink(missing_ok=True)
        shutil.rmtree(self.path / "allure-results", ignore_errors=True)
        origin = _Origin(format=1, target=target.resolve())
        (self.path / "run.json").write_text(origin.model_dump_json(), encoding="utf-8")
        (self.path / "target.masked.yaml").write_text(masked_text, encoding="utf-8")

    def target(self) -> Path:
        return self._read("run.json", _Origin).target

    def result(self) -> Result:
        return self._read("report.json", Result)

    def require(self, file: Path) -> Path:
        if not file.is_file():
            raise UsageError(f"{self.path} is not the folder of a run: it has no {file.name}")
        return file

    def _read(self, name: str, model: type[M]) -> M:
        try:
            return model.model_validate_json(self.require(self.path / name).read_bytes())
        except ValidationError as error:
            cause = error.errors()[0]["msg"]
            raise UsageError(f"{self.path / name} is not of format 1: {cause}") from None
