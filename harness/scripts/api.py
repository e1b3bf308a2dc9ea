"""The calls, surfaces and users of an `http` target, as Python functions and values."""

import builtins
import inspect
import keyword
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import cast

from ragcanary.adapters.http.calls import Call
from ragcanary.adapters.http.client import Client
from ragcanary.adapters.http.resources import Noun, has_documents, noun_of
from ragcanary.adapters.http.spec import Part, Request, UserSpec
from ragcanary.adapters.http.surfaces import Reader
from ragcanary.adapters.http.templates import TEMPLATE, uses
from ragcanary.adapters.port import CallName, Line, Offer, Resource
from ragcanary.adapters.statuses import GONE, NOT_FOR_YOU
from ragcanary.scripts import helpers
from ragcanary.scripts.recording import Recorded
from ragcanary.scripts.source import Source, Unsupported, keys_of, quoted
from ragcanary.target.model import Target

_OF_A_DOCUMENT = {"id", "title", "text", "version", "readers", "valid_from", "valid_to", "new_id"}
_GIVEN = {
    "query": "query",
    "prefix": "query",
    "user": "user.name",
    "tenant": "user.tenant",
    "nonce": "str(uuid.uuid4())",
    "public": "doc.public",
    "member": "doc.member",
    "folder": "None",
    "conversation": "chat_id",
}
_OWN_NAMES = (
    "batch before chunks datetime doc docs later leads n now old others partial pause query quote "
    "reply row shows threading timezone user"
)
_TAKEN = {*keyword.kwlist, *dir(builtins), *dir(helpers), *_OWN_NAMES.split()}
_NOTHING_TO_DO: dict[CallName, tuple[int, ...]] = {
    "delete": GONE,
    "delete_many": GONE,
    "revoke": GONE,
    "grant": (409,),
    "join_group": (409,),
}
_EQUALS = re.compile(r"([\w.\[\]]+) *== *'([^']*)'")
_ON_DISK = ("files", "disk", "sqlite")


