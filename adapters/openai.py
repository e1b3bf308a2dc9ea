"""OpenAI Vector Stores, and servers that speak the same API."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import httpx2
import openai
from pydantic import Field

from ragcanary.adapters.errors import (
    Absent,
    Busy,
    CallError,
    Misconfigured,
    NotYet,
    Refused,
    no_reply,
)
from ragcanary.adapters.formats import Format, RenderedFile
from ragcanary.adapters.pages import ending_in, paged
from ragcanary.adapters.port import (
    Effect,
    Line,
    Offer,
    Read,
    Reply,
    Row,
    Seconds,
    Surface,
    SurfaceSettings,
)
from ragcanary.adapters.statuses import status_error
from ragcanary.adapters.stores.addresses import server_name
from ragcanary.adapters.uploads import StoredFile, UploadService, document_id

Json = dict[str, Any]

_UPLOAD = "ragcanary_upload"  # the attribute that holds an attachment's file name
_CHECK = "Check `base_url` and `vector_store`"
_CHECK_MODEL = "Check `vector_store`, and that `model` names one which is still offered"
_ATTACHMENT = "/vector_stores/{{store}}/files/{{file_id}}"


class OpenAIAdapter(UploadService):
    key_name = "file_id"

    def __init__(
        self,
        *,
        api_key: Annotated[str, Field(min_length=1)],
        vector_store: Annotated[str, Field(min_length=1)],
        base_url: Annotated[str, Field(pattern=r"^https?://")] = "https://api.openai.com/v1",
        model: str = "",
        store_responses: bool = False,
        fetch: bool = False,
        max_results: Annotated[int, Field(ge=1, le=50)] = 20,
        format: Format = "text",
        timeout: Seconds = 60,
    ) -> None:
        super().__init__(format)
        # No connection is reused: some servers drop one after each error, without saying so.
        limits = httpx2.Limits(max_keepalive_connections=0)
        self._client = openai.OpenAI(
            api_key=api_key,
            base_url=base_url,
            timeout=timeout,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(limits=limits, follow_redirects=False),
        )
        self._api = self._client.with_raw_response
        self._address = f"{server_name(base_url, 'https', 'http')}/vector_stores/{vector_store}"
        self._store, self._model, self._store_responses = vector_store, model, store_responses
        self._max_results, self._fetch = max_results, fetch
        self._names: dict[str, str] = {}  # of our uploads, since a reply may give only a file's id
        self._stored: dict[str, set[str]] = {}  # the files that each stored response used

    def offer(self) -> Offer:
        surfaces = {
            "search": Surface("semantic", self._search),
            "attachments": Surface(
                "store", self._attachments, SurfaceSettings(stage="chunks"), listing=True
            ),
            "files": Surface("store", self._files, SurfaceSettings(stage="source"), listing=True),
        }
        if self._fetch:
            surfaces["content"] = Surface("fetch", self._content)
        if self._model:
            surfaces["answer"] = Surface("answer", self._answer, converses=self._store_responses)
        if self._model and self._store_responses:
            surfaces["responses"] = Surface(
                "store",
                self._stored_responses,
                SurfaceSettings(stage="logs"),
                log=True,
                hint=lambda: "A stored response keeps the passages it used. Send `store: false`.",
            )
        return replace(
            self.writes(),
            surfaces=surfaces,
            address=self._address,
            credentials=lambda: [self._client.api_key],
            close=self._close,
        )

    def upload(self, file: RenderedFile, line: Line) -> None:
        create = partial(self._api.files.create, file=file, purpose="assistants")
        file_id = _send(line, "POST /files", create, "id", "once")["id"]
        line.remember(file_id=file_id)
        self._names[file_id] = file.name
        attachments = self._api.vector_stores.files
        attach = partial(
            attachments.create, self._store, file_id=file_id, attributes={_UPLOAD: file.name}
        )
        attached = _send(
            line, "POST /vector_stores/{{store}}/files", attach, "status", "repeatable"
        )

        def poll() -> None:
            status = partial(attachments.retrieve, file_id, vector_store_id=self._store)
            try:
                _require_indexed(_call(status, "status", missing=""))
            except Absent as error:
                raise NotYet("The vector store doesn't show the attachment yet") from error

        try:
            _require_indexed(attached)
        except NotYet:
            line.follow(poll, label=f"GET {_ATTACHMENT}")

    def remove(self, key: str, line: Line) -> None:
        detach = partial(self._api.vector_stores.files.delete, key, vector_store_id=self._store)
        with suppress(Absent):  # the File may outlive its attachment
            _remove(line, f"DELETE {_ATTACHMENT}", detach)
        _remove(line, "DELETE /files/{{file_id}}", partial(self._api.files.delete, key))

    def files(self, line: Line) -> Iterator[StoredFile]:
        page = partial(self._api.files.list, order="desc")
        for file in _items(line, "GET /files", page):
            yield StoredFile(file["id"], file["filename"], file.get("created_at", 0))

    def _search(self, read: Read, line: Line) -> Reply:
        search = partial(
            self._api.vector_stores.search,
            self._store,
            query=read.query,
            max_num_results=self._max_results,
        )
        page = _send(line, "POST /vector_stores/{{store}}/search", search, "data")
        return Reply(rows=list(map(self._hit, page["data"])))

    def _answer(self, read: Read, line: Line) -> Reply:
        tool = {"vector_store_ids": [self._store], "max_num_results": self._max_results}
        previous = read.conversation.keys.get("response_id") if read.conversation else None
        ask = partial(
            self._api.responses.create,
            model=self._model,
            input=read.query,
            tools=[{"type": "file_search", **tool}],
            tool_choice="required",
            include=["file_search_call.results"],
            store=self._store_responses,
            previous_response_id=previous or openai.omit,
        )
        response = _send(line, "POST /responses", ask, "output", missing=_CHECK_MODEL)
        if self._store_responses:
            self._stored[response["id"]] = set(_file_ids(response["output"]))
            if read.conversation:
                line.remember(response_id=response["id"])
        searches = [item for item in response["output"] if item["type"] == "file_search_call"]
        problem = None
        if {response.get("status"), *(it["status"] for it in searches)} != {"completed"}:
            problem = CallError("The response or its file search didn't complete")
        elif not searches:
            problem = CallError("The model answered without searching the files")
        hits = [hit for search in searches for hit in search.get("results") or ()]
        return Reply(response["output"], ending_in(list(map(self._hit, hits)), problem))

    def _content(self, read: Read, line: Line) -> Reply:
        assert read.document
        key = read.document.keys.get(self.key_name) or read.document.id
        get = partial(self._api.vector_stores.files.content, key, vector_store_id=self._store)
        try:
            page = _send(line, f"GET {_ATTACHMENT}/content", get, "data", missing="")
        except Absent:
            return Reply(rows=[])
        # The API takes no token with which to ask for the rest.
        problem = CallError("The file's content was cut short") if page.get("has_more") else None
        return Reply(rows=ending_in([Row(it, read.document.id) for it in page["data"]], problem))

    def _attachments(self, read: Read, line: Line) -> Reply:
        page = partial(self._api.vector_stores.files.list, self._store, limit=100)
        attachments = _items(line, "GET /vector_stores/{{store}}/files", page)
        return Reply(rows=(StoredFile(it["id"], self._name(it)).row() for it in attachments))

    def _files(self, read: Read, line: Line) -> Reply:
        return Reply(rows=(file.row() for file in self.files(line)))

    def _stored_responses(self, read: Read, line: Line) -> Reply:
        """For each version of the document, one stored response that used it, if one is left."""
        assert read.document
        names = self._names.copy()
        unfound = {file for file in names if document_id(names[file]) == read.document.id}
        outputs = []
        for response_id, used in self._stored.copy().items():
            if used & unfound:
                fetch = partial(
                    self._api.responses.retrieve, response_id, include=["file_search_call.results"]
                )
                with suppress(Absent):
                    response = _send(line, "GET /responses/{{id}}", fetch, "output", missing="")
                    outputs.append(response["output"])
                    unfound -= used
        return Reply(outputs, written=bool(self._stored))

    def _hit(self, hit: Json) -> Row:
        return Row(hit, document_id(self._name(hit)) or hit.get("file_id"))

    def _name(self, item: Json) -> str:
        """The name of the file that a hit or an attachment is of. Its `attributes` are optional."""
        name = (item.get("attributes") or {}).get(_UPLOAD) or item.get("filename")
        return str(name or self._names.get(item.get("file_id") or item.get("id", ""), ""))

    def _close(self) -> None:
        with self._client, suppress(CallError):  # they expire in the end, if this breaks off
            for response_id in self._stored.copy():
                with suppress(Absent):
                    _call(partial(self._api.responses.delete, response_id), "id", missing="")


def _file_ids(value: object) -> Iterator[str]:
    """Those of a response's search results, and of its citations."""
    if isinstance(value, dict):
        if value.get("file_id"):
            yield value["file_id"]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _file_ids(item)


