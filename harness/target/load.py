"""Reads a target file, checks it and builds its adapters."""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from ragcanary.adapters.port import Adapter, Offer, SurfaceSettings
from ragcanary.adapters.registry import WRITING
from ragcanary.adapters.spelling import suggest
from ragcanary.errors import UsageError
from ragcanary.target.file import TargetFile
from ragcanary.target.merge import Entry, merge
from ragcanary.target.model import Layout, Plan, Target


def load_target(path: Path) -> Target:
    """Raises `UsageError`, with the line and the fix. The stack is not contacted."""
    if any(unicodedata.category(letter) == "Cs" for letter in str(path.resolve())):
        raise UsageError(f"The path {str(path.resolve())!a} is not UTF-8. Rename it.")
    file = TargetFile(path)
    layout = file.parse(Layout, data={"name": path.stem} | file.data)
    if layout.stack is None and (layout.stores or layout.audit is None):
        raise file.error("`stack` is missing. Add it, to say how to write and read", "stack")
    plan = Plan.model_construct(**{key: getattr(layout, key) for key in Plan.model_fields})
    file.ingest_deadline = plan.deadlines.ingest
    stack = None
    if layout.stack is not None:
        entries = list(_stack(file, layout.stack))
        entries += _stores(file, layout.stores, [entry.adapter for entry in entries])
        for entry in entries:
            _check_lineage(file, entry)
        with file.blaming():
            stack = merge(entries)
        file.mask.include(stack.credentials)
        _check_complete(file, stack)
        plan = _resolve_exceptions(file, plan, stack)
    return Target(path, plan, stack, file, file.mask, file.mask.copy_of(file.text))


def _stack(file: TargetFile, stack: Any) -> Iterator[Entry]:
    listed = isinstance(stack, list)
    sends_text = []
    for number, entry in enumerate(stack if listed else [stack]):
        path = ("stack", number) if listed else ("stack",)
        name = file.adapter_name(entry, *path)
        adapter = file.build(entry | {"adapter": WRITING.get(name, name)}, *path)
        offer = _offer(file, adapter, *path)
        if "put" in offer.calls:
            sends_text.append(getattr(adapter, "sends_text", True))
        yield Entry(offer, path, adapter)
    if sends_text and not any(sends_text):
        raise file.error("`put` never sends the document. Add {{text}}", "stack", "put")


def _stores(file: TargetFile, stores: dict[str, Any], stack: list[object]) -> Iterator[Entry]:
    built = {key: _build_store(file, entry, "stores", key) for key, entry in stores.items()}
    for key, entry in stores.items():
        path = ("stores", key)
        if use_stores := getattr(built[key], "use_stores", None):
            use_stores(list(built.values()))
        if use_stack := getattr(built[key], "use_stack", None):
            use_stack(stack)
        shared = {k: v for k, v in entry.items() if k in SurfaceSettings.model_fields}
        settings = file.parse(SurfaceSettings, *path, data=shared)
        overlay = {name: getattr(settings, name) for name in settings.model_fields_set}
        offer = _offer(file, built[key], *path)
        if not offer.surfaces:
            raise file.error("this adapter has nothing to read. Put it under `stack`", *path)
        surfaces = {
            key if len(offer.surfaces) == 1 or not name else f"{key}.{name}": replace(
                surface, settings=surface.settings.model_copy(update=overlay)
            )
            for name, surface in offer.surfaces.items()
        }
        yield Entry(replace(offer, surfaces=surfaces, after_trial=None), path)


def _build_store(file: TargetFile, entry: Any, *path: str) -> object:
    file.adapter_name(entry, *path)
    own = {key: value for key, value in entry.items() if key not in SurfaceSettings.model_fields}
    return file.build(own, *path)


def _offer(file: TargetFile, adapter: object, *path: str | int) -> Offer:
    if not isinstance(adapter, Adapter):
        raise file.error("this adapter only lists rows. Use it under `audit`", *path, "adapter")
    with file.blaming(*path):
        return adapter.offer()


def _check_lineage(file: TargetFile, entry: Entry) -> None:
    for name, surface in entry.offer.surfaces.items():
        for field, expression in surface.settings.lineage.items():
            try:
                jmespath.compile(expression)
            except JMESPathError:
                message = f"`{expression}` is not a JMESPath expression. Write it like payload.id"
                raise file.error(message, *entry.path, "surfaces", name, "lineage", field) from None


def _check_complete(file: TargetFile, stack: Offer) -> None:
    for call, job in (("put", "add"), ("delete", "remove")):
        if call not in stack.calls:
            raise file.error(f"`{call}` is missing. Add the call to {job} a document", "stack")
    if not stack.surfaces:
        message = "there is no surface to read. Add one, such as a search, under `surfaces`"
        raise file.error(message, "stack", "surfaces")


def _resolve_exceptions(file: TargetFile, plan: Plan, stack: Offer) -> Plan:
    """An exception for an entry with several surfaces covers each of them."""
    stores = [name for name, surface in stack.surfaces.items() if surface.kind == "store"]
    resolved = []
    for number, exception in enumerate(plan.exceptions):
        name = exception.store
        covered = [store for store in stores if store == name or store.startswith(f"{name}.")]
        if not covered:
            problem = "is not a store" if name in stack.surfaces else "names no store"
            message = f"`{name}` {problem}. {suggest(name, stores)}"
            raise file.error(message, "exceptions", number, "store")
        resolved += [exception.model_copy(update={"store": store}) for store in covered]
    return plan.model_copy(update={"exceptions": resolved})
