import json
import re
from importlib.resources import files
from textwrap import dedent

import pytest
from jsonschema import Draft202012Validator

from ragcanary.adapters.testing import Bench
from ragcanary.commands import init
from ragcanary.errors import UsageError
from ragcanary.target.schema import target_schema
from ragcanary.target.yaml_reader import read_yaml
from tests.target.samples import WIKI, wiki


def written(preset, folder):
    out = folder / "new folder" / "stack.yaml"
    assert init.main(preset, out) == 0
    text = out.read_text(encoding="utf-8")
    return text, json.loads((out.parent / re.search(r"\$schema=(.*)", text)[1]).read_text())


@pytest.mark.parametrize("preset", ["http", "python", "folder", "lightrag", "Open-WebUI"])
def test_a_preset_fits_its_schema(preset, tmp_path):
    text, schema = written(preset, tmp_path)
    Draft202012Validator(schema).validate(read_yaml(text.replace("${", "$${")).data)


def test_the_schema_catches_a_misspelt_key():
    validator = Draft202012Validator(target_schema(["files"]))
    assert validator.is_valid(read_yaml(WIKI).data)
    for key in ("purge", "base_url", "method", "results", "path: logs"):
        assert not validator.is_valid(read_yaml(wiki(key, f"x{key}")).data), key


def test_the_http_preset_loads(load, tmp_path, capsys):
    assert list(load(written("http", tmp_path)[0]).stack.surfaces) == ["search", "chat"]
    assert "ragcanary doctor" in capsys.readouterr().out


def test_the_python_presets_class_works(load, tmp_path):
    text, _ = written("python", tmp_path)
    source = dedent("\n".join(re.findall(r"^#(     .*)", text, re.MULTILINE)))
    bench = Bench(load(text, my_stack=source).stack, patience=0)
    bench.call("put", sample := bench.sample())
    assert bench.shows(bench.surfaces["keyword"], sample)
    bench.call("delete", sample)
    assert not bench.shows(bench.surfaces["store"], sample)


def test_nothing_is_overwritten(tmp_path):
    (out := tmp_path / "target.yaml").write_text("mine")
    with pytest.raises(UsageError, match="exists already"):
        init.main("http", out)
    assert (out.read_text(), list(tmp_path.iterdir())) == ("mine", [out])


def test_presets_are_listed_and_suggested(tmp_path, capsys):
    init.main("list", tmp_path / "target.yaml")
    listed = capsys.readouterr().out.splitlines()
    assert len(listed) == len(list((files("ragcanary") / "presets").glob("*.yaml")))
    assert any(re.match(r"http +Any stack with an HTTP API", line) for line in listed)
    with pytest.raises(UsageError, match="Did you mean `python`"):
        init.main("pyton", tmp_path / "target.yaml")
