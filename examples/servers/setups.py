"""The servers whose results are published, and how each one's failures are confirmed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from examples.servers import faults
from examples.servers.clients import Client, LightRag, Ogx, OpenWebUi
from examples.servers.products import lightrag, ogx, open_webui, stub_model

EXAMPLES = Path(__file__).parents[1]
PRESETS = EXAMPLES.parent / "harness" / "presets"


@dataclass(frozen=True)
class Setup:
    product: str
    settings: str
    start: Callable[[str, Path], AbstractContextManager[str]]
    client: type[Client]
    target: Path
    faults: Mapping[Callable[[Any], bool], tuple[str, ...]] = field(default_factory=dict)

    @contextmanager
    def running(self, data: Path) -> Iterator[Client]:
        with stub_model() as model, self.start(model, data) as url:
            yield self.client(url)


SETUPS = {
    "lightrag-defaults": Setup(
        "LightRAG",
        "defaults",
        lightrag,
        LightRag,
        EXAMPLES / "lightrag.yaml",
        {
            faults.answer_survives_delete: ("DEL-01", "CACHE-02"),
            faults.answer_survives_edit: ("UPD-01", "CACHE-03"),
            faults.answer_hides_new_document: ("CACHE-06",),
        },
    ),
    "lightrag-corrected": Setup(
        "LightRAG",
        "`ENABLE_LLM_CACHE=false`",
        partial(lightrag, ENABLE_LLM_CACHE="false"),
        LightRag,
        EXAMPLES / "lightrag.yaml",
    ),
    "ogx-faiss": Setup(
        "OGX",
        "faiss",
        partial(ogx, provider="faiss"),
        Ogx,
        PRESETS / "ogx.yaml",
        {faults.newest_returns_with_next_put: ("BACK-03",)},
    ),
    "ogx-sqlite-vec": Setup("OGX", "sqlite-vec", ogx, Ogx, PRESETS / "ogx.yaml"),
    "open-webui": Setup(
        "Open WebUI",
        "defaults",
        open_webui,
        OpenWebUi,
        PRESETS / "open_webui.yaml",
        {faults.upload_survives_edit: ("STORE-02",)},
    ),
}
