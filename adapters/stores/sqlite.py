"""Reading an SQLite file that another process writes."""

import sqlite3
from pathlib import Path

from ragcanary.adapters.errors import Busy, CallError, Denied, Misconfigured


def require_file(path: Path) -> None:
    if not path.is_file():
        raise Misconfigured(f"There is no database at {path}. Check the path")


def connect(path: Path, timeout: float) -> sqlite3.Connection:
    """Never writes to the file, and never creates it."""
    require_file(path)
    uri = f"{path.absolute().as_uri()}?mode=ro"
    connection = sqlite3.connect(uri, uri=True, timeout=timeout, check_same_thread=False)
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection


def explain(error: BaseException, name: str) -> CallError | None:
    if not isinstance(error, sqlite3.Error):
        return None
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY_ROLLBACK")):
        return Busy(f"{name} is locked by a writer")
    if code.startswith(("SQLITE_CANTOPEN", "SQLITE_PERM", "SQLITE_READONLY")):
        return Denied(f"{name} can't be opened. Give this user access to it and its folder")
    if code in ("SQLITE_ERROR", "SQLITE_NOTADB"):
        return Misconfigured(f"{name} can't be read: {error}. Check the target file")
    return CallError(f"{name} can't be read: {code or type(error).__name__}", detail=str(error))


def identifier(name: str) -> str:
    """Quoted as standard SQL has it, so DuckDB takes it too."""
    return '"' + name.replace('"', '""') + '"'
