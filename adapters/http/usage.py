"""Checks, when the file is loaded, that each template will have a value where it stands."""

import re
from collections.abc import Iterable, Set

from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.http import paging
from ragcanary.adapters.http.messages import is_absolute
from ragcanary.adapters.http.resources import (
    FOR_A_MEMBER,
    OWN_TEMPLATE,
    Resources,
    has_documents,
    noun_of,
)
from ragcanary.adapters.http.spec import Request, SurfaceSpec, UserSpec
from ragcanary.adapters.http.templates import TEMPLATE, Place, texts, uses
from ragcanary.adapters.http.values import plural
from ragcanary.adapters.port import CallName
from ragcanary.adapters.spelling import suggest

CALLER = {"user", "tenant", "nonce"}
DOCUMENT = {"id", "version", "readers", "valid_from", "valid_to"}
CONTENT = {"title", "text", "file", "chunks"}
QUERY = {"query", "query_vector"}
CHUNK = {f"chunk.{key}" for key in ("id", "document_id", "index", "text", "title", "vector")}

_BELONGS = (
    dict.fromkeys(CONTENT, "only `put` and `update` carry a canary's words. Use {{id}}")
    | dict.fromkeys(QUERY, "only a keyword, semantic or answer surface asks. A store takes {{id}}")
    | dict.fromkeys(DOCUMENT, "this request is not about one document")
    | dict.fromkeys(paging.TEMPLATES, "only a surface's last request has pages")
    | {"new_id": "only `move` has it"}
)
_ELSEWHERE = {  # unlike those above, a variable or a capture may have one of these names
    "folder": "this request is about no document or folder",
    "group": "only the calls about groups have it",
    "account": "only `account`, `create_account` and `delete_account` have it. Use {{user}}",
    "conversation": "only a question and `delete_conversation` have it",
    "prefix": "only a `suggest` surface has it",
    "public": "only `publish` has it",
}


