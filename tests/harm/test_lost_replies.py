"""A delete that gets no clear answer may have landed, and it may not have."""

from itertools import count

import pytest

from ragcanary.adapters.errors import Busy
from ragcanary.commands import clean
from ragcanary.driver.writing import Writing
from ragcanary.errors import Exit, Inconclusive
from tests.harm.workload import Workload
from tests.stacks.stack import call
from tests.stacks.wire import error

FIND = {"find": call("GET /documents", params={"name": "{{id}}"}, capture={"key": "items[0].id"})}
LOOK_UP = {
    "put": call("PUT /named/{{id}}", capture=None),
    "update": None,
    "share": None,
    "delete_many": None,
    "delete": [FIND["find"] | {"capture": {"n": "items[0].id"}}, call("DELETE /documents/{{n}}")],
}
SESSION = "7f3a9c1e5b2d4f608a1c"


def fail_next_delete(stack, status, *, lands, then=lambda: None):
    route = stack.route

    def failing(request):
        if request.method != "DELETE" and request.resource != "delete":
            return route(request)
        stack.route = route
        if lands:
            route(request)
        then()
        return error(status, "no luck")

    stack.route = failing


def with_newest_canary(stack):
    work = Workload(stack)
    work.put()
    work.driver.guard.plan(["delete_many"])
    work.driver.guard.wait()
    return work, work.put()


def upload(stack):
    return lambda: stack.house("Payroll", "A real document.")


@pytest.mark.parametrize("keys", [{}, FIND], ids=["search", "find"])
@pytest.mark.parametrize(
    ("name", "status"), [("delete", 500), ("delete", 502), ("delete", 503), ("delete_many", 502)]
)
def test_a_delete_that_landed_is_not_sent_again_by_the_freed_number(serve, name, status, keys):
    stack = serve("reused-numbers", stack=keys)
    work, copy = with_newest_canary(stack)
    fail_next_delete(stack, status, lands=True, then=upload(stack))
    assert work.write(name, copy).change.outcome == ("ok" if keys else "unknown")
    work.end()
    assert (stack.astray, stack.held()) == ([], [])


def test_a_delete_with_its_own_look_up_looks_again(serve):
    stack = serve("reused-numbers", stack=LOOK_UP)
    work, copy = with_newest_canary(stack)
    fail_next_delete(stack, 502, lands=True, then=upload(stack))
    assert work.write("delete", copy).change.outcome == "ok"
    assert (work.end().leftovers, stack.astray, stack.held()) == ([], [], [])


def test_an_update_is_not_sent_again_once_we_have_deleted_its_document(serve):
    stack = serve("reused-numbers")
    work, copy = with_newest_canary(stack)
    work.write("update", copy, content=work.content(copy))
    update = work.driver.offer.calls["update"]

    def overtaken(write, line):
        def request():
            if copy.deleted_at:
                return update(write, line)
            work.write("delete", copy)
            upload(stack)()
            raise Busy("502", maybe_applied=True)

        line.send(request, effect="repeatable")

    work.driver.offer.calls["update"] = overtaken
    assert "not sent again" in work.write("update", copy, content=work.content(copy)).change.error
    assert (work.end().leftovers, stack.astray) == ([], [])


def test_a_hit_proves_nothing_after_a_delete_that_broke_off_half_way(serve):
    stack = serve("reused-numbers")
    work, copy = with_newest_canary(stack)

    def lose_the_row():
        del stack.source["acme", copy.keys["key"]]
        key = stack.new_key("Payroll")
        stack.source[key] = stack.others[key] = next(iter(stack.others.values()))

    fail_next_delete(stack, 500, lands=False, then=lose_the_row)
    work.write("delete", copy)
    assert (work.end().leftovers, stack.astray) == ([copy.id], [])


@pytest.mark.parametrize(("name", "status"), [("with-find", 500), ("inhabited", 502)])
def test_a_delete_that_was_lost_is_sent_again_once_the_number_is_confirmed(serve, name, status):
    stack = serve(name)
    work, copy = with_newest_canary(stack)
    fail_next_delete(stack, status, lands=False)
    assert work.write("delete", copy).change.outcome == "ok"
    assert (work.end().leftovers, stack.held()) == ([], [])


