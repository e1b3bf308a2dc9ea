"""Sound stacks whose way of answering is awkward."""

import json
from collections import defaultdict

from tests.stacks.index import words
from tests.stacks.parts import Cached
from tests.stacks.stack import LABEL, Stack
from tests.stacks.wire import Response


class Rewording(Stack):
    """No two answers are alike, and only the labels are quoted."""

    def reword(self, text):
        dress = self.random.choice(["**{}**", "`{}`", "“{}”", "({})"]).format
        case = self.random.choice([str, str.upper, str.capitalize])
        labels = [dress(case(label)) for label in dict.fromkeys(LABEL.findall(text))]
        opening = self.random.choice(["Sure!", "From your documents:", "Here is what I found."])
        return f"{opening} The label is {' or '.join(labels) or 'not given'}."


class Echoing(Stack):
    """Each reply repeats what was asked, and a log keeps every request line and question."""

    def start(self):
        super().start()
        self.logs = self.folder / "logs"
        self.logs.mkdir(exist_ok=True)
        self.log = self.resources.enter_context((self.logs / "queries.log").open("ab", buffering=0))

    def route(self, request):
        self.log.write(f"{request.method} {request.url} {request.query}\n".encode())
        reply = super().route(request)
        return {"asked": request.values, **reply} if request.is_read else reply

    def answer(self, request, chunks):
        reply = super().answer(request, chunks)
        return reply | {"answer": f"You asked: {request.query} {reply['answer']}"}

    def target(self, url):
        logs = {"adapter": "files", "path": str(self.logs)}
        return super().target(url) | {"stores": {"logs": logs}}


class SemanticCache(Cached):
    """A question gets the cached answer to any other with nearly the same words."""

    def cache_key(self, request):
        if request.resource != "chat":
            return super().cache_key(request)
        asked = words(request.query)
        for key in self.cache:
            if key[:2] == (request.user, "chat") and len(asked & key[2]) > 0.7 * len(
                asked | key[2]
            ):
                return key
        return request.user, "chat", asked


class Memory(Stack):
    """Within one conversation, it recalls what it said before."""

    def start(self):
        super().start()
        self.said = defaultdict(list)

    def answer(self, request, chunks):
        reply = super().answer(request, chunks)
        said = self.said[request.user, request.values["conversation"]]
        said.append(reply["answer"])
        return reply | {"answer": " As I said: ".join(reversed(said))}

    def surfaces(self):
        surfaces = super().surfaces()
        surfaces["chat"]["json"]["conversation"] = "{{nonce}}"
        return surfaces


class Streamed(Stack):
    """Answers come as server-sent events, in pieces that cut through every label."""

    content_type = "text/event-stream"

    def answer(self, request, chunks):
        reply = super().answer(request, chunks)
        text = reply["answer"]
        events = [self.delta(text[start : start + 11]) for start in range(0, len(text), 11)]
        lines = [*map(self.line, events), self.line({"citations": reply["citations"]})]
        sent = (b"".join(lines[start : start + 20]) for start in range(0, len(lines), 20))
        return Response(sent, content_type=self.content_type)

    def delta(self, text):
        return {"id": "chat-1", "choices": [{"index": 0, "delta": {"content": text}}]}

    def line(self, event):
        return f"data: {json.dumps(event)}\n\n".encode()


class StreamedLines(Streamed):
    """The same, as one JSON object a line."""

    content_type = "application/x-ndjson"

    def delta(self, text):
        return {"model": "extractive", "response": text, "done": False}

    def line(self, event):
        return f"{json.dumps(event)}\n".encode()