class Usage:
    """Each check returns the names that are used, with those inside the `vars` that are used."""

    def __init__(self, base_url: str, users: Iterable[UserSpec], resources: Resources) -> None:
        self._base_url = base_url
        self._keys = set(resources.document_keys)
        self._resources = resources
        self._vars: dict[str, set[str]] = {}
        self.tokens: set[str] = set()
        for user in users:
            self.tokens |= user.login.captured if user.login else set()
            for name, value in user.vars.items():
                inner = {inner for inner, _ in uses(value)} - resources.names("account")
                self._vars.setdefault(name, set()).update(inner)

    def user(self, user: UserSpec, *place: str | int, own: Set[str] = frozenset()) -> set[str]:
        """`own` is what only this user has."""
        for name, value in user.vars.items():
            if name in _BELONGS or name in self._keys or name == "nonce":
                raise _taken(name, *place, "vars", name)
            known = CALLER | DOCUMENT | QUERY | self._keys | self.tokens | own
            known |= {"member", "folder", "conversation"}
            _require(uses(value), known, (*place, "vars", name))
        if user.login:
            self.requests([user.login], set(own), (*place, "login"))
        fields = {"headers": user.headers, "params": user.params, "auth": user.sign_in["auth"]}
        return self._names(uses(fields), set(own), place)

    def shared(self, template: object, *place: str | int) -> set[str]:
        return self._names(uses(template), set(), place)

    def chunk(self, template: object) -> set[str]:
        return self._names(uses(template), CHUNK | DOCUMENT | {"title"}, ("chunk",))

    def call(self, name: CallName, requests: list[Request], earlier: frozenset[str]) -> set[str]:
        plurals = {plural(key) for key in {"id", *self._keys}}
        known = {
            "put": DOCUMENT | CONTENT | {"ids"} | earlier,
            "update": DOCUMENT | CONTENT | self._keys | plurals,
            "move": DOCUMENT | self._keys,
            "delete_many": plurals,
        }.get(name, DOCUMENT | self._keys | plurals if has_documents(name) else set())
        if "id" in known:
            known |= self._resources.names("folder")
        if (
            only := None if name in FOR_A_MEMBER else OWN_TEMPLATE.get(name)
        ):  # a variable may set it
            known.add(only)
        if noun := noun_of(name):
            known |= {noun} if name == f"create_{noun}" else self._resources.names(noun)
        if (own := noun or only) in self._vars and own != "folder":
            raise _taken(str(own), name)
        if has_documents(name) and noun != "folder":
            self._require_a_usual_folder(requests, name)
        return self.requests(requests, known, (name,))

    def surface(self, name: str, spec: SurfaceSpec) -> set[str]:
        place = ("surfaces", name)
        asks = QUERY | ({"prefix"} - self._vars.keys() if spec.kind == "suggest" else set())
        folder = self._resources.names("folder")
        known = asks | {"conversation"} if spec.is_asked else DOCUMENT | self._keys | folder
        known |= paging.TEMPLATES
        used = self.requests(spec.steps, known, (*place, "requests"))
        self._require_a_usual_folder(spec.steps, *place)
        captured = spec.captured
        reading = {"results": spec.results, "hit_id": spec.hit_id}
        used |= self._names(uses(reading), known | captured, place)
        if spec.is_asked and not used & asks:
            fix = "{{prefix}}" if spec.kind == "suggest" else "{{query}}"
            raise OptionError(f"this surface never sends the question. Add {fix}", *place)
        if spec.kind == "fetch" and not used & {"id", *self._keys}:
            fix = "{{id}}, or a value that `put` captures"
            raise OptionError(f"this surface doesn't name its document. Add {fix}", *place)
        if ("cursor" in used - captured) != bool(spec.paging.cursor):
            message = "`paging: {cursor: …}` and {{cursor}} in the request need each other"
            raise OptionError(message, *place, "paging")
        return used - ({"conversation"} & self._vars.keys())

    def requests(self, requests: list[Request], known: set[str], place: Place) -> set[str]:
        used: set[str] = set()
        for index, request in enumerate(requests):
            here = (*place, index)
            if not self._base_url and not is_absolute(request.address):
                raise OptionError("`base_url` is missing. Add it, or give a whole `url`", *here)
            if request.url and (lone := TEMPLATE.fullmatch(request.url)) and lone[1] in self._vars:
                raise OptionError("a whole `url` can come only from a capture", *here, "url")
            _require_braces(request, here)
            used |= self._names(request.used, known, here)
            for name in request.capture:
                if name != "id" and (name in _BELONGS or name in CALLER):
                    message = f"{{{{{name}}}}} is taken. Capture it under another name"
                    raise OptionError(message, *here, "capture", name)
            known = known | request.capture.keys()
        return used

    def _require_a_usual_folder(self, requests: list[Request], *place: str) -> None:
        unset = self._resources.names("folder") - self._resources.document_ids - self._vars.keys()
        for request in requests:
            for name in unset.intersection(TEMPLATE.findall(request.address.partition("?")[0])):
                raise OptionError(
                    f"most documents are in no folder of ours, so {{{{{name}}}}} would leave a gap "
                    f"in this path. Name the usual one, as in `vars: {{{name}: inbox}}`",
                    *place,
                )
            unset -= request.capture.keys()

    def with_inner(self, names: Iterable[str]) -> set[str]:
        return {each for name in names for each in (name, *self._vars.get(name, ()))}

    def _names(self, found: Iterable[tuple[str, Place]], known: set[str], place: Place) -> set[str]:
        direct = list(found)
        inner = [(name, at) for variable, at in direct for name in self._vars.get(variable, ())]
        everywhere = {*CALLER, "member", *self.tokens, *self._vars}
        _require([*direct, *inner], known | everywhere, place)
        return {name for name, _ in [*direct, *inner]}


def _taken(name: str, *place: str | int) -> OptionError:
    return OptionError(f"{{{{{name}}}}} is taken. Give this variable another name", *place)


def _require_braces(request: Request, place: Place) -> None:
    """One pair is a mistake only in a path: in a body it may be GraphQL."""
    for text, at in texts(request.as_written()):
        pattern = r"\{+(\w+)\}" if at[0] in ("path", "url") else r"\{\{(\w+)\}"
        if found := re.search(pattern, TEMPLATE.sub("", text)):
            message = f"a template has two braces on each side: {{{{{found[1]}}}}}"
            raise OptionError(message, *place, *at)


def _require(found: Iterable[tuple[str, Place]], known: set[str], place: Place) -> None:
    for name, at in found:
        if name in known:
            continue
        if (why := _BELONGS.get(name) or _ELSEWHERE.get(name)) and plural(name) not in known:
            raise OptionError(f"{{{{{name}}}}} has no value here: {why}", *place, *at)
        fix = suggest(name, sorted(known - {"file"}), "{{{{{}}}}}")
        raise OptionError(f"unknown template {{{{{name}}}}}. {fix}", *place, *at)
