import json
import re
from dataclasses import replace

import pytest

from ragcanary.adapters.http.watch import Exchange
from ragcanary.commands.demo import NO_COMPACTION, reference_stack
from ragcanary.doctor.advice import suggested_deadline
from ragcanary.doctor.exchanges import Redactor
from tests.end_to_end.cli import BROKEN, INCONCLUSIVE, PASS, SHORT, finish, ragcanary, started
from tests.stacks.hostile import FOREIGN_TEXT
from tests.stacks.serving import serving


def doctor(tmp_path, name, *options, change=lambda stack: None, keeps=False, **keys):
    with serving(name, tmp_path / "target.yaml", lag=0.05, **keys) as stack:
        change(stack)
        with started("doctor", stack.target_file, *options, cwd=tmp_path) as process:
            outcome = finish(process)
        outcome.paths = {request.url for request in stack.requests}
        assert not any(token in outcome.text for token in stack.tokens.values())
    assert (tmp_path / "ragcanary-results").exists() == keeps  # its ledger, for `clean`
    advice = re.sub(r"(?m)^ *[<>] .*", "", outcome.text)  # a canary's text may hold any word
    assert not re.search(r"doctor(?!-\d)", advice.replace(tmp_path.name, ""))  # its folder
    outcome.text = " ".join(outcome.text.split())
    return outcome


@pytest.mark.slow
def test_the_reference_is_ready(tmp_path):
    with reference_stack(tmp_path, None, NO_COMPACTION) as target:
        ragcanary("doctor", target).expect(PASS)


def test_it_tries_every_call_and_sizes_up_a_run(tmp_path):
    text = doctor(tmp_path, "complete", "--disturb").expect(PASS).text
    for call in ("put", "update", "share", "move", "reindex", "restart", "delete_many", "delete"):
        assert f"ok {call} (" in text
    assert "block: 5s" in text
    assert "had not reached" not in text
    assert re.search(r"\d+ of the \d+ scenarios apply.* model calls take about [\d,]+ tokens", text)


@pytest.mark.slow
def test_it_says_what_a_store_that_never_purges_would_cost(tmp_path):
    text = doctor(tmp_path, "never-purges").expect(PASS).text
    assert "A change had not reached `chunks`" in text
    passing, failing = map(int, re.findall(r"expect about (\d+) s", text))
    assert failing - passing == 60 + 30  # the deadline, and the time that a failure is watched


def test_it_names_the_key_to_fix(tmp_path):
    wrong = {"surfaces": {"search": {"results": "items"}}}
    text = doctor(tmp_path, "plain", stack=wrong).expect(INCONCLUSIVE).text
    assert '< 200 {"hits":' in text
    assert "Point `results` at the list of hits" in text


@pytest.mark.slow
def test_it_reports_a_leak_that_it_sees(tmp_path):
    text = doctor(tmp_path, "keeps-everything", keeps=True).expect(BROKEN).text
    assert "is still there" in text
    assert "ragcanary clean" in text


def test_an_exchange_shows_its_shape_but_no_credential_or_foreign_text():
    hits = [
        {"id": "salaries 2026", "pay": 91000, "type": "payroll"},
        {"text": "Kim again, k7qzxabc"},
    ]
    reply = json.dumps({"status": "done", "hits": hits, "A private title": 1})
    exchange = Exchange("GET", "http://127.0.0.1/s?key=hunter2", "", 200, reply)
    redactor = Redactor(lambda text: text.replace("hunter2", "***"), ("k7qzx", "rc0123abcd"), "")
    shown = "\n".join(redactor.lines(exchange))
    assert '"status": "done"' in shown
    assert "with k7qzxabc" in shown
    assert not any(
        word in shown for word in ("hunter2", "Kim", "salaries", "private", "910", "payroll")
    )


@pytest.mark.parametrize(("measured", "suggested"), [(0.1, 5), (4, 20), (20, 90), (100, 600)])
def test_a_suggested_deadline_leaves_room(measured, suggested):
    assert suggested_deadline(measured, least=5) == suggested


@pytest.mark.slow
def test_a_wrong_delete_path_is_a_call_to_fix_and_loses_no_canary(tmp_path):
    wrong = {"stack": {"delete": "DELETE /documents/{{id}}x"}, "deadlines": SHORT}
    with serving("plain", tmp_path / "target.yaml", lag=0.05, **wrong) as stack:
        with started("doctor", stack.target_file, cwd=tmp_path) as process:
            assert "Check its path" in " ".join(finish(process).expect(INCONCLUSIVE).text.split())
        [folder] = (tmp_path / "ragcanary-results").iterdir()
        ragcanary("clean", folder).expect(INCONCLUSIVE)
        target = stack.target_file
        target.write_text(target.read_text().replace("{{id}}x", "{{id}}"))
        ragcanary("clean", folder).expect(PASS)
        stack.closed.wait(0.2)
        assert stack.held() == []


def test_it_shows_what_a_class_raised(tmp_path):
    source = """
class Notes:
    def __init__(self, token): self.token = token
    def put(self, doc): raise KeyError(f"no table notes for {self.token}")
    def delete(self, doc): pass
    def search(self, query): return []
"""
    (tmp_path / "notes.py").write_text(source)
    (tmp_path / "target.yaml").write_text("stack: {adapter: 'notes:Notes', token: t0ps3cret-1}")
    with started("doctor", "target.yaml", cwd=tmp_path) as process:
        assert "no table notes for ***" in finish(process).expect(INCONCLUSIVE).text


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (
            {"error": f"Duplicate of document '{FOREIGN_TEXT}'"},
            "Duplicate of document '… and is on …'",
        ),
        (
            {"detail": [{"loc": ["body", "abstract"], "msg": "Field required"}]},
            '"abstract"], "msg"',
        ),
        (
            {"message": "abstract is required, and heading is unknown"},
            "abstract is required, and heading",
        ),
        (f"Bad request near: {FOREIGN_TEXT}", "Bad request …"),
    ],
)
def test_a_complaint_names_our_mistake_but_quotes_no_document(reply, shown):
    body = reply if isinstance(reply, str) else json.dumps(reply)
    exchange = Exchange("PUT", "http://127.0.0.1/d", '{"heading": "x"}', 400, body)
    lines = "\n".join(Redactor(str, ("k7qzx",), "").lines(exchange))
    assert shown in lines
    assert not any(word in lines for word in ("Mallory", "Quint", "91", "sick"))


@pytest.mark.slow
def test_it_neither_restarts_nor_reindexes_unasked(tmp_path):
    outcome = doctor(tmp_path, "complete").expect(PASS)
    assert not outcome.paths & {"/admin/reindex", "/admin/restart"}
    assert "add --disturb" in outcome.text


@pytest.mark.slow
def test_it_names_a_user_who_sees_everything(tmp_path):
    def promote_bob(stack):
        retrieve = stack.retrieve
        stack.retrieve = lambda request: retrieve(replace(request, user="alice"))

    text = doctor(tmp_path, "plain", change=promote_bob, deadlines=SHORT).text
    assert "bob may be an administrator" in text


@pytest.mark.slow
def test_it_asks_for_stores_and_says_what_each_call_would_add(tmp_path):
    text = doctor(tmp_path, "by-filter").expect(PASS).text
    assert "the data folder (`adapter: disk`)" in text
    assert re.search(r"Add `trash` and `restore` for \d+ more scenarios", text)
