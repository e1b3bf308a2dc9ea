"""The command line. Commands are imported only when run, so that `--help` is instant."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ragcanary.errors import Exit, Problem, type_and_place

app = typer.Typer(
    help="Prove that deleted and replaced text is really gone from a RAG stack.\n\n"
    "Exit status: 0 pass, 1 a guarantee is broken, 2 wrong usage, 3 inconclusive.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

TargetFile = Annotated[Path, Argument(help="The YAML file that describes the stack.")]
RunFolder = Annotated[Path, Argument(help="The output folder of an earlier run.")]
Out = Annotated[Path | None, Option(help="Output folder. Default: under ragcanary-results/.")]
Fault = Annotated[str | None, Option(help="A seeded fault. `list` names them all.")]
Only = Annotated[str | None, Option(help="Scenario ids or groups, such as DEL-01,CACHE.")]
Jobs = Annotated[int | None, Option(min=1, help="Scenarios at a time. 1 is serial.")]
Seed = Annotated[int | None, Option(help="Repeats the random choices of an earlier run.")]
OtherTarget = Annotated[Path | None, Option(help="The target file, if it has moved.")]
SigningKey = Annotated[Path | None, Option(help="Ed25519 private key (PEM) to sign the manifest.")]
Moved = Annotated[bool, Option("--moved", help="It is the run's stack, at a new address.")]
AllowPending = Annotated[
    bool, Option("--allow-pending", help="Exit 0 if all that is open is a deadline not yet due.")
]


def _run(command: str, **arguments: Any) -> None:
    try:
        status = import_module(f"ragcanary.commands.{command}").main(**arguments)
    except Problem as problem:
        typer.echo(f"ragcanary: {problem}", err=True)
        status = problem.status
    raise typer.Exit(int(status))


@app.command()
def demo(fault: Fault = None, out: Out = None, only: Only = None, jobs: Jobs = None) -> None:
    """Start the reference stack, certify it, and show where the reports are."""
    _run("demo", fault=fault, out=out, only=only, jobs=jobs)


@app.command()
def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    data: Annotated[Path, Option(help="The stack's data folder.")] = Path("ragcanary-data"),
    fault: Fault = None,
) -> None:
    """Run the reference stack on loopback. It writes DATA/target.yaml for itself."""
    _run("serve", port=port, data=data, fault=fault)


@app.command()
def init(
    preset: Annotated[str, Argument(help="`list` names them all.")] = "http",
    out: Annotated[Path, Option(help="The file to write.")] = Path("target.yaml"),
) -> None:
    """Write a commented target file."""
    _run("init", preset=preset, out=out)


@app.command()
def doctor(
    target: TargetFile,
    disturb: Annotated[bool, Option("--disturb", help="Also call restart and reindex.")] = False,
) -> None:
    """Send one canary through every call, and say what to fix."""
    _run("doctor", target=target, disturb=disturb)


@app.command()
def run(
    target: TargetFile,
    out: Out = None,
    only: Only = None,
    jobs: Jobs = None,
    seed: Seed = None,
    quick: Annotated[
        bool, Option("--quick", help="A few scenarios: at most 20 documents and 30 answers.")
    ] = False,
    last_failed: Annotated[
        bool, Option("--last-failed", help="Only what failed or was inconclusive last time.")
    ] = False,
    features: Annotated[
        list[Path] | None, Option(help="A feature file or folder to run beside ours.")
    ] = None,
    compare: Annotated[Path | None, Option(help="An earlier run's folder to compare with.")] = None,
    sign: SigningKey = None,
    allow_pending: AllowPending = False,
) -> None:
    """Run the scenarios."""
    _run("run", **locals())


@app.command()
def trace(
    target: TargetFile,
    out: Out = None,
    longest_wait: Annotated[
        str | None,
        Option("--wait", help="A longer purge deadline is left pending. Default: 1m."),
    ] = None,
    sign: SigningKey = None,
    allow_pending: AllowPending = False,
) -> None:
    """Find every place that holds a copy of a document, and see whether each copy goes."""
    _run("trace", **locals())


@app.command()
def explore(
    target: TargetFile,
    out: Out = None,
    duration: Annotated[str, Option("--for", help="How long to search.")] = "2m",
    seed: Seed = None,
) -> None:
    """Try random sequences of changes, and write a failing one as a feature file."""
    _run("explore", **locals())


@app.command()
def audit(target: TargetFile, out: Out = None, sign: SigningKey = None) -> None:
    """Compare listings of the source, index, cache and jobs. It only reads."""
    _run("audit", target=target, out=out, sign=sign)


@app.command()
def receipt(
    target: TargetFile,
    out: Out = None,
    ids: Annotated[list[str] | None, Option("--id", help="An id of the document.")] = None,
    files: Annotated[list[Path] | None, Option("--file", help="A copy of the document.")] = None,
    phrases: Annotated[
        list[str] | None, Option("--phrase", help="Words that only this document holds.")
    ] = None,
    questions: Annotated[
        list[str] | None, Option("--question", help="A question that used to find the document.")
    ] = None,
    requests: Annotated[
        Path | None, Option(help="A CSV file with the columns id, file, phrase and question.")
    ] = None,
    sign: SigningKey = None,
) -> None:
    """Look for what is left of a real document, and write a receipt. It deletes nothing."""
    _run("receipt", **locals())


@app.command()
def recheck(
    folder: RunFolder,
    target: OtherTarget = None,
    sign: SigningKey = None,
    allow_pending: AllowPending = False,
    moved: Moved = False,
) -> None:
    """Probe an earlier run's deleted canaries again, and update its reports."""
    _run("recheck", **locals())


@app.command()
def verify(
    folder: RunFolder,
    key: Annotated[Path | None, Option(help="Public key (PEM) that must have signed it.")] = None,
) -> None:
    """Check offline that files match their manifest, and verdicts follow from the history."""
    _run("verify", folder=folder, key=key)


@app.command()
def clean(
    folder: Annotated[Path | None, Argument(help="The output folder of an earlier run.")] = None,
    target: OtherTarget = None,
    everything: Annotated[
        bool, Option("--all", help="With --target and no folder: search for any run's canaries.")
    ] = False,
    older_than: Annotated[
        str | None, Option(help="With --all: spare younger canaries. Default: 6h.")
    ] = None,
    moved: Moved = False,
    force: Annotated[
        bool, Option("--force", help="The run stopped its writes, and the stack is now repaired.")
    ] = False,
) -> None:
    """Delete the canaries that a run left."""
    _run("clean", **locals())


def main() -> None:
    try:
        app(prog_name="ragcanary")
    except OSError as error:
        typer.echo(f"ragcanary: {error}", err=True)
        sys.exit(Exit.INCONCLUSIVE)
    except Exception as error:  # else the status would be 1, which says that a guarantee is broken
        typer.echo(f"ragcanary: stopped by an unexpected {type_and_place(error)}", err=True)
        sys.exit(Exit.INCONCLUSIVE)
