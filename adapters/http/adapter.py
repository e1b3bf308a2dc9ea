"""Turns the adapter's keys into an offer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, PositiveFloat

from ragcanary.adapters.errors import Misconfigured, OptionError
from ragcanary.adapters.http.api import Api
from ragcanary.adapters.http.calls import (
    Call,
    Chunking,
)
from ragcanary.adapters.http.client import Client
from ragcanary.adapters.http.conditions import AnyOf
from ragcanary.adapters.http.definition import Definition
from ragcanary.adapters.http.messages import is_absolute, origin_of, plain_address, whole_address
from ragcanary.adapters.http.mistakes import quotes_round_ids
from ragcanary.adapters.http.network import Network, tls_context
from ragcanary.adapters.http.resources import has_documents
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
    usual_timeout,
)
from ragcanary.adapters.http.surfaces import Reader
from ragcanary.adapters.http.templates import TEMPLATE, as_text
from ragcanary.adapters.http.version import ask_version
from ragcanary.adapters.port import CallName, Offer, Surface, SurfaceSettings, User
from ragcanary.adapters.vectors import Vectors

Step = Literal["put", "delete"]
_ADDRESS = re.compile(r"(?i)https?://([^/\s]*@)?(\[[\w:.]+\]|[^/:?#\s]+)(:\d{1,5})?(/[^?#]*)?")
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
        rename: Requests | None = None,
        publish: Requests | None = None,
        grant: Requests | None = None,
        revoke: Requests | None = None,
        create_folder: Requests | None = None,
        delete_folder: Requests | None = None,
        share_folder: Requests | None = None,
        move_to_folder: Requests | None = None,
        create_group: Requests | None = None,
        delete_group: Requests | None = None,
        join_group: Requests | None = None,
        leave_group: Requests | None = None,
        share_with_group: Requests | None = None,
        create_account: Requests | None = None,
        delete_account: Requests | None = None,
        delete_conversation: Requests | None = None,
        account: UserSpec | None = None,
        version: Request | None = None,
        surfaces: dict[str, SurfaceSpec] | None = None,
        vectors: Vectors | None = None,
        chunk: Any = None,
        retry_if: AnyOf | None = None,
        timeout: Timeout | None = None,
        max_reply_mb: PositiveFloat = 16,
        ca_file: Path | None = None,
        client_cert: Annotated[list[Path], Field(max_length=2)] | None = None,
        proxy: str | None = None,
        captured_elsewhere: frozenset[str] = frozenset(),
        ingest_deadline: float = 0,
    ) -> None:
        given = {name: it for name, it in locals().items() if name in get_args(CallName)}
        for key, url in (("base_url", base_url), ("proxy", proxy)):
            if url and not _ADDRESS.fullmatch(url):
                raise OptionError("write it like https://rag.example.com or http://host:8000", key)
        self._edit = tuple(step for step in update or () if isinstance(step, str))
        given["update"] = [step for step in update or () if isinstance(step, Request)]
        shared = UserSpec.model_construct(
            headers=headers or {}, params=params or {}, vars=vars or {}, auth=auth, login=login
        )
        file = self._file = Definition(
            base_url,
            {name: given[name] for name in get_args(CallName) if given[name]},
            surfaces or {},
            shared,
            users or {},
            account,
            version=version,
            chunk=chunk,
            captured_elsewhere=captured_elsewhere,
        )
        self.sends_text = file.sends_text
        if self._edit == ("put", "delete") and file.sends_text and not file.captured("put"):
            raise OptionError(
                "`[put, delete]` would delete the new version too, as both have one id. "
                "Use `[delete, put]`, or `capture` the id that `put` gives",
                "update",
            )
        self._base_url, self._version = base_url, version
        self._vectors, self._chunk = vectors or Vectors(), chunk
        tls = tls_context(ca_file, client_cert or [])
        timeout = timeout or usual_timeout(ingest_deadline)
        network = Network(base_url, timeout, int(max_reply_mb * 2**20), proxy, tls, retry_if or [])
        self._client = Client(
            network, file.everyone, file.account, file.resources, "token" in file.all_used
        )

    def offer(self) -> Offer:
        put = self._file.used.get("put", set())
        captured = self._file.captured("put")
        edit: tuple[CallName, ...] | None = self._edit or None
        if not edit and "update" not in self._file.calls:
            # Upserting a shorter version's chunks would leave a tail that is our doing.
            edit = () if captured else ("delete", "put") if "chunks" in put else None
        return Offer(
            calls={name: self._call(name) for name in self._file.calls},
            surfaces={name: self._surface(name) for name in self._file.surfaces},
            users=[User(name, spec.tenant) for name, spec in self._file.users.items()],
            edit=edit,
            picks_ids=self._file.picks_ids,
            put_sets_readers="readers" in put,
            put_sets_validity={"valid_from", "valid_to"} <= put,
            chunked_by_us="chunks" in put,
            put_sets_folder=bool(put & self._file.resources.names("folder") - captured),
            edit_sets_title=bool(
                self._file.used.get("update", put) & {"title", "file", "chunk.title"}
            ),
            aims={name: self._file.aims(name) for name in self._file.calls if has_documents(name)},
            address=self._address(),
            build=partial(ask_version, self._client, self._version) if self._version else None,
            credentials=lambda: [*self._client.credentials(), *self._vectors.credentials()],
            close=self._client.wire.close,
        )

    def list_rows(self, fields: Sequence[str]) -> Iterator[Mapping[str, object]]:
        from ragcanary.adapters.http.listing import list_rows

        names = list(self._file.surfaces)
        if len(names) != 1 or not self._surface(names[0]).listing:
            raise Misconfigured("a listing is one request, with no template of a document")
        return list_rows(self._reader(names[0]), fields)

    def api(self) -> Api:
        base_url = plain_address(self._filled(self._base_url))
        steps: list[tuple[str, list[Request]]] = [*self._file.calls.items()]
        steps += [(spec.kind, spec.steps) for spec in self._file.surfaces.values()]
        variables = next(iter(self._file.everyone.values())).vars
        firsts = {spec.tenant: name for name, spec in reversed(self._file.everyone.items())}
        return Api(
            self._client,
            base_url,
            [(role, whole_address(base_url, it), it) for role, each in steps for it in each],
            ids=self._file.resources.document_ids,
            settings={"user", "tenant", "member", *variables},
            variables=variables,
            owners=set(firsts.values()),
            has_colleagues=len(self._file.users) > 1,
        )

    def _call(self, name: CallName) -> Call:
        used = self._file.used[name]
        chunking = Chunking(self._vectors, self._chunk) if "chunks" in used else None
        quotes: set[str] = set()
        if name in ("put", "move"):
            lists = [*self._file.calls.values(), *(it.steps for it in self._file.surfaces.values())]
            quotes = quotes_round_ids(request for requests in lists for request in requests)
        secrets: set[str] = set()
        if name == "create_account":
            needed = self._file.used.get("delete_account", set()) | {"account"}
            secrets = self._file.account.signs_with - needed
        return Call(name, self._file.calls[name], self._client, used, chunking, quotes, secrets)

    def _reader(self, name: str) -> Reader:
        used = self._file.read[name]
        vectors = self._vectors if "query_vector" in used else None
        return Reader(self._file.surfaces[name], self._client, vectors, used)

    def _surface(self, name: str) -> Surface:
        reader = self._reader(name)
        spec, used = reader.spec, reader.used
        keys = spec.model_fields_set & SurfaceSettings.model_fields.keys()
        return Surface(
            spec.kind,
            reader,
            SurfaceSettings(**{key: getattr(spec, key) for key in keys}),
            listing=spec.lists_rows and not used & self._file.resources.document_ids,
            converses=reader.converses,
        )

    def _address(self) -> str:
        """Where its writes go."""
        requests = [
            request for name in ("put", "delete") for request in self._file.calls.get(name, ())
        ]
        others = [origin_of(it.address) for it in requests if is_absolute(it.address)]
        starts = filter(None, [self._base_url, *others])
        return ", ".join(dict.fromkeys(plain_address(self._filled(url)) for url in starts))

    def _filled(self, url: str) -> str:
        """A variable may pick the host, or a workspace."""
        user = next(iter(self._file.everyone.values()))
        known = {"tenant": user.tenant} | user.vars
        return TEMPLATE.sub(lambda it: as_text(known.get(it[1], it[0])), url)
