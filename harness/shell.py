"""What a shell does with commands, paths and Ctrl-C, on any system."""

import os
import shlex
import subprocess
from pathlib import Path

# Keeps Ctrl-C from a child on Windows, as `start_new_session` does elsewhere.
OWN_GROUP: int = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


def command_line(*words: object) -> str:
    """As it would be typed into this system's shell."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(map(str, words))


def with_home(path: str | Path) -> Path:
    """`Path.expanduser` raises for a name such as `~drafts`, which a shell leaves alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
