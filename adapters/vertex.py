"""Vertex AI RAG Engine, through the generated REST clients. They retry and poll nothing."""

# mypy: allow-untyped-calls

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Annotated, Any

import google.auth
import requests
from google.api_core.exceptions import GoogleAPICallError, from_http_response
from google.auth.credentials import Credentials
from google.auth.exceptions import GoogleAuthError, TransportError
from google.auth.transport.requests import AuthorizedSession
from google.cloud import aiplatform_v1 as api
from google.oauth2.credentials import Credentials as AccessToken
from google.protobuf.json_format import ParseError  # type: ignore[import-untyped]
from pydantic import Field
from urllib3.exceptions import MaxRetryError

from ragcanary.adapters.errors import (
    CallError,
    Denied,
    NotYet,
    OptionError,
    Refused,
    Unreachable,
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
    T,
)
from ragcanary.adapters.statuses import status_error
from ragcanary.adapters.uploads import StoredFile, UploadService, document_id

Json = dict[str, Any]

_CORPUS = "projects/PROJECT/locations/LOCATION/ragCorpora/ID"
_CHECK = "Check `corpus`"
_CHECK_MODEL = "Check `corpus`, and that `model` is still offered in `model_location`"


class VertexAdapter(UploadService):
    key_name = "rag_file"

    def __init__(
        self,
        *,
        corpus: str,
        access_token: str = "",
        model: str = "",
        model_location: Annotated[str, Field(pattern=r"^[a-z0-9-]*$")] = "",
        top_k: Annotated[int, Field(ge=1, le=100)] = 20,
        format: Format = "text",
        endpoint: str = "",
        timeout: Seconds = 120,
    ) -> None:
        super().__init__(format)
        parts = api.VertexRagDataServiceClient.parse_rag_corpus_path(corpus)
        if not parts:
            raise OptionError(f"give the corpus's full name: {_CORPUS}", "corpus")
        self._corpus, self._location = corpus, corpus.partition("/ragCorpora/")[0]
        self._endpoint = endpoint or _endpoint(parts["location"])
        region = model_location or parts["location"]
        models = f"projects/{parts['project']}/locations/{region}/publishers/google/models"
        self._model = model and f"{models}/{model}"
        self._model_endpoint = endpoint or _endpoint(region)
        self._token, self._timeout = access_token, timeout
        self._retrieval = {"top_k": top_k}
        self._resources = [{"rag_corpus": corpus}]

    def offer(self) -> Offer:
        # A reply may name the project by its number.
        corpus = re.escape(self._corpus.split("/", 2)[2])
        files = self.lookup(rf"projects/[\w-]+/{corpus}/ragFiles/\w+", self._file)
        surfaces = {"search": Surface("semantic", self._search), "files": files}
        if self._model:
            surfaces["answer"] = Surface("answer", self._answer)
        return replace(
            self.writes(),
            surfaces=surfaces,
            address=self._corpus,
            credentials=lambda: [self._token],
        )

    @cached_property
    def _credentials(self) -> Credentials:
        if self._token:
            return AccessToken(self._token)
        return google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])[0]

    def _client(self, kind: Callable[..., T], endpoint: str = "") -> T:
        """A new one for each request, since a client's session is not for several threads."""
        options = {"api_endpoint": endpoint or self._endpoint}
        return kind(credentials=self._credentials, transport="rest", client_options=options)

    def _rest(self, method: str, path: str, **request: Any) -> Json:
        """For the calls in which the SDK would hide an error inside a 200."""
        with AuthorizedSession(self._credentials) as session:
            url = f"{self._endpoint}/{path}"
            reply = session.request(method, url, timeout=self._timeout, **request)
        if not reply.ok:
            raise from_http_response(reply)
        body: Json = reply.json()
        if "error" in body:
            raise Refused("Vertex AI answered 200 with an error", detail=reply.text)
        return body

    def upload(self, file: RenderedFile, line: Line) -> None:
        metadata = json.dumps({"rag_file": {"display_name": file.name}})
        upload = partial(
            self._rest,
            "POST",
            f"upload/v1/{self._corpus}/ragFiles:upload",
            files={"metadata": (None, metadata), "file": file},
            headers={"X-Goog-Upload-Protocol": "multipart"},
        )
        name = _send(line, "POST ragFiles:upload", upload, "once").get("ragFile", {}).get("name")
        if not name:
            raise CallError("The reply names no file")
        line.remember(rag_file=name)

    def remove(self, key: str, line: Line) -> None:
        def start() -> Any:
            with self._client(api.VertexRagDataServiceClient) as client:
                return client.delete_rag_file(name=key, timeout=self._timeout).operation

        def poll() -> Any:
            with self._client(api.VertexRagDataServiceClient) as client:
                return client.get_operation({"name": operation.name}, timeout=self._timeout)

        operation = _send(line, "DELETE {{rag_file}}", start, "repeatable", missing="")
        if not operation.name:
            raise CallError("The reply names no operation")
        try:
            _require_done(operation)
        except NotYet:
            line.follow(lambda: _require_done(_call(poll, "")), label="GET {{operation}}")

    def files(self, line: Line) -> Iterator[StoredFile]:
        def fetch(token: str) -> tuple[Iterator[StoredFile], str | None]:
            query = {"pageSize": 100, "pageToken": token or None}
            get = partial(self._rest, "GET", f"v1/{self._corpus}/ragFiles", params=query)
            page = _send(line, "GET ragFiles", get)
            return map(_stored, page.get("ragFiles", ())), page.get("nextPageToken")

        return paged(fetch)

    def _file(self, key: str, line: Line) -> StoredFile:
        get = partial(self._rest, "GET", f"v1/{key}")
        return _stored(_send(line, "GET {{rag_file}}", get, missing=""))

    def _search(self, read: Read, line: Line) -> Reply:
        request = {
            "parent": self._location,
            "vertex_rag_store": {"rag_resources": self._resources},
            "query": {"text": read.query, "rag_retrieval_config": self._retrieval},
        }

        def retrieve() -> Any:
            with self._client(api.VertexRagServiceClient) as client:
                return client.retrieve_contexts(request, timeout=self._timeout)

        reply = _send(line, "POST :retrieveContexts", retrieve)
        if "contexts" not in reply:
            raise CallError("The reply has no `contexts`")
        hits = type(reply).to_dict(reply)["contexts"]["contexts"]
        return Reply(rows=[Row(hit, document_id(hit["source_display_name"])) for hit in hits])

    def _answer(self, read: Read, line: Line) -> Reply:
        store = {"rag_resources": self._resources, "rag_retrieval_config": self._retrieval}
        request = {
            "model": self._model,
            "contents": [{"role": "user", "parts": [{"text": read.query}]}],
            "tools": [{"retrieval": {"vertex_rag_store": store}}],
        }

        def generate() -> Any:
            with self._client(api.PredictionServiceClient, self._model_endpoint) as client:
                return client.generate_content(request, timeout=self._timeout)

        reply = _send(line, "POST :generateContent", generate, missing=_CHECK_MODEL)
        body = type(reply).to_dict(reply)
        if {it.finish_reason for it in reply.candidates} == {api.Candidate.FinishReason.STOP}:
            return Reply(body)
        return Reply(body, ending_in([], CallError("The model's answer was blocked or cut short")))


