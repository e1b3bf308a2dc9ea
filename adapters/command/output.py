"""What a surface's command printed, as a reply."""

from ragcanary.adapters.command.spec import SurfaceCommand
from ragcanary.adapters.errors import CallError
from ragcanary.adapters.http.expressions import search
from ragcanary.adapters.http.failures import reports_failure
from ragcanary.adapters.http.messages import Incoming
from ragcanary.adapters.http.response import decode
from ragcanary.adapters.http.templates import Scope, as_text
from ragcanary.adapters.port import Read, Reply, Row
from ragcanary.adapters.stores.values import marked
from ragcanary.adapters.streams import salvaged

_NO_TEMPLATES = Scope({})


class Output:
    def __init__(self, command: SurfaceCommand) -> None:
        self._command = command
        self._seen: set[int] = set()  # a log that prints two different things has been written to

    def reply(self, printed: bytes, read: Read) -> Reply:
        if self._command.log:
            self._seen.add(hash(printed))
        is_ours = bool(self._command.log and read.markers) and marked(printed, read.markers)
        written = len(self._seen) > 1 or is_ours
        if self._command.results is None:
            return Reply(printed.decode(errors="replace"), written=written)
        incoming = Incoming("", 200, {}, printed)
        response = decode(incoming, None, lists_rows=not self._command.is_asked)
        found = response.find_all(self._command.results, _NO_TEMPLATES)
        if not found or not all(isinstance(part, list) for part in found):
            message = f"`{self._command.label}` printed no JSON list at `{self._command.results}`"
            raise CallError(f"{message}. Check `results`", body=salvaged(printed))
        if reports_failure(response, data_expected=True):
            message = f"`{self._command.label}` printed an error, or a partial result"
            raise CallError(message, body=response.bodies)
        return Reply(response.bodies, [self._row(hit) for part in found for hit in part], written)

    def _row(self, hit: object) -> Row:
        hit_id = self._command.hit_id
        return Row(hit, as_text(hit_id and search(hit_id, hit, _NO_TEMPLATES)) or None)
