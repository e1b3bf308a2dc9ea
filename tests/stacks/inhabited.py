"""Sound stacks that hold other people's documents, behind an API that forgives nothing."""

from dataclasses import replace
from itertools import count

from tests.stacks.index import Document
from tests.stacks.stack import Stack, call
from tests.stacks.wire import error

OTHERS = 150


class Inhabited(Stack):
    """Documents have a number and a name. A filter that it doesn't know is no filter."""

    hit_fields = ("document_id", "title", "text")
    first_job = 1

    def start(self):
        super().start()
        self.names, self.folders, self.astray = {}, {}, []
        self.jobs, self.numbers = count(self.first_job), count(1)
        self.others = {}
        for number in range(OTHERS):
            self.house(f"Report {number}", f"Mallory Quint wrote report {number}.")

    def house(self, title, body):
        key = self.new_key(title)
        self.source[key] = self.others[key] = Document(title, body, ("alice", "bob"))
        self.apply(key, self.source[key])
        return key

    def new_key(self, name):
        key = "acme", str(next(self.numbers))
        self.names[key] = name
        return key

    def held(self):
        with self.lock:
            return sorted(self.names[key] for key in self.source if key not in self.others)

    def save(self, key, document):
        if key in self.others and self.request not in self.astray:
            self.astray.append(self.request)
        super().save(key, document)

    def chosen(self, values):
        keys = list(self.source)
        if "name" in values:
            keys = [key for key in keys if self.names[key] == values["name"]]
        if "names" in values:
            keys = [key for key in keys if self.names[key] in values["names"]]
        if "numbers" in values:
            keys = [key for key in keys if key[1] in map(str, values["numbers"])]
        return keys

    def route(self, request):
        self.request, values = request, request.values
        match request.method, *request.segments:
            case "POST", "documents":
                return self.write(self.new_key(values.get("name", "")), values)
            case "PUT", "named", name:
                return self.write(
                    [*self.chosen({"name": name}), None][0] or self.new_key(name), values
                )
            case "PUT", "documents", number if ("acme", number) in self.source:
                return self.write(("acme", number), values)
            case "GET", "documents":
                return {"items": [{"id": int(key[1])} for key in self.chosen(values)[:20]]}
            case ("DELETE", "documents") | ("POST", "delete"):
                for key in self.chosen(values):
                    self.delete(key)
            case "PUT", "readers":
                for key in self.chosen(values):
                    self.amend(key, readers=tuple(values.get("readers", ())))
            case "DELETE", "documents", number:
                next(self.jobs)
                return self.delete(("acme", number))
            case "POST", "folders":
                number = str(len(self.folders) + 200)
                self.folders[number] = values["name"]
                return {"id": next(self.jobs), "folder_id": int(number)}
            case "DELETE", "folders", number:
                if not self.folders.get(number):
                    self.astray.append(request)
                self.folders[number] = None
            case "POST", "search":
                return self.read(request)
            case _:
                return error(404, "no such route")
        return {}

    def write(self, key, values):
        old = self.source.get(key, Document("", "", ("alice", "bob")))
        fields = {name: values[name] for name in ("title", "body") if name in values}
        self.save(key, replace(old, readers=tuple(values.get("readers", old.readers)), **fields))
        return self.receipt(int(key[1]))

    def receipt(self, number):
        return {"id": next(self.jobs), "document_id": number, "collection_id": 3}

    def hit(self, chunk):
        hit = {"document_id": int(chunk.id), "title": chunk.document.title, "text": chunk.text}
        return {name: hit[name] for name in self.hit_fields}

    def content(self):
        return {"title": "{{title}}", "body": "{{text}}", "readers": "{{readers}}"}

    def calls(self):
        named = {"name": "{{id}}", **self.content()}
        return {
            "put": call("POST /documents", json=named, capture={"key": "document_id"}),
            "update": call("PUT /documents/{{key}}", json=self.content()),
            "delete": call("DELETE /documents/{{key}}"),
            "delete_many": call("POST /delete", json={"numbers": "{{keys}}"}),
            "share": call("PUT /readers", json={"numbers": "{{keys}}", "readers": "{{readers}}"}),
        }

    def surfaces(self):
        return {"search": super().surfaces()["search"]}


class BareHits(Inhabited):
    """Nothing in a hit says whose it is, and the reply to a put gives no hint."""

    hit_fields = ("text",)

    def receipt(self, number):
        return {"id": number, "job": next(self.jobs), "collection_id": 3}

    def calls(self):
        calls = super().calls()
        calls["put"]["capture"] = {"key": "id"}
        return calls


class WithFind(Inhabited):
    def calls(self):
        find = call("GET /documents", params={"name": "{{id}}"}, capture={"key": "items[0].id"})
        return super().calls() | {"find": find}


class ByFilter(Inhabited):
    """It takes our ids, as names to filter by."""

    def calls(self):
        return {
            "put": call("PUT /named/{{id}}", json=self.content()),
            "delete": call("DELETE /documents", params={"name": "{{id}}"}),
            "delete_many": call("POST /delete", json={"names": "{{ids}}"}),
            "share": call("PUT /readers", json={"name": "{{id}}", "readers": "{{readers}}"}),
        }


class InFolders(ByFilter):
    """A delete of folders takes their documents. With no name, it takes every folder."""

    def start(self):
        super().start()
        self.homes = {next(iter(self.others)): "finance"}

    def write(self, key, values):
        self.homes[key] = values.get("folder")
        return super().write(key, values)

    def route(self, request):
        if (request.method, request.resource) != ("DELETE", "folders"):
            return super().route(request)
        self.request = request
        for key, home in self.homes.items():
            if home and home == request.values.get("name", home):
                self.delete(key)
        return {}

    def content(self):
        return super().content() | {"folder": "{{folder}}"}

    def calls(self):
        delete = call("DELETE /folders", params={"name": "{{folder}}"})
        return super().calls() | {"delete_folder": delete}


class ByLookUp(ByFilter):
    """A delete first asks for the document's number."""

    def calls(self):
        look_up = call("GET /documents", params={"name": "{{id}}"}, capture={"n": "items[0].id"})
        return super().calls() | {"delete": [look_up, call("DELETE /documents/{{n}}")]}


class InTwoSteps(Inhabited):
    """A put makes an empty document, and then fills it."""

    def calls(self):
        create = call("POST /documents", json={"name": "{{id}}"}, capture={"key": "document_id"})
        fill = call("PUT /documents/{{key}}", json=self.content())
        return super().calls() | {"put": [create, fill]}


class ReusedNumbers(Inhabited):
    """As in SQLite, a new row gets the highest number and one."""

    def new_key(self, name):
        self.numbers = count(max((int(key[1]) for key in self.source), default=0) + 1)
        key = super().new_key(name)
        self.others.pop(key, None)  # a wipe has freed it
        return key
