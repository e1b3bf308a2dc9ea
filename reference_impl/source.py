"""Documents and their versions, as workers see them: by key."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, or_, select

from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.model import Document, Version
from ragcanary.reference_impl.tables import documents, not_deleted, versions

_DOCUMENT = select(documents).filter_by(key=bindparam("key"))
_VERSION = select(versions).filter_by(key=bindparam("key"), version=bindparam("version"))


@dataclass
class Source:
    database: Database

    def document(self, key: str) -> Document | None:
        """None once it is deleted."""
        rows = self.database.rows(_DOCUMENT, key=key)
        return Document(**rows[0]._mapping) if rows and rows[0].deleted_at is None else None

    def version(self, key: str, version: int) -> Version:
        [row] = self.database.rows(_VERSION, key=key, version=version)
        return Version(**row._mapping)

    def opening(self, key: str) -> str:
        """How each saved version begins."""
        openings = select(func.substr(versions.c.text, 1, 200)).where(versions.c.key == key)
        return " ".join(text for (text,) in self.database.rows(openings))

    def switch(self, change: Connection, new: Version, pipeline: str, chunk_count: int) -> bool:
        """Serve `new` and close the versions before it, unless an edit or a delete came first."""
        still_latest = documents.update().filter_by(key=new.key, version=new.version)
        live = {"live_version": new.version, "live_pipeline": pipeline, "chunk_count": chunk_count}
        if not change.execute(still_latest.where(not_deleted), live).rowcount:
            return False
        now = time.time()
        still_open = or_(versions.c.valid_to.is_(None), versions.c.valid_to > now)
        older = versions.update().filter_by(key=new.key).where(versions.c.version < new.version)
        change.execute(older.where(still_open), {"valid_to": now})
        return True

    def drop_versions(self, key: str, before: int) -> None:
        self.database.execute(
            versions.delete().filter_by(key=key).where(versions.c.version < before)
        )

    def drop(self, key: str) -> None:
        """Remove the text, and the only row that ties the key to an id."""
        with self.database.transaction() as connection:
            connection.execute(versions.delete().filter_by(key=key))
            connection.execute(documents.delete().filter_by(key=key))