def test_a_document_that_never_showed_is_listed_after_an_unanswered_delete(serve):
    stack = serve("inhabited")
    work, copy = with_newest_canary(stack)
    with stack.lock:
        stack.apply(("acme", copy.keys["key"]), None)
    fail_next_delete(stack, 500, lands=False)
    work.write("delete", copy)
    assert work.end().leftovers == stack.held() == [copy.id]


def with_resource(serve, kind, capture=None, aim="", **keys):
    """A stack that keeps the resources in `made`, and fails to delete them while `is_broken`."""
    calls = {
        f"create_{kind}": call(f"POST /things/{{{{{kind}}}}}", capture=capture),
        f"delete_{kind}": f"DELETE /things/{{{{{aim or kind}}}}}",
    }
    stack = serve("by-filter", stack=calls | keys)
    route, numbers, stack.made, stack.is_broken = stack.route, count(1), {}, True

    def things(request):
        if request.resource != "things":
            return route(request)
        name = request.segments[1]
        if request.method == "POST":
            number = next(numbers)
            stack.made[str(number) if aim else name] = name
            return {"id": number, "session": f"{SESSION}{number}"}
        if stack.is_broken:
            return error(500, "no luck")
        stack.made.pop(name, None)
        return {}

    stack.route = things
    work = Workload(stack)
    resource = work.ledger.add_resource(kind, f"{work.ledger.run_id}-0900", "alice")
    work.driver.writer.complete(Writing.about(f"create_{kind}", resource))
    return stack, work, resource


@pytest.mark.parametrize(("kind", "words"), [("group", "A group."), ("account", "An account.")])
def test_a_resource_whose_delete_failed_is_listed_until_clean_deletes_it(serve, kind, words):
    signing = {"account": {"headers": {"X-User": "{{account}}"}}}
    stack, work, resource = with_resource(serve, kind, **signing)
    work.driver.writer.complete(Writing.about(f"delete_{kind}", resource))
    assert work.end().tried[resource.id].startswith(f"{words} The delete failed")
    stack.is_broken = False
    assert (clean.main(work.folder), stack.made) == (Exit.PASS, {})


@pytest.mark.parametrize("is_answered", [False, True])
def test_a_number_of_a_resource_is_deleted_by_only_once(serve, is_answered):
    stack, work, group = with_resource(serve, "group", {"n": "id"}, "n")
    stack.is_broken = not is_answered
    work.driver.writer.complete(Writing.about("delete_group", group))
    stack.is_broken = False
    assert work.end().leftovers == [group.id] * (not is_answered)
    if not is_answered:
        with pytest.raises(Inconclusive, match="n 1 may be someone else's"):
            clean.main(work.folder)
    assert (
        sum((it.method, it.segments) == ("DELETE", ["things", "1"]) for it in stack.requests) == 1
    )


def test_what_an_account_signs_in_with_stays_out_of_the_ledger_unless_its_delete_needs_it(serve):
    signing = {"account": {"headers": {"X-Session": "{{session}}", "X-User": "{{n}}"}}}
    stack, work, _ = with_resource(
        serve, "account", {"session": "session", "n": "id"}, "n", **signing
    )
    work.driver.guard.vouch_for(work.ledger.out[0])
    work.abandon()
    assert SESSION not in (work.folder / "ledger.jsonl").read_text()
    stack.is_broken = False
    with pytest.raises(Inconclusive):  # the spare account's number was never checked
        clean.main(work.folder)
    assert "1" not in stack.made


def test_a_find_that_failed_is_checked_again(serve):
    stack = serve("with-find")
    work, route = Workload(stack), stack.route
    stack.route = lambda request: error(400, "no luck")
    assert "could not be checked" in work.driver.guard.fault_of_find
    stack.route = lambda request: {"items": [{"id": 1}]}
    assert "Check its filter" in work.driver.guard.fault_of_find
    stack.route = route
    work.end()
