"""Writes the script of each problem into a run's folder."""

import ast
import inspect
import re
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ragcanary.findings.problems import problems_and_examples
from ragcanary.findings.symptoms import Symptom
from ragcanary.history.index import History
from ragcanary.reports.text import printable
from ragcanary.result import ProblemResult, Result
from ragcanary.scripts import helpers
from ragcanary.scripts.api import Api
from ragcanary.scripts.recording import writes_of
from ragcanary.scripts.source import quoted
from ragcanary.scripts.story import Story
from ragcanary.target.model import Target

_MODULES = (
    "base64 gzip html json os random re sqlite3 struct sys threading time unicodedata uuid zlib"
)
_NAMES = {
    "contextlib": "closing suppress",
    "datetime": "datetime timezone",
    "functools": "partial",
    "pathlib": "Path",
    "types": "SimpleNamespace",
    "urllib.error": "HTTPError",
    "urllib.parse": "quote urlencode",
    "urllib.request": "Request urlopen",
}
_NEW_RUN = 'f"rc{int(time.time()):08x}{uuid.uuid4().hex[:5]}"'
_RACE = """def shows():
    return in_any_try(shows_with, {})  # it depends on timing, or on chance


def shows_with(pause):
    global RUN
    RUN = {}"""
_THROUGH_RAGCANARY = """
import json, pathlib, shutil, subprocess, sys, tempfile

SURFACES, PYTHON = {surfaces}, {python}
program = [PYTHON, "-m", "ragcanary"] if shutil.which(PYTHON) else ["ragcanary"]
out = pathlib.Path(tempfile.mkdtemp(prefix="ragcanary-"))
try:
    subprocess.run([*program, *{arguments}, "--out", out], cwd={folder})
    report = json.loads((out / "report.json").read_bytes())
except OSError as error:
    print(f"Could not tell: {{error!r}}")
    sys.exit(3)
if not report["leftovers"] and not report["kept"]:
    shutil.rmtree(out)
if any(set(it["surfaces"]) & set(SURFACES) or not SURFACES for it in report["problems"]):
    sys.exit(1)
sys.exit(3 if report["verdict"] == "inconclusive" else 0)
"""


def write_scripts(result: Result, folder: Path, target: Target, history: History) -> None:
    """A recheck has no record of the writes, and keeps the scripts of problems that remain.

    A script that stands alone has no guards, so it must not repeat writes that a guard stopped.
    """
    scripts = folder / "problems"
    earlier = {_heading(text): text for text in map(_read, sorted(scripts.glob("*.py")))}
    shutil.rmtree(scripts, ignore_errors=True)
    for problem, example in problems_and_examples(history, result.scenarios):
        script = _script(problem, None if result.warning else example, target, history)
        is_kept = not result.warning and not writes_of(target) and _heading(script) in earlier
        scripts.mkdir(exist_ok=True)
        (folder / problem.script).write_text(
            earlier[_heading(script)] if is_kept else script, "utf-8"
        )


def _read(path: Path) -> str:
    return path.read_text("utf-8")


def _heading(script: str) -> str:
    return script.partition("\n#\n")[0]


def _script(
    problem: ProblemResult, example: Symptom | None, target: Target, history: History
) -> str:
    with suppress(Exception):  # a history that can't be retold must not cost the run its verdict
        if example and target.stack and (writes := writes_of(target)):
            api = Api(target, target.stack)
            script = _standing_alone(
                api, Story(history, writes, example, target.stack, api), target
            )
            if target.mask(script) == script:
                return _comment(problem, "It needs only Python's standard library.") + script
    return _comment(problem, f"It plays {problem.seen_in} with ragcanary.") + _replaying(
        problem, target
    )


def _comment(problem: ProblemResult, needs: str) -> str:
    """In comments, where a name from the target file can't become code."""
    usage = (
        f"{needs} It exits 1 if the problem shows, 0 if it does not, and 3 if it could not tell. "
        "It deletes the documents that it makes."
    )
    paragraphs = filter(None, [f"Problem: {problem.title}", problem.cause, usage])
    wrapped = (textwrap.fill(printable(each), 98) for each in paragraphs)
    return "\n#\n".join(textwrap.indent(each, "# ") for each in wrapped) + "\n"


def _replaying(problem: ProblemResult, target: Target) -> str:
    arguments = shlex.split(problem.rerun)[1:] or [
        "run",
        str(target.path),
        "--only",
        problem.seen_in,
    ]
    return _THROUGH_RAGCANARY.format(
        surfaces=repr(problem.surfaces),
        python=repr(sys.executable),
        arguments=repr(arguments),
        folder=repr(str(Path.cwd())),
    )


def _standing_alone(api: Api, story: Story, target: Target) -> str:
    lines = story.lines()
    head = _RACE.format(story.pauses, _NEW_RUN) if story.pauses else "def shows():"
    own = "\n\n\n".join(
        ["\n    ".join([head, *api.users.values(), *lines]), *api.functions.values()]
    )
    code = "\n\n\n".join([own, *_helpers(own), "main(shows)\n"])
    constants = {
        "TARGET": quoted(str(target.path.resolve())),
        "SECTION_LENGTH": str(target.plan.chunk_chars // 2),
        "RUN": _NEW_RUN,
        "MADE": "{}  # how to delete each thing that was made",
    }
    used = _names(code)
    code = "".join(f"{k} = {v}\n" for k, v in constants.items() if k in used) + "\n\n" + code
    return "\n".join(_imports(_names(code))) + "\n\n" + code


def _names(code: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}


def _helpers(code: str) -> list[str]:
    """Those that it calls, and that they call, without their type annotations."""
    functions = [
        it for it in ast.parse(inspect.getsource(helpers)).body if isinstance(it, ast.FunctionDef)
    ]
    sources = {
        it.name: _plain(inspect.getsource(getattr(helpers, it.name)), it) for it in functions
    }
    needed = _names(code) | {"main"}
    for name in reversed(sources):
        needed |= _names(sources[name]) if name in needed else set()
    return [source for name, source in sources.items() if name in needed]


def _plain(source: str, function: ast.FunctionDef) -> str:
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    head = f"def {function.name}({ast.unparse(function.args)}):"
    return re.sub(".*", head, source.rstrip(), count=1)


def _imports(used: set[str]) -> Iterator[str]:
    yield "import " + ", ".join(name for name in _MODULES.split() if name in used)
    for module, names in _NAMES.items():
        if wanted := [name for name in names.split() if name in used]:
            yield f"from {module} import {', '.join(wanted)}"
