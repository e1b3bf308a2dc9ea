"""Offers a plain object's methods, by their names."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, TypeVar, cast, get_args

from ragcanary.adapters.errors import Absent, CallError, Misconfigured, OptionError, Refused
from ragcanary.adapters.port import (
    CallName,
    Document,
    Kind,
    Line,
    Offer,
    Read,
    Reply,
    Surface,
    SurfaceSettings,
    User,
    Write,
)
from ragcanary.adapters.python.importing import describe
from ragcanary.adapters.python.methods import FIELDS, Method, mentions
from ragcanary.adapters.python.replies import to_reply
from ragcanary.adapters.python.worker import Worker
from ragcanary.adapters.spelling import suggest

F = TypeVar("F", bound=Callable[..., Any])

CLOSE_TIMEOUT = 10
_SUBJECTS = {"delete_many": ["docs"], "move": ["doc", "new_id"], "reindex": [], "restart": []}


@dataclass(frozen=True)
class _Declared:
    kind: Kind
    settings: SurfaceSettings


_BY_NAME = {kind: _Declared(kind, SurfaceSettings()) for kind in get_args(Kind)}
_BY_NAME["search"] = _BY_NAME["semantic"]


def surface(kind: Kind, **settings: Any) -> Callable[[F], F]:
    """Makes a method a surface. `settings`: `deadlines`, `stage`, `pseudonymous`, `lineage`."""
    if kind not in get_args(Kind):
        raise ValueError(f"@surface needs a kind. {suggest(kind, get_args(Kind))}")
    declared = _Declared(kind, SurfaceSettings(**settings))

    def declare(method: F) -> F:
        method.__dict__["_ragcanary_surface"] = declared
        return method

    return declare


def adapt(factory: Callable[..., Any], arguments: Mapping[str, Any]) -> object:
    """An object that has `offer` is an adapter already."""
    build = partial(_construct, factory, arguments)
    if hasattr(factory, "offer"):
        return build()

    async def build_in_loop() -> Any:  # an async client may need a running loop to be made
        built = build()
        return await built if inspect.isawaitable(built) else built

    members = [factory, *(member for _, member in inspect.getmembers_static(factory))]
    is_async = any(map(inspect.iscoroutinefunction, members))
    worker = Worker()
    try:
        stack = worker.in_turn(build_in_loop if is_async else build)
    except OptionError:
        worker.stop()
        raise
    return stack if hasattr(stack, "offer") else PythonAdapter(stack, worker)


def _construct(factory: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    try:
        return factory(**arguments)
    except OptionError:
        raise
    except (Exception, SystemExit) as error:
        name = getattr(factory, "__name__", "the adapter")
        raise OptionError(f"building {name} raised {describe(error)}: {error}") from None


class PythonAdapter:
    def __init__(self, stack: Any, worker: Worker) -> None:
        self._stack = stack
        self._name = type(stack).__name__
        self._worker = worker
        self._run = worker.at_once if getattr(stack, "thread_safe", False) else worker.in_turn
        self._methods = {  # found statically, so that no property runs on the wrong thread
            name: getattr(stack, name)
            for name, member in inspect.getmembers_static(stack)
            if name[0] != "_" and callable(member) and inspect.isroutine(getattr(stack, name))
        } | {n: getattr(stack, n) for n, m in vars(type(stack)).items() if type(m) is classmethod}
        self._users = _users(self._run(lambda: getattr(stack, "users", ())))
        self._picks_ids = False
        if "list_rows" in self._methods:
            self.list_rows = self._list_rows

    def offer(self) -> Offer:
        calls = {
            name: self._method(name, _SUBJECTS.get(name, ["doc"]))
            for name in get_args(CallName)
            if name in self._methods and not hasattr(self._methods[name], "_ragcanary_surface")
        }
        users = self._users
        put = calls.get("put")

        def uses(field: str) -> bool:
            return bool(put and field in put.takes) or mentions(type(self._stack), field)

        takes_keys = any(method.takes & {"key", "keys"} for method in calls.values())
        anonymous = bool(put and not put.takes & {"doc", "id"})
        self._picks_ids = self._flag("picks_ids", takes_keys or anonymous or uses("keys"))
        sets_readers = put.reads("readers") if put and "share" in calls else uses("readers")
        return Offer(
            calls={name: partial(self._write, name, method) for name, method in calls.items()},
            surfaces=dict(self._surfaces(several_users=len(users) > 1)),
            users=users,
            edit=_edit(getattr(self._stack, "edit", None)),
            picks_ids=self._picks_ids,
            put_sets_readers=self._flag("put_sets_readers", sets_readers),
            put_sets_validity=self._flag(
                "put_sets_validity", uses("valid_from") and uses("valid_to")
            ),
            chunked_by_us=self._flag("chunked_by_us", False),
            close=self._close,
        )

    def _flag(self, name: str, default: bool) -> bool:
        return bool(getattr(self._stack, name, default))

    def _method(self, name: str, in_order: list[str]) -> Method:
        named = {"user", "tenant"}
        named |= {*FIELDS, "key"} if "doc" in in_order else {"ids"} if "docs" in in_order else set()
        return Method(f"{self._name}.{name}", self._methods[name], in_order, named)

    def _surfaces(self, *, several_users: bool) -> Iterator[tuple[str, Surface]]:
        for name, function in self._methods.items():
            if declared := getattr(function, "_ragcanary_surface", _BY_NAME.get(name)):
                asked = declared.kind not in ("store", "audit")
                method = self._method(name, ["query" if asked else "doc"])
                needed = ["query", "user"] if several_users else ["query"]
                if asked and (lacking := [it for it in needed if it not in method.takes]):
                    raise OptionError(f"{method.label} needs a `{lacking[0]}` parameter", "adapter")
                listing = not asked and not method.takes - {"user", "tenant"}
                read = partial(self._read, method)
                yield name, Surface(declared.kind, read, declared.settings, listing=listing)

    def _read(self, method: Method, read: Read, line: Line) -> Reply:
        values = {"query": read.query, "user": read.user, "tenant": self._tenant(read.user)}
        if read.document:
            values |= self._values(read.document)
        job = partial(self._guarded, method.label, lambda: to_reply(method(values)))
        return cast(Reply, line.send(job, label=method.label))

    def _write(self, name: CallName, method: Method, write: Write, line: Line) -> None:
        documents = write.documents
        own_id = name in ("put", "find")
        if not all(document.id.strip() for document in documents):
            raise Refused("not sent, because the document has no id")
        if self._picks_ids and not own_id and not all(document.keys for document in documents):
            raise Refused(f"not sent, because {self._name}.put returned no id for the document")
        each = [self._values(document, own_id=own_id) for document in documents]
        values = {"user": write.user, "tenant": self._tenant(write.user), "new_id": write.new_id}
        values |= {"docs": list(documents), "ids": [it["id"] for it in each]}  # type: ignore[dict-item]
        values |= each[0] if each else {}

        def request() -> None:
            gone = [it["id"] for it in each] if name in ("delete", "trash") else []
            result = self._guarded(method.label, lambda: method(values), gone)
            if inspect.isgenerator(result):
                raise Misconfigured(f"{method.label} has a `yield`, so it did nothing. Remove it")
            if name in ("put", "update", "find"):
                self._remember(name, write, result, line)

        once = name == "put" and self._picks_ids
        effect = "read" if name == "find" else "once" if once else "repeatable"
        line.send(request, effect=effect, label=method.label)  # type: ignore[arg-type]

    def _values(self, document: Document, *, own_id: bool = False) -> dict[str, Any]:
        key = document.keys.get("id", document.id)
        values = {name: getattr(document, name) for name in FIELDS} | {"doc": document, "key": key}
        return values | {"id": key} if self._picks_ids and not own_id else values

    def _remember(self, name: CallName, write: Write, result: object, line: Line) -> None:
        document = write.document
        if self._picks_ids:
            keys = result if isinstance(result, Mapping) else {"id": result}
            chosen = {str(k): _key(v) for k, v in keys.items() if _key(v)}
            if chosen:
                line.remember(**chosen)
            elif name == "find":
                raise Absent("there is no such document")
            elif name == "put":
                raise CallError(f"{self._name}.put returned no id. Return the one it was given")
        elif isinstance(result, str) and result and not hasattr(self._stack, "picks_ids"):
            # It may be an id that `delete` needs. If it changes, a second copy may have been made.
            if name == "put" and document.keys.get("id", result) != result:
                earlier = replace(document, title="", text="")
                with suppress(Absent):
                    delete = self._method("delete", ["doc"])
                    values = {"user": write.user} | self._values(earlier)
                    self._guarded(delete.label, lambda: delete(values), [earlier.id])
                line.remember(id=result)
                raise Misconfigured(
                    f"{self._name}.put returned two ids for one document. "
                    "Set `picks_ids = True` in the class, or False if they aren't its ids"
                )
            if name == "put" and result != document.id:
                line.remember(id=result)

    def _guarded(self, label: str, job: Callable[[], Any], gone: Sequence[str] = ()) -> Any:
        try:
            return self._run(job)
        except CallError as error:
            if type(error) is CallError:
                raise CallError(f"{label}: {error}", detail=error.detail) from error
            raise
        except (Exception, SystemExit) as error:
            if isinstance(error, KeyError) and error.args and str(error.args[0]) in gone:
                raise Absent("there is no such document") from error
            raise CallError(f"{label} raised {describe(error)}", detail=str(error)) from error

    def _tenant(self, user: str) -> str:
        return next((it.tenant for it in self._users if it.name == user), "")

    def _list_rows(self, fields: Sequence[str]) -> Iterator[Mapping[str, object]]:
        method = self._method("list_rows", ["fields"])
        rows = self._guarded(method.label, lambda: iter(method({"fields": fields})))
        while batch := self._guarded(method.label, lambda: list(islice(rows, 10_000))):
            yield from batch

    def _close(self) -> None:
        # Behind a call that never returns, its turn never comes.
        with suppress(TimeoutError):
            self._worker.submit(self._methods.get("close", tuple)).result(CLOSE_TIMEOUT)
        self._worker.stop()


def _key(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return "" if value is None or isinstance(value, bool) else str(value)


def _users(given: Any) -> list[User]:
    """Names, or `User`s where there are tenants."""
    if isinstance(given, str):
        raise OptionError("`users` must be a list of names", "adapter")
    return [user if isinstance(user, User) else User(str(user)) for user in given or ()]


def _edit(given: Any) -> tuple[CallName, ...] | None:
    if not isinstance(given, list | tuple):
        return None
    if tuple(given) not in (("delete", "put"), ("put", "delete")):
        raise OptionError('`edit` must be ("delete", "put") or ("put", "delete")', "adapter")
    return tuple(given)
