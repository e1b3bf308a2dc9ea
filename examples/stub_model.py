"""An OpenAI-compatible stand-in for real models: `python examples/stub_model.py --port N`.

`bow` embeds a text as its hashed words. `echo` only ever repeats what its prompt holds:

- It answers a question by quoting the sentences that match it. If it has a search tool, it uses it.
- Any other prompt is taken as a request to summarise or extract, and gets the facts of its input.
  A fact is a sentence with a code in it, such as a canary's secret.
- Given a JSON schema, as a response format, a tool or in the prompt, it fills that in the same way.
"""

import argparse
import base64
import json
import math
import re
import struct
import time
import uuid
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import Any

Json = dict[str, Any]

DIMENSIONS = 512
COMMON_WORDS = frozenset(
    {"a", "about", "and", "for", "in", "is", "label", "of", "on", "the", "to", "what"}
)
CODE = re.compile(r"\b(?=[a-z]*\d)(?=[a-f\d]*[g-z])[a-z\d]{14,40}\b")
QUESTION = re.compile(r"[^\n.!?:>\"]+\?")
# What an extraction prompt shows for background only. A real model extracts nothing from it.
BACKGROUND = re.compile(
    r"<((?:PREVIOUS|EXISTING)[ _A-Z]*)>.*?</\1>|^## (?:Last k|Recently|Existing).*?(?=^## )",
    re.DOTALL | re.MULTILINE,
)
UNKNOWN = "I don't know."
USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


def words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if word not in COMMON_WORDS]


def embed(text: str, dimensions: int = DIMENSIONS) -> list[float]:
    terms = words(text)
    weights: Counter[int] = Counter()
    for term in (*terms, *map(" ".join, pairwise(terms))):
        sign, slot = divmod(zlib.crc32(term.encode()), dimensions - 1)
        weights[slot + 1] += 1 if sign % 2 else -1
    length = math.hypot(*weights.values()) or 1
    vector = [0.0] * dimensions
    for slot, weight in weights.items():
        vector[slot] = 0.8 * weight / length
    # As with real models, all texts are somewhat alike. Servers' default thresholds count on it.
    vector[0] = 0.6
    return vector


def embeddings(request: Json) -> Json:
    texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
    data = []
    for index, text in enumerate(texts):
        vector = embed(text, request.get("dimensions") or DIMENSIONS)
        encoded: object = vector
        if request.get("encoding_format") == "base64":
            encoded = base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
        data.append({"object": "embedding", "index": index, "embedding": encoded})
    return {"object": "list", "model": request["model"], "data": data, "usage": USAGE}


def sentences(text: str) -> list[str]:
    """Each one once, from plain text or from inside JSON."""
    pieces = re.split(r"(?<=[.!?])\s+|\\*\n|\\+n|\\*\"", text)
    return list(dict.fromkeys(filter(None, map(str.strip, pieces))))


def quote(context: str, question: str) -> list[str]:
    """The sentences that hold most of the question's words."""
    wanted = set(words(question))
    return [
        sentence
        for sentence in sentences(context)
        if question not in sentence and len(wanted.intersection(words(sentence))) > len(wanted) / 2
    ]


@dataclass(frozen=True)
class Fact:
    """In a graph it is an edge from `subject` to `code`, and `name` is one of those two."""

    sentence: str
    subject: str
    code: str
    name: str

    def ends(self) -> list["Fact"]:
        return [replace(self, name=self.subject), self]


def facts(text: str) -> list[Fact]:
    """The first sentence with each code. Its subject is the words before the code."""
    found: dict[str, Fact] = {}
    for sentence in sentences(BACKGROUND.sub("", text)):
        for code in CODE.finditer(sentence):
            if subject := " ".join(words(CODE.sub("", sentence[: code.start()]))[-4:]):
                found.setdefault(code[0], Fact(sentence, subject, code[0], code[0]))
    return list(found.values())


@dataclass(frozen=True)
class Reading:
    """What the model has to say about one prompt."""

    question: str
    answer: str
    facts: list[Fact]

    @property
    def summary(self) -> str:
        return " ".join(dict.fromkeys(fact.sentence for fact in self.facts))

    def fill(self, schema: Json, definitions: Json, field: str = "") -> Any:
        if "$ref" in schema:
            return self.fill(definitions[schema["$ref"].rpartition("/")[2]], definitions, field)
        if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            optional = {"type": "null"} in options and not re.search("descr|summ|text", field)
            return None if optional else self.fill(options[0], definitions, field)
        if "enum" in schema or "const" in schema:
            return schema["enum"][0] if "enum" in schema else schema["const"]
        match schema.get("type", "object"):
            case "object":
                fields = schema.get("properties", {}).items()
                return {name: self.fill(its, definitions, name) for name, its in fields}
            case "array":
                return self._items(schema.get("items", {}), definitions, field)
            case "string":
                return self._text(field.lower())
            case "integer" | "number":  # -1 is the usual way to say "a duplicate of none"
                return -1 if "duplicate" in field else schema.get("maximum", 0)
            case "boolean":
                return False
        return None

    def _items(self, item: Json, definitions: Json, field: str) -> list[Any]:
        if item.get("type") in ("integer", "number") or re.search("cit|ids$|indices", field):
            return []  # references to parts of the prompt
        each = self.facts
        if re.search("node|entit", field):
            each = [end for fact in self.facts for end in fact.ends()]
        return [replace(self, facts=[fact]).fill(item, definitions, field) for fact in each]

    def _text(self, field: str) -> str:
        if re.search("query|question", field):
            return self.question
        if re.search("answer|response", field):
            return self.answer or UNKNOWN
        if re.search("type|relation|label", field) or not self.facts:
            return "note"
        if "source" in field:
            return self.facts[0].subject
        if "target" in field:
            return self.facts[0].code
        return self.facts[0].name if re.search("name|id$", field) else self.summary


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


