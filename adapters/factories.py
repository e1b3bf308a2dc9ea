"""What the framework adapters share: an application that the user's own function builds."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from ragcanary.adapters.errors import CallError, OptionError
from ragcanary.adapters.guards import require_ids
from ragcanary.adapters.port import (
    CallName,
    Document,
    Effect,
    Kind,
    LifecycleStage,
    Line,
    Read,
    Reply,
    Row,
    Surface,
    SurfaceSettings,
    Write,
)
from ragcanary.adapters.python.importing import describe, import_object
from ragcanary.adapters.python.replies import to_reply
from ragcanary.adapters.python.stack import Stack
from ragcanary.adapters.python.worker import Worker
from ragcanary.adapters.spelling import suggest
from ragcanary.adapters.stores.values import marked

Calls = dict[CallName, Callable[[Write, Line], None]]


class App:
    """A factory returns one of the framework's objects, or a mapping or an object of parts.

    `parts` gives each part's type. A bare object is the first part whose type it has.
    """

    def __init__(
        self,
        factory: str,
        arguments: Mapping[str, Any],
        base_dir: Path,
        parts: Mapping[str, type],
        *,
        thread_safe: bool,
    ) -> None:
        try:
            build = import_object(factory, base_dir)
        except OptionError as error:
            raise OptionError(str(error), "factory") from None
        self._types = parts
        worker = Worker()
        try:
            self._app = worker.build(partial(build, **arguments))
            self.parts = worker.in_turn(self._survey)
        except (Exception, SystemExit) as error:
            worker.stop()
            problem = "" if isinstance(error, OptionError) else f"raised {describe(error)}: "
            raise OptionError(f"`{factory}` {problem}{error}", "factory") from None
        self._stack = Stack(SimpleNamespace(thread_safe=thread_safe, close=self._close), worker)
        self.close = self._stack.close

    def __getitem__(self, name: str) -> Any:
        """Looked up at each use, as an application may replace a part after a change."""
        if isinstance(self._app, Mapping):
            return self._app.get(name)
        return getattr(self._app, name, None)

    def inspect(self, job: Callable[[], Any]) -> Any:
        """Look at the parts on the application's own thread."""
        try:
            return self._stack.run("reading its parts", job)
        except CallError as error:
            raise OptionError(f"{error}: {error.detail}", "factory") from None

    def send(self, line: Line, label: str, job: Callable[[], Any], effect: Effect = "read") -> Any:
        return line.send(partial(self._stack.run, label, job), effect=effect, label=label)

    def calls(self, put: Callable[[Document], Any], delete: Callable[[str], Any]) -> Calls:
        def put_one(write: Write, line: Line) -> None:
            require_ids(write.document)
            self.send(line, "put", partial(put, write.document), "repeatable")

        def delete_one(write: Write, line: Line) -> None:
            require_ids(write.document)
            id = write.document.id
            request = partial(self._stack.run, "delete", partial(delete, id), removing=[id])
            line.send(request, effect="repeatable", label="delete")

        return {"put": put_one, "delete": delete_one}

    def surface(
        self,
        kind: Kind,
        label: str,
        look: Callable[[Read], Any],
        stage: LifecycleStage | None = None,
    ) -> Surface:
        def read(read: Read, line: Line) -> Reply:
            is_answer = kind == "answer"
            reply = self.send(line, label, lambda: to_reply(look(read), is_answer=is_answer))
            return cast(Reply, reply)

        return Surface(kind, read, SurfaceSettings(stage=stage))

    def listing(
        self, label: str, rows: Callable[[], Iterable[Row]], stage: LifecycleStage
    ) -> Surface:
        def ours(read: Read) -> list[Row]:
            return [row for row in rows() if not read.markers or marked(row, read.markers)]

        return replace(self.surface("store", label, ours, stage), listing=True)

    def _close(self) -> Any:
        return self["close"]() if "close" in self.parts else None

    def _survey(self) -> frozenset[str]:
        names = [*self._types, "put", "delete", "close"]
        bare = next((name for name, it in self._types.items() if isinstance(self._app, it)), None)
        if bare:
            self._app = {bare: self._app}
        for name in self._app if isinstance(self._app, Mapping) else ():
            if name not in names:
                raise OptionError(f"returned an unknown part `{name}`. {suggest(name, names)}")
        found = {name: part for name in names if (part := self[name]) is not None}
        for name, kind in self._types.items():
            if name in found and not isinstance(found[name], kind):
                given = type(found[name]).__name__
                raise OptionError(f"gave a {given} as `{name}`, which must be a {kind.__name__}")
        if not found.keys() & self._types.keys():
            wanted = ", ".join(self._types)
            raise OptionError(f"returned a {type(self._app).__name__} with none of: {wanted}")
        if ("put" in found) != ("delete" in found):
            raise OptionError("gave only one of `put` and `delete`. Give both, or neither")
        return frozenset(found)


def without(surfaces: Mapping[str, Surface], names: Collection[str]) -> dict[str, Surface]:
    for name in names:
        if name not in surfaces:
            raise OptionError(
                f"there is no surface `{name}`. {suggest(name, surfaces)}", "leave_out"
            )
    return {name: surface for name, surface in surfaces.items() if name not in names}
