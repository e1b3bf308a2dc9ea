"""The stacks are the yardstick for the harness, so they are first checked without it."""

import httpx
import pytest

from tests.stacks.serving import serving

LABEL = "k7qzx4m9w2b8n5v3c6"
MEMO = {"title": "Memo", "body": f"The zorvath plan has label {LABEL}.", "readers": ["alice"]}


def client(stack, user="alice"):
    headers = {"Authorization": f"Bearer {stack.tokens[user]}"}
    return httpx.Client(base_url=stack.url, headers=headers, verify=False)


def showing(http):
    replies = {
        "search": http.post("/search", json={"q": "zorvath"}),
        "vector": http.get("/similar", params={"q": "zorvath"}),
        "chat": http.post("/chat", json={"question": "zorvath"}),
        "chunks": http.get("/admin/chunks", params={"document": "a b/c"}),
    }
    return {name for name, reply in replies.items() if LABEL in reply.text}


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("plain", set()),
        ("complete", set()),
        ("keeps-everything", {"search", "vector", "chat", "chunks"}),
        ("put-flushes-cache", {"search", "vector", "chat"}),
    ],
)
def test_what_a_delete_leaves(name, left, tmp_path):
    with serving(name, tmp_path / "target.yaml", lag=0) as stack, client(stack) as http:
        http.put("/documents/a%20b%2Fc", json=MEMO)
        assert showing(http) == {"search", "vector", "chat", "chunks"}
        assert stack.held() == ["a b/c"]
        http.delete("/documents/a%20b%2Fc")
        assert showing(http) == left
        assert http.get("/_state").json() == {
            "requests": 10,
            "answers": 2,
            "held": [],
            "secrets_outside_puts": [],
        }


def test_a_secret_in_a_query_is_noticed(tmp_path):
    with serving("plain", tmp_path / "target.yaml") as stack, client(stack) as http:
        http.put("/documents/memo", json=MEMO)
        http.get("/similar", params={"q": f"where is {LABEL.upper()}"})
        assert stack.secrets_outside_puts() == [LABEL]
