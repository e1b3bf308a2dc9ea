"""OpenAI Vector Stores, and servers that speak the same API."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import httpx2
import openai
from pydantic import Field

from ragcanary.adapters.errors import Absent, CallError, NotYet, Refused, Unreachable
from ragcanary.adapters.formats import Format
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
    Write,
)
from ragcanary.adapters.statuses import status_error
from ragcanary.adapters.uploads import document_id, listed, remembered, upload_of

Json = dict[str, Any]

_UPLOAD = "ragcanary_upload"  # the attribute that holds an attachment's file name
_CHECK = "Check `base_url`, `vector_store` and `model`"


class OpenAIAdapter:
    def __init__(
        self,
        *,
        api_key: Annotated[str, Field(min_length=1)],
        vector_store: Annotated[str, Field(min_length=1)],
        base_url: Annotated[str, Field(pattern=r"^https?://")] = "https://api.openai.com/v1",
        model: str = "",
        store_responses: bool = False,
        max_results: Annotated[int, Field(ge=1, le=50)] = 20,
        format: Format = "text",
        timeout: Seconds = 60,
    ) -> None:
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
        self._store, self._model, self._store_responses = vector_store, model, store_responses
        self._max_results, self._format = max_results, format
        self._stored: dict[str, dict[str, str | None]] = {}  # response -> file -> document

    def offer(self) -> Offer:
        surfaces = {
            "search": Surface("semantic", self._search),
            "attachments": Surface(
                "store", self._attachments, SurfaceSettings(stage="chunks"), listing=True
            ),
            "files": Surface("store", self._files, SurfaceSettings(stage="source"), listing=True),
        }
        if self._model:
            surfaces["answer"] = Surface("answer", self._answer)
        if self._model and self._store_responses:
            surfaces["responses"] = Surface(
                "store",
                self._stored_responses,
                SurfaceSettings(stage="logs"),
                log=True,
                hint=lambda: "A stored response keeps the passages it used. Send `store: false`.",
            )
        return Offer(
            calls={"put": self._put, "delete": self._delete, "find": self._find},
            surfaces=surfaces,
            edit=("put", "delete"),
            picks_ids=True,
            credentials=lambda: [self._client.api_key],
            close=self._close,
        )

    def _put(self, write: Write, line: Line) -> None:
        upload = upload_of(write.document, self._format)
        create = partial(self._api.files.create, file=upload, purpose="assistants")
        file_id = _send(line, "POST /files", create, "id", "once")["id"]
        line.remember(file_id=file_id)
        attachments = self._api.vector_stores.files
        attach = partial(
            attachments.create, self._store, file_id=file_id, attributes={_UPLOAD: upload.name}
        )
        attached = _send(
            line, "POST /vector_stores/{{store}}/files", attach, "status", "repeatable"
        )
        status = partial(attachments.retrieve, file_id, vector_store_id=self._store)
        try:
            _require_indexed(attached)
        except NotYet:
            line.follow(
                lambda: _require_indexed(_call(status, "status", missing="")),
                label="GET /vector_stores/{{store}}/files/{{file_id}}",
            )

    def _delete(self, write: Write, line: Line) -> None:
        file_id = remembered(write.document, "file_id")
        detach = partial(self._api.vector_stores.files.delete, file_id, vector_store_id=self._store)
        with suppress(Absent):  # the File may outlive its attachment
            _remove(line, "DELETE /vector_stores/{{store}}/files/{{file_id}}", detach)
        _remove(line, "DELETE /files/{{file_id}}", partial(self._api.files.delete, file_id))

    def _find(self, write: Write, line: Line) -> None:
        for file in self._uploads(line):  # newest first
            if document_id(file["filename"]) == write.document.id:
                line.remember(file_id=file["id"])
                return
        raise Absent("No File has this document's name")

    def _search(self, read: Read, line: Line) -> Reply:
        search = partial(
            self._api.vector_stores.search,
            self._store,
            query=read.query,
            max_num_results=self._max_results,
        )
        page = _send(line, "POST /vector_stores/{{store}}/search", search, "data")
        return Reply(rows=list(map(_hit, page["data"])))

    def _answer(self, read: Read, line: Line) -> Reply:
        tool = {"vector_store_ids": [self._store], "max_num_results": self._max_results}
        ask = partial(
            self._api.responses.create,
            model=self._model,
            input=read.query,
            tools=[{"type": "file_search", **tool}],
            tool_choice="required",
            include=["file_search_call.results"],
            store=self._store_responses,
        )
        response = _send(line, "POST /responses", ask, "output")
        searches = [item for item in response["output"] if item["type"] == "file_search_call"]
        hits = [hit for search in searches for hit in search.get("results") or ()]
        if self._store_responses:
            self._stored[response["id"]] = {hit["file_id"]: _hit(hit).doc_id for hit in hits}
        if {response.get("status"), *(it["status"] for it in searches)} != {"completed"}:
            raise CallError("The response or its file search didn't complete")
        if not searches:
            raise CallError("The model answered without searching the files")
        return Reply(response["output"], list(map(_hit, hits)))

    def _attachments(self, read: Read, line: Line) -> Reply:
        page = partial(self._api.vector_stores.files.list, self._store, limit=100)
        attachments = _items(line, "GET /vector_stores/{{store}}/files", page)
        return Reply(rows=(listed(_upload_name(it)) for it in attachments))

    def _files(self, read: Read, line: Line) -> Reply:
        return Reply(rows=(listed(file["filename"]) for file in self._uploads(line)))

    def _uploads(self, line: Line) -> Iterator[Json]:
        page = partial(self._api.files.list, purpose="assistants", order="desc")
        return _items(line, "GET /files", page)

    def _stored_responses(self, read: Read, line: Line) -> Reply:
        """For each version of the document, one stored response that used it, if one is left."""
        wanted = read.document.id if read.document else ""
        found: dict[str, Json] = {}
        for response_id, used in self._stored.copy().items():
            if files := {file for file, id in used.items() if id == wanted} - found.keys():
                fetch = partial(
                    self._api.responses.retrieve, response_id, include=["file_search_call.results"]
                )
                with suppress(Absent):
                    response = _send(line, "GET /responses/{{id}}", fetch, "output", missing="")
                    found |= dict.fromkeys(files, response)
        return Reply([it["output"] for it in found.values()], written=bool(self._stored))

    def _close(self) -> None:
        with self._client, suppress(CallError):  # they expire in the end, if this breaks off
            for response_id in self._stored.copy():
                with suppress(Absent):
                    _call(partial(self._api.responses.delete, response_id), "id", missing="")


def _hit(hit: Json) -> Row:
    return Row(hit, document_id(_upload_name(hit)))


def _upload_name(item: Json) -> object:
    return (item.get("attributes") or {}).get(_UPLOAD)


def _require_indexed(attachment: Json) -> None:
    if attachment["status"] == "in_progress":
        raise NotYet("The file is still being indexed")
    if attachment["status"] != "completed":
        raise Refused("The file was not indexed", detail=str(attachment.get("last_error")))


def _items(line: Line, label: str, fetch: Callable[..., Any]) -> Iterator[Json]:
    page = _send(line, label, fetch, "data")
    yield from page["data"]
    while page.get("has_more"):
        # A 404 here means only that the last item has been deleted since.
        page = _send(line, label, partial(fetch, after=page["data"][-1]["id"]), "data", missing="")
        yield from page["data"]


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
        if error.code == "insufficient_quota":
            raise Refused("The OpenAI account has no quota left") from error
        # Some compatible servers say "not found" with a 400.
        absent = error.status_code == 400 and "not found" in error.message
        status, headers = 404 if absent else error.status_code, error.response.headers
        raise status_error(
            "The server", status, headers, detail=error.message, missing=missing
        ) from error
    except openai.APIConnectionError as error:
        unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
        raise (Unreachable if unsent else CallError)(f"No reply: {error.__cause__!r}") from error
    except ValueError as error:
        raise CallError("The reply is not JSON") from error
    if not isinstance(body, dict) or body.get(needs) is None:
        raise CallError(f"The reply has no `{needs}`", detail=str(body))
    return body
