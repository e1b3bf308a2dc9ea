"""Offers a plain object's methods, by their names."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from ragcanary.adapters.address import address
from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.port import (
    FOR_USERS,
    QUERIED,
    CallName,
    Kind,
    Line,
    Offer,
    Surface,
    SurfaceSettings,
)
from ragcanary.adapters.python.calls import Call
from ragcanary.adapters.python.hosted.host import Host, Invocation, Outline
from ragcanary.adapters.python.hosted.importing import building
from ragcanary.adapters.python.hosted.surfaces import Marked
from ragcanary.adapters.python.interpreter import host_for
from ragcanary.adapters.python.methods import Method
from ragcanary.adapters.python.reads import Reading
from ragcanary.adapters.python.values import Values

# What each call is about, where that is not just one document.
_SUBJECTS: dict[CallName, list[str]] = {
    "delete_many": ["docs"],
    "move": ["doc", "new_id"],
    "reindex": [],
    "restart": [],
    "publish": ["doc", "public"],
    "grant": ["doc", "member"],
    "revoke": ["doc", "member"],
    "create_folder": ["folder"],
    "delete_folder": ["folder"],
    "share_folder": ["folder", "readers"],
    "move_to_folder": ["doc", "folder"],
    "create_group": ["group"],
    "delete_group": ["group"],
    "join_group": ["group", "member"],
    "leave_group": ["group", "member"],
    "share_with_group": ["doc", "group"],
    "create_account": ["account"],
    "delete_account": ["account"],
    "delete_conversation": ["conversation"],
}
# A class may have a helper of such a name. It is ours only if its parameters have our names.
_COMMON_WORDS = ("rename", "publish", "grant", "revoke", "fetch", "suggest")
_BY_NAME = {kind: Marked(kind, {}) for kind in get_args(Kind)} | {"search": Marked("semantic", {})}


class DistantClass:
    """Stands for a class in another interpreter, and has its signature."""

    def __init__(self, spec: str, base_dir: Path, python: str) -> None:
        self._host = host_for(spec, base_dir, python)
        self.__name__, self.__signature__ = self._host.constructor()

    def __call__(self, /, **arguments: Any) -> "PythonAdapter":
        outline = self._host.build(arguments)
        if "offer" in outline.methods:
            problem = f"{outline.name} has `offer`, so it runs in ragcanary's own interpreter"
            raise OptionError(f"{problem}. Remove `python`", "python")
        return PythonAdapter(self._host, outline, arguments)


def adapt(factory: Callable[..., Any], arguments: Mapping[str, Any]) -> object:
    """An object that has `offer` is an adapter already."""
    if isinstance(factory, DistantClass):
        return factory(**arguments)
    if hasattr(factory, "offer"):
        with building(factory.__name__):
            return factory(**arguments)
    host = Host(factory)
    outline = host.build(arguments)
    return host.instance if "offer" in outline.methods else PythonAdapter(host, outline, arguments)


class PythonAdapter:
    def __init__(self, host: Host, outline: Outline, arguments: Mapping[str, Any]) -> None:
        self._host, self._outline = host, outline
        declared = {"address": outline.texts.get("address")}
        self._address = address(outline.name, declared | dict(arguments))
        self._values = Values(outline.users)
        self._calls = dict(self._find_calls())
        if "list_rows" in outline.methods:
            self.list_rows = self._list_rows

    def offer(self, trials: int = 0) -> Offer:
        host, outline, calls = self._host, self._outline, self._calls
        read = host.fields_read() if trials else {}
        flags = self._flags(read) | outline.flags
        unknown = {it for it, is_set in flags.items() if not is_set} - outline.flags.keys()
        if trials:  # without dates, `if doc.valid_from:` stops short of the other
            has_date = read.get("put", set()) & {"valid_from", "valid_to"}
            unknown &= {"put_sets_validity"} if trials == 1 and has_date else set()
        takes_document = any("doc" in method.takes for method in calls.values())
        is_on_trial = bool(unknown) and "put" in calls and takes_document
        picks_ids = None if is_on_trial and "picks_ids" in unknown else flags["picks_ids"]
        call = partial(Call, host, outline, self._values, calls.get("delete"))
        return Offer(
            calls={name: call(it, picks_ids, is_on_trial) for name, it in calls.items()},
            surfaces=dict(self._surfaces(flags["picks_ids"])),
            users=outline.users,
            edit=_edit(outline.edit),
            picks_ids=flags["picks_ids"],
            put_sets_readers=flags["put_sets_readers"],
            put_sets_validity=flags["put_sets_validity"],
            put_sets_folder=flags["put_sets_folder"],
            edit_sets_title=flags["edit_sets_title"],
            chunked_by_us=flags.get("chunked_by_us", False),
            takes_turns=not flags.get("thread_safe"),
            address=self._address,
            build=self._version(),
            after_trial=partial(self.offer, trials + 1) if is_on_trial else None,
            close=host.close,
        )

    def _flags(self, read: Mapping[str, set[str]]) -> dict[str, bool]:
        """By the parameters that its methods have, and the fields that they were seen to use."""
        used = {name: it.takes | read.get(name, set()) for name, it in self._calls.items()}
        put = used.pop("put", {"doc"})
        takes = self._calls["put"].takes if "put" in self._calls else put
        needs_keys = any((later - takes) & {"key", "keys"} for later in used.values())
        return {
            "picks_ids": needs_keys or not takes & {"doc", "id", "key"},
            "put_sets_readers": "readers" in put,
            "put_sets_validity": {"valid_from", "valid_to"} <= put,
            "put_sets_folder": "folder" in put,
            "edit_sets_title": "title" in used.get("update", put),
        }

    def _find_calls(self) -> Iterator[tuple[CallName, Method]]:
        for name in get_args(CallName):
            is_call = name in self._outline.methods and name not in self._outline.surfaces
            if is_call and (method := self._method(name, _SUBJECTS.get(name, ["doc"]))):
                if name in _SUBJECTS:
                    _require(method, method.lacking)
                yield name, method

    def _surfaces(self, picks_ids: bool) -> Iterator[tuple[str, Surface]]:
        outline = self._outline
        has_several_users = len(outline.users) > 1 or "create_account" in self._calls
        for name in outline.methods:
            if not (marked := outline.surfaces.get(name, _BY_NAME.get(name))):
                continue
            kind = marked.kind
            subject = "prefix" if kind == "suggest" else "query" if kind in QUERIED else "doc"
            also = {"answer": ["conversation"], "store": ["markers"]}.get(kind, [])
            if not (method := self._method(name, [subject], also)):
                continue
            if kind in FOR_USERS:
                is_anonymous = has_several_users and "user" not in method.takes
                if is_anonymous and name in _COMMON_WORDS and name not in outline.surfaces:
                    continue
                _require(method, method.lacking + ["user"] * is_anonymous)
            yield (
                name,
                Surface(
                    kind,
                    Reading(method, kind, self._host, self._values, picks_ids),
                    _settings(method, marked),
                    listing=not method.takes - {"user", "tenant", "markers"},
                    converses="conversation" in method.takes,
                ),
            )

    def _method(self, name: str, subjects: list[str], also: Sequence[str] = ()) -> Method | None:
        outline = self._outline
        method = partial(Method, outline.name, name, outline.methods[name], subjects, also)
        if name not in _COMMON_WORDS or name in outline.surfaces:
            return method()
        try:
            return found if (found := method()).is_by_name else None
        except OptionError:
            return None

    def _version(self) -> Callable[[Line], str] | None:
        outline = self._outline
        if text := outline.texts.get("version"):
            return lambda line: text
        if "version" not in outline.methods or outline.methods["version"].parameters:
            return None
        ask = partial(self._host.change, Invocation("version"))
        return lambda line: str(line.send(ask, label=f"{outline.name}.version"))

    def _list_rows(self, fields: Sequence[str]) -> Iterator[Mapping[str, object]]:
        outline = self._outline
        method = Method(outline.name, "list_rows", outline.methods["list_rows"], ["fields"])
        call = method.invocation({"fields": fields})
        listing = self._host.open_listing(call)
        while rows := self._host.next_rows(call, listing):
            yield from rows


def _require(method: Method, lacking: list[str]) -> None:
    if lacking:
        raise OptionError(f"{method.label} needs a `{lacking[0]}` parameter", "adapter")


def _settings(method: Method, marked: Marked) -> SurfaceSettings:
    try:
        return SurfaceSettings(**marked.settings)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"`{first['loc'][-1]}` is wrong in the @surface of {method.label}"
        raise OptionError(f"{problem}. {first['msg']}", "adapter") from None


def _edit(given: tuple[Any, ...] | None) -> tuple[CallName, ...] | None:
    if given not in (None, ("delete", "put"), ("put", "delete")):
        raise OptionError('`edit` must be ("delete", "put") or ("put", "delete")', "adapter")
    return given
