"""Real configurations that keep deleted text, through `ragcanary run`."""

import pytest

from examples.frameworks.results import SETUPS, result

pytestmark = pytest.mark.servers

LEAKS = {
    "langchain_index": {"retriever", "chain", "vector_store"},
    "langchain_parents": {"docstore"},
    "langchain_ensemble": {"retriever", "chain"},
    "llamaindex_delete": {"docstore"},
    "llamaindex_refresh": {"retriever", "query_engine", "vector_store", "docstore"},
    "llamaindex_pipeline": {"retriever", "query_engine", "vector_store", "docstore"},
    "gptcache_answers": {"chain"},
}


@pytest.mark.parametrize("name", SETUPS)
def test_the_leaking_form_fails_where_it_leaks(name, tmp_path):
    found = result(name, "leaking", tmp_path)
    assert found["verdict"] == "fail"
    assert set().union(*found["failed"].values()) == LEAKS[name]
    assert found["confirmed"]


@pytest.mark.parametrize("name", SETUPS)
def test_the_corrected_form_passes(name, tmp_path):
    found = result(name, "corrected", tmp_path)
    assert (found["verdict"], found["failed"], found["confirmed"]) == ("pass", {}, True)
