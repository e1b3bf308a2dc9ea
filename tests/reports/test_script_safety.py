"""What a problem's script may print, and when it may stand alone."""

import io
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from ragcanary.findings.summary import summarise
from ragcanary.history.index import History
from ragcanary.scripts import helpers, write


@pytest.mark.parametrize(("path", "header"), [("/hunter2/a", "a"), ("/hunter2 /a", "hunter2\n")])
def test_a_script_prints_no_credential_of_a_path_or_an_error(monkeypatch, capsys, path, header):
    def urlopen(request, timeout):
        if " " in request.full_url:
            raise ValueError(f"Invalid {request.full_url} {request.header_items()}")
        return io.BytesIO(b"{}")

    monkeypatch.setattr(helpers, "urlopen", urlopen)
    user = SimpleNamespace(name="me", params={}, headers={"Key": header})
    with pytest.raises(SystemExit):
        helpers.main(lambda: not helpers.send(user, "GET", f"http://127.0.0.1{path}"))
    said = capsys.readouterr().out
    assert "me GET" in said
    assert "hunter2" not in said


@pytest.mark.parametrize("is_recheck", [False, True])
def test_no_script_stands_alone_once_a_guard_has_stopped_the_run(tmp_path, monkeypatch, is_recheck):
    shutil.unpack_archive(Path(__file__).parents[1] / "core" / "format_1.zip", tmp_path)
    history = History.read(tmp_path / "history.jsonl")
    result = summarise(history)
    target = SimpleNamespace(stack=True, mask=str, path=tmp_path)
    for name in ("Api", "Story", "_standing_alone", "writes_of"):
        monkeypatch.setattr(write, name, lambda *_: "unguarded()")

    def script():
        write.write_scripts(result, tmp_path, target, history)
        return (tmp_path / "problems/1.py").read_text("utf-8")

    assert "unguarded" in script()
    if is_recheck:
        monkeypatch.setattr(write, "writes_of", lambda _: [])
    result = result.model_copy(update={"warning": "All writes are stopped."})
    assert "unguarded" not in script()
