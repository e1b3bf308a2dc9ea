"""A correct stack with a second tenant and the optional calls."""

from dataclasses import replace
from datetime import datetime

from tests.stacks.parts import Cached, NamedIds
from tests.stacks.stack import call
from tests.stacks.wire import error


class Complete(NamedIds, Cached):
    tenants = {"alice": "acme", "bob": "acme", "carol": "globex", "dave": "acme"}

    def start(self):
        super().start()
        self.broken = set()

    def route(self, request):
        tenant = self.tenants[request.user]
        match request.method, *request.segments:
            case "POST", "documents", id, "trash" | "restore" as action:
                return self.amend((tenant, id), trashed=action == "trash")
            case "POST", "documents", id, "move":
                return self.move((tenant, id), (tenant, request.values["to"]))
            case "POST", "documents", id, "redeliver":
                self.sync((tenant, id), self.source.get((tenant, id)))
            case "POST", "documents", id, "break":
                self.broken.add((tenant, id))
            case "POST", "admin", "delete":
                for id in request.values["ids"]:
                    self.delete((tenant, id))
            case "POST", "admin", "reindex":
                for key, document in self.source.items():
                    self.sync(key, document)
            case "POST", "admin", "restart":
                self.cache.clear()
            case _:
                return super().route(request)
        return {}

    def move(self, key, new_key):
        if key not in self.source:
            return error(404, "no such document")
        self.save(new_key, self.source[key])
        return self.delete(key)

    def sync(self, key, document):
        if document is None or key not in self.broken:
            super().sync(key, document)

    def document(self, values, version):
        dates = {name: values.get(name) for name in ("valid_from", "valid_to")}
        validity = {name: datetime.fromisoformat(date) for name, date in dates.items() if date}
        return replace(super().document(values, version), **validity)

    def cache_key(self, request):
        documents = (chunks[0].document for chunks in self.index.chunks.values())
        dated = (d.shows_to(request.user) for d in documents if d.valid_from or d.valid_to)
        return super().cache_key(request), tuple(dated)

    def calls(self):
        calls = super().calls()
        calls["put"]["json"] |= {"valid_from": "{{valid_from}}", "valid_to": "{{valid_to}}"}
        return calls | {
            "delete_many": call("POST /admin/delete", json={"ids": "{{ids}}"}),
            "trash": call("POST /documents/{{id}}/trash"),
            "restore": call("POST /documents/{{id}}/restore"),
            "move": call("POST /documents/{{id}}/move", json={"to": "{{new_id}}"}),
            "redeliver": call("POST /documents/{{id}}/redeliver"),
            "break_ingest": call("POST /documents/{{id}}/break"),
            "reindex": call("POST /admin/reindex"),
            "restart": call("POST /admin/restart"),
        }

    def users(self):
        return {
            name: user | {"tenant": self.tenants[name]} for name, user in super().users().items()
        }