class Api:
    """Each method returns a name, and defines it if that is its first use."""

    def __init__(self, target: Target, offer: Offer) -> None:
        self.users: dict[str, str] = {}
        self.functions: dict[str, str] = {}
        self.nouns: list[Noun] = []  # the resources that the story's documents are given
        self._target, self._offer, self._source = target, offer, Source(target)
        self._put = self._call("put")
        self._client: Client = self._put.client
        base_url = self._client.network.base_url
        address = self._source.text(base_url, _no_template)
        is_plain = address == quoted(base_url.rstrip("/"))
        trimmed = address if is_plain else f'({address}).rstrip("/")'
        self._define("base_url", "", [f"return {trimmed}"])

    def call(self, name: CallName) -> str:
        if name == "share" and self._shares_by_grants:
            everyone = ", ".join(
                self.member(user.name)
                for user in self._offer.users[1:]
                if user.tenant == self._offer.users[0].tenant
            )
            choice = f"{self.call('grant')} if doc.member in doc.readers else {self.call('revoke')}"
            self._define(
                name,
                "user, doc",
                [f"for doc.member in [{everyone}]:", f"    ({choice})(user, doc)"],
            )
            return name
        call = self._call(name)
        if name not in self.functions:
            subject = "docs" if name == "delete_many" else "doc"
            subject = subject if has_documents(name) else noun_of(name) or ""
            gone = _NOTHING_TO_DO.get(name, ())
            lines = [line for it in call.requests for line in self._request(it, subject, gone)]
            self._define(name, f"user, {subject}".removesuffix(", "), lines)
        return name

    def surface(self, name: str, place: str = "") -> str:
        """A function of the user, and of a query or a document, that returns the reply's text."""
        function, reader = _identifier(name, {*self._offer.calls}), self._offer.surfaces[name].read
        if function in self.functions:
            return function
        if not isinstance(reader, Reader):
            self._define(function, "user, doc", [f"return files({self._paths(name, place)})"])
            return function
        spec = reader.spec
        if reader.client is not self._client or spec.reply in ("sse", "ndjson"):
            raise Unsupported(name)
        *first, last = spec.steps
        gone = tuple(status for condition in last.absent_if for status in condition.status)
        gone += NOT_FOR_YOU if spec.kind == "fetch" else () if spec.is_asked else (404,)
        gone += (401, 403) * ("account" in self.nouns)  # how a deleted account is turned away
        lines = [line for it in first for line in self._request(it, "got", ())]
        lines = ["got = SimpleNamespace()"] * bool(first) + lines
        own = {key for request in first for key in request.capture}
        parameters = "user, query" if spec.is_asked else "user, doc"
        if "conversation" in reader.used:
            lines[:0] = self._conversation(spec.captured)
            parameters += ", chat_id=None"
        lines.append(f"return {self._send(last, 'got', own, gone)}")
        self._define(function, parameters, lines)
        return function

    def rows(self, surface: str, reply: str) -> str:
        reader = self._offer.surfaces[surface].read
        if not (isinstance(reader, Reader) and reader.spec.last.results):
            raise Unsupported("a reply whose rows are not named")
        return f"rows({reply}, {keys_of(reader.spec.last.results)})"

    def is_by_document(self, surface: str) -> bool:
        return not self._offer.surfaces[surface].listing

    def lineage(self, surface: str) -> dict[str, str]:
        paths = self._offer.surfaces[surface].settings.lineage
        return {name: keys_of(path) for name, path in paths.items()}

    def user(self, name: str) -> str:
        identifier = _identifier(name or "me", {*self._offer.calls, *self._offer.surfaces})
        if identifier in self.users:
            return identifier
        spec = self._spec(name)
        fields, login = self._signing(identifier, spec, {"user": quoted(name)}, spec.tenant)
        self.users[identifier] = "\n    ".join(
            [f"{identifier} = SimpleNamespace({fields})", *login]
        )
        return identifier

    def sign_in(self, identifier: str, tenant: str) -> list[str]:
        """Makes a user of an account that has just been created."""
        spec = self._spec("", Resource(identifier))
        names = self._client.resources.names("account") - {"account"}
        known = {name: f"{identifier}.{self._key(name)}" for name in names}
        known |= dict.fromkeys(["account", "user"], f"{identifier}.account")
        fields, login = self._signing(identifier, spec, known, spec.tenant or tenant)
        return [f"vars({identifier}).update({fields})", *login]

    def _spec(self, name: str, account: Resource | None = None) -> UserSpec:
        return self._client.caller(name, "", cast(Line, None), account).user

    def _signing(
        self, identifier: str, spec: UserSpec, known: dict[str, str], tenant: str
    ) -> tuple[str, list[str]]:
        """A user's fields, and any line that logs in."""
        known = known | {"tenant": quoted(tenant)}

        def name_of(template: str) -> str:
            if template in spec.vars:
                return self._source.value(spec.vars[template], name_of)
            return known.get(template) or _no_template(template)

        def source(value: object) -> str:
            return self._source.value(value, name_of)

        signing = {
            k: v
            for k, v in spec.headers.items()
            if "token" not in dict(uses(v)).keys() - known.keys()
        }
        headers = source(signing)
        if spec.auth:
            auth = f"basic({source(spec.auth.username)}, {source(spec.auth.password)})"
            headers += f' | {{"Authorization": {auth}}}'
        fields = {"name": known["user"], "tenant": known["tenant"], "headers": headers}
        fields["params"] = source(spec.params)
        fields |= {f"vars_{_identifier(key)}": source(value) for key, value in spec.vars.items()}
        if not (login := spec.login):
            return _arguments(fields), []
        token = login.token or getattr(login.capture.get("token"), "body", None)
        if not token:
            raise Unsupported("a login by cookie")
        sending = self._send(login, "", set(), ()).replace("(user,", f"({identifier},", 1)
        sending = re.sub(r"\buser\.", f"{identifier}.", sending)
        known["token"] = f"pick({sending}, {keys_of(token)})"
        placed = {k: v for k, v in spec.headers.items() if k not in signing}
        bearer = placed or {"Authorization": "Bearer {{token}}"}
        return _arguments(fields), [f"{identifier}.headers |= {source(bearer)}"]

    def has_several_requests(self, name: CallName) -> bool:
        return sum(request.effect != "read" for request in self._call(name).requests) > 1

    def templates(self, name: CallName) -> set[str]:
        used = {"readers"} if name == "share" else self._call(name).used
        return used | {"title", "text"} if "file" in used else used

    def member(self, name: str) -> str:
        return self._source.value(self._spec(name).vars.get("member", name), _no_template)

    @property
    def _shares_by_grants(self) -> bool:
        with suppress(Unsupported):
            return not self._call("share")
        return "grant" in self._offer.calls

    def _call(self, name: CallName) -> Call:
        recorded = self._offer.calls[name]
        call = inspect.unwrap(recorded.call if isinstance(recorded, Recorded) else recorded)
        if not isinstance(call, Call) or call.chunking:
            raise Unsupported(name)
        if name != "put" and call.client is not self._client:
            raise Unsupported(name)
        return call

    def _define(self, name: str, parameters: str, lines: list[str]) -> None:
        self.functions[name] = "\n    ".join([f"def {name}({parameters}):", *lines])

    def _conversation(self, captured: set[str]) -> list[str]:
        if captured:  # each question would leave one behind
            raise Unsupported("a conversation that the stack names")
        lines = ['chat_id = chat_id or f"{RUN}-{uuid.uuid4().hex[:8]}"']
        if "delete_conversation" in self._offer.calls:
            for request in self._call("delete_conversation").requests:
                lines.append(f"MADE[chat_id] = lambda: {self._send(request, '', set(), ())}")
        return lines

    def _paths(self, store: str, place: str) -> str:
        entry = self._target.file.data.get("stores", {}).get(store, {})
        if entry.get("adapter") not in _ON_DISK or not isinstance(entry.get("path"), str):
            raise Unsupported(store)
        path = self._source.text(entry["path"], _no_template)
        root = self._target.file.folder / entry["path"]
        inner = place.partition(": ")[0]
        is_inside = inner and root.is_dir() and not inner.startswith("/") and any(root.glob(inner))
        return f"Path(TARGET).parent / ({path})" + (f" / {quoted(inner)}" if is_inside else "")

    def _request(self, request: Request, keeper: str, gone: tuple[int, ...]) -> Iterator[str]:
        sending = self._send(request, keeper, set(), gone)
        if request.until:
            wanted = _EQUALS.fullmatch(request.until[0].body or "")
            if not wanted or len(request.until) > 1:
                raise Unsupported("until")
            is_done = f"pick({sending}, {keys_of(wanted[1])}) == {quoted(wanted[2])}"
            yield f"wait_until(lambda: {is_done}, {self._target.plan.deadlines.ingest:g})"
        if request.capture:
            yield f"reply = {sending}"
        elif not request.until:
            yield sending
        for name, capture in request.capture.items():
            if not capture.body:
                raise Unsupported("a header")
            field = name if name == keeper else self._key(name)
            yield f"{keeper}.{field} = pick(reply, {keys_of(capture.body)})"

    def _key(self, name: str) -> str:
        """Our own id stays apart from one that the stack gives."""
        return f"its_{_identifier(name)}"

    def _send(self, request: Request, keeper: str, own: set[str], gone: tuple[int, ...]) -> str:
        variables = self._spec("").vars
        is_first = request is self._put.requests[0]

        def name_of(name: str) -> str:
            for noun in self.nouns:
                if name in self._client.resources.names(noun) and keeper in ("doc", noun):
                    field = f"{noun}.{name if name == noun else self._key(name)}"
                    usual = f"user.vars_{_identifier(name)}" if name in variables else None
                    return field if keeper == noun else f"(doc.{field} if doc.{noun} else {usual})"
            if keeper in self.nouns and name in ("readers", "member"):
                return f"{keeper}.{name}"
            if name in variables and name != "member":
                return f"user.vars_{_identifier(name)}"
            if name in own:
                return f"{keeper}.{self._key(name)}"
            if name in self._put.keys and not is_first:
                return f"doc.{self._key(name)}"
            if name[:-1] in {"id", *self._put.keys} and name.endswith("s"):
                return f"[{name_of(name[:-1])} for doc in docs]"
            return (
                f"doc.{name}" if name in _OF_A_DOCUMENT else _GIVEN.get(name) or _no_template(name)
            )

        def source(value: object) -> str:
            return self._source.value(value, name_of)

        if request.url and TEMPLATE.fullmatch(request.url):
            raise Unsupported("an address that the stack gives")
        path = self._source.text(request.address, lambda it: f'quote(str({name_of(it)}), "")')
        if not re.match("/|https?://", request.address):
            path = f'"/" + {path}'
        parts = {key: source(it) for key in ("params", "headers") if (it := getattr(request, key))}
        parts |= self._body(request, source)
        if gone:
            parts["gone"] = repr(tuple(sorted(set(gone))))
        arguments = filter(None, ["user", quoted(request.verb), path, _arguments(parts)])
        return f"send({', '.join(arguments)})"

    def _body(self, request: Request, source: Callable[[object], str]) -> dict[str, str]:
        if isinstance(request.body, str):
            if not TEMPLATE.fullmatch(request.body):
                raise Unsupported("a body that is written out")
            return {"body": f'({source(request.body)}, "text/plain; charset=utf-8")'}
        if (data := request.body if request.json_ is None else request.json_) is not None:
            return {"json": source(data)}
        if request.parts:
            fields = {name: source(value) for name, value in request.form.items()}
            parts = sorted(request.parts.items(), key=lambda each: each[1].value is None)
            fields |= {name: _part(part, source) for name, part in parts}
            pairs = ", ".join(f"{quoted(name)}: {value}" for name, value in fields.items())
            return {"body": f"multipart(**{{{pairs}}})"}
        form = f'(urlencode({source(request.form)}), "application/x-www-form-urlencoded")'
        return {"body": form} if request.form else {}


def _part(part: Part, source: Callable[[object], str]) -> str:
    if part.value is not None:
        return source(part.value)
    name = part.filename or "{{id}}.txt"
    if part.format not in (None, "text", "markdown") or name.endswith((".pdf", ".docx")):
        raise Unsupported("a format")
    content = "{{title}}\n\n{{text}}" if part.content is None else part.content
    return f"({source(name)}, {source(content)})"


def _arguments(fields: dict[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in fields.items())


def _identifier(name: str, taken: Collection[str] = ()) -> str:
    word = re.sub(r"\W|^(?=\d)", "_", name)
    if not word.isidentifier():
        raise Unsupported(name)
    return word + "_" * (word in _TAKEN or word in taken)


def _no_template(name: str) -> str:
    raise Unsupported(name)
