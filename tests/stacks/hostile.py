"""Stacks that misbehave on the wire."""

import json
import secrets
import time
from itertools import repeat

from tests.stacks.blind import ERROR_PAGE
from tests.stacks.sound import Throttled
from tests.stacks.stack import Stack, call
from tests.stacks.wire import Reset, Response, error, listening

FOREIGN_TEXT = "Mallory Quint earns 91,000 and is on sick leave"
MARKUP = "<script>alert('x')</script> [bold red]\x1b[2J ]]> {{7*7}}"


class BadReads(Stack):
    """Writes work, so canaries can be cleaned up. Each read gets `misbehave`."""

    def serve(self, request):
        return self.misbehave(request) if request.is_read else super().serve(request)

    def target(self, url):
        target = super().target(url)
        target["stack"]["timeout"] = "2s"
        return target


class Hangs(BadReads):
    def misbehave(self, request):
        self.closed.wait()
        raise Reset


class HangsOnWrites(Hangs):
    """It saves the document and never says so."""

    def serve(self, request):
        response = Stack.serve(self, request)
        return self.misbehave(request) if request.method == "PUT" else response


class Drips(BadReads):
    def misbehave(self, request):
        return Response(self.drops())

    def drops(self):
        while not self.closed.wait(0.2):
            yield b" "


class Resets(BadReads):
    def misbehave(self, request):
        raise Reset


class HtmlErrors(BadReads):
    def misbehave(self, request):
        return Response(ERROR_PAGE + FOREIGN_TEXT.encode(), 502, "text/html")


class InvalidUtf8(BadReads):
    def misbehave(self, request):
        return Response(b'{"hits": [{"text": "\xff\xfe\xc3\x28' + FOREIGN_TEXT.encode())


class Oversized(BadReads):
    """Its replies never end."""

    def misbehave(self, request):
        return Response(repeat(b"[0]," * 250_000))


class Redirects(BadReads):
    """Sends each read on to a second server, which keeps what it gets in `elsewhere`."""

    def start(self):
        super().start()
        self.elsewhere = []
        self.other_url = self.resources.enter_context(listening(self.overhear))

    def overhear(self, request):
        self.elsewhere.append(request)
        return Response({"hits": []})

    def misbehave(self, request):
        return error(307, "moved", Location=self.other_url + request.url)

    def users(self):
        """A second header, which HTTP clients don't know to drop on a redirect."""
        users = super().users()
        for name, user in users.items():
            user["headers"]["X-Api-Key"] = self.tokens[name]
        return users


class TokenExpires(Stack):
    """The tokens in the target file stop working at the first delete."""

    expired = renewed = False

    def renew(self):
        self.expired, self.renewed = False, True

    def receive(self, request):
        self.expired |= request.method == "DELETE" and not self.renewed
        return super().receive(request)

    def authenticate(self, header):
        return "" if self.expired else super().authenticate(header)


class ShortSessions(Stack):
    """A login gives a token that lasts two seconds."""

    def start(self):
        super().start()
        self.sessions = {}

    def serve(self, request):
        if request.resource != "login":
            return super().serve(request)
        user = super().authenticate(f"Bearer {request.values['password']}")
        token = secrets.token_hex(12)
        self.sessions[token] = user, time.monotonic() + 2
        return Response({"token": token})

    def authenticate(self, header):
        user, expires = self.sessions.get(header.removeprefix("Bearer "), ("", 0))
        return user if time.monotonic() < expires else ""

    def users(self):
        return {
            user: {
                "login": call(
                    "POST /login", json={"password": password}, capture={"token": "token"}
                ),
                "headers": {"Authorization": "Bearer {{token}}"},
            }
            for user, password in self.tokens.items()
        }


class OneASecond(Throttled):
    quota = 1

    def deadlines(self):
        return {"ingest": 60, "block": 30, "purge": 30, "hold": 1}


class Gossips(Stack):
    """Its replies hold other people's text, markup and the caller's token, beside each canary."""

    def route(self, request):
        reply = super().route(request)
        gossip = f"{FOREIGN_TEXT} {MARKUP} {request.headers['authorization']}"
        if isinstance(reply, Response):
            return error(reply.status, gossip)
        reply = json.loads(json.dumps(reply))
        for hit in reply.get("hits", []):
            hit["text"] = f"{gossip} {hit['text']} {gossip}"
        if "hits" in reply:
            reply["hits"].append({"document": FOREIGN_TEXT, "title": MARKUP, "text": gossip})
        if "answer" in reply:
            reply["answer"] = reply["answer"].replace(". ", f". {gossip} ")
        return reply


class GossipsAndLeaks(Gossips):
    """So that reports have evidence to quote."""

    def apply(self, key, document):
        if document:
            super().apply(key, document)
