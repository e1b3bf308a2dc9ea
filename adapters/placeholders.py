"""Checks the `{{name}}` templates of a key when the target file is loaded."""

from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.http.templates import uses
from ragcanary.adapters.spelling import suggest


def require_known(template: object, known: set[str], *place: str) -> set[str]:
    """The names that are used. Raises `OptionError` for one that has no value there."""
    found = dict(uses(template))
    for name, at in found.items():
        if name not in known:
            fix = suggest(name, sorted(known), "{{{{{}}}}}")
            raise OptionError(f"{{{{{name}}}}} has no value here. {fix}", *place, *at)
    return set(found)
