"""No canary is left without a word, and `clean` removes only canaries."""

import json
from itertools import count

import pytest

from ragcanary.commands import clean
from ragcanary.driver.ledger import Ledger
from ragcanary.errors import Exit, Inconclusive, UsageError
from tests.end_to_end.cli import PASS, USAGE, ragcanary, run
from tests.harm.workload import Workload
from tests.stacks.wire import error


def abandoned(stack, documents=8, out="out"):
    work = Workload(stack, out)
    for _ in range(documents):
        work.put()
    work.abandon()
    return work


def test_a_delete_that_was_dropped_is_sent_again(serve):
    stack = serve("by-filter")
    delete, number, dropped = stack.delete, count(1), set()

    def drop_one_in_four(key):
        if key in dropped or next(number) % 4:
            return delete(key)
        return dropped.add(key)

    stack.delete = drop_one_in_four
    end = Workload(stack).play(12).end()
    assert dropped
    assert (end.leftovers, stack.held()) == ([], [])


def test_a_queue_that_is_still_moving_is_waited_for_in_any_order(serve):
    stack = serve("by-filter")
    work = Workload(stack).play()
    for _ in range(12):
        work.put()
    places = count(len(stack.held()), -1)
    stack.delay = lambda document: 0.1 * next(places)  # the last delete goes first
    assert (work.end().leftovers, stack.held()) == ([], [])


def test_a_canary_that_stays_is_listed_with_what_was_tried_until_it_goes(serve):
    stack = serve("by-filter")
    work = Workload(stack).play()
    copy, delete = work.put(), stack.delete
    stack.delete = lambda key: stack.names[key] == copy.id or delete(key)
    assert work.end().tried == {copy.id: "Deleted twice. It is still served by search."}
    with pytest.raises(Inconclusive, match=copy.id):
        clean.main(work.folder)
    stack.delete = delete
    assert (clean.main(work.folder), stack.held()) == (Exit.PASS, [])


@pytest.mark.parametrize(("name", "is_left"), [("inhabited", False), ("bare-hits", True)])
def test_a_put_behind_a_503_is_not_repeated_and_its_copy_is_looked_for(serve, name, is_left):
    stack = serve(name)
    work = Workload(stack).play()
    receipt, stack.receipt = stack.receipt, lambda number: error(503, "upstream reset")
    copy = work.put()
    assert stack.held().count(copy.id) == 1
    stack.receipt = receipt
    assert work.end().leftovers == stack.held() == [copy.id] * is_left


def test_a_document_that_a_pending_claim_needs_stays_until_clean(serve, monkeypatch):
    stack = serve("by-filter")
    work = Workload(stack).play()
    copy = work.put()
    monkeypatch.setattr("ragcanary.runner.session.awaiting_recheck", lambda history: [copy.name])
    end = work.end()
    assert (end.kept, end.leftovers, stack.held()) == ([copy.id], [], [copy.id])
    assert (clean.main(work.folder), stack.held()) == (Exit.PASS, [])


def test_clean_refuses_another_stack_and_is_harmless_even_when_told_that_it_has_moved(serve):
    stack, other = serve("inhabited"), serve("inhabited", file="other.yaml")
    for number in range(30):
        other.house(f"Memo {number}", "It has the number of a canary.")
    work = abandoned(stack)
    with pytest.raises(UsageError, match="--moved"):
        clean.main(work.folder, other.target_file)
    assert not other.requests
    with pytest.raises(Inconclusive):
        clean.main(work.folder, other.target_file, moved=True)
    assert not other.astray
    assert (clean.main(work.folder), stack.held()) == (Exit.PASS, [])


@pytest.mark.slow
def test_recheck_refuses_another_stack(serve):
    stack = serve("plain", deadlines={})
    folder = run(stack, "--only", "DEL-01").expect(PASS).folder
    assert json.loads((folder / "report.json").read_text())["tested"]["address"] == stack.url
    stack.target_file.write_text(stack.target_file.read_text().replace("127.0.0.1", "localhost"))
    assert "--moved" in ragcanary("recheck", folder).expect(USAGE).text
    ragcanary("recheck", folder, "--moved").expect(PASS)


@pytest.mark.parametrize("name", ["by-filter", "with-find"])
def test_a_ledger_of_format_1_is_cleaned(serve, name):
    stack = serve(name)
    work = abandoned(stack)
    ledger, kept = work.folder / "ledger.jsonl", {"name", "id", "owner", "tenant", "keys", "is_out"}
    lines = [copy.model_dump_json(include=kept) for copy in Ledger.read(ledger).out]
    ledger.write_text("\n".join([json.dumps({"format": 1, "run_id": work.ledger.run_id}), *lines]))
    assert (clean.main(work.folder), stack.held(), stack.astray) == (Exit.PASS, [], [])


def quote_a_canary(stack):
    canary = next(it for key, it in stack.source.items() if key not in stack.others)
    stack.house("What is this?", f"Found in search:\n\n{canary.title}\n\n{canary.body}")
    stack.house("About ragcanary test documents", "A ragcanary test document is harmless.")


@pytest.mark.parametrize("name", ["by-filter", "inhabited", "with-find"])
def test_without_a_ledger_old_canaries_go_and_documents_that_quote_them_stay(serve, name, capsys):
    stack = serve(name)
    abandoned(stack, 12)
    quote_a_canary(stack)
    held = stack.held()
    assert clean.main(target=stack.target_file, everything=True) == Exit.PASS
    assert stack.held() == held
    assert "younger ones alone" in capsys.readouterr().out
    assert clean.main(target=stack.target_file, everything=True, older_than="0s") == Exit.PASS
    assert (stack.held(), stack.astray) == ([], [])


@pytest.mark.parametrize(("name", "why"), [("bare-hits", "no title"), ("reused-numbers", "number")])
def test_without_a_ledger_a_hit_that_could_be_a_real_document_is_only_listed(serve, name, why):
    stack = serve(name)
    abandoned(stack, 2)
    quote_a_canary(stack)
    with pytest.raises(Inconclusive, match=why):
        clean.main(target=stack.target_file, everything=True, older_than="0s")
    assert not stack.astray


def test_an_accounts_credentials_stay_out_of_the_ledger(tmp_path):
    ledger = Ledger.create(tmp_path / "ledger.jsonl", "rc01")
    account = ledger.add_resource("account", "rc01-0001")
    ledger.going_out(account)
    ledger.remember(account, {"number": "7", "api_key": "s3cr3t"})
    assert Ledger.read(tmp_path / "ledger.jsonl").out[0].keys == {"number": "7"}


def test_without_a_ledger_an_upload_that_no_search_shows_is_found_in_a_listing(serve):
    files = {"kind": "store", "path": "/files", "hit_id": "name"}
    stack = serve("by-filter", stack={"surfaces": {"files": files}})
    route = stack.route
    stack.route = lambda request: (
        [{"name": stack.names[key], "title": it.title} for key, it in stack.source.items()]
        if request.resource == "files"
        else route(request)
    )
    abandoned(stack, 2)
    with stack.lock:
        for key in stack.source.keys() - stack.others.keys():
            stack.apply(key, None)
    assert clean.main(target=stack.target_file, everything=True, older_than="0s") == Exit.PASS
    assert (stack.held(), stack.astray) == ([], [])


def test_without_a_ledger_a_tenant_whose_searches_fail_is_named(serve):
    stack = serve("lists-by-tenant")
    route = stack.route
    stack.route = lambda request: error(400, "bad") if request.user == "carol" else route(request)
    with pytest.raises(Inconclusive, match="carol: No search answered"):
        clean.main(target=stack.target_file, everything=True)
