"""What stores made of rows have in common: looking for canaries, and listing for the audit."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from ragcanary.adapters.errors import Busy, CallError, Unreachable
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
from ragcanary.adapters.stores.bare import BareVectors, Table, id_columns
from ragcanary.adapters.stores.markers import id_among, labels
from ragcanary.adapters.stores.places import general_name
from ragcanary.adapters.stores.source import (
    MOST_ROWS,
    Record,
    Send,
    Source,
    Wanted,
    at_once,
    explained,
)
from ragcanary.adapters.stores.values import is_marked_row, picker, plain, with_unread
from ragcanary.adapters.stores.vectors import KnownVectors

_Found = tuple[str, Record]  # with the part that was asked for


class RowStore:
    """Reads every row by default, so an orphan shows whatever became of its id."""

    def __init__(
        self,
        source: Source,
        stage: LifecycleStage,
        *,
        whole: bool = False,
        exclude: str | Sequence[str] = (),
        id_field: str = "",
        by_document: bool = False,
        credentials: Iterable[str | None] = (),
    ) -> None:
        """`whole` reads all the parts of `source`. A lookup is always in one part."""
        self.bare_vectors = BareVectors()
        self._source = source
        self._settings = SurfaceSettings(stage=stage)
        self._id_field = id_field
        self._pick_id = picker([id_field])
        self._by_document = by_document or (bool(id_field) and source.can_look_up)
        self._whole = whole and not self._by_document
        self._excluded = list(filter(None, [exclude] if isinstance(exclude, str) else exclude))
        self._ids_leak = not (self._whole and source.keeps_other_things)
        self._credentials = [credential for credential in credentials if credential]
        # A delete may blank a row's id and leave its text, so a row once seen is asked for again.
        self._keys_seen: defaultdict[str, set[Any]] = defaultdict(set)
        self._ids_in_use: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
        self._vectors: KnownVectors | None = None

    def offer(self) -> Offer:
        surface = Surface(
            "store",
            self._read,
            self._settings,
            listing=not self._by_document,
            ids_leak=self._ids_leak,
        )
        return Offer(
            surfaces={"rows": surface},
            credentials=lambda: self._credentials,
            close=self._source.close,
        )

    def list_rows(self, fields: Sequence[str]) -> Iterator[Mapping[str, object]]:
        with explained(self._source):
            yield from self._source.list_rows(fields)

    def use_stores(self, stores: Sequence[object]) -> None:
        self.bare_vectors = bare_vectors_of(stores)

    def report_vectors(self, known: KnownVectors) -> None:
        """From now on, add to `known` the vectors of each canary row that a read comes across."""
        self._vectors = known

    def _read(self, read: Read, line: Line) -> Reply:
        def send(request: Callable[[], T]) -> T:
            return line.send(explained(self._source)(request), label=f"read {self._source.name}")

        markers = read.markers
        if self._by_document:
            return Reply(rows=list(with_unread(self._look_up(read, send))))
        if not markers:
            return Reply(rows=with_unread(self._every_row(send)))
        found = self._at_one_go(lambda it: list(self._sweep(markers, it)), send)
        rows = [self._row(part, record, markers) for part, record in found]
        self._learn_vectors(found, rows, Wanted(markers=markers), markers, send)
        named, tables = [], []
        for (part, record), row in zip(found, rows, strict=True):
            if record.bare:
                tables.append(Table(record.part or part, row.place, record.bare))
            elif not record.unread:
                named.append((record.part or part, row))
        unread = dict.fromkeys(row for row in with_unread(rows) if row.unread)
        followed = self.bare_vectors.follow(self, named, tables, markers)
        return Reply(rows=[*(row for _, row in named), *followed, *unread])

    def _at_one_go(self, job: Callable[[Send], T], send: Send) -> T:
        """As one request, unless the source sends each of its own."""
        return job(send) if self._source.paged else send(lambda: job(at_once))

    def _every_row(self, send: Send) -> Iterator[Row]:
        if not self._source.paged:
            send(lambda: None)  # the one request, which lasts as long as its rows are taken
        for part, record in self._sweep((), send if self._source.paged else at_once):
            yield self._row(part, record, ())

    def _sweep(self, markers: Sequence[str], send: Send) -> Iterator[_Found]:
        source = self._source
        if not self._whole:
            yield from self._scan(source.chosen, Wanted(markers=markers), send)
            return
        done: set[str] = set()
        parts = self._parts(send)
        while waiting := [part for part in parts if part not in done]:
            for part in waiting:
                done.add(part)
                try:
                    yield from self._scan(part, Wanted(part, markers), send)
                except (Busy, Unreachable):
                    raise
                except CallError as error:
                    parts = self._parts(send)  # it may have gone, or have another name by now
                    if part in parts:
                        yield part, Record(None, {}, unread=_cause(error, part, markers))

    def _parts(self, send: Send) -> list[str]:
        with self._explaining():
            return [part for part in self._source.parts(send) if not self._is_excluded(part)]

    def _scan(self, part: str, wanted: Wanted, send: Send) -> Iterator[_Found]:
        """The rows with a marker, and the keys of vectors that have no text."""
        bare: defaultdict[str, defaultdict[str, dict[str, object]]]
        bare = defaultdict(lambda: defaultdict(dict))
        with self._explaining():
            for record in self._source.scan(wanted, send):
                if record.state != "live" or (self._excluded and self._is_excluded(record.part)):
                    continue
                if record.unread or record.bare or is_marked_row(record.values, wanted.markers):
                    yield part, record
                elif record.has_vector:
                    for name in id_columns(record.values):
                        if len(keys := bare[record.part][name]) < MOST_ROWS:
                            keys[str(record.values[name])] = None
        for name, columns in bare.items():
            yield part, Record(None, {}, part=name, bare=columns)

    def _is_excluded(self, part: str) -> bool:
        names = (part, general_name(part, ()))
        return any(fnmatchcase(name, pattern) for name in names for pattern in self._excluded)

    def _row(self, part: str, record: Record, markers: Sequence[str]) -> Row:
        place = self._source.place_of(record.part or part, markers)
        if record.unread or record.bare:
            return Row(None, place=place, unread=record.unread)
        content = plain(record.values, markers)
        doc_id = next(iter(self._ids(content)), None)
        if not doc_id and not self._ids_leak and not record.incidental:
            doc_id = id_among(labels(content, markers), markers)
        return Row(content, doc_id, place)

    def _look_up(self, read: Read, send: Send) -> list[Row]:
        if not (document := read.document) or not document.id:
            raise CallError(f"A lookup in {self._source.name} needs a document's id")
        names = _names(document)
        ids, in_use = list(names), self._ids_in_use[names]
        if in_use:  # a job's number may be another's id
            ids = [it for it in ids if it in in_use or not it.isdecimal()]
        keys = self._keys_seen[document.id]
        wanted = Wanted(id_field=self._id_field, ids=ids, keys=list(keys), document=document)
        found, rows = [], []
        for record in self._fetch(wanted, send):
            row = self._row(self._source.chosen, record, read.markers)
            is_marked = bool(read.markers) and is_marked_row(record.values, read.markers)
            has = [it for it in self._ids(row.content) if it]
            doc_id = next((it for it in has if it in ids), None)
            if has and not doc_id and not is_marked and record.key in wanted.keys:
                continue  # a database may give a deleted row's key to the next document
            if not self._id_field:  # the user's query vouches for the row
                doc_id = document.id
            if doc_id and is_marked:
                in_use.add(doc_id)
            if record.key is not None:
                keys.add(record.key)
            found.append((self._source.chosen, record))
            rows.append(replace(row, doc_id=doc_id))
        self._learn_vectors(found, rows, wanted, read.markers, send)
        return rows

    def _fetch(self, wanted: Wanted, send: Send) -> list[Record]:
        def kept(send: Send) -> list[Record]:
            records = self._source.scan(wanted, send)
            return [it for it in records if is_marked_row(it.values, wanted.markers)]

        return self._at_one_go(kept, send)

    def _learn_vectors(
        self,
        found: Sequence[_Found],
        rows: Sequence[Row],
        wanted: Wanted,
        markers: Sequence[str],
        send: Send,
    ) -> None:
        if not self._vectors:
            return
        lacking: defaultdict[str, defaultdict[Any, list[Row]]]
        lacking = defaultdict(lambda: defaultdict(list))
        for index in self._vectors.lacking(self, rows, markers):
            part, record = found[index]
            if record.vectors:
                self._vectors.add(self, rows[index], record.vectors, markers)
            elif record.has_vector:
                lacking[part][record.key].append(rows[index])
        for part, by_key in lacking.items():
            asked = replace(wanted, part=part if self._whole else "", vectors=True)
            if None not in by_key:
                asked = replace(asked, ids=(), keys=[*by_key])
            for record in self._fetch(asked, send):
                row = self._row(part, record, markers)
                if wanted.document and record.key in by_key:
                    row = replace(row, doc_id=by_key[record.key][0].doc_id)
                self._vectors.add(self, row, record.vectors, markers)

    def _ids(self, content: Any) -> list[str]:
        value = self._pick_id(content).get(self._id_field)
        return [str(it) for it in (value if isinstance(value, list) else [value]) if it is not None]

    def _explaining(self) -> AbstractContextManager[None]:
        """A source that sends each of its requests has had their errors explained."""
        return nullcontext() if self._source.paged else explained(self._source)


def bare_vectors_of(stores: Sequence[object]) -> BareVectors:
    """The one that all these stores share."""
    held = (getattr(store, "bare_vectors", None) for store in stores)
    return next(filter(None, held), BareVectors())


def _names(document: Document) -> tuple[str, ...]:
    return tuple(filter(None, dict.fromkeys([document.id, *document.keys.values()])))


def _cause(error: CallError, part: str, markers: Sequence[str]) -> str:
    """Without the ids in the part's name."""
    cause = str(error)
    for name in filter(None, [part, *part.split(".")]):
        cause = cause.replace(name, general_name(name, markers))
    return cause
