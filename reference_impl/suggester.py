"""Completes a word from the documents that the user may see. A word can be a secret too."""

from collections.abc import Container
from dataclasses import dataclass

from sqlalchemy import bindparam, select, tuple_

from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.gate import Gate
from ragcanary.reference_impl.model import User
from ragcanary.reference_impl.tables import tenants, vocabulary, within_reach
from ragcanary.reference_impl.words import normalise

SUGGESTIONS = 10
PAGE, PAGES = 50, 25  # candidates to fetch, until enough have passed the gate
_AFTER_ANY_KEY, _AFTER_ANY_LETTER = "z", "\U0010ffff"

_place = vocabulary.c.word, vocabulary.c.key
_NEXT_PAGE = (
    select(*_place, vocabulary.c.version)
    .where(tuple_(*_place) > tuple_(bindparam("word"), bindparam("key")))
    .where(vocabulary.c.word < bindparam("end"))
    .where(vocabulary.c.tenant.in_(select(tenants.c.tenant).where(within_reach)))
    .order_by(*_place)
    .limit(PAGE)
)


@dataclass
class Suggester:
    database: Database
    gate: Gate

    def suggest(self, user: User, prefix: str) -> list[str]:
        found: set[str] = set()
        word, key = normalise(prefix), ""
        end = word + _AFTER_ANY_LETTER
        for _ in range(PAGES):
            rows = self.database.rows(_NEXT_PAGE, tenant=user.tenant, word=word, key=key, end=end)
            served = self.served(user, {row.key for row in rows})
            found.update(row.word for row in rows if (row.key, row.version) in served)
            if len(rows) < PAGE or len(found) >= SUGGESTIONS:
                break
            word = rows[-1].word
            key = _AFTER_ANY_KEY if word in found else rows[-1].key
        return sorted(found)[:SUGGESTIONS]

    def served(self, user: User, keys: set[str]) -> Container[tuple[str, int]]:
        return self.gate.served(user, keys)
