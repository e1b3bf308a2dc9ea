"""Checks, when the file is loaded, that each command's templates will have values."""

from ragcanary.adapters.command.spec import Command, SurfaceCommand
from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.http.resources import OWN_TEMPLATE, has_documents, noun_of
from ragcanary.adapters.http.usage import CALLER, DOCUMENT
from ragcanary.adapters.placeholders import require_known
from ragcanary.adapters.port import FOR_USERS, QUERIED, CallName

_DOCUMENT = DOCUMENT | {"folder"}
_CONTENT = {"title", "text", "file"}
_FURTHER: dict[CallName, set[str]] = {
    "put": _CONTENT,
    "update": _CONTENT,
    **{call: {template} for call, template in OWN_TEMPLATE.items()},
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
        subject = {"ids"} if call == "delete_many" else _DOCUMENT if has_documents(call) else set()
        noun = noun_of(call)
        _check(command, subject | _FURTHER.get(call, set()) | ({noun} if noun else set()), call)
        if noun and noun not in command.templates:
            raise OptionError(f"this command never names its {noun}. Add {{{{{noun}}}}}", call)
    for name, surface in surfaces.items():
        asked = "prefix" if surface.kind == "suggest" else "query"
        known = {asked, "conversation"} if surface.kind in QUERIED else _DOCUMENT
        _check(surface, known, "surfaces", name)
        needed = {asked: "sends the question"} if surface.kind in QUERIED else {}
        needed |= {"id": "names its document"} if surface.kind == "fetch" else {}
        needed |= {"user": "says who asks"} if surface.kind in FOR_USERS and several_users else {}
        for template, job in needed.items():
            if template not in surface.templates:
                message = f"this surface never {job}. Add {{{{{template}}}}}"
                raise OptionError(message, "surfaces", name)


def _check(command: Command, known: set[str], *place: str) -> None:
    require_known({"run": command.run, "stdin": command.stdin}, CALLER | known, *place)
