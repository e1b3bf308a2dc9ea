"""A correct RAG stack in memory. Every other stack overrides a method or two of this one."""

import heapq
import random
import re
import secrets
import threading
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from urllib.parse import unquote

from tests.stacks.index import Chunk, Document, Index, packed, paragraphs, words
from tests.stacks.wire import Response, error

# What a canary's secret looks like from outside: a token longer than any word.
LABEL = re.compile(r"[A-Za-z0-9]{16,}")


class Stack:
    """Saves a change at once, and indexes it `lag` seconds later."""

    tenants = {"alice": "acme", "bob": "acme"}
    top_k = 5
    chunker = staticmethod(packed)

    def __init__(self, folder, lag):
        self.folder = folder
        self.lag = lag
        self.tokens = {user: secrets.token_hex(12) for user in self.tenants}
        self.source = {}
        self.index = Index()
        self.requests = []
        self.random = random.Random(0)
        self.lock = threading.RLock()
        self.closed = threading.Event()
        self.resources = ExitStack()
        self._jobs = []
        self._order = count()
        self.start()

    def start(self):
        """Set up what a variant needs."""

    # What a test may ask

    def held(self):
        with self.lock:
            return sorted(id for _, id in self.source)

    def state(self):
        return {
            "requests": len(self.requests),
            "answers": sum(request.resource == "chat" for request in self.requests),
            "held": self.held(),
            "secrets_outside_puts": self.secrets_outside_puts(),
        }

    def secrets_outside_puts(self):
        labels = defaultdict(set)
        for request in list(self.requests):
            is_put = "body" in request.values or "title" in request.values
            texts = (
                [request.values.get("title"), request.values.get("body")]
                if is_put
                else [unquote(request.url), request.values, request.headers]
            )
            labels[is_put].update(LABEL.findall(" ".join(map(str, texts)).casefold()))
        return sorted(labels[True] & labels[False])

    # The way of a request

    def receive(self, request):
        if request.resource == "_state":
            return Response(self.state())
        self.requests.append(request)
        request.user = self.authenticate(request.headers.get("authorization", ""))
        return self.serve(request)

    def authenticate(self, header):
        return next(
            (user for user, token in self.tokens.items() if header == f"Bearer {token}"), ""
        )

    def serve(self, request):
        """Runs outside the lock, so a variant may wait here."""
        if not request.user:
            return error(401, "unknown token")
        with self.lock:
            while self._jobs and self._jobs[0][0] <= time.monotonic():
                heapq.heappop(self._jobs)[-1]()
            reply = self.route(request)
        return reply if isinstance(reply, Response) else Response(reply)

    def route(self, request):
        tenant = self.tenants[request.user]
        match request.method, *request.segments:
            case "PUT", "documents", id:
                return self.put((tenant, id), request)
            case "DELETE", "documents", id:
                return self.delete((tenant, id))
            case "PUT", "documents", id, "readers":
                return self.amend((tenant, id), readers=tuple(request.values["readers"]))
            case ("POST", "search") | ("GET", "similar") | ("POST", "chat"):
                return self.read(request)
            case "GET", "admin", "chunks":
                return {"chunks": self.rows((tenant, request.values["document"]), request)}
        return error(404, "no such route")

    # Writing

    def put(self, key, request):
        version = self.source[key].version + 1 if key in self.source else 1
        self.save(key, self.document(request.values, version))
        return {"id": key[1], "version": version}

    def document(self, values, version):
        return Document(values["title"], values["body"], tuple(values["readers"]), version)

    def amend(self, key, **fields):
        if key not in self.source:
            return error(404, "no such document")
        self.save(key, replace(self.source[key], **fields))
        return {"id": key[1]}

    def delete(self, key):
        if key not in self.source:
            return error(404, "no such document")
        self.save(key, None)
        return {"deleted": key[1]}

    def save(self, key, document):
        if document:
            self.source[key] = document
        else:
            del self.source[key]
        self.sync(key, document)

    def sync(self, key, document):
        self.later(self.delay(document), lambda: self.apply(key, document))

    def delay(self, document):
        return self.lag

    def later(self, delay, job):
        self.at(time.monotonic() + delay, job)

    def at(self, due, job):
        """The first request after its time runs the job, so the lag is exact under any load."""
        heapq.heappush(self._jobs, (due, next(self._order), job))

    def apply(self, key, document):
        self.index.replace(key, self.split(key, document))

    def split(self, key, document):
        texts = self.chunker(document.body) if document else []
        return [Chunk(key[1], document, position, text) for position, text in enumerate(texts)]

    # Reading

    def read(self, request):
        chunks = self.retrieve(request)
        if request.resource == "chat":
            return self.answer(request, chunks)
        return {"hits": [self.hit(chunk) for chunk in chunks]}

    def index_for(self, request):
        return self.index

    def retrieve(self, request):
        index = self.index_for(request)
        search = index.nearest if request.resource == "similar" else index.matching
        return search(request.query, request.user, self.top_k)

    def hit(self, chunk):
        return {"document": chunk.id, "title": chunk.document.title, "text": chunk.text}

    def answer(self, request, chunks):
        """Quotes, from each of the best chunks, the paragraph that is closest to the question."""
        asked = words(request.query)
        used = chunks[:3]
        quotes = [max(paragraphs(c.text), key=lambda p: len(asked & words(p))) for c in used]
        return {
            "answer": self.reword(" ".join(quotes) or "I found nothing about that."),
            "citations": [{"document": c.id, "title": c.document.title} for c in used],
        }

    def reword(self, text):
        return text

    def rows(self, key, request):
        return [self.hit(chunk) for chunk in self.index_for(request).chunks.get(key, ())]

    # Its target file

    def deadlines(self):
        block = 3 + 2 * self.lag
        return {"ingest": 3 * block, "block": block, "purge": block, "hold": 1}

    def calls(self):
        readers = {"readers": "{{readers}}"}
        document = {"title": "{{title}}", "body": "{{text}}", **readers}
        return {
            "put": call("PUT /documents/{{id}}", json=document),
            "delete": call("DELETE /documents/{{id}}"),
            "share": call("PUT /documents/{{id}}/readers", json=dict(readers)),
        }

    def surfaces(self):
        return {
            "search": call("POST /search", kind="keyword", json={"q": "{{query}}"}, results="hits"),
            "vector": call("GET /similar", kind="semantic", params={"q": "{{query}}"}),
            "chat": call("POST /chat", kind="answer", json={"question": "{{query}}"}),
            "chunks": call("GET /admin/chunks", kind="store", params={"document": "{{id}}"}),
        }

    def users(self):
        return {
            user: {"headers": {"Authorization": f"Bearer {token}"}}
            for user, token in self.tokens.items()
        }

    def target(self, url):
        return {
            "name": type(self).__name__,
            "deadlines": {name: f"{seconds:g}s" for name, seconds in self.deadlines().items()},
            "stack": {
                "adapter": "http",
                "base_url": url,
                "users": self.users(),
                **self.calls(),
                "surfaces": self.surfaces(),
            },
        }


def call(line, **keys):
    method, path = line.split()
    return {"method": method, "path": path, **keys}
