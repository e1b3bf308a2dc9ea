"""Chunks and vectors, for stores whose API takes vectors and no text."""

import hashlib
import math
import re
import struct
import textwrap
import unicodedata
import uuid
from collections import Counter
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from ragcanary.adapters.errors import CallError, Misconfigured, Unreachable
from ragcanary.adapters.port import Document, Line, Seconds, Settings
from ragcanary.adapters.statuses import status_error

_SERVICE = "The embedding endpoint"
_SLOTS = struct.Struct("<16I")  # a word spreads over 16 places, so no one collision matters


class EmbeddingEndpoint(Settings):
    """Any OpenAI-compatible `/embeddings`."""

    base_url: str = Field(pattern=r"^https?://")
    model: str
    api_key: str = Field("", repr=False)
    timeout: Seconds = 30

    def embed(self, texts: list[str]) -> list[list[float]]:
        import httpx  # here, so that reading a target file stays quick

        from ragcanary.adapters.tls import usual_tls

        try:
            reply = httpx.post(
                f"{self.base_url.rstrip('/')}/embeddings",
                json={"model": self.model, "input": texts},
                headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else {},
                timeout=self.timeout,
                verify=usual_tls(),
            )
        except httpx.HTTPError as error:
            raise Unreachable(f"{_SERVICE} gave no reply ({type(error).__name__})") from error
        if not reply.is_success:
            missing = "Check its `base_url` and `model`"
            raise status_error(_SERVICE, reply.status_code, reply.headers, missing=missing)
        try:
            items = _Embeddings.model_validate_json(reply.content).data
        except ValidationError:
            items = []
        if len(items) != len(texts):
            raise CallError(f"{_SERVICE} answered without the vectors. Check its `base_url`")
        return [item.embedding for item in sorted(items, key=lambda item: item.index)]


class _Embedding(BaseModel):
    index: int = 0
    embedding: list[float]


class _Embeddings(BaseModel):
    data: list[_Embedding]


class Vectors(Settings):
    dimensions: int = Field(384, ge=2, le=65_536)
    chunk_chars: int = Field(1000, ge=100)
    embeddings: EmbeddingEndpoint | None = None  # by default words are hashed, with no model

    def chunks(self, document: Document, line: Line | None = None) -> list[dict[str, Any]]:
        texts = split(document.text, self.chunk_chars)
        return [
            {
                "id": chunk_id(document, index),
                "document_id": document.id,
                "index": index,
                "text": text,
                "title": document.title,
                "vector": vector,
            }
            for index, (text, vector) in enumerate(
                zip(texts, self._embed(texts, line), strict=True)
            )
        ]

    def embed(self, text: str, line: Line | None = None) -> list[float]:
        return self._embed([text], line)[0]

    def sized(self, dimensions: int) -> "Vectors":
        return self.model_copy(update={"dimensions": dimensions})

    def credentials(self) -> list[str]:
        return [self.embeddings.api_key] if self.embeddings and self.embeddings.api_key else []

    def _embed(self, texts: list[str], line: Line | None) -> list[list[float]]:
        endpoint = self.embeddings
        if endpoint is None or not texts:
            return [hashed_embedding(text, self.dimensions) for text in texts]
        if line is None:
            vectors = endpoint.embed(texts)
        else:
            vectors = line.send(lambda: endpoint.embed(texts), label="POST /embeddings")
        if (size := len(vectors[0])) != self.dimensions:
            problem = f"{endpoint.model} gives {size} dimensions, not {self.dimensions}"
            raise Misconfigured(f"{problem}. Change `dimensions`, the model or the collection")
        return vectors


def chunk_id(document: Document, index: int) -> str:
    """The same in each version of the document."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, repr((document.tenant, document.id, index))))


def split(text: str, chunk_chars: int) -> list[str]:
    """One chunk a paragraph, or several for a long one. No word is cut in two."""
    wrapper = textwrap.TextWrapper(chunk_chars, break_long_words=False, break_on_hyphens=False)
    return [piece for paragraph in text.split("\n\n") for piece in wrapper.wrap(paragraph)]


def hashed_embedding(text: str, dimensions: int) -> list[float]:
    """A unit vector of the text's words, the same in every process."""
    tokens = re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())
    # No query holds a secret. And a text needs some word, as stores refuse a zero vector.
    words = Counter(token for token in tokens if token.isalpha()) or Counter(["-"])
    vector = [0.0] * dimensions
    for word, count in words.items():
        weight = count * len(word)  # a longer word is a rarer one
        for slot in _SLOTS.unpack(hashlib.blake2b(word.encode()).digest()):
            vector[(slot >> 1) % dimensions] += weight if slot & 1 else -weight
    length = math.hypot(*vector)
    return [round(value / length, 6) for value in vector]
