"""A call that changes a document: its requests, in order."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from ragcanary.adapters.errors import Absent, CallError, Refused
from ragcanary.adapters.http import values
from ragcanary.adapters.http.caller import Caller
from ragcanary.adapters.http.client import Client
from ragcanary.adapters.http.conditions import Condition
from ragcanary.adapters.http.resources import FOR_A_MEMBER, NOUNS, noun_of
from ragcanary.adapters.http.response import Response
from ragcanary.adapters.http.spec import Request
from ragcanary.adapters.http.templates import Scope, as_text, uses
from ragcanary.adapters.port import SECRET, CallName, Document, Effect, Line, Resource, Write
from ragcanary.adapters.vectors import Vectors

NAMING_A_DOCUMENT = ("put", "update", "find")  # what they capture is kept in its keys
_REMEMBERING = (*NAMING_A_DOCUMENT, "create_folder", "create_group", "create_account")
_DELETING = ("delete", "revoke", "leave_group", *(f"delete_{noun}" for noun in NOUNS))
_REMOVING = (*_DELETING, "delete_many", "trash")


@dataclass(frozen=True)
class Chunking:
    vectors: Vectors
    template: Any  # the shape of one chunk, or None for ours

    def values(self, document: Document, scope: Scope, line: Line) -> dict[str, Any]:
        chunks = self.vectors.chunks(document, line)
        # Kept before anything is sent, with those of earlier versions, which may have been longer.
        earlier = values.from_keys(document.keys).get("chunk_ids", [])
        if ids := list(dict.fromkeys([*earlier, *(chunk["id"] for chunk in chunks)])):
            line.remember(**values.to_keys({"chunk_ids": ids}))
        if self.template is not None:
            chunks = [
                (scope | {f"chunk.{key}": value for key, value in c.items()}).fill(self.template)
                for c in chunks
            ]
        return {"chunks": chunks}


@dataclass(frozen=True)
class Call:
    name: CallName
    requests: list[Request]
    client: Client
    used: set[str]  # its templates
    chunking: Chunking | None
    quotes: set[str]  # those that the file puts round an id
    secrets: set[str]  # the captures that the ledger must not hold

    @property
    def keys(self) -> frozenset[str]:
        return self.client.resources.document_keys

    def __call__(self, write: Write, line: Line) -> None:
        caller = self._caller(write, line)
        for document in write.documents:
            if document.title or document.text:
                sent = self.client.trail.texts.setdefault(document.id, [])
                sent += [document.title, document.text]
        if self.chunking:
            caller.learn(self.chunking.values(write.document, caller.scope, line))
        effects = [request.effect or "read" for request in self.requests]
        absent, removed = None, False
        for index, (request, effect) in enumerate(zip(self.requests, effects, strict=True)):
            try:
                if all(e == "read" for e in effects[index:]) and self._only_polls(index):
                    caller.follow(request)
                else:
                    accept = partial(self._accept, request, effect, caller)
                    caller.send(request, accept, effect)
                removed |= effect != "read"
            except Absent as error:
                # With its index entry gone, a document may still have a file to remove.
                if self.name not in _REMOVING or request.capture:
                    raise
                absent = error
        if absent and not removed:
            raise absent

    def _caller(self, write: Write, line: Line) -> Caller:
        client, noun = self.client, noun_of(self.name)
        document = write.document if write.documents else Document("")
        if self.name in ("put", "move") and self.quotes & set(write.new_id or document.id):
            raise Refused("not sent, because its id has a quote, and {{id}} stands between quotes")
        account = write.account if write.documents else None
        caller = client.caller(write.user, document.tenant, line, account)
        caller.normal = (409,) if self.name in ("grant", "join_group") else ()  # they have it
        caller.enter(write.folder, document.folder)
        if noun:
            resource: Resource | None = getattr(write, noun)
            if resource is None or not resource.name.strip():
                raise Refused(f"not sent, because the {noun} has no name")
            caller.learn_resource(noun, resource)
            if self.name == f"create_{noun}":
                caller.learn({noun: resource.name})
            if self.name == "create_account":
                client.sign_out(resource)
        if write.documents:
            self._tell_of_documents(caller, write)
        if self.name in FOR_A_MEMBER:
            caller.learn({"member": client.member(write.member, line, write.account)})
        if "readers" in self.used:
            readers = write.readers if self.name == "share_folder" else document.readers
            caller.learn({"readers": [client.member(it, line, account) for it in readers if it]})
        return caller

    def _tell_of_documents(self, caller: Caller, write: Write) -> None:
        resources = self.client.resources
        own_id = resources.has_own_id or self.name in ("put", "find")
        each = [values.of_document(document, own_id=own_id) for document in write.documents]
        caller.learn(values.of_many(each, resources.document_ids))
        if self.name != "delete_many":
            caller.learn_document(write.document, own_id=own_id)
        if write.new_id.strip():
            caller.learn({"new_id": write.new_id})
        if self.name == "publish":
            caller.learn({"public": write.public})

    def _only_polls(self, start: int) -> bool:
        return start > 0 and all(r.until and not r.capture for r in self.requests[start:])

    def _accept(self, request: Request, effect: Effect, caller: Caller, response: Response) -> Any:
        if response.shape == "html" and request.reply != "html":
            raise CallError(
                f"{request.label} answered with an HTML page. "
                "If that is its normal reply, add `reply: html`"
            )
        found = captures(request, response, caller.scope)
        if found and self.name in _REMEMBERING:
            marks = {name + SECRET: "" for name in self.secrets & found.keys()}
            caller.line.remember(**values.to_keys(found), **marks)
            self.client.trail.values.update(map(as_text, found.values()))
        caller.learn(found)
        is_lookup = effect == "read" and self.name in ("find", *_REMOVING) and bool(response.text)
        require(request, response, found, Absent if is_lookup else CallError)
        return response.data


def with_effects(name: CallName, requests: list[Request], ids: set[str]) -> list[Request]:
    """`ids` are the templates that name a document."""
    # Every call changes something, even where its only request is a GET or is repeated `until`.
    plain = [i for i, r in enumerate(requests) if not r.until]
    unsafe = [i for i, r in enumerate(requests) if r.verb not in ("GET", "HEAD", "QUERY")]
    writes = [i for i in unsafe if i in plain or requests[i].verb != "POST"]
    writes = writes or unsafe[:1] or plain[-1:] or [0]

    def effect(index: int, request: Request) -> Effect:
        if name == "find" or (index not in writes and not request.effect):
            return "read"
        gets_an_id = name in _REMEMBERING and any(r.capture for r in requests[index:])
        in_path = {template for template, _ in uses(request.address)}
        in_place = request.verb != "POST" and in_path & {*ids, noun_of(name)}
        return request.effect or ("once" if gets_an_id and not in_place else "repeatable")

    return [it.model_copy(update={"effect": effect(i, it)}) for i, it in enumerate(requests)]


def with_defaults(name: CallName, requests: list[Request]) -> list[Request]:
    first, *later = requests
    if not later and not first.method and first.verb == "GET" and name != "find":
        first = first.model_copy(update={"method": "DELETE" if name in _DELETING else "POST"})
    if name not in _REMOVING:  # a new job may take a moment to be listed
        unlisted = Condition(status=[404])
        later = [
            r.model_copy(update={"retry_if": [*r.retry_if, unlisted]})
            if r.until and not any(404 in c.status for c in (*r.until, *r.absent_if, *r.fail_if))
            else r
            for r in later
        ]
    return [first, *later]


def captures(request: Request, response: Response, scope: Scope) -> dict[str, Any]:
    found = {name: response.captured(capture, scope) for name, capture in request.capture.items()}
    return {name: value for name, value in found.items() if value is not None}


def require(
    request: Request, response: Response, found: dict[str, Any], error: type[CallError] = CallError
) -> None:
    for name, capture in request.capture.items():
        if name not in found:
            where = capture.body or capture.header
            message = f"the reply to {request.label} has no `{where}` to capture as {{{{{name}}}}}"
            raise error(message)
