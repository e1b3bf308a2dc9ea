"""Stacks that keep every guarantee, though their timing or their protocol is awkward."""

import math
import threading
import time
import uuid
from functools import partial

from tests.stacks.index import Index
from tests.stacks.stack import Stack, call
from tests.stacks.wire import Reset, error


class Slow(Stack):
    """Every request takes a while, and an answer longer. A reply is old by the time it is sent."""

    def serve(self, request):
        wait = self.random.uniform(0.02, 0.1) * (6 if request.resource == "chat" else 1)
        time.sleep(wait)
        response = super().serve(request)
        time.sleep(wait)
        return response


class Replicas(Stack):
    """Each read goes to any of three replicas, each further behind than the last."""

    def start(self):
        super().start()
        self.replicas = [Index(), Index(), Index()]

    def sync(self, key, document):
        chunks = self.split(key, document)
        for behind, replica in enumerate(self.replicas):
            self.later(self.lag + 0.6 * behind, partial(replica.replace, key, chunks))

    def index_for(self, request):
        return self.random.choice(self.replicas)


class Throttled(Stack):
    """Refuses requests past its quota for the second, with 429 and Retry-After."""

    quota = 60
    second = used = 0

    def serve(self, request):
        with self.lock:
            now = int(time.monotonic())
            self.used = self.used + 1 if now == self.second else 1
            self.second = now
            if self.used > self.quota:
                return error(429, "slow down", Retry_After="1")
        return super().serve(request)


class Flaky(Stack):
    """One request in twenty fails, before or after it took effect."""

    def serve(self, request):
        if self.random.random() > 0.05:
            return super().serve(request)
        failure = self.random.choice([500, 502, 503, "reset"])
        if failure != 503 and self.random.random() < 0.5:
            super().serve(request)
        if failure == "reset":
            raise Reset
        return error(failure, "something went wrong")


class OwnIds(Stack):
    """Each POST makes a new document, under an id of the stack's choosing."""

    def start(self):
        super().start()
        self.names = {}

    def route(self, request):
        tenant = self.tenants[request.user]
        match request.method, *request.segments:
            case "POST", "documents":
                key = tenant, str(uuid.uuid4())
                self.names[key] = request.values["name"]
                return {"item": {"key": self.put(key, request)["id"]}}
            case "GET", "documents":
                name = request.values["name"]
                return {"items": [{"key": k[1]} for k in self.source if self.names[k] == name]}
            case "PUT", "documents", id if (tenant, id) not in self.source:
                return error(404, "no such document")
        return super().route(request)

    def calls(self):
        calls = super().calls()
        document = calls["put"]["json"]
        named = document | {"name": "{{id}}"}
        return {
            "put": call("POST /documents", json=named, capture={"key": "item.key"}),
            "find": call(
                "GET /documents", params={"name": "{{id}}"}, capture={"key": "items[0].key"}
            ),
            "update": call("PUT /documents/{{key}}", json=document),
            "delete": call("DELETE /documents/{{key}}"),
            "share": calls["share"] | {"path": "/documents/{{key}}/readers"},
        }

    def surfaces(self):
        surfaces = super().surfaces()
        surfaces["chunks"]["params"] = {"document": "{{key}}"}
        return surfaces


class FlakyOwnIds(Flaky, OwnIds):
    """A put whose reply is lost makes a document that only `find` can name."""


class BehindAProxy(OwnIds):
    """Some puts land and are answered with a 503, and the listing behind `find` lags."""

    def start(self):
        super().start()
        self.listed_at = {}

    def route(self, request):
        reply = super().route(request)
        if request.segments != ["documents"]:
            return reply
        name = request.values["name"]
        if request.method == "GET":
            return reply if time.monotonic() > self.listed_at.get(name, 0) else {"items": []}
        self.listed_at[name] = time.monotonic() + self.lag
        return error(503, "upstream reset") if self.random.random() < 0.15 else reply


class SlowModel(Stack):
    """The first answers after each write take longer than the searches have to change."""

    written = 0

    def serve(self, request):
        response = super().serve(request)
        if request.resource == "documents":
            self.written = time.monotonic()
        elif request.resource == "chat" and time.monotonic() < self.written + 1.5 * self.lag:
            time.sleep(self.deadlines()["block"] + 0.5)
        return response


class OneAtATime(Stack):
    """A single worker takes changes in turn, so many at once wait longer than the deadline."""

    seconds_each = 0.12
    free_at = 0

    def delay(self, document):
        now = time.monotonic()
        self.free_at = max(self.free_at, now) + self.seconds_each
        return self.free_at - now + self.lag


class Batches(Stack):
    """Changes reach the index only with the periodic sync."""

    period = 2

    def sync(self, key, document):
        ready = time.monotonic() + self.lag
        due = math.ceil(ready / self.period) * self.period
        self.at(due, lambda: self.apply(key, document))

    def deadlines(self):
        deadlines = super().deadlines()
        longer = {name: deadlines[name] + self.period for name in ("ingest", "block", "purge")}
        return deadlines | longer | {"sync_every": self.period}


class SharedAfterIngestion(Stack):
    """A put takes no readers and has a job to poll, so the readers can only be set afterwards."""

    def route(self, request):
        if request.resource == "jobs":
            return {"done": time.monotonic() > self.done_at.get(request.segments[1], 0)}
        return super().route(request)

    def start(self):
        super().start()
        self.done_at = {}

    def put(self, key, request):
        self.done_at[key[1]] = time.monotonic() + self.lag
        readers = self.source[key].readers if key in self.source else (request.user,)
        request.values["readers"] = readers
        return super().put(key, request)

    def calls(self):
        calls = super().calls()
        del calls["put"]["json"]["readers"]
        return calls | {"put": [calls["put"], call("GET /jobs/{{id}}", until="done")]}


class SlowIngestion(Stack):
    """Indexes one document after another, each in 4 s. Deletes are quick."""

    def start(self):
        super().start()
        self.busy_until = 0

    def sync(self, key, document):
        due = time.monotonic() + self.lag
        if document:
            due = self.busy_until = max(self.busy_until, time.monotonic()) + 4
        self.at(due, lambda: self.apply(key, self.source.get(key)))

    def deadlines(self):
        return {}


class SlowIngestionInPut(Stack):
    """The same, but each put is answered only when its document has had its turn."""

    def start(self):
        super().start()
        self.worker = threading.Lock()

    def serve(self, request):
        if "body" in request.values:
            with self.worker:
                time.sleep(4)
        return super().serve(request)

    def deadlines(self):
        return {}
