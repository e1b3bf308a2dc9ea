"""What stores made of rows have in common: looking for canaries, and listing for the audit."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.port import (
    Document,
    LifecycleStage,
    Line,
    Offer,
    Read,
    Reply,
    Row,
    Surface,
    SurfaceSettings,
    T,
)
from ragcanary.adapters.stores.source import Record, Source, Wanted, at_once
from ragcanary.adapters.stores.values import marked, picker, plain
from ragcanary.adapters.stores.vectors import KnownVectors


class RowStore:
    """Reads every row by default, so an orphan shows whatever became of its id."""

    def __init__(
        self,
        source: Source,
        stage: LifecycleStage,
        *,
        id_field: str = "",
        by_document: bool = False,
        credentials: Iterable[str | None] = (),
    ) -> None:
        self._source = source
        self._settings = SurfaceSettings(stage=stage)
        self._id_field = id_field
        self._pick_id = picker([id_field])
        self._by_document = by_document or (bool(id_field) and source.can_look_up)
        self._credentials = [credential for credential in credentials if credential]
        # A delete may blank a row's id and leave its text, so a row once seen is asked for again.
        self._keys_seen: defaultdict[str, set[Any]] = defaultdict(set)
        self._ids_in_use: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
        self._vectors: KnownVectors | None = None

    def offer(self) -> Offer:
        surface = Surface("store", self._read, self._settings, listing=not self._by_document)
        return Offer(
            surfaces={"rows": surface},
            credentials=lambda: self._credentials,
            close=self._source.close,
        )

    def list_rows(self, fields: Sequence[str]) -> Iterator[Mapping[str, object]]:
        with self._explained():
            yield from self._source.list_rows(fields)

    def report_vectors(self, known: KnownVectors) -> None:
        """From now on, add to `known` the vectors of each canary row that a read comes across."""
        self._vectors = known

    def _read(self, read: Read, line: Line) -> Reply:
        wanted = self._wanted(read)
        records = self._fetch(wanted, line)
        if wanted.document:
            records = [it for it in records if not self._is_anothers(it, wanted, read.markers)]
            keys = [record.key for record in records if record.key is not None]
            self._keys_seen[wanted.document.id].update(keys)
        rows = [self._row(record, wanted, read.markers) for record in records]
        for record, row in zip(records, rows, strict=True):
            if wanted.document and row.doc_id and _is_marked(record, read.markers):
                self._ids_in_use[_names(wanted.document)].add(row.doc_id)
        if self._vectors and (new := self._vectors.lacking(self, rows, read.markers)):
            keys = [records[index].key for index in new if records[index].key is not None]
            narrowed = replace(wanted, ids=(), keys=keys) if keys else wanted
            for record in self._fetch(replace(narrowed, vectors=True), line):
                row = self._row(record, wanted, read.markers)
                self._vectors.add(self, row, record.vectors, read.markers)
        return Reply(rows=rows)

    def _wanted(self, read: Read) -> Wanted:
        if not self._by_document:
            return Wanted(markers=read.markers)
        if not (document := read.document) or not document.id:
            raise CallError(f"A lookup in {self._source.name} needs a document's id")
        ids = list(_names(document))
        if in_use := self._ids_in_use[_names(document)]:  # a job's number may be another's id
            ids = [it for it in ids if it in in_use or not it.isdecimal()]
        keys = list(self._keys_seen[document.id])
        return Wanted(id_field=self._id_field, ids=ids, keys=keys, document=document)

    def _fetch(self, wanted: Wanted, line: Line) -> list[Record]:
        source = self._source

        def send(request: Callable[[], T]) -> T:
            return line.send(self._explained()(request), label=f"read {source.name}")

        def kept(records: Iterable[Record]) -> list[Record]:
            return [it for it in records if not wanted.markers or _is_marked(it, wanted.markers)]

        if not source.paged:
            return send(lambda: kept(source.scan(wanted, at_once)))
        return kept(source.scan(wanted, send))

    def _row(self, record: Record, wanted: Wanted, markers: Sequence[str]) -> Row:
        content = plain(record.values, markers)
        assert isinstance(content, dict)
        ids = self._ids(content)
        if wanted.document and not self._id_field:  # the user's query vouches for the row
            return Row(content, wanted.document.id)
        return Row(content, next((it for it in ids if it in wanted.ids or not wanted.ids), None))

    def _is_anothers(self, record: Record, wanted: Wanted, markers: Sequence[str]) -> bool:
        """A database may give a deleted row's key to the next document."""
        if record.key not in wanted.keys or _is_marked(record, markers):
            return False
        ids = set(self._ids(plain(record.values, markers))) - {""}
        return bool(ids) and ids.isdisjoint(wanted.ids)

    def _ids(self, content: Any) -> list[str]:
        value = self._pick_id(content).get(self._id_field)
        return [str(it) for it in (value if isinstance(value, list) else [value]) if it is not None]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except CallError:
            raise
        except Exception as error:
            problem = f"{self._source.name} gave no usable reply ({type(error).__name__})"
            raise self._source.explain(error) or CallError(problem, detail=str(error)) from error


def _names(document: Document) -> tuple[str, ...]:
    return tuple(filter(None, dict.fromkeys([document.id, *document.keys.values()])))


def _is_marked(record: Record, markers: Sequence[str]) -> bool:
    binary = [value for value in record.values.values() if isinstance(value, bytes)]
    rest = record.values
    if binary:
        rest = {name: value for name, value in rest.items() if not isinstance(value, bytes)}
    return any(marked(value, markers) for value in (rest, *binary))
