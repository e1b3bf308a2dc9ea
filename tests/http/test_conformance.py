"""The suite that every adapter passes."""

from urllib.parse import unquote

import pytest

from ragcanary.adapters.testing import StackTests
from tests.http.scripted import Answer


class TestHttpAdapter(StackTests):
    @pytest.fixture
    def adapter(self, stack, server):
        texts = {}

        def notes(seen):
            id = unquote(seen.path.removeprefix("/docs/"))
            if seen.method == "PUT":
                texts[id] = seen.json["text"]
                return {}
            if seen.method == "DELETE":
                return {} if texts.pop(id, None) else Answer(status=404)
            return [text for text in list(texts.values()) if seen.query["q"] in text]

        server.script = notes
        return built(stack())

    @pytest.fixture
    def broken_adapter(self, stack, server):
        server.answers(Answer(status=500))
        return built(stack())


def built(loaded):
    file = loaded.target.file
    return file.build(file.data["stack"], "stack")
