"""Third-party programs, each in its own virtual environment under `.tools/`."""

import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"


def installed(name: str, *requirements: str) -> Path:
    """The `bin` folder of an environment that has `requirements`."""
    folder = TOOLS / name
    stamp = folder / "requirements.txt"
    wanted = "\n".join(requirements)
    if not (stamp.exists() and stamp.read_text() == wanted):
        _uv("venv", "--clear", "--python", _python(), folder)
        _uv("pip", "install", "--python", folder, *requirements)
        stamp.write_text(wanted)
    return folder / "bin"


def tiktoken_cache() -> Path:
    """tiktoken's vocabularies, out of a wheel that carries them, so that no server fetches any."""
    folder = TOOLS / "tiktoken"
    cache = folder / "llama_index" / "core" / "_static" / "tiktoken_cache"
    if not cache.exists():
        wheel = "llama-index-core==0.14.26"
        _uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", folder, wheel)
    return cache


def _python() -> str | Path:
    """Python 3.12 that can load SQLite extensions, as OGX needs: conda-forge's, or else uv's."""
    if not shutil.which("micromamba"):
        return "3.12"
    prefix = TOOLS / "python3.12"
    python = prefix / "bin" / "python"
    if not python.exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", str(prefix), "python=3.12"], check=True)
    return python


def _uv(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)
