import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ragcanary.adapters.command import CommandAdapter, process
from ragcanary.adapters.command.spec import Command, SurfaceCommand
from ragcanary.adapters.command.turns import Turns
from ragcanary.adapters.errors import Absent, Busy, CallError, Misconfigured
from ragcanary.adapters.port import Document, Resource, Write
from ragcanary.adapters.testing import DirectLine, StackTests
from ragcanary.errors import UsageError
from tests.end_to_end.cli import wait_until
from tests.frameworks.programs import SEARCH, python
from tests.frameworks.targets import loaded, planted, read, showing

ECHO = "import json; print(json.dumps([sys.argv[1:], sys.stdin.read()]))"
PUT = python("open(sys.argv[1] + '.txt', 'w').write(sys.stdin.read())", "{{id}}")
DELETE = python(
    "os.remove(sys.argv[1]) if os.path.exists(sys.argv[1]) else sys.exit(4)", "{{id}}.txt"
)


def notes(cwd):
    return CommandAdapter(
        put=Command(run=PUT, stdin="{{text}}"),
        delete=Command(run=DELETE, absent_if=4),
        surfaces={"search": SurfaceCommand(run=SEARCH, kind="keyword")},
        base_dir=cwd,
    )


class TestCommands(StackTests):
    @pytest.fixture
    def adapter(self, tmp_path):
        return notes(tmp_path)

    @pytest.fixture
    def broken_adapter(self, tmp_path):
        return notes(tmp_path / "missing")


@pytest.fixture
def probe(tmp_path):
    def run(command, query="", **keys):
        surfaces = {"it": SurfaceCommand(run=command, kind="keyword", stdin="{{query}}", **keys)}
        offer = CommandAdapter(surfaces=surfaces, base_dir=tmp_path).offer()
        return read(offer.surfaces["it"], query=query)

    return run


@pytest.fixture
def sent(tmp_path):
    """The arguments and input that a call's program got."""

    def run(name, write, *arguments, code=ECHO, **keys):
        command = Command(run=python(f"sys.stdout = open('got', 'w')\n{code}", *arguments), **keys)
        CommandAdapter(**{name: command}, base_dir=tmp_path).offer().calls[name](
            write, DirectLine()
        )
        return json.loads((tmp_path / "got").read_text("utf-8"))

    return run


def test_text_stays_text(probe):
    query = "휴가; echo $(id) `id` \"a b\" 'c' * > out {{user}}\n"
    printed = probe(python(ECHO, "{{query}}", "--q={{query}}"), query).body
    assert json.loads(printed) == [[query, f"--q={query}"], query]


def test_a_list_becomes_several_arguments(sent):
    write = Write((Document("a b"), Document("c")))
    assert sent("delete_many", write, "{{ids}}")[0] == ["a b", "c"]


def test_the_file_is_there_only_during_the_call(sent, tmp_path):
    code = "import json; print(json.dumps([sys.argv[1], open(sys.argv[1]).read()]))"
    write = Write((Document("a b", "Title", "text"),))
    path, content = sent("put", write, "{{file}}", code=code, format="markdown")
    assert (path[-6:], content) == ("a b.md", "# Title\n\ntext\n")
    assert not (tmp_path / path).exists()


def test_the_file_can_come_by_stdin(sent):
    write = Write((Document("a", "Title", "text"),))
    assert sent("put", write, stdin="{{file}}") == [[], "Title\n\ntext\n"]


@pytest.mark.parametrize(
    ("keys", "kind"), [({}, CallError), ({"retry_if": 1}, Busy), ({"absent_if": 1}, Absent)]
)
def test_a_failure_is_never_an_empty_result(probe, keys, kind):
    with pytest.raises(CallError, match="exited with status 1") as caught:
        probe(python("print('[]'); sys.exit(sys.stdin.read())"), "someone's text", **keys)
    assert type(caught.value) is kind
    assert "someone" not in str(caught.value)


def test_hits_and_their_ids_are_picked_from_json(probe):
    printed = '{"hits": [{"doc": 7}]}\n{"hits": [{"doc": "b"}]}'
    reply = probe(python("print(sys.stdin.read())"), printed, results="hits", hit_id="doc")
    assert [row.doc_id for row in reply.rows] == ["7", "b"]


@pytest.mark.parametrize("printed", ["", "Usage: search", '{"error": 1}', '{"hits": [{'])
def test_output_without_the_results_is_unknown(probe, printed):
    with pytest.raises(CallError, match="no JSON list at `hits`"):
        probe(python("print(sys.stdin.read())"), printed, results="hits")


def test_a_partial_result_is_unknown(probe):
    with pytest.raises(CallError, match="partial result"):
        probe(python("print(sys.stdin.read())"), '{"timed_out": true, "hits": []}', results="hits")


def test_a_missing_program_is_named(probe):
    with pytest.raises(Misconfigured, match=r"write \./sync\.sh"):
        probe(["sync.sh"])


def test_endless_output_is_stopped(probe, monkeypatch):
    monkeypatch.setattr(process, "MOST_OUTPUT", 1 << 20)
    with pytest.raises(CallError, match="printed over 1 MB"):
        probe(python("import time\nwhile True: print('x' * 99_999); time.sleep(0.001)"))


