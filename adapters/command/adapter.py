"""Offers the calls and surfaces that have a command."""

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ragcanary.adapters.command.output import Output
from ragcanary.adapters.command.process import execute
from ragcanary.adapters.command.spec import Command, SurfaceCommand
from ragcanary.adapters.command.turns import Turns
from ragcanary.adapters.command.usage import check_templates
from ragcanary.adapters.errors import Absent, Busy, CallError, OptionError
from ragcanary.adapters.formats import render
from ragcanary.adapters.guards import require_ids, require_plain_name
from ragcanary.adapters.http.spec import Timeout
from ragcanary.adapters.http.templates import TEMPLATE, Scope, as_text
from ragcanary.adapters.http.usage import DOCUMENT
from ragcanary.adapters.http.values import of_document
from ragcanary.adapters.port import CallName, Line, Offer, Read, Reply, Surface, User, Write

_SYNCED: Sequence[CallName] = ("put", "delete", "move", "trash", "restore")


class CommandAdapter:
    def __init__(
        self,
        *,
        sync: Command | None = None,
        put: Command | None = None,
        update: Command | None = None,
        delete: Command | None = None,
        delete_many: Command | None = None,
        share: Command | None = None,
        trash: Command | None = None,
        restore: Command | None = None,
        move: Command | None = None,
        reindex: Command | None = None,
        restart: Command | None = None,
        redeliver: Command | None = None,
        break_ingest: Command | None = None,
        surfaces: dict[str, SurfaceCommand] | None = None,
        users: Sequence[str] = (),
        env: dict[str, str] | None = None,
        cwd: Path | None = None,
        timeout: Timeout = 60,
        parallel: bool = False,
        base_dir: Path,
    ) -> None:
        given: dict[CallName, Command | None] = {
            "put": put,
            "update": update,
            "delete": delete,
            "delete_many": delete_many,
            "share": share,
            "trash": trash,
            "restore": restore,
            "move": move,
            "reindex": reindex,
            "restart": restart,
            "redeliver": redeliver,
            "break_ingest": break_ingest,
        }
        own = {name: command for name, command in given.items() if command}
        self._surfaces = surfaces or {}
        check_templates(sync, own, self._surfaces, several_users=len(users) > 1)
        self._calls = (dict.fromkeys(_SYNCED, sync) if sync else {}) | own
        if not self._calls and not self._surfaces:
            raise OptionError(
                "there is no command. Add `sync`, a call such as `put`, or `surfaces`"
            )
        self._users = [User(name) for name in users]
        self._launch = partial(execute, cwd=cwd or base_dir, env=env or {})
        self._timeout = timeout
        self._turns = None if parallel else Turns()
        self._put_uses = put.templates if put else set()
        self.sends_text = bool(self._put_uses & {"text", "file"})

    def offer(self) -> Offer:
        return Offer(
            calls={name: partial(self._write, name, it) for name, it in self._calls.items()},
            surfaces={name: self._surface(it) for name, it in self._surfaces.items()},
            users=self._users,
            put_sets_readers="readers" in self._put_uses,
            put_sets_validity={"valid_from", "valid_to"} <= self._put_uses,
        )

    def _write(self, name: CallName, command: Command, write: Write, line: Line) -> None:
        require_ids(*write.documents)
        values: dict[str, Any] = {"user": write.user, "new_id": write.new_id}
        if write.documents:
            values |= of_document(write.document, own_id=True) | {"tenant": write.document.tenant}
            values["ids"] = [document.id for document in write.documents]
        request: Callable[[], object] = partial(self._run, command, values)
        if self._turns and name != "restart":  # a restart is meant to interrupt
            sync = None if command.templates else (*command.run, command.stdin)
            request = partial(self._turns.take, request, sync)
        line.send(request, effect="repeatable", label=command.label)

    def _surface(self, command: SurfaceCommand) -> Surface:
        output = Output(command)

        def read(read: Read, line: Line) -> Reply:
            values = {"user": read.user, "query": read.query}
            if read.document:
                values |= of_document(read.document, own_id=True) | {"tenant": read.document.tenant}
            return line.send(
                lambda: output.reply(self._run(command, values, command.log), read),
                label=command.label,
            )

        listing = not command.is_asked and not command.templates & DOCUMENT
        log = command.log
        return Surface(command.kind, read, command, listing=listing, log=log, ids_leak=not log)

    def _run(self, command: Command, values: dict[str, Any], is_log: bool = False) -> bytes:
        scope = Scope({"nonce": uuid.uuid4().hex, "tenant": ""} | values)
        with TemporaryDirectory(prefix="ragcanary-") as folder:
            if "file" in command.templates:
                file = render(values["file"], command.format)
                path = Path(folder, require_plain_name(file.name))
                path.write_bytes(file.content)
                scope |= {"file": str(path)}
            stdin = scope.text(command.stdin).encode()
            if (lone := TEMPLATE.fullmatch(command.stdin)) and lone[1] == "file":
                stdin = file.content
            timeout = command.timeout or self._timeout
            finished = self._launch(
                _arguments(command, scope), stdin, timeout=timeout, is_log=is_log
            )
        if finished.status == 0:
            return finished.output
        problem = f"`{command.label}` exited with status {finished.status}"
        if finished.status in command.retry_if:
            raise Busy(problem)
        error = Absent if finished.status in command.absent_if else CallError
        raise error(problem, detail=finished.errors)


def _arguments(command: Command, scope: Scope) -> list[str]:
    """An argument that is only a list, such as {{ids}}, becomes one argument for each item."""
    filled = scope.fill(command.run)
    return [as_text(item) for it in filled for item in (it if isinstance(it, list) else [it])]
