from importlib.resources import files

import pytest

from ragcanary.target.load import load_target

VARIABLES = [
    "AZURE_SEARCH_ADMIN_KEY",
    "OGX_MODEL",
    "OGX_VECTOR_STORE",
    "OPEN_WEBUI_KNOWLEDGE",
    "OPEN_WEBUI_MODEL",
    "OPEN_WEBUI_TOKEN",
    "OPENAI_API_KEY",
]


@pytest.mark.parametrize(
    "preset", ["openai", "ogx", "azure_search", "azure_blob", "vertex", "lightrag", "open_webui"]
)
def test_a_preset_loads_and_has_a_search_and_a_store(preset, monkeypatch):
    for name in VARIABLES:
        monkeypatch.setenv(name, "some-value")
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=acme;AccountKey=a2V5")
    stack = load_target(files("ragcanary") / "presets" / f"{preset}.yaml").stack
    kinds = {surface.kind for surface in stack.surfaces.values()}
    assert "store" in kinds
    assert kinds & {"keyword", "semantic"}
