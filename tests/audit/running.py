"""Writes listings to files, runs the command on them, and reads what it left."""

import csv
import io
import json
from dataclasses import dataclass
from pathlib import Path

import duckdb
from typer.testing import CliRunner

from ragcanary.cli import app


@dataclass
class Audited:
    status: int
    output: str  # on one line, whatever the terminal's width
    folder: Path

    @property
    def record(self):
        return json.loads((self.folder / "audit.json").read_text(encoding="utf-8"))

    @property
    def rows(self):
        with (self.folder / "findings.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def findings(self):
        return {(row["finding"], row["source_document_id"].removeprefix("'")) for row in self.rows}


def as_csv(rows, **dialect):
    text = io.StringIO()
    names = list(rows[0]) if rows else ["source_document_id", "source_version", "status"]
    writer = csv.DictWriter(text, names, **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    for row in rows:
        writer.writerow({k: ",".join(v) if isinstance(v, list) else v for k, v in row.items()})
    return text.getvalue()


def as_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def write(path, content):
    """`content` is rows, written in the format that the suffix names, or the file's own text."""
    if isinstance(content, list) and path.suffix == ".parquet":
        lines = write(path.with_suffix(".lines"), as_jsonl(content))
        duckdb.connect().read_json(str(lines)).write_parquet(str(path))
        return path
    if isinstance(content, list):
        content = {".csv": as_csv, ".jsonl": as_jsonl, ".json": json.dumps}[path.suffix](content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def table(path, content, **keys):
    return {"adapter": "table", "path": write(path, content).name, **keys}


def audit(folder, suffix="jsonl", target=None, **section):
    """A listing of `section` is an entry of the target file, or else the content of a file."""
    for role in ("source", "index", "cache", "jobs"):
        if not isinstance(section.get(role, {}), dict):
            section[role] = table(folder / f"{role}.{suffix}", section[role])
    path = write(folder / "target.yaml", json.dumps({"audit": section} | (target or {}), indent=1))
    return audit_file(path, folder / "out")


def audit_file(path, out):
    ran = CliRunner().invoke(app, ["audit", str(path), "--out", str(out)], catch_exceptions=False)
    return Audited(ran.exit_code, " ".join(ran.output.split()), out)
