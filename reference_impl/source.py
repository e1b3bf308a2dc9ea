"""Documents and their versions, as workers see them: by key."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, or_, select

from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.model import Document, Version
from ragcanary.reference_impl.tables import documents, not_deleted, versions

_DOCUMENT = select(documents).filter_by(key=bindparam("key"))
_VERSION = select(versions).filter_by(key=bindparam("key"), version=bindparam("version"))
_OPENINGS = select(func.substr(versions.c.text, 1, 200)).where(versions.c.key == bindparam("key"))
# An update sets the columns that it is given values for, so its conditions take other names.
_SWITCH = (
    documents.update().filter_by(key=bindparam("of"), version=bindparam("new")).where(not_deleted)
)
_CLOSE_OLDER = (
    versions.update()
    .where(versions.c.key == bindparam("of"), versions.c.version < bindparam("new"))
    .where(or_(versions.c.valid_to.is_(None), versions.c.valid_to > bindparam("now")))
    .values(valid_to=bindparam("now"))
)
_DROP_VERSIONS = versions.delete().filter_by(key=bindparam("key"))
_DROP_OLDER = _DROP_VERSIONS.where(versions.c.version < bindparam("before"))
_DROP_DOCUMENT = documents.delete().filter_by(key=bindparam("key"))


@dataclass
class Source:
    database: Database

    def document(self, key: str) -> Document | None:
        """None once it is deleted."""
        rows = self.database.rows(_DOCUMENT, key=key)
        return Document(**rows[0]._asdict()) if rows and rows[0].deleted_at is None else None

    def version(self, key: str, version: int) -> Version:
        [row] = self.database.rows(_VERSION, key=key, version=version)
        return Version(**row._asdict())

    def opening(self, key: str) -> str:
        """How each saved version begins."""
        return " ".join(text for (text,) in self.database.rows(_OPENINGS, key=key))

    def switch(self, change: Connection, new: Version, pipeline: str, chunk_count: int) -> bool:
        """Serve `new` and close the versions before it, unless an edit or a delete came first."""
        which = {"of": new.key, "new": new.version}
        live = {"live_version": new.version, "live_pipeline": pipeline, "chunk_count": chunk_count}
        if not change.execute(_SWITCH, which | live).rowcount:
            return False
        change.execute(_CLOSE_OLDER, which | {"now": time.time()})
        return True

    def drop_versions(self, key: str, before: int) -> None:
        self.database.execute(_DROP_OLDER, key=key, before=before)

    def drop(self, key: str) -> None:
        """Remove the text, and the only row that ties the key to an id."""
        with self.database.transaction() as connection:
            connection.execute(_DROP_VERSIONS, {"key": key})
            connection.execute(_DROP_DOCUMENT, {"key": key})