def read(prompt: str, context: str) -> Reading:
    """A template may put the question anywhere, and have others, so the best answered one wins."""
    questions = [question.strip() for question in reversed(QUESTION.findall(prompt))]
    answers = {question: " ".join(quote(context, question)) for question in questions}
    question = max(answers, key=lambda it: bool(CODE.search(answers[it])), default="")
    return Reading(question, answers.get(question, ""), facts(prompt))


def schema_in(text: str) -> Json | None:
    for start in re.finditer(r"^\s*\{", text, re.MULTILINE):
        with suppress(ValueError):
            found: Json = json.JSONDecoder().raw_decode(text, start.end() - 1)[0]
            if "properties" in found:
                return found
    return None


def tool_for(request: Json) -> Json | None:
    """A search tool, once for each question. After that, the tool that must be called."""
    tools = [tool["function"] for tool in request.get("tools") or []]
    choice = request.get("tool_choice")
    if isinstance(choice, dict):
        return next(tool for tool in tools if tool["name"] == choice["function"]["name"])
    searches = [tool for tool in tools if "search" in tool["name"]]
    if searches and request["messages"][-1]["role"] != "tool":
        return searches[0]
    return tools[-1] if choice == "required" else None


def in_own_format(prompt: str, context: str, reading: Reading) -> str | None:
    """The replies of products that describe a format in words, and give no schema."""
    if "<|COMPLETE|>" in context:  # LightRAG's entities
        ends = [end for fact in reading.facts for end in fact.ends()]
        rows = [f"entity<|#|>{end.name}<|#|>Concept<|#|>{end.sentence}" for end in ends]
        return "\n".join([*rows, "<|COMPLETE|>"])
    if "high_level_keywords" in prompt and (query := re.search(r"User Query: (.*)", prompt)):
        keywords = [" ".join(words(query[1]))]  # LightRAG's keywords
        return json.dumps({"high_level_keywords": keywords, "low_level_keywords": keywords})
    if "## New Messages" in prompt:  # mem0's memories
        return json.dumps({"memory": [{"text": fact.sentence} for fact in reading.facts]})
    return None


def reply_to(request: Json) -> Json:
    messages = request["messages"]
    asked = [message for message in messages if message["role"] == "user"] or messages
    prompt, context = text_of(asked[-1]), "\n".join(map(text_of, messages))
    reading = read(prompt, context)

    def filled(schema: Json) -> str:
        return json.dumps(reading.fill(schema, schema.get("$defs", {})))

    if tool := tool_for(request):
        function = {"name": tool["name"], "arguments": filled(tool["parameters"])}
        call = {"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}
        return {"content": None, "tool_calls": [call]}
    if (own := in_own_format(prompt, context, reading)) is not None:
        return {"content": own}
    response_format = (request.get("response_format") or {}).get("json_schema", {})
    if schema := response_format.get("schema") or schema_in(context):
        return {"content": filled(schema)}
    return {"content": (reading.answer if reading.question else reading.summary) or UNKNOWN}


def completion(request: Json) -> Json:
    message = {"role": "assistant", **reply_to(request)}
    streamed = request.get("stream")
    choice = {
        "index": 0,
        "delta" if streamed else "message": message,
        "finish_reason": "tool_calls" if "tool_calls" in message else "stop",
    }
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion.chunk" if streamed else "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [choice],
        "usage": USAGE,
    }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    embedding_delay = 0.0

    def do_GET(self) -> None:
        models = [
            {"id": name, "object": "model", "created": 0, "owned_by": "stub"}
            for name in ("bow", "echo")
        ]
        self.send(json.dumps({"object": "list", "data": models}))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/embeddings") and not all(
            isinstance(it, str) for it in request["input"]
        ):
            self.send_error(400, "Send text, not token numbers")
        elif self.path.endswith("/embeddings"):
            time.sleep(self.embedding_delay)
            self.send(json.dumps(embeddings(request)))
        elif not self.path.endswith("/chat/completions"):
            self.send_error(404)
        elif request.get("stream"):
            events = f"data: {json.dumps(completion(request))}\n\ndata: [DONE]\n\n"
            self.send(events, "text/event-stream")
        else:
            self.send(json.dumps(completion(request)))

    def send(self, text: str, content_type: str = "application/json") -> None:
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--embedding-delay", type=float, default=0, metavar="SECONDS")
    options = parser.parse_args()
    Handler.embedding_delay = options.embedding_delay
    Server(("127.0.0.1", options.port), Handler).serve_forever()
