"""A store surface's rows, for the audit."""

from collections.abc import Iterator, Mapping, Sequence

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.http.surfaces import Reader
from ragcanary.adapters.patient_line import PatientLine
from ragcanary.adapters.port import Read
from ragcanary.adapters.stores.values import picker

_PATIENCE = 60  # seconds for each page, since one busy spell shouldn't end a long listing


def list_rows(reader: Reader, fields: Sequence[str]) -> Iterator[Mapping[str, object]]:
    pick = picker(fields)
    for rows in reader.rows_by_page(Read(), PatientLine(_PATIENCE)):
        if rows is None:
            raise CallError("the reply is not a list. Say where its rows are, with `results`")
        for row in rows:
            if not isinstance(row.content, dict):
                raise CallError("a row has no fields. Check `results`")
            yield pick(row.content)
