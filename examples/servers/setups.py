"""The servers whose results are published, and how each one's failures are confirmed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from examples.servers import faults
from examples.servers.clients import Client, LightRag, Ogx, OpenWebUi
from examples.servers.products import lightrag, ogx, open_webui, stub_model

EXAMPLES = Path(__file__).parents[1]
PRESETS = EXAMPLES.parent / "harness" / "presets"


@dataclass(frozen=True)
class Fault:
    """A script, and the failures that it accounts for: in these scenarios, on these surfaces."""

    script: Callable[[Any], bool]
    scenarios: str
    surfaces: str

    def explains(self, scenario: str, surface: str) -> bool:
        return scenario in self.scenarios.split() and surface in self.surfaces.split()


@dataclass(frozen=True)
class Setup:
    product: str
    settings: str
    start: Callable[[str, Path], AbstractContextManager[str]]
    client: type[Client]
    target: Path
    faults: Sequence[Fault] = ()
    options: Sequence[str] = ()  # of `ragcanary run`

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
        [
            Fault(
                faults.answer_survives_delete,
                "DEL-01 DEL-02 DEL-05 DEL-08 DEL-09 DEL-13 "
                "CACHE-02 CACHE-04 CACHE-05 BACK-03 BACK-04",
                "chat",
            ),
            Fault(faults.answer_survives_edit, "UPD-01 UPD-02 UPD-03 UPD-06 CACHE-03", "chat"),
            Fault(faults.answer_hides_new_document, "CACHE-06", "chat"),
        ],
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
        "faiss, BACK-03 only",
        partial(ogx, provider="faiss"),
        Ogx,
        PRESETS / "ogx.yaml",
        [Fault(faults.newest_returns_with_next_put, "BACK-03", "search answer")],
        # That fault shifts every later chunk, so which other scenarios fail is down to chance.
        ["--only", "BACK-03"],
    ),
    "ogx-sqlite-vec": Setup("OGX", "sqlite-vec", ogx, Ogx, PRESETS / "ogx.yaml"),
    "open-webui": Setup(
        "Open WebUI",
        "defaults",
        open_webui,
        OpenWebUi,
        PRESETS / "open_webui.yaml",
        [Fault(faults.upload_survives_edit, "STORE-02 STORE-08", "upload")],
    ),
}
