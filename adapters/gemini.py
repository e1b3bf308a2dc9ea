"""File Search in the Gemini API. It has no search of its own, so each probe is an answer."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import httpx
from google import genai
from google.genai import types
from pydantic import Field

from ragcanary.adapters.errors import (
    Absent,
    CallError,
    Misconfigured,
    NotYet,
    Refused,
    no_reply,
)
from ragcanary.adapters.formats import Format, RenderedFile
from ragcanary.adapters.pages import ending_in, paged
from ragcanary.adapters.port import Effect, Line, Offer, Read, Reply, Row, Seconds, Surface, T
from ragcanary.adapters.statuses import status_error
from ragcanary.adapters.uploads import StoredFile, UploadService, document_id

_CHECK = "Check `store`, and that `api_key` is of its project"
_CHECK_MODEL = "Check `store`, and that `model` names one which is still offered"
_INSTRUCTION = "Search the files for every question, and answer from what you find."


class GeminiAdapter(UploadService):
    key_name = "gemini_document"

    def __init__(
        self,
        *,
        api_key: Annotated[str, Field(min_length=1)],
        store: Annotated[str, Field(pattern=r"^(fileSearchStores/)?[\w-]+$")],
        model: Annotated[str, Field(min_length=1)],
        top_k: Annotated[int, Field(ge=1, le=100)] = 20,
        format: Format = "text",
        endpoint: Annotated[str, Field(pattern=r"^https?://")] = (
            "https://generativelanguage.googleapis.com"
        ),
        timeout: Seconds = 120,
    ) -> None:
        super().__init__(format)
        self._http = httpx.Client(event_hooks={"response": [_require_success]})
        options = types.HttpOptions(
            base_url=endpoint, timeout=int(timeout * 1000), httpx_client=self._http
        )
        self._client = genai.Client(vertexai=False, api_key=api_key, http_options=options)
        self._documents = self._client.file_search_stores.documents
        self._store = f"fileSearchStores/{store.rpartition('/')[2]}"
        self._api_key, self._model, self._top_k = api_key, model, top_k

    def offer(self) -> Offer:
        files = self.lookup(rf"{self._store}/documents/[\w-]+", self._file)
        return replace(
            self.writes(),
            surfaces={"answer": Surface("answer", self._answer), "files": files},
            address=self._store,
            credentials=lambda: [self._api_key],
            close=self._http.close,
        )

    def upload(self, file: RenderedFile, line: Line) -> None:
        def start() -> Any:
            return self._client.file_search_stores.upload_to_file_search_store(
                file_search_store_name=self._store,
                file=io.BytesIO(file.content),
                config={"display_name": file.name, "mime_type": file.media_type},
            )

        def poll(judge: Callable[[Any], T]) -> T:
            return judge(_call(partial(self._client.operations.get, operation), _CHECK))

        operation = _send(line, "POST :uploadToFileSearchStore", start, "once")
        try:
            name = _document_name(operation)
        except NotYet:  # a delete needs the name, so no later write may end this wait
            name = line.send(partial(poll, _document_name), label="GET {{operation}}")
        line.remember(gemini_document=name)
        try:
            _require_done(operation)
        except NotYet:
            line.follow(partial(poll, _require_done), label="GET {{operation}}")

    def remove(self, key: str, line: Line) -> None:
        # Without `force`, a document that has chunks is refused.
        delete = partial(self._documents.delete, name=key, config={"force": True})
        _send(line, "DELETE {{gemini_document}}", delete, "repeatable", missing="")

    def files(self, line: Line) -> Iterator[StoredFile]:
        def fetch(token: str) -> tuple[Iterator[StoredFile], str | None]:
            config = types.ListDocumentsConfig(page_size=20, page_token=token or None)
            get = partial(self._documents.list, parent=self._store, config=config)
            pager = _send(line, "GET documents", get)
            return map(_stored, pager.page), pager.config.get("page_token")

        return paged(fetch)

    def _file(self, key: str, line: Line) -> StoredFile:
        get = partial(self._documents.get, name=key)
        return _stored(_send(line, "GET {{gemini_document}}", get, missing=""))

    def _answer(self, read: Read, line: Line) -> Reply:
        search = types.FileSearch(file_search_store_names=[self._store], top_k=self._top_k)
        config = types.GenerateContentConfig(
            system_instruction=_INSTRUCTION,
            tools=[types.Tool(file_search=search)],
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        ask = partial(
            self._client.models.generate_content,
            model=self._model,
            contents=read.query,
            config=config,
        )
        reply = _send(line, "POST :generateContent", ask, missing=_CHECK_MODEL)
        answer, usage = (reply.candidates or [types.Candidate()])[0], reply.usage_metadata
        problem = None
        if answer.finish_reason != types.FinishReason.STOP:
            problem = CallError("The model's answer was blocked or cut short")
        elif not answer.grounding_metadata and not (usage and usage.tool_use_prompt_token_count):
            problem = CallError("The model answered without searching the files")
        chunks = answer.grounding_metadata.grounding_chunks if answer.grounding_metadata else None
        passages = [chunk.retrieved_context for chunk in chunks or () if chunk.retrieved_context]
        rows = [Row(it.to_json_dict(), document_id(it.title)) for it in passages]
        return Reply(answer.to_json_dict(), ending_in(rows, problem))


def _stored(document: types.Document) -> StoredFile:
    if not document.name:
        raise CallError("The reply names no document")
    return StoredFile(document.name, document.display_name or "", str(document.create_time))


def _document_name(operation: Any) -> str:
    """An upload's operation may name its document before it is done."""
    if operation.response and operation.response.document_name:
        return str(operation.response.document_name)
    _require_done(operation)
    raise CallError("The upload's operation names no document")


def _require_done(operation: Any) -> None:
    if operation.error:
        raise Refused("The file was not indexed", detail=str(operation.error))
    if not operation.done:
        raise NotYet("The file is still being indexed")


def _send(
    line: Line, label: str, request: Callable[[], T], effect: Effect = "read", missing: str = _CHECK
) -> T:
    return line.send(lambda: _call(request, missing), effect=effect, label=label)


def _call(request: Callable[[], T], missing: str) -> T:
    try:
        return request()
    except Absent as error:
        if missing:
            raise Misconfigured(f"{error}. {missing}", detail=error.detail) from error
        raise
    except httpx.HTTPError as error:
        unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        raise no_reply(error, unsent, isinstance(error, httpx.TimeoutException)) from error
    except (ValueError, KeyError) as error:  # from the SDK's parsing
        raise CallError("The reply is not the API's JSON") from error


def _require_success(reply: httpx.Response) -> None:
    """Before the SDK sees it. That would repeat an upload, or read an error as an empty list."""
    text, status = reply.read().decode(errors="replace"), reply.status_code
    if status == 400 and "API_KEY_INVALID" in text:
        status = 401
    if status == 403 and "may not exist" in text:  # its words for a name that it doesn't know
        status = 404
    if status != 200:
        missing = _CHECK if "file search store" in text else ""
        raise status_error("Gemini", status, reply.headers, detail=text, missing=missing)
    body = reply.json() if text.strip() else {}
    if "error" in body and "name" not in body:  # a failed operation has both
        raise CallError("Gemini answered 200 with an error", detail=text)
