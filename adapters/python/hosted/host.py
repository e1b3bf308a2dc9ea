"""The user's object: where its methods run, and what their results and exceptions mean."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice
from pkgutil import resolve_name
from typing import Any
from uuid import UUID

from ragcanary.adapters.errors import Absent, CallError, Denied, Misconfigured, OptionError
from ragcanary.adapters.port import Kind, Reply, User
from ragcanary.adapters.python.hosted.importing import building, describe, signature_of
from ragcanary.adapters.python.hosted.replies import BrokeOff, plain, to_reply
from ragcanary.adapters.python.hosted.surfaces import MARK, Marked
from ragcanary.adapters.python.hosted.watching import watcher
from ragcanary.adapters.python.hosted.worker import Worker

CLOSE_TIMEOUT = 10
FLAGS = (
    "picks_ids",
    "put_sets_readers",
    "put_sets_validity",
    "put_sets_folder",
    "edit_sets_title",
    "chunked_by_us",
    "thread_safe",
)
_BATCH = 10_000


@dataclass(frozen=True)
class Outline:
    """What an object declares."""

    name: str
    methods: dict[str, inspect.Signature]
    surfaces: dict[str, Marked]
    users: list[User]
    flags: dict[str, bool]  # only those that it sets
    edit: tuple[Any, ...] | None
    texts: dict[str, str]  # its `address` and `version`, where they are text


@dataclass(frozen=True)
class Invocation:
    method: str
    args: list[Any] = field(default_factory=list)
    kwargs: dict[str, Any] = field(default_factory=dict)
    about: Collection[str] = ()  # a `KeyError` for one of these ids says that it is not there
    may_deny: bool = False  # a `PermissionError` says that the asker has no access
    is_watched: bool = False  # note which fields of its document are read


class Host:
    """Its methods take and give plain values, so they can be called from another process."""

    def __init__(self, factory: Callable[..., Any]) -> None:
        self._factory = factory
        self._name: str = getattr(factory, "__name__", "the adapter")
        self._functions: dict[str, Callable[..., Any]] = {}
        self._worker = Worker()
        self._runner = self._worker.in_turn
        self._read: dict[str, set[str]] = {}
        self._listings: dict[int, Iterator[Any]] = {}
        self._numbers = count()

    def constructor(self) -> tuple[str, inspect.Signature]:
        return self._name, signature_of(self._factory)

    def build(
        self, arguments: Mapping[str, Any], app: str = "", options: Mapping[str, Any] = {}
    ) -> Outline:
        """`app` names the class that makes a stack of a framework's parts, with `options`."""
        wrap = resolve_name(app) if app else None
        build = partial(self._factory, **arguments)

        async def build_in_loop() -> Any:  # an async client may need a running loop to be made
            built = build()
            return await built if inspect.isawaitable(built) else built

        members = [self._factory, *_members(self._factory).values()]
        is_async = not app and any(map(inspect.iscoroutinefunction, members))
        with building(self._name):
            self.instance = self._worker.build(build_in_loop if is_async else build)
            if wrap:
                self.instance = self._worker.in_turn(lambda: wrap(self.instance, **options).stack)
            else:
                self._name = type(self.instance).__name__
            outline: Outline = self._worker.in_turn(self._outline)
        return outline

    def change(self, call: Invocation) -> object:
        """Gives what it returned, as far as that can be an id."""
        result = self._run(call, lambda: self._invoke(call))
        if inspect.isgenerator(result):
            raise Misconfigured(f"{self._label(call)} has a `yield`, so it did nothing. Remove it")
        return _as_ids(result)

    def read(self, call: Invocation, kind: Kind) -> Reply:
        reply: Reply = self._run(call, lambda: to_reply(self._invoke(call), kind))
        return reply

    def open_listing(self, call: Invocation) -> int:
        number = next(self._numbers)
        self._listings[number] = self._run(call, lambda: iter(self._invoke(call)))
        return number

    def next_rows(self, call: Invocation, listing: int) -> list[Mapping[str, object]]:
        rows = islice(self._listings[listing], _BATCH)
        return list(self._run(call, lambda: list(map(dict, rows))))

    def fields_read(self) -> dict[str, set[str]]:
        """Of the watched documents that each method has been given."""
        return {method: read.copy() for method, read in self._read.copy().items()}

    def close(self) -> None:
        # Its turn never comes behind a call that blocks, and its failure changes no verdict.
        with suppress(Exception):
            if close := self._functions.pop("close", None):
                self._worker.submit(close).result(CLOSE_TIMEOUT)
        self._worker.stop()

    def _outline(self) -> Outline:
        instance, members = self.instance, _members(self.instance)
        if getattr(instance, "thread_safe", False):
            self._runner = self._worker.at_once
        self._functions = {
            name: getattr(instance, name)
            for name, member in members.items()
            if not name.startswith("_") and _is_method(member)
        }
        methods = {}
        for name, function in self._functions.items():
            with suppress(ValueError):  # one that is written in C may have no signature
                methods[name] = signature_of(function)
        users = getattr(instance, "users", None) or ()
        if isinstance(users, str) or not isinstance(users, Collection):
            raise OptionError(f"{self._name}.users must be a list of names", "adapter")
        marks = {name: getattr(it, MARK, None) for name, it in self._functions.items()}
        edit = getattr(instance, "edit", None)
        return Outline(
            self._name,
            methods,
            {name: Marked(it.kind, plain(it.settings)) for name, it in marks.items() if it},
            [user if isinstance(user, User) else User(str(user)) for user in users],
            {name: bool(getattr(instance, name)) for name in FLAGS if hasattr(instance, name)},
            tuple(edit) if isinstance(edit, list | tuple) else None,
            {n: it for n in ("address", "version") if isinstance(it := members.get(n), str)},
        )

    def _invoke(self, call: Invocation) -> Any:
        args, kwargs = call.args, call.kwargs
        if call.is_watched:
            watch = watcher(self._read.setdefault(call.method, set()))
            args, kwargs = [*map(watch, args)], {key: watch(it) for key, it in kwargs.items()}
        return self._functions[call.method](*args, **kwargs)

    def _run(self, call: Invocation, job: Callable[[], Any]) -> Any:
        try:
            return self._runner(job)
        except CallError:
            raise
        except BrokeOff as broken:
            problem = self._meaning(call, broken.__cause__ or broken)
            problem.body = broken.body
            raise problem from broken
        except (Exception, SystemExit) as error:
            raise self._meaning(call, error) from error

    def _meaning(self, call: Invocation, error: BaseException) -> CallError:
        if isinstance(error, CallError):
            return error
        if isinstance(error, KeyError) and error.args and str(error.args[0]) in call.about:
            return Absent("there is no such document")
        kind = Denied if call.may_deny and isinstance(error, PermissionError) else CallError
        return kind(f"{self._label(call)} raised {describe(error)}", detail=str(error))

    def _label(self, call: Invocation) -> str:
        return f"{self._name}.{call.method}"


def _members(instance: object) -> dict[str, Any]:
    """Found statically, so that no property is run."""
    return {name: inspect.getattr_static(instance, name, None) for name in dir(instance)}


def _is_method(member: object) -> bool:
    """Also a decorated one. A client or an index that is kept in an attribute is not."""
    wraps = callable(member) and "__wrapped__" in getattr(member, "__dict__", ())
    return (
        wraps or isinstance(member, classmethod) or (callable(member) and inspect.isroutine(member))
    )


def _as_ids(result: object) -> object:
    if result is None or isinstance(result, str | int | UUID):
        return result
    if isinstance(result, Mapping):
        return {str(name): _as_ids(value) for name, value in result.items()}
    return [str(item) for item in (result if isinstance(result, list | tuple) else [result])]