def _endpoint(location: str) -> str:
    return f"https://{location}-aiplatform.googleapis.com".replace("//global-", "//")


def _stored(file: Json) -> StoredFile:
    if "name" not in file:
        raise CallError("The reply names no file")
    return StoredFile(file["name"], file.get("displayName", ""), file.get("createTime", ""))


def _require_done(operation: Any) -> None:
    if not operation.done:
        raise NotYet("The delete operation is still running")
    if operation.HasField("error"):
        problem = f"The delete operation failed with code {operation.error.code}"
        raise Refused(problem, detail=operation.error.message)


def _send(
    line: Line, label: str, request: Callable[[], T], effect: Effect = "read", missing: str = _CHECK
) -> T:
    return line.send(lambda: _call(request, missing), effect=effect, label=label)


def _call(request: Callable[[], T], missing: str) -> T:
    try:
        return request()
    except GoogleAPICallError as error:
        reply = error.response
        raise status_error(
            "Vertex AI", reply.status_code, reply.headers, detail=str(error), missing=missing
        ) from error
    except TransportError as error:
        raise Unreachable("No reply from Google's sign-in service", detail=str(error)) from error
    except GoogleAuthError as error:
        advice = "Set a fresh `access_token`, or run `gcloud auth application-default login`"
        raise Denied(f"Google's credentials are missing or refused. {advice}") from error
    except (ParseError, requests.JSONDecodeError) as error:
        raise CallError("The reply is not the API's JSON") from error
    except requests.RequestException as error:
        unsent = any(isinstance(cause, MaxRetryError) for cause in error.args)
        raise no_reply(error, unsent, isinstance(error, requests.Timeout)) from error
