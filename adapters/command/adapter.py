"""Offers the calls and surfaces that have a command."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

from ragcanary.adapters.address import address
from ragcanary.adapters.command.output import Output
from ragcanary.adapters.command.process import execute
from ragcanary.adapters.command.spec import Command, SurfaceCommand
from ragcanary.adapters.command.turns import Turns
from ragcanary.adapters.command.usage import check_templates
from ragcanary.adapters.errors import Absent, Busy, CallError, OptionError
from ragcanary.adapters.formats import render
from ragcanary.adapters.guards import require_ids, require_plain_name
from ragcanary.adapters.http.resources import NOUNS
from ragcanary.adapters.http.spec import Timeout, usual_timeout
from ragcanary.adapters.http.templates import TEMPLATE, Scope, as_text
from ragcanary.adapters.http.usage import DOCUMENT
from ragcanary.adapters.http.values import of_document
from ragcanary.adapters.port import (
    CallName,
    Document,
    Line,
    Offer,
    Read,
    Reply,
    Surface,
    User,
    Write,
)
from ragcanary.adapters.streams import salvaged

_SYNCED: Sequence[CallName] = ("put", "delete", "move", "trash", "restore")


@dataclass(kw_only=True)
class CommandAdapter:
    sync: Command | None = None
    version: Command | None = None
    put: Command | None = None
    update: Command | None = None
    delete: Command | None = None
    delete_many: Command | None = None
    share: Command | None = None
    trash: Command | None = None
    restore: Command | None = None
    move: Command | None = None
    reindex: Command | None = None
    restart: Command | None = None
    redeliver: Command | None = None
    break_ingest: Command | None = None
    rename: Command | None = None
    publish: Command | None = None
    grant: Command | None = None
    revoke: Command | None = None
    create_folder: Command | None = None
    delete_folder: Command | None = None
    share_folder: Command | None = None
    move_to_folder: Command | None = None
    create_group: Command | None = None
    delete_group: Command | None = None
    join_group: Command | None = None
    leave_group: Command | None = None
    share_with_group: Command | None = None
    create_account: Command | None = None
    delete_account: Command | None = None
    delete_conversation: Command | None = None
    surfaces: dict[str, SurfaceCommand] | None = None
    users: Sequence[str] = ()
    env: dict[str, str] | None = None
    cwd: Path | None = None
    timeout: Timeout | None = None
    parallel: bool = False
    base_dir: Path
    ingest_deadline: float = 0

    def __post_init__(self) -> None:
        own = {name: it for name in get_args(CallName) if (it := getattr(self, name, None))}
        self._surfaces = self.surfaces or {}
        several_users = len(self.users) > 1 or "create_account" in own
        check_templates(self.sync, own, self._surfaces, several_users=several_users)
        if self.version and self.version.templates:
            raise OptionError("`version` is about no document, so it takes no template", "version")
        self._calls = (dict.fromkeys(_SYNCED, self.sync) if self.sync else {}) | own
        if not self._calls and not self._surfaces:
            raise OptionError(
                "there is no command. Add `sync`, a call such as `put`, or `surfaces`"
            )
        self._folder = self.cwd or self.base_dir
        self._launch = partial(execute, cwd=self._folder, env=self.env or {})
        self._turns = None if self.parallel else Turns()
        self._put_uses = self.put.templates if self.put else set()
        self.sends_text = bool(self._put_uses & {"text", "file"})

    def offer(self) -> Offer:
        edit = self.update or self.put
        where = {"cwd": self._folder, "env": self.env, "put": self.put and self.put.run}
        return Offer(
            calls={name: partial(self._write, name, it) for name, it in self._calls.items()},
            surfaces={name: self._surface(it) for name, it in self._surfaces.items()},
            users=[User(name) for name in self.users],
            put_sets_readers="readers" in self._put_uses,
            put_sets_validity={"valid_from", "valid_to"} <= self._put_uses,
            put_sets_folder="folder" in self._put_uses,
            edit_sets_title=bool(edit and edit.templates & {"title", "file"}),
            takes_turns=not self.parallel,
            address=address("command", where),
            build=partial(self._ask_version, self.version) if self.version else None,
        )

    def _write(self, name: CallName, command: Command, write: Write, line: Line) -> None:
        require_ids(*write.documents)
        values = _values(write, *write.documents[:1])
        values |= {"new_id": write.new_id, "member": write.member, "public": write.public}
        values.setdefault("readers", list(write.readers))
        if write.documents:
            values["ids"] = [document.id for document in write.documents]
        request: Callable[[], object] = partial(self._run, command, values)
        if self._turns and name != "restart":  # a restart is meant to interrupt
            sync = None if command.templates else (*command.run, command.stdin)
            request = partial(self._turns.take, request, sync)
        line.send(request, effect="repeatable", label=command.label)

    def _surface(self, command: SurfaceCommand) -> Surface:
        output = Output(command)

        def ask(read: Read) -> Reply:
            values = {"conversation": uuid.uuid4().hex} | _values(read, read.document)
            values |= {"query": read.query, "prefix": read.query}
            try:
                return output.reply(self._run(command, values, command.log), read)
            except Absent:
                if command.kind == "fetch" or read.account:
                    return Reply(rows=[])
                raise

        return Surface(
            command.kind,
            lambda read, line: line.send(partial(ask, read), label=command.label),
            command,
            listing=not command.is_asked and not command.templates & DOCUMENT,
            log=command.log,
            ids_leak=not command.log,
            converses=command.kind == "answer" and "conversation" in command.templates,
        )

    def _ask_version(self, command: Command, line: Line) -> str:
        printed = line.send(partial(self._run, command, {}), label=command.label)
        return printed.decode(errors="replace").strip().partition("\n")[0]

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
            timeout = command.timeout or self.timeout or usual_timeout(self.ingest_deadline)
            finished = self._launch(
                _arguments(command, scope), stdin, timeout=timeout, is_log=is_log
            )
        if finished.status == 0:
            return finished.output
        problem = f"`{command.label}` exited with status {finished.status}"
        if finished.status in command.retry_if:
            raise Busy(problem)
        error = Absent if finished.status in command.absent_if else CallError
        raise error(problem, detail=finished.errors, body=salvaged(finished.output))


def _values(request: Read | Write, document: Document | None = None) -> dict[str, Any]:
    values: dict[str, Any] = {"user": request.account.name if request.account else request.user}
    if document:
        values |= of_document(document, own_id=True)
        values |= {"tenant": document.tenant, "folder": document.folder}
    return values | {noun: it.name for noun in NOUNS if (it := getattr(request, noun, None))}


def _arguments(command: Command, scope: Scope) -> list[str]:
    """An argument that is only a list, such as {{ids}}, becomes one argument for each item."""
    filled = scope.fill(command.run)
    return [as_text(item) for it in filled for item in (it if isinstance(it, list) else [it])]
