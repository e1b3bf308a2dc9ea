from importlib.resources import files

import pytest

from ragcanary.target.load import load_target


@pytest.mark.parametrize(
    "preset", ["chroma", "docker", "elasticsearch", "opensearch", "pgvector", "redis"]
)
def test_a_preset_loads_with_its_store(preset):
    stack = load_target(files("ragcanary") / "presets" / f"{preset}.yaml").stack
    assert [surface.kind for surface in stack.surfaces.values()] == ["semantic", "store"]
    stack.close()
