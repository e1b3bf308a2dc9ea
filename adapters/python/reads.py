"""A method that is a surface."""

from collections.abc import Mapping
from dataclasses import dataclass
from uuid import uuid4

from ragcanary.adapters.errors import Absent, Denied
from ragcanary.adapters.port import Kind, Line, Read, Reply
from ragcanary.adapters.python.hosted.host import Host
from ragcanary.adapters.python.methods import Method
from ragcanary.adapters.python.values import Values


@dataclass(frozen=True)
class Reading:
    method: Method
    kind: Kind
    host: Host
    values: Values
    picks_ids: bool

    def __call__(self, read: Read, line: Line) -> Reply:
        reply = line.send(lambda: self._ask(read), label=self.method.label)
        chosen = reply.body.get("conversation") if isinstance(reply.body, Mapping) else None
        is_new = read.conversation and not read.conversation.keys
        if is_new and "conversation" in self.method.takes and isinstance(chosen, str):
            line.remember(id=chosen)
        return reply

    def _ask(self, read: Read) -> Reply:
        values = {"conversation": uuid4().hex} | self.values.of_caller(read)
        values |= {"query": read.query, "prefix": read.query, "markers": read.markers}
        if read.document:
            values |= self.values.of_document(read.document, their_id=self.picks_ids)
        is_fetch = self.kind == "fetch"
        about = [values["id"], values["key"]] if is_fetch else []
        call = self.method.invocation(values, about=about, may_deny=is_fetch or bool(read.account))
        try:
            return self.host.read(call, self.kind)
        except (Denied, Absent) as error:  # a deleted account or document is meant to be refused
            if not (call.may_deny if isinstance(error, Denied) else is_fetch):
                raise
            return Reply(error.body, rows=[])
