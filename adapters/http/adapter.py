"""Turns the adapter's keys into an offer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat

from ragcanary.adapters.errors import Misconfigured, OptionError
from ragcanary.adapters.http.calls import REMEMBERING, Call, Chunking, with_defaults
from ragcanary.adapters.http.client import Client
from ragcanary.adapters.http.network import Network, tls_context
from ragcanary.adapters.http.spec import (
    BasicAuth,
    Headers,
    Login,
    Request,
    Requests,
    SurfaceSpec,
    Timeout,
    Users,
    UserSpec,
)
from ragcanary.adapters.http.surfaces import Reader
from ragcanary.adapters.http.usage import CONTENT, Usage
from ragcanary.adapters.http.values import plural
from ragcanary.adapters.port import CallName, Offer, Surface, SurfaceSettings, User
from ragcanary.adapters.vectors import Vectors

Step = Literal["put", "delete"]
_ADDRESS = re.compile(r"(?i)https?://([^/\s]*@)?(\[[\w:.]+\]|[^/:?#\s]+)(:\d{1,5})?(/[^?#]*)?")
_AIMED = ("update", "delete", "delete_many", "find", "share", "trash", "move")
_EDITS = (["put"], ["delete", "put"], ["put", "delete"])


def _update(given: Any) -> Any:
    """Either `Requests`, or the names of other calls."""
    steps = given if isinstance(given, list) else [given]
    if steps and all(isinstance(step, str) and "/" not in step for step in steps):
        if (names := steps[0].lower().replace(",", " ").split() + steps[1:]) not in _EDITS:
            raise ValueError("give a request, `[delete, put]` or `[put, delete]`")
        return names
    return [] if given is None else steps


class HttpAdapter:
    def __init__(
        self,
        *,
        base_url: str = "",
        users: Users | None = None,
        headers: Headers | None = None,
        params: dict[str, str] | None = None,
        vars: dict[str, Any] | None = None,
        auth: BasicAuth | None = None,
        login: Login | None = None,
        put: Requests | None = None,
        update: Annotated[list[Request] | list[Step], BeforeValidator(_update)] | None = None,
        delete: Requests | None = None,
        find: Requests | None = None,
        share: Requests | None = None,
        delete_many: Requests | None = None,
        trash: Requests | None = None,
        restore: Requests | None = None,
        move: Requests | None = None,
        reindex: Requests | None = None,
        restart: Requests | None = None,
        redeliver: Requests | None = None,
        break_ingest: Requests | None = None,
        surfaces: dict[str, SurfaceSpec] | None = None,
        vectors: Vectors | None = None,
        chunk: Any = None,
        timeout: Timeout = 60,
        max_reply_mb: PositiveFloat = 16,
        ca_file: Path | None = None,
        client_cert: Annotated[list[Path], Field(max_length=2)] | None = None,
        proxy: str | None = None,
        captured_elsewhere: frozenset[str] = frozenset(),
    ) -> None:
        for key, url in (("base_url", base_url), ("proxy", proxy)):
            if url and not _ADDRESS.fullmatch(url):
                raise OptionError("write it like https://rag.example.com or http://host:8000", key)
        self._edit = tuple(step for step in update or () if isinstance(step, str))
        given: dict[CallName, list[Request] | None] = {
            "put": put,
            "update": [step for step in update or () if isinstance(step, Request)],
            "delete": delete,
            "find": find,
            "share": share,
            "delete_many": delete_many,
            "trash": trash,
            "restore": restore,
            "move": move,
            "reindex": reindex,
            "restart": restart,
            "redeliver": redeliver,
            "break_ingest": break_ingest,
        }
        self._calls = {name: with_defaults(name, it) for name, it in given.items() if it}
        self._surfaces = surfaces or {}
        self._named_users = users or {}
        self._vectors = vectors or Vectors()
        self._chunk = chunk
        self._elsewhere = captured_elsewhere
        shared = UserSpec.model_construct(
            headers=headers or {}, params=params or {}, vars=vars or {}, auth=auth, login=login
        )
        named = {name: user.under(shared) for name, user in self._named_users.items()}
        everyone = named or {"": shared}
        used = self._check_templates(base_url, shared, everyone)
        tls = tls_context(ca_file, client_cert or [])
        network = Network(base_url, timeout, int(max_reply_mb * 2**20), proxy, tls)
        self._client = Client(network, everyone, tokens_placed="token" in used)
        self.sends_text = bool(self._used.get("put", set()) & CONTENT - {"title"})
        self._check_aim()

    def offer(self) -> Offer:
        put = self._used.get("put", set())
        captured = self._captured("put")
        edit: tuple[CallName, ...] | None = self._edit or None
        if not edit and "update" not in self._calls:
            # Upserting a shorter version's chunks would leave a tail that is our doing.
            edit = () if captured else ("delete", "put") if "chunks" in put else None
        return Offer(
            calls={name: self._call(name) for name in self._calls},
            surfaces={name: self._surface(name) for name in self._surfaces},
            users=[User(name, spec.tenant) for name, spec in self._named_users.items()],
            edit=edit,
            picks_ids=self._needed_later(captured),
            put_sets_readers="readers" in put,
            put_sets_validity={"valid_from", "valid_to"} <= put,
            chunked_by_us="chunks" in put,
            credentials=lambda: [*self._client.credentials(), *self._vectors.credentials()],
            close=self._client.close,
        )

    def list_rows(self, fields: Sequence[str]) -> Iterator[Mapping[str, object]]:
        from ragcanary.adapters.http.listing import list_rows

        surfaces = list(map(self._surface, self._surfaces))
        if len(surfaces) != 1 or not surfaces[0].listing:
            raise Misconfigured("a listing is one request, with no template of a document")
        return list_rows(surfaces[0], fields)

    def _call(self, name: CallName) -> Call:
        chunking = Chunking(self._vectors, self._chunk) if "chunks" in self._used[name] else None
        return Call(name, self._calls[name], self._client, frozenset(self._keys), chunking)

    def _surface(self, name: str) -> Surface:
        spec, used = self._surfaces[name], self._read[name]
        vectors = self._vectors if "query_vector" in used else None
        keys = spec.model_fields_set & SurfaceSettings.model_fields.keys()
        return Surface(
            spec.kind,
            Reader(spec, self._client, "id" not in self._keys, vectors),
            SurfaceSettings(**{key: getattr(spec, key) for key in keys}),
            listing=not spec.is_asked and not used & {"id", *self._keys},
        )

    def _needed_later(self, captured: set[str]) -> bool:
        """A job's id, which only `put` itself polls, is no document's id."""
        if "delete" not in self._calls:  # it is another entry's
            return bool(captured)
        later = [names for call, names in self._used.items() if call != "put"]
        return any(names & _with_plurals(captured) for names in (*later, *self._read.values()))

    def _captured(self, *calls: str) -> set[str]:
        chosen = (requests for name, requests in self._calls.items() if name in calls)
        return {key for requests in chosen for request in requests for key in request.capture}

    def _check_templates(
        self, base_url: str, shared: UserSpec, everyone: dict[str, UserSpec]
    ) -> set[str]:
        self._keys = self._captured(*REMEMBERING) | self._elsewhere
        if any(name == "chunks" for put in self._calls.get("put", ()) for name, _ in put.used):
            self._keys.add("chunk_ids")
        usage = Usage(base_url, everyone, self._keys)
        self._used = {
            name: usage.call(name, it, self._elsewhere) for name, it in self._calls.items()
        }
        for names in self._used.values():
            names |= usage.chunk(self._chunk) if "chunks" in names else set()
        self._read = {name: usage.surface(name, it) for name, it in self._surfaces.items()}
        return usage.user(shared).union(
            usage.shared(base_url, "base_url"),
            *(usage.user(user, "users", name) for name, user in self._named_users.items()),
            *self._used.values(),
            *self._read.values(),
        )

    def _check_aim(self) -> None:
        """A call that doesn't say which document it means could change other people's."""
        aims = _with_plurals({"id", *self._keys})
        for name, used in self._used.items():
            if self.sends_text and name in _AIMED and not used & aims:
                template = (
                    "{{ids}}" if name == "delete_many" else "{{id}}, or a value that `put` captures"
                )
                raise OptionError(f"`{name}` doesn't name its document. Add {template}", name)
        if "find" in self._calls and not self._captured("find"):
            raise OptionError("`find` needs `capture`, with the same names as in `put`", "find")
        if self._edit == ("put", "delete") and self.sends_text and not self._captured("put"):
            raise OptionError(
                "`[put, delete]` would delete the new version too, as both have one id. "
                "Use `[delete, put]`, or `capture` the id that `put` gives",
                "update",
            )


def _with_plurals(names: set[str]) -> set[str]:
    return names | set(map(plural, names))
