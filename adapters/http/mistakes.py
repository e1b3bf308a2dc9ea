"""Refuses a target file whose calls could harm others' data, or whose users are all one."""

import re
from collections.abc import Iterable, Mapping

from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.http.resources import OWN_TEMPLATE, Resources, has_documents, noun_of
from ragcanary.adapters.http.spec import Request, UserSpec
from ragcanary.adapters.http.templates import TEMPLATE, is_json, texts
from ragcanary.adapters.port import CallName

_ONLY_A_DOCUMENT = ("update", "delete", "delete_many", "find", "share", "trash", "move")


def check_aim(
    call: CallName, used: set[str], ids: set[str], resources: Resources, *, sends_text: bool
) -> None:
    """A call that doesn't say what it means could change what belongs to other people.

    An entry that never sends a document only follows another, as a sync does, and needn't name it.
    """
    noun, also = noun_of(call), None if call == "move" else OWN_TEMPLATE.get(call)
    is_aimed = has_documents(call) and (noun or also or (sends_text and call in _ONLY_A_DOCUMENT))
    if is_aimed and not used & ids:
        fix = "{{ids}}" if call == "delete_many" else "{{id}}, or a value that `put` captures"
        raise OptionError(f"`{call}` doesn't name its document. Add {fix}", call)
    if noun:
        names = resources.names(noun) - (ids if has_documents(call) else set())
        names = {noun} if call == f"create_{noun}" else names
        if not used & names:
            fix = " or ".join(f"{{{{{name}}}}}" for name in sorted(names))
            raise OptionError(f"`{call}` doesn't name its {noun}. Add {fix}", call)
    if also and also not in used:
        raise OptionError(f"`{call}` never sends {{{{{also}}}}}. Add it", call)


def check_distinct(users: Mapping[str, UserSpec], asking: set[str]) -> None:
    """`asking` has the templates with which users sign in and ask."""
    first_with: dict[str, str] = {}
    for name, user in users.items():
        values = {"user": name, "member": name, "tenant": user.tenant} | user.vars
        identity = _in_order([user.sign_in, {key: values.get(key) for key in asking}])
        if (first := first_with.setdefault(identity, name)) != name:
            raise OptionError(
                f"{first} and {name} have the same credentials, so the stack can't tell them "
                "apart. Give each their own, or say who asks with {{user}}",
                "users",
                name,
            )


def _in_order(value: object) -> str:
    if isinstance(value, dict):
        return repr(sorted((key, _in_order(item)) for key, item in value.items()))
    return repr(list(map(_in_order, value)) if isinstance(value, list) else value)


def quotes_round_ids(requests: Iterable[Request]) -> set[str]:
    """As in `filter: id eq '{{id}}'`. Each query language escapes a quote in its own way."""
    sent = {"path", "url", "params", "json", "form", "body"}
    return {
        quote
        for request in requests
        for text, place in texts(request.as_written())
        if place[0] in sent
        for found in TEMPLATE.finditer(text)
        if found[1] in ("id", "ids")
        for quote in ("'" if is_json(text) else "'\"")
        if len(re.findall(rf"(?<!\\){quote}", text[: found.start()])) % 2
    }
