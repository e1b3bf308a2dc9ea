import pytest

from tests.http.scripted import Server, Stack


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def stack(server, tmp_path):
    """Loads a target file for `server`. The given keys replace those of a minimal one."""
    loaded = []

    def load(**keys):
        loaded.append(Stack(tmp_path, {"base_url": server.url} | keys))
        return loaded[-1]

    yield load
    for each in loaded:
        each.offer.close()
