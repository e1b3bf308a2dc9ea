"""Writing a report over an earlier one."""

from pathlib import Path


def replace_file(path: Path, content: bytes) -> None:
    """A full disk leaves the earlier file whole."""
    draft = path.with_name(f"{path.name}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
