"""Makes a version's preview, summary, pictures, mentions of names, and words for suggestions.

No row mixes two documents. So each can be erased with its own, and judged by the gate when read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import Table, bindparam

from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.model import Version
from ragcanary.reference_impl.models import Writer
from ragcanary.reference_impl.parsing import pictures_in, without_pictures
from ragcanary.reference_impl.tables import mentions, pictures, previews, vocabulary
from ragcanary.reference_impl.words import names, sentences, whole_words

MOST_SUBJECTS = 1000  # of one document
MENTION_CHARS = 500

_TABLES = (previews, pictures, mentions, vocabulary)
_ADD = {it: it.insert() for it in _TABLES}
_all = {it: it.delete().filter_by(key=bindparam("key")) for it in _TABLES}
_REMOVE = {it: _all[it].filter_by(version=bindparam("version")) for it in _TABLES}
_FORGET = {it: _all[it].where(it.c.version.is_distinct_from(bindparam("keep"))) for it in _TABLES}


@dataclass
class Extractor:
    database: Database
    summariser: Writer

    def extract(self, version: Version) -> None:
        origin = {"key": version.key, "version": version.version}
        extracts = self.extracts(version)  # first, since a model may take long
        with self.database.transaction() as connection:
            for table, rows in extracts.items():
                connection.execute(_REMOVE[table], origin)
                if rows:
                    connection.execute(_ADD[table], [{**origin, **row} for row in rows])

    def extracts(self, version: Version) -> dict[Table, Sequence[Mapping[str, object]]]:
        text, tenant = without_pictures(version.text), {"tenant": version.tenant}
        summary = self.summariser.summarise(text) if text.strip() else ""
        said = islice(_first_mentions(text).items(), MOST_SUBJECTS)
        words = sorted(whole_words(f"{version.title} {text}"))  # in order, they are indexed faster
        found = enumerate(pictures_in(version.text), start=1)
        return {
            previews: [{"text": text, "summary": summary}],
            pictures: [{"number": number, **picture._asdict()} for number, picture in found],
            mentions: [tenant | {"subject": name, "text": sentence} for name, sentence in said],
            vocabulary: [tenant | {"word": word} for word in words],
        }

    def forget(self, key: str, keep_version: int | None = None) -> None:
        with self.database.transaction() as connection:
            for table in self.tables():
                connection.execute(_FORGET[table], {"key": key, "keep": keep_version})

    def tables(self) -> list[Table]:
        return list(_TABLES)


def _first_mentions(text: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for sentence in sentences(text):
        opening = sentence[:MENTION_CHARS]
        for name in names(opening):
            found.setdefault(name, opening)
    return found
