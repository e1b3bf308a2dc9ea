"""Rewrites the tables of keys in docs/target-file.md: `python -m tests.target.tables`.

The keys and their defaults come from the code. Each key keeps the meaning that the page gives it.
"""

import re
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from ragcanary.adapters.http.adapter import HttpAdapter
from ragcanary.adapters.http.spec import Login, Request, SurfaceSpec
from ragcanary.adapters.openapi import OpenApiStore
from ragcanary.adapters.port import CallName, SurfaceDeadlines, SurfaceSettings
from ragcanary.durations import parse_duration
from ragcanary.target.arguments import arguments_model
from ragcanary.target.model import Layout

PAGE = Path(__file__).parents[2] / "docs" / "target-file.md"
TABLE = re.compile(r"<!-- keys: (\w+) -->\n((?:\|.*\n)*)")


def defaults(model, *without):
    """Each key's default. Those of a nested model are named as in `limits.max_wait`."""
    found = {}
    for name, field in model.model_fields.items():
        key, default = field.alias or name, field.get_default(call_default_factory=True)
        if isinstance(default, BaseModel) and not isinstance(default, SurfaceDeadlines):
            found |= {f"{key}.{inner}": it for inner, it in defaults(type(default)).items()}
        elif not default or not isinstance(default, str | int | float):
            found[key] = ""
        else:
            is_duration = any(getattr(it, "func", None) is parse_duration for it in field.metadata)
            found[key] = f"`{duration(default) if is_duration else str(default).lower()}`"
    return {key: it for key, it in found.items() if not any(key in other for other in without)}


def duration(seconds):
    return f"{seconds / 60:g}m" if seconds > 60 else f"{seconds:g}s"


def keys():
    calls = dict.fromkeys(get_args(CallName), "")
    request, shared = defaults(Request), defaults(SurfaceSettings)
    return {
        "file": defaults(Layout),
        "calls": calls,
        "shared": shared,
        "http": defaults(arguments_model(HttpAdapter), calls),
        "request": request,
        "surface": defaults(SurfaceSpec, request, shared),
        "login": defaults(Login, request),
        "openapi": defaults(arguments_model(OpenApiStore)),
    }


def rewritten(page):
    tables = keys()

    def table(found):
        meanings = dict(re.findall(r"(?m)^\| `([\w.]+)` \|(?:.*\|)? ?(.*?) \|$", found[2]))
        given = tables[found[1]]
        in_order = [key for key in meanings | given if key in given]
        rows = [["Key", "Default", "Meaning"]]
        rows += [[f"`{key}`", given[key], meanings.get(key, "")] for key in in_order]
        if not any(given.values()):
            rows = [[key, meaning] for key, _, meaning in rows]
        lines = ["| " + " | ".join(row) + " |" for row in rows]
        lines.insert(1, "|---" * len(rows[0]) + "|")
        return "\n".join([f"<!-- keys: {found[1]} -->", *lines, ""])

    return TABLE.sub(table, page)


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text("utf-8")), "utf-8")
