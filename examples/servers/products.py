"""How each product is installed and started. `model` is the URL that `stub_model` yields."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from examples.servers.install import installed, tiktoken_cache
from examples.servers.process import serving
from examples.stub_model import DIMENSIONS

HERE = Path(__file__).parent
VERSIONS = {"LightRAG": "1.5.7", "OGX": "1.5.0", "Open WebUI": "0.12.4"}


@contextmanager
def stub_model() -> Iterator[str]:
    """The stub model's base URL, which ends in /v1."""
    command = [sys.executable, str(HERE.parent / "stub_model.py")]
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(command, Path(folder), "/v1/models") as url,
    ):
        yield f"{url}/v1"


def lightrag(model: str, data: Path, **settings: str) -> AbstractContextManager[str]:
    """LightRAG with its defaults, but for `settings`, which are its environment variables."""
    programs = installed("lightrag", f"lightrag-hku[api]=={VERSIONS['LightRAG']}")
    data.mkdir(parents=True, exist_ok=True)
    (data / ".env").touch()  # without one, it stops to ask
    env = {
        "LLM_MODEL": "echo",
        "EMBEDDING_MODEL": "bow",
        "EMBEDDING_DIM": str(DIMENSIONS),
        "TIKTOKEN_CACHE_DIR": str(tiktoken_cache()),
    }
    for role in ("LLM", "EMBEDDING"):
        env[f"{role}_BINDING"] = "openai"
        env[f"{role}_BINDING_HOST"] = model
        env[f"{role}_BINDING_API_KEY"] = "none"
    command = [str(programs / "lightrag-server"), "--host", "127.0.0.1"]
    return serving(command, data, "/health", env | settings)


def ogx(model: str, data: Path, provider: str = "sqlite-vec") -> AbstractContextManager[str]:
    """OGX on `faiss` or `sqlite-vec`. Its API is under /v1, and its chat model is stub/echo."""
    extras = ("faiss-cpu", "sqlite-vec", "pypdf", "chardet")
    programs = installed("ogx", f"ogx=={VERSIONS['OGX']}", *extras)
    env = {
        "MODEL_URL": model,
        "DIMENSIONS": str(DIMENSIONS),
        "PROVIDER": provider,
        "OGX_CONFIG_DIR": str(data.absolute()),
        "TIKTOKEN_CACHE_DIR": str(tiktoken_cache()),
    }
    command = [str(programs / "ogx"), "run", str(HERE / "ogx-server.yaml"), "--insecure"]
    return serving(command, data, "/v1/health", env)


def open_webui(model: str, data: Path) -> AbstractContextManager[str]:
    """Open WebUI without users: the first to sign up is its administrator."""
    programs = installed(
        "open-webui",
        f"open-webui=={VERSIONS['Open WebUI']}",
        f"--override={HERE / 'no-torch.txt'}",
    )
    env = {
        "DATA_DIR": str(data.absolute()),
        "OFFLINE_MODE": "true",
        "ENABLE_OLLAMA_API": "false",
        "ENABLE_RETRIEVAL_QUERY_GENERATION": "false",
        "RAG_EMBEDDING_ENGINE": "openai",
        "RAG_EMBEDDING_MODEL": "bow",
        "TIKTOKEN_CACHE_DIR": str(tiktoken_cache()),
    }
    for prefix in ("", "RAG_"):
        env[f"{prefix}OPENAI_API_BASE_URL"] = model
        env[f"{prefix}OPENAI_API_KEY"] = "none"
    command = [str(programs / "open-webui"), "serve", "--host", "127.0.0.1"]
    return serving(command, data, "/health", env)
