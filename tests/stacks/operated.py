"""Stacks that an operator changes between a run and its recheck."""

from tests.stacks.parts import WithArchive


class BackedUp(WithArchive):
    def restore_backup(self):
        with self.lock:
            for key, chunks in self.archive.chunks.items():
                self.index.replace(key, chunks)


class PurgesOnDemand(WithArchive):
    """Deleted rows stay in the store until `purge`."""

    def rows(self, key, request):
        return [self.hit(chunk) for chunk in self.archive.chunks.get(key, ())]

    def purge(self):
        with self.lock:
            for key in self.archive.chunks.keys() - self.source.keys():
                self.archive.replace(key, [])