WAIT_FOR_GO = python(
    "import time\nfor _ in range(3000):\n"
    "    if os.path.exists('go'): open('survived', 'w'); break\n"
    "    time.sleep(0.01)"
)
START = "import subprocess; child = subprocess.Popen(sys.argv[1:])"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups to stop")
def test_a_time_out_stops_the_program_and_its_children(probe, tmp_path):
    with pytest.raises(CallError, match=r"stopped after 0\.5 s"):
        probe(python(f"{START}; child.wait()", *WAIT_FOR_GO), timeout=0.5)
    (tmp_path / "go").touch()
    time.sleep(0.3)
    assert not (tmp_path / "survived").exists()


def test_a_server_that_is_left_running_neither_blocks_nor_dies(probe, tmp_path):
    probe(python(START, *WAIT_FOR_GO), timeout=20)
    (tmp_path / "go").touch()
    wait_until((tmp_path / "survived").exists)


def test_a_log_counts_once_it_has_been_written_to(tmp_path):
    command = SurfaceCommand(
        run=python("print(open('log').read(), file=sys.stderr)"), kind="store", log=True
    )
    log = CommandAdapter(surfaces={"log": command}, base_dir=tmp_path).offer().surfaces["log"]
    (tmp_path / "log").write_text("started")
    assert not read(log).written
    assert not read(log).written
    (tmp_path / "log").write_text("started, served")
    assert read(log).written


def test_changes_made_during_a_sync_share_the_next_one():
    turns, runs, release = Turns(), [], threading.Event()

    def sync():
        runs.append(True)
        release.wait(30)

    with ThreadPoolExecutor(9) as pool:
        pool.submit(turns.take, sync, "sync")
        wait_until(lambda: runs)
        waiting = [pool.submit(turns.take, sync, "sync") for _ in range(8)]
        wait_until(lambda: all(it.running() for it in waiting))
        release.set()
    assert 2 <= len(runs) < 9


def test_a_failed_sync_covers_no_change():
    turns, runs = Turns(), []
    with pytest.raises(ZeroDivisionError):
        turns.take(lambda: 1 / 0, "sync")
    turns.take(lambda: runs.append(True), "sync")
    assert runs


def test_a_folder_is_written_and_then_synced(tmp_path):
    (tmp_path / "docs").mkdir()
    mirror = "import shutil; shutil.rmtree('index', True); shutil.copytree('docs', 'index')"
    search = {"kind": "keyword", "run": SEARCH}
    stack = [
        {"adapter": "folder", "path": "docs"},
        {"adapter": "command", "sync": python(mirror)},
        {"adapter": "command", "cwd": "index", "surfaces": {"search": search}},
    ]
    with loaded(tmp_path, stack) as bench:
        assert set(bench.offer.calls) == {"put", "delete", "move"}
        sample = planted(bench)
        assert showing(bench, sample) == {"search"}
        bench.call("delete", sample)
        assert showing(bench, sample) == set()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"put": "python put.py {{id}}"}, "as a list"),
        ({"put": ["{{text}}"]}, "own name"),
        ({"put": ["put", "{{txet}}"]}, "Did you mean {{text}}"),
        ({"delete": ["delete", "{{title}}"]}, "{{title}} has no value here"),
        ({"delete": ["delete", "{{id}}"], "put": ["put", "{{id}}"]}, "never sends the document"),
        ({"sync": ["sync", "{{id}}"]}, "no one document"),
        ({"surfaces": {"it": {"kind": "answer", "run": ["ask"]}}}, "never sends the question"),
        ({"users": ["a", "b"], "surfaces": {"it": {"kind": "keyword", "run": SEARCH}}}, "who asks"),
        ({}, "there is no command"),
    ],
)
def test_a_wrong_command_is_named(tmp_path, keys, words):
    with pytest.raises(UsageError) as caught, loaded(tmp_path, {"adapter": "command"} | keys):
        pass
    assert words in str(caught.value)


def test_folders_accounts_and_conversations_reach_their_commands(tmp_path):
    def noting(*templates):
        return python("print(*sys.argv[1:], file=open('notes', 'a'))", *templates)

    stack = {
        "adapter": "command",
        "version": python("print('2.4'); print('more')"),
        "put": noting("{{id}}", "{{text}}", "{{folder}}", "{{user}}"),
        "delete": noting("{{id}}"),
        "join_group": noting("{{group}}", "{{member}}"),
        "surfaces": {
            "chat": {"kind": "answer", "run": noting("{{query}}", "{{conversation}}")},
            "file": {"kind": "fetch", "run": python("sys.exit(4)", "{{id}}"), "absent_if": 4},
        },
    }
    with loaded(tmp_path, stack) as bench:
        offer, line, document = bench.offer, DirectLine(), Document("d", text="words", folder="f")
        offer.calls["put"](Write((document,), "ann", account=Resource("zed")), line)
        offer.calls["join_group"](Write((), group=Resource("g"), member="bo"), line)
        read(offer.surfaces["chat"], query="why", conversation=Resource("c"))
        assert read(offer.surfaces["file"], document=document).rows == []
        assert (offer.build(line), offer.put_sets_folder) == ("2.4", True)
    assert (tmp_path / "notes").read_text().splitlines() == ["d words f zed", "g bo", "why c"]
    assert str(tmp_path) in offer.address


@pytest.mark.parametrize("ending", ["sys.exit(1)", "pass"])
def test_what_was_printed_beside_an_error_is_kept_for_the_search(probe, ending):
    printed = json.dumps({"hits": ["deleted words"], "errors": ["no parent"]})
    with pytest.raises(CallError) as raised:
        probe(python(f"print({printed!r}); {ending}"), results="hits")
    assert "deleted words" in str(raised.value.body)
