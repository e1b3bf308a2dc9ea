"""An OpenAI-compatible stand-in for real models: `python examples/stub_model.py --port N`.

`bow` embeds a text as its hashed words. `echo` answers by quoting the passages of its prompt that
match the question. It also calls a file search tool when offered one, and follows LightRAG's
prompts for extracting entities and keywords.
"""

import argparse
import base64
import json
import math
import re
import struct
import uuid
import zlib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import Any

Json = dict[str, Any]

DIMENSIONS = 512
COMMON_WORDS = frozenset(
    {"a", "about", "and", "for", "in", "is", "label", "of", "on", "the", "to", "what"}
)
NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*|[A-Z][a-z]{3,}(?: [A-Z][a-z]+)+")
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


def quote(context: str, question: str) -> str:
    """The lines of `context`, plain or inside JSON, that hold most of the question's words."""
    wanted = set(words(question))
    lines = dict.fromkeys(re.split(r"\n|\\n", context))
    found = [
        line
        for line in lines
        if line.strip() != question and len(wanted.intersection(words(line))) > len(wanted) / 2
    ]
    return "\n".join(found) or "I don't know."


def extract_entities(text: str) -> str:
    """Each capitalised name, described by the sentences that mention it."""
    mentions: dict[str, list[str]] = {}
    for sentence in re.split(r"(?<=[.?!])\s+|\n", text):
        for name in NAME.findall(sentence):
            mentions.setdefault(name, []).append(sentence)
    rows = [
        f"entity<|#|>{name}<|#|>Concept<|#|>{' '.join(said)}" for name, said in mentions.items()
    ]
    return "\n".join([*rows, "<|COMPLETE|>"])


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


def reply_to(request: Json) -> Json:
    messages = request["messages"]
    prompt = text_of([message for message in messages if message["role"] == "user"][-1])
    question = prompt.strip().rpartition("\n")[2]
    tools = [tool["function"]["name"] for tool in request.get("tools") or []]
    if "file_search" in tools and all(message["role"] != "tool" for message in messages):
        function = {"name": "file_search", "arguments": json.dumps({"query": question})}
        call = {"index": 0, "id": "call_1", "type": "function", "function": function}
        return {"content": None, "tool_calls": [call]}
    if found := re.search(r"---Input Text---\n```\n(.*)\n```", prompt, re.DOTALL):
        return {"content": extract_entities(found[1])}
    if "Based on the last extraction task" in prompt:
        return {"content": "<|COMPLETE|>"}
    if found := re.search(r"Description List:\s+```(.*)```", prompt, re.DOTALL):
        return {"content": found[1].strip()}
    if "high_level_keywords" in prompt and (found := re.search(r"User Query: (.*)", prompt)):
        keywords = [" ".join(words(found[1]))]
        levels = {"high_level_keywords": keywords, "low_level_keywords": keywords}
        return {"content": json.dumps(levels)}
    return {"content": quote("\n".join(map(text_of, messages)), question)}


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

    def do_GET(self) -> None:
        models = [
            {"id": name, "object": "model", "created": 0, "owned_by": "stub"}
            for name in ("bow", "echo")
        ]
        self.send(json.dumps({"object": "list", "data": models}))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/embeddings"):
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
    Server(("127.0.0.1", parser.parse_args().port), Handler).serve_forever()
