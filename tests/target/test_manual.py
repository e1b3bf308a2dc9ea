"""The examples in docs/target-file.md."""

import re
from pathlib import Path

import pytest

from ragcanary.adapters.testing import Bench

MANUAL = (Path(__file__).parents[2] / "docs" / "target-file.md").read_text(encoding="utf-8")
FILES = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)
(NOTES,) = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.parametrize("text", FILES, ids=range(len(FILES)))
def test_an_example_loads(load, monkeypatch, text):
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, f"value-of-{name}")
    assert load(text, notes=NOTES).stack.edit


def test_the_class_works(load):
    bench = Bench(load(FILES[-1], notes=NOTES).stack, patience=0)
    bench.call("put", sample := bench.sample())
    assert bench.shows(bench.surfaces["keyword"], sample)
    bench.call("delete", sample)
    assert not bench.shows(bench.surfaces["keyword"], sample)
