"""Real RAG servers on loopback, for tests and benchmarks. Each installs itself under `.tools/`.

with stub_model() as model, lightrag(model, data_folder) as url:
    ...
"""

from examples.servers.products import VERSIONS, lightrag, ogx, open_webui, stub_model

__all__ = ["VERSIONS", "lightrag", "ogx", "open_webui", "stub_model"]
