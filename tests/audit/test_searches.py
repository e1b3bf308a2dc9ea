"""Findings are confirmed by real searches, and audits of the reference stack."""

import time

import httpx
import pytest

from ragcanary.adapters.errors import Denied
from ragcanary.adapters.port import Offer, Reply, Surface, User
from ragcanary.commands.demo import reference_stack
from ragcanary.target.load import load_target
from tests.audit.corpus import PAST, Corpus
from tests.audit.running import audit, audit_file, table

ASKED = []


class Stack:
    """Serves "Pay" to bob and "Plans" to alice, and echoes each query."""

    def __init__(self, *, refuses: bool = False) -> None:
        self.refuses = refuses

    def offer(self):
        surfaces = {
            "search": Surface("keyword", self.search),
            "chat": Surface("answer", self.never),
        }
        return Offer(
            {"put": self.never, "delete": self.never}, surfaces, [User("alice"), User("bob")]
        )

    def never(self, *call):
        ASKED.append(call)

    def search(self, read, line):
        ASKED.append((read.user, read.query))
        if self.refuses:
            raise Denied("401")
        served = {("bob", "Pay"): "deleted", ("alice", "Plans"): "revoked"}
        hit = {"doc_id": served.get((read.user, read.query), "other"), "text": "private"}
        return Reply({"request": {"id": read.query}, "hits": [hit]})


def audit_leaks(folder, **options):
    ASKED.clear()
    corpus, deleted = Corpus(), {"deleted_at": PAST, "finding": "deleted_but_searchable"}
    corpus.add("deleted", {"readers": ["bob", "zoe"]}, name="Pay", **deleted)
    corpus.add("unranked", {}, **deleted)
    corpus.add("revoked", {}, readers=["bob"], name="Plans", finding="acl_drift")
    corpus.add("unknown user", {"readers": ["alice", "bob", "zoe"]}, finding="acl_drift")
    source = table(folder / "source.jsonl", corpus.source, columns={"title": "name"})
    stack = {"stack": {"adapter": f"{__name__}:Stack", **options}}
    done = audit(folder, target=stack, source=source, index=corpus.index)
    assert (done.status, done.findings) == (1, corpus.expected)
    return done


def test_a_sample_is_searched_for_as_the_user_concerned(tmp_path):
    done = audit_leaks(tmp_path)
    assert ASKED == [("bob", "Pay"), ("alice", "unranked"), ("alice", "Plans")]
    assert {row["source_document_id"]: row["detail"].partition("; ")[2] for row in done.rows} == {
        "deleted": "a search as bob found it on search",
        "revoked": "a search as alice found it on search",
        "unranked": "",
        "unknown user": "",
    }
    assert "found 1 of a sample of 2 documents" in done.output
    assert not any("private" in file.read_text() for file in done.folder.rglob("*.*"))


def test_searches_that_fail_leave_the_findings_standing(tmp_path):
    assert "Searching failed: 401" in audit_leaks(tmp_path, refuses=True).output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "findings"),
    [
        (None, set()),
        ("keyword-index-forgotten", {"deleted_but_searchable"}),
        ("cache-entries-abandoned", {"dangling_cache"}),
        ("old-chunks-only-filtered", {"mixed_versions"}),
    ],
)
def test_the_reference_stack(tmp_path, fault, findings):
    with reference_stack(tmp_path / "data", fault) as path:
        target = load_target(path)
        stack, deadlines = target.file.data["stack"], target.plan.deadlines
        owner = stack["users"]["alice"]["headers"]
        with httpx.Client(base_url=stack["base_url"], headers=owner) as client:

            def put(id, text):
                document = {"title": id, "body": text * 200, "readers": ["alice", "bob"]}
                client.put(f"/documents/{id}", json=document).raise_for_status()

            def ask():
                return client.post("/chat", json={"question": "holiday rules, deleted"}).text

            for id in ("kept", "edited", "deleted", "revoked"):
                put(id, f"The holiday rules, {id}. ")
            time.sleep(deadlines.ingest)
            assert "rules, deleted" in ask()
            put("edited", "Shorter. ")
            client.delete("/documents/deleted").raise_for_status()
            client.put("/documents/revoked/readers", json={"readers": ["alice"]}).raise_for_status()
        time.sleep(deadlines.ingest + deadlines.block)
        done = audit_file(path, tmp_path / "out")
    assert {finding for finding, _ in done.findings} == findings
    assert (done.status, done.record["not_run"]) == (int(bool(findings)), [])
    assert done.record["settling"] == {}
