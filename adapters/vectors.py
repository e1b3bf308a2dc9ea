"""Chunks and vectors, for stores whose API takes vectors and no text."""

import hashlib
import math
import re
import struct
import textwrap
import unicodedata
import uuid
from collections import Counter
from itertools import pairwise
from typing import Any

import httpx
from pydantic import BaseModel, Field, ValidationError

from ragcanary.adapters.errors import Busy, CallError, Denied, Misconfigured, Unreachable
from ragcanary.adapters.port import Document, Line, Seconds, Settings

_SLOTS = struct.Struct("<16I")  # a term spreads over 16 places, so no one collision matters
_WORD = re.compile(r"[가-힣]|[^\W가-힣]+")  # Korean goes by syllable, as its words take endings
_LABEL = re.compile(r"[a-z0-9]{16,}")
_LABELLED_WEIGHT = 8


class EmbeddingEndpoint(Settings):
    """Any OpenAI-compatible `/embeddings`."""

    base_url: str = Field(pattern=r"^https?://")
    model: str
    api_key: str = Field("", repr=False)
    timeout: Seconds = 30

    def embed(self, texts: list[str]) -> list[list[float]]:
        try:
            reply = httpx.post(
                f"{self.base_url.rstrip('/')}/embeddings",
                json={"model": self.model, "input": texts},
                headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else {},
                timeout=self.timeout,
            )
        except httpx.HTTPError as error:
            raise Unreachable(f"No reply from the embedding endpoint: {error!r}") from error
        problem = f"The embedding endpoint answered {reply.status_code}"
        if reply.status_code in (429, 502, 503, 504):
            raise Busy(problem)
        if reply.status_code in (401, 403):
            raise Denied(f"{problem}. Check its api_key")
        try:
            items = _Embeddings.model_validate_json(reply.content).data
        except ValidationError:
            items = []
        if len(items) != len(texts):
            raise CallError(f"{problem} without the vectors. Check its base_url and model")
        return [item.embedding for item in sorted(items, key=lambda item: item.index)]


class _Embedding(BaseModel):
    index: int = 0
    embedding: list[float]


class _Embeddings(BaseModel):
    data: list[_Embedding]


class Vectors(Settings):
    dimensions: int = Field(384, ge=32, le=65_536)
    chunk_chars: int = Field(1000, ge=100)
    embeddings: EmbeddingEndpoint | None = None  # by default words are hashed, with no model

    def chunks(self, document: Document, line: Line | None = None) -> list[dict[str, Any]]:
        """One chunk a paragraph. A chunk's id is the same in each version of its document."""
        texts = [
            piece
            for paragraph in document.text.split("\n\n")
            for piece in textwrap.wrap(
                paragraph, self.chunk_chars, break_long_words=False, break_on_hyphens=False
            )
        ]
        return [
            {
                "id": str(
                    uuid.uuid5(uuid.NAMESPACE_URL, repr((document.tenant, document.id, index)))
                ),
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
            raise Misconfigured(f"{endpoint.model} has {size} dimensions. Set `dimensions: {size}`")
        return vectors


def hashed_embedding(text: str, dimensions: int) -> list[float]:
    """A unit vector of the text's words and word pairs, the same in every process."""
    vector = [0.0] * dimensions
    for term, weight in _terms(text).items():
        for slot in _SLOTS.unpack(hashlib.blake2b(term.encode()).digest()):
            vector[(slot >> 1) % dimensions] += weight if slot & 1 else -weight
    length = math.hypot(*vector)
    return [round(value / length, 6) for value in vector]


def _terms(text: str) -> Counter[str]:
    """A cue is a few words beside a label. They must outweigh the filler of a whole section."""
    terms: Counter[str] = Counter()
    for sentence in re.split(r"[.?!\n]", unicodedata.normalize("NFKC", text).casefold()):
        unlabelled, labels = _LABEL.subn(" ", sentence)
        words = _WORD.findall(unlabelled)
        weight = _LABELLED_WEIGHT if labels else 1
        terms |= Counter(dict.fromkeys([*words, *map(" ".join, pairwise(words))], weight))
    return terms or Counter([""])  # a zero vector has no direction, and stores refuse it
