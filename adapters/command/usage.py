"""Checks, when the file is loaded, that each command's templates will have values."""

from ragcanary.adapters.command.spec import Command, SurfaceCommand
from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.http.usage import CALLER, DOCUMENT
from ragcanary.adapters.placeholders import require_known
from ragcanary.adapters.port import CallName

_CONTENT = DOCUMENT | {"title", "text", "file"}
_TEMPLATES: dict[CallName, set[str]] = {
    "put": _CONTENT,
    "update": _CONTENT,
    "move": DOCUMENT | {"new_id"},
    "delete_many": {"ids"},
    "reindex": set(),
    "restart": set(),
}


def check_templates(
    sync: Command | None,
    calls: dict[CallName, Command],
    surfaces: dict[str, SurfaceCommand],
    *,
    several_users: bool,
) -> None:
    if sync and sync.templates:
        raise OptionError("`sync` is about no one document. Use `put` and `delete`", "sync")
    for call, command in calls.items():
        _check(command, _TEMPLATES.get(call, DOCUMENT), call)
    for name, surface in surfaces.items():
        _check(surface, {"query"} if surface.is_asked else DOCUMENT, "surfaces", name)
        if surface.is_asked and "query" not in surface.templates:
            message = "this surface never sends the question. Add {{query}}"
            raise OptionError(message, "surfaces", name)
        if surface.is_asked and several_users and "user" not in surface.templates:
            raise OptionError("this surface never says who asks. Add {{user}}", "surfaces", name)


def _check(command: Command, known: set[str], *place: str) -> None:
    require_known({"run": command.run, "stdin": command.stdin}, CALLER | known, *place)
