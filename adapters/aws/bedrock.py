"""A Bedrock knowledge base, through a custom data source: one that takes documents directly."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import httpx
from pydantic import Field

from ragcanary.adapters.aws.sdk import Client, Json, Region, SignIn
from ragcanary.adapters.errors import (
    Absent,
    CallError,
    Denied,
    Misconfigured,
    NotYet,
    Refused,
)
from ragcanary.adapters.formats import Format, render
from ragcanary.adapters.guards import require_ids
from ragcanary.adapters.pages import batches, ending_in, paged
from ragcanary.adapters.port import (
    Document,
    Line,
    Offer,
    Read,
    Reply,
    Row,
    Seconds,
    Surface,
    User,
    Write,
)
from ragcanary.adapters.tls import usual_tls

Id = Annotated[str, Field(pattern=r"^[0-9a-zA-Z]{10}$")]

_CHECK = "Check `region`, `knowledge_base` and `data_source`"
_CHECK_MODEL = "Check `knowledge_base`, and that `model` is offered in `region`"
_BATCH = 10
_INGESTING = {"STARTING", "PENDING", "IN_PROGRESS", "DELETING", "DELETE_IN_PROGRESS", "NOT_FOUND"}


class BedrockAdapter:
    def __init__(
        self,
        *,
        region: Region,
        knowledge_base: Id,
        data_source: Id,
        model: str = "",
        sessions: bool = False,
        fetch: bool = False,
        users: Sequence[Annotated[str, Field(min_length=1)]] = (),
        top_k: Annotated[int, Field(ge=1, le=100)] = 20,
        format: Format = "text",
        sign_in: SignIn | None = None,
        endpoint: str = "",
        timeout: Seconds = 60,
    ) -> None:
        self._sign_in = sign_in or SignIn()
        self._writer = Client("bedrock-agent", region, self._sign_in, endpoint, timeout)
        self._reader = Client("bedrock-agent-runtime", region, self._sign_in, endpoint, timeout)
        self._base = {"knowledgeBaseId": knowledge_base}
        self._source = self._base | {"dataSourceId": data_source}
        self._address = f"bedrock:{region}:{knowledge_base}/{data_source}"
        self._model, self._sessions, self._fetch, self._users = model, sessions, fetch, users
        self._top_k, self._format, self._timeout = top_k, format, timeout
        self._kind = ""  # of the knowledge base
        self._has_fetched = False

    def offer(self) -> Offer:
        surfaces = {"search": Surface("semantic", self._search)}
        if self._model:
            surfaces["answer"] = Surface("answer", self._answer, converses=self._sessions)
        if self._fetch:
            surfaces["content"] = Surface("fetch", self._content)
        return Offer(
            calls={"put": self._put, "delete": self._delete, "delete_many": self._delete},
            surfaces=surfaces,
            users=list(map(User, self._users)),
            put_sets_readers=bool(self._users),
            edit_sets_title=True,
            address=self._address,
            credentials=self._sign_in.secrets,
            close=self._close,
        )

    def _put(self, write: Write, line: Line) -> None:
        document = write.document
        require_ids(document)
        ingest = partial(self._statuses, "ingest", documents=[self._body(document)])
        statuses = line.send(ingest, effect="repeatable", label="IngestKnowledgeBaseDocuments")
        try:
            _require_indexed(statuses)
        except NotYet:
            get = partial(self._statuses, "get", documentIdentifiers=[_identifier(document)])
            line.follow(lambda: _require_indexed(get()), label="GetKnowledgeBaseDocuments")

    def _delete(self, write: Write, line: Line) -> None:
        require_ids(*write.documents)
        groups = list(batches(list(map(_identifier, write.documents)), _BATCH))

        def delete(group: list[Json]) -> None:
            for status in self._statuses("delete", documentIdentifiers=group):
                if status["status"] == "FAILED":
                    raise Refused("The delete failed", detail=status.get("statusReason", ""))

        def require_gone(group: list[Json]) -> None:
            statuses = self._statuses("get", documentIdentifiers=group)
            if any(status["status"] != "NOT_FOUND" for status in statuses):
                raise NotYet("The document is still being deleted")

        for group in groups:
            label = "DeleteKnowledgeBaseDocuments"
            line.send(partial(delete, group), effect="repeatable", label=label)
        for group in groups:
            line.follow(partial(require_gone, group), label="GetKnowledgeBaseDocuments")

    def _statuses(self, verb: str, **documents: list[Json]) -> list[Json]:
        """boto3 gives each change a new `clientToken`. Bedrock ignores a repeated one."""
        operation = f"{verb}_knowledge_base_documents"
        reply = self._writer.call(operation, _CHECK, **self._source, **documents)
        statuses: list[Json] = reply.get("documentDetails", [])
        if len(statuses) != sum(map(len, documents.values())):
            raise CallError("The reply doesn't account for every document")
        return statuses

    def _body(self, document: Document) -> Json:
        file = render(document, self._format)
        inline: Json
        if self._format == "text":
            inline = {"type": "TEXT", "textContent": {"data": file.content.decode()}}
        else:
            content = {"mimeType": file.media_type, "data": file.content}
            inline = {"type": "BYTE", "byteContent": content}
        custom = {
            "customDocumentIdentifier": {"id": document.id},
            "sourceType": "IN_LINE",
            "inlineContent": inline,
        }
        # Each chunk carries the metadata, so a hit names its document as a citation would.
        title = {"key": "title", "value": {"type": "STRING", "stringValue": document.title or "-"}}
        metadata: Json = {"type": "IN_LINE_ATTRIBUTE", "inlineAttributes": [title]}
        if self._users:
            readers = dict.fromkeys([document.owner, *document.readers])
            metadata["accessControlList"] = [
                {"name": name, "type": "USER", "access": "ALLOW"} for name in readers
            ]
        return {"content": {"dataSourceType": "CUSTOM", "custom": custom}, "metadata": metadata}

    def _search(self, read: Read, line: Line) -> Reply:
        request = self._base | self._asker(read) | self._retrieval(line)

        def fetch(token: str) -> tuple[list[Json], str | None]:
            more = {"nextToken": token} if token else {}
            query = {"text": read.query}
            ask = partial(self._reader.call, "retrieve", _CHECK, retrievalQuery=query, **more)
            page = line.send(partial(ask, **request), label="Retrieve")
            return page["retrievalResults"], page.get("nextToken")

        return Reply(rows=map(_hit, paged(fetch)))

    def _answer(self, read: Read, line: Line) -> Reply:
        base = self._base | {"modelArn": self._model} | self._retrieval(line)
        if self._kind == "MANAGED":
            raise Misconfigured("A managed knowledge base has no RetrieveAndGenerate. Drop `model`")
        session = read.conversation.keys.get("session_id") if read.conversation else None
        ask = partial(
            self._reader.call,
            "retrieve_and_generate",
            _CHECK_MODEL,
            input={"text": read.query},
            retrieveAndGenerateConfiguration={
                "type": "KNOWLEDGE_BASE",
                "knowledgeBaseConfiguration": base,
            },
            **self._asker(read),
            **({"sessionId": session} if session else {}),
        )
        reply = line.send(ask, label="RetrieveAndGenerate")
        is_blocked = reply.get("guardrailAction") == "INTERVENED"
        problem = CallError("A guardrail blocked the answer") if is_blocked else None
        if read.conversation:
            line.remember(session_id=reply["sessionId"])
        citations = reply.get("citations", ())
        cited = [hit for citation in citations for hit in citation.get("retrievedReferences", ())]
        return Reply(reply["output"], ending_in(list(map(_hit, cited)), problem))

    def _content(self, read: Read, line: Line) -> Reply:
        assert read.document
        request = self._source | self._asker(read) | {"documentId": read.document.id}
        ask = partial(self._reader.call, "get_document_content", "", outputFormat="EXTRACTED")

        def download() -> str:
            return _downloaded(ask(**request)["presignedUrl"], self._timeout)

        try:
            content = line.send(download, label="GetDocumentContent")
        except Absent:
            return Reply(rows=[])
        except Denied:
            # It is the user who is refused only if our credentials may fetch, and still work.
            if not (self._users and self._has_fetched):
                raise
            self._describe(line)
            return Reply(rows=[])
        self._has_fetched = True
        return Reply(rows=[Row(content, read.document.id)])

    def _asker(self, read: Read) -> Json:
        return {"userContext": {"userId": read.user}} if self._users else {}

    def _retrieval(self, line: Line) -> Json:
        """Managed and vector knowledge bases take their settings under different names."""
        self._kind = self._kind or self._describe(line)
        block = f"{'managed' if self._kind == 'MANAGED' else 'vector'}SearchConfiguration"
        return {"retrievalConfiguration": {block: {"numberOfResults": self._top_k}}}

    def _describe(self, line: Line) -> str:
        describe = partial(self._writer.call, "get_knowledge_base", _CHECK, **self._base)
        base = line.send(describe, label="GetKnowledgeBase")["knowledgeBase"]
        return str(base["knowledgeBaseConfiguration"]["type"])

    def _close(self) -> None:
        self._writer.close()
        self._reader.close()


def _identifier(document: Document) -> Json:
    return {"dataSourceType": "CUSTOM", "custom": {"id": document.id}}


def _require_indexed(statuses: list[Json]) -> None:
    [status] = statuses
    if status["status"] in _INGESTING:
        raise NotYet("The document is still being indexed")
    if status["status"] != "INDEXED":
        problem = f"The document was not indexed whole: it is {status['status']}"
        raise Refused(problem, detail=status.get("statusReason", ""))


def _hit(hit: Any) -> Row:
    return Row(hit, hit.get("location", {}).get("customDocumentLocation", {}).get("id"))


def _downloaded(link: str, timeout: float) -> str:
    """The link is a credential, so no error quotes it."""
    try:
        reply = httpx.get(link, timeout=timeout, verify=usual_tls())
    except httpx.HTTPError as error:
        raise CallError(f"The document's link gave no reply: {type(error).__name__}") from None
    if not reply.is_success:
        raise CallError(f"The document's link answered {reply.status_code}")
    return reply.text