def _require_indexed(attachment: Json) -> None:
    if attachment["status"] == "in_progress":
        raise NotYet("The file is still being indexed")
    if attachment["status"] != "completed":
        raise Refused("The file was not indexed", detail=str(attachment.get("last_error")))


def _items(line: Line, label: str, request: Callable[..., Any]) -> Iterator[Json]:
    def fetch(after: str) -> tuple[list[Json], str | None]:
        ask = partial(request, after=after or openai.omit)
        try:
            page = _send(line, label, ask, "data", missing="" if after else _CHECK)
        except Absent as error:  # the item before this page has been deleted since
            raise CallError("The listing changed while it was read") from error
        return page["data"], page["data"][-1]["id"] if page.get("has_more") else None

    return paged(fetch)


def _remove(line: Line, label: str, request: Callable[[], Any]) -> None:
    if not _send(line, label, request, "deleted", "repeatable", missing="")["deleted"]:
        raise Refused("The reply says that nothing was deleted")


def _send(
    line: Line,
    label: str,
    request: Callable[[], Any],
    needs: str,
    effect: Effect = "read",
    missing: str = _CHECK,
) -> Json:
    return line.send(lambda: _call(request, needs, missing), effect=effect, label=label)


def _call(request: Callable[[], Any], needs: str, missing: str) -> Json:
    """The reply as sent: the SDK's own parsing reads a malformed one as an empty one."""
    try:
        body = request().http_response.json()
    except openai.APIStatusError as error:
        raise _explained(error, missing) from error
    except openai.APIConnectionError as error:
        unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
        raise no_reply(error, unsent, isinstance(error, openai.APITimeoutError)) from error
    except ValueError as error:
        raise CallError("The reply is not JSON") from error
    if not isinstance(body, dict) or body.get(needs) is None:
        raise CallError(f"The reply has no `{needs}`", detail=str(body))
    return body


def _explained(error: openai.APIStatusError, missing: str) -> CallError:
    if error.code == "insufficient_quota":
        return Refused("The OpenAI account has no quota left")
    if error.code == "model_not_found":
        return Misconfigured("The server has no such model, or no longer. Check `model`")
    if error.status_code == 409:  # another change holds the vector store's lock
        return Busy("The server answered 409")
    # Some compatible servers say "not found" with a 400.
    absent = error.status_code == 400 and "not found" in error.message
    status, headers = 404 if absent else error.status_code, error.response.headers
    return status_error("The server", status, headers, detail=error.message, missing=missing)
