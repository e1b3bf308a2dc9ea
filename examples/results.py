"""Runs ragcanary on real products, and writes docs/real-results.md.

python -m examples.results             every product
python -m examples.results lightrag    one: lightrag, ogx, open-webui or frameworks
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from examples.frameworks.results import results
from examples.servers import VERSIONS
from examples.servers.setups import SETUPS, Setup

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "real-results.md"
HEADINGS = {
    "lightrag": "LightRAG",
    "ogx": "OGX",
    "open-webui": "Open WebUI",
    "frameworks": "Frameworks",
}
UNCONFIRMED = "**Not confirmed.**"
INTRODUCTION = """\
# Results on real products

`make real-results` writes this page. It installs each product, runs the catalogue on it, and
then reproduces each failure with a plain script, without the harness.
`python -m examples.results lightrag` repeats one section.

The models are stand-ins: hashed words for embeddings, and a chat model that quotes its context.
Most of these failures are a product's intended defaults, so the remedy is a setting or a call.
"""


def certify(setup: Setup, out: Path, *options: str) -> dict[str, Any]:
    """The report of a run on a new server."""
    with tempfile.TemporaryDirectory() as data, setup.running(Path(data)) as client:
        command = [sys.executable, "-m", "ragcanary", "run", setup.target, "--out", out, *options]
        subprocess.run(command, env=os.environ | client.target_env, check=False)
    report: dict[str, Any] = json.loads((out / "report.json").read_text("utf-8"))
    return report


def confirm(setup: Setup, report: dict[str, Any]) -> dict[str, list[str]]:
    """The failed scenarios, under each fault that a script shows on another new server."""
    failures = {
        (scenario["id"], finding["surface"]): UNCONFIRMED
        for scenario in report["scenarios"]
        if scenario["verdict"] == "fail"
        for finding in scenario["findings"]
        if finding["category"] not in ("inconclusive", "pending")
    }
    for fault in setup.faults:
        if explained := [failure for failure in failures if fault.explains(*failure)]:
            with tempfile.TemporaryDirectory() as data, setup.running(Path(data)) as client:
                if fault.script(client):
                    text = f"{fault.script.__doc__} (`{fault.script.__name__}`)"
                    failures |= dict.fromkeys(explained, text)
    return {
        text: list(dict.fromkeys(id for (id, _), its in failures.items() if its == text))
        for text in dict.fromkeys(failures.values())
    }


def server_section(product: str, out: Path) -> str:
    summary, details = [], []
    for name, setup in SETUPS.items():
        if setup.product != product:
            continue
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=out))
        report = certify(setup, folder, *setup.options)
        verdicts = {scenario["id"]: scenario["verdict"] for scenario in report["scenarios"]}
        counts = Counter(verdicts.values())
        tally = [counts[it] for it in ("pass", "fail", "inconclusive", "not_applicable")]
        summary.append([VERSIONS[product], setup.settings, report["verdict"], *tally])
        confirmed = confirm(setup, report)
        details += [[setup.settings, ", ".join(ids), fault] for fault, ids in confirmed.items()]
        if undecided := [id for id, verdict in verdicts.items() if verdict == "inconclusive"]:
            details.append([setup.settings, ", ".join(undecided), "Inconclusive."])
    columns = ["Version", "Settings", "Verdict", "Pass", "Fail", "Inconclusive", "Not applicable"]
    happens = "What happens, and its script in `examples/servers/faults.py`"
    tables = [table(columns, summary), table(["Settings", "Scenarios", happens], details)]
    return "\n".join(tables if details else tables[:1])


def frameworks_section(out: Path) -> str:
    rows = [
        [
            *(row[key] for key in ("product", "version", "setup", "verdict")),
            ", ".join(row["failed"]),
            ", ".join(sorted(set().union(*row["failed"].values()))),
            ("yes" if row["confirmed"] else UNCONFIRMED) if row["failed"] else "",
        ]
        for row in results(Path(tempfile.mkdtemp(prefix="frameworks-", dir=out)))
    ]
    columns = ["Product", "Version", "Set-up", "Verdict", "Failed", "Surfaces", "Confirmed"]
    return table(columns, rows) + "\nTheir script is `examples/frameworks/confirm.py`.\n"


def table(columns: list[str], rows: list[list[Any]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def publish(heading: str, body: str) -> None:
    """Replace one section of the page, and keep the others."""
    _, *parts = PAGE.read_text("utf-8").split("\n## ") if PAGE.exists() else [""]
    sections = dict(part.split("\n\n", 1) for part in parts) | {heading: body}
    ordered = [f"## {name}\n\n{sections[name]}" for name in HEADINGS.values() if name in sections]
    PAGE.write_text("\n".join([INTRODUCTION, *ordered]), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("product", nargs="?", choices=HEADINGS)
    chosen = parser.parse_args().product
    out = ROOT / "ragcanary-results"
    out.mkdir(exist_ok=True)
    unconfirmed = []
    for heading in [HEADINGS[chosen]] if chosen else HEADINGS.values():
        body = server_section(heading, out) if heading in VERSIONS else frameworks_section(out)
        publish(heading, body)
        print(f"\n## {heading}\n\n{body}", flush=True)
        unconfirmed += [heading] if UNCONFIRMED in body else []
    if unconfirmed:
        sys.exit(f"A failure was not confirmed without ragcanary: {', '.join(unconfirmed)}")


if __name__ == "__main__":
    main()
