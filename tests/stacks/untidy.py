"""Sound stacks with homes and conversations, some of which are other people's."""

from itertools import count

from tests.stacks.inhabited import ByFilter, InFolders
from tests.stacks.stack import call
from tests.stacks.wire import error


class WithAccounts(InFolders):
    """An account is a folder by another name, and signs in with its maker's token."""

    def route(self, request):
        match request.method, *request.segments:
            case "PUT", "accounts", _:
                return {}
        return super().route(request)

    def write(self, key, values):
        account = self.request.headers.get("x-account")
        return super().write(key, values | {"folder": account, "readers": ["alice"]})

    def content(self):
        return ByFilter.content(self)

    def calls(self):
        return ByFilter.calls(self) | {
            "create_account": call("PUT /accounts/{{account}}"),
            "delete_account": call("DELETE /folders", params={"name": "{{account}}"}),
        }

    def target(self, url):
        target = super().target(url)
        target["stack"]["account"] = {
            "headers": {**self.users()["alice"]["headers"], "X-Account": "{{account}}"}
        }
        return target


class Talkative(ByFilter):
    """It repeats its last answer if asked to. A delete with no name takes all the user's talks."""

    def start(self):
        super().start()
        self.talks = {("alice", "theirs"): []}

    def route(self, request):
        if (request.method, request.resource) == ("DELETE", "talks"):
            for user, name in list(self.talks):
                if user == request.user and name == request.values.get("name", name):
                    del self.talks[user, name]
            return {}
        if request.resource == "chat":
            return self.talk(request, request.values.get("talk"))
        return super().route(request)

    def talk(self, request, name):
        said = self.talks.setdefault((request.user, name), [])
        is_follow_up = "repeat" in request.query
        said.append(self.recall(said) if is_follow_up else self.read(request)["answer"])
        return {"answer": said[-1], "talk": name}

    def recall(self, said):
        return said[-1] if said else "I have said nothing yet."

    def calls(self):
        delete = call("DELETE /talks", params={"name": "{{conversation}}"})
        return super().calls() | {"delete_conversation": delete}

    def surfaces(self):
        asked = {"question": "{{query}}", "talk": "{{conversation}}"}
        return super().surfaces() | {"chat": call("POST /chat", kind="answer", json=asked)}


class ShortMemory(Talkative):
    def recall(self, said):
        return super().recall(said * (len(said) < 2))


class NamesItsTalks(Talkative):
    """It recalls nothing, and answers 404 in a conversation that it doesn't have."""

    serials = count(10**12)

    def talk(self, request, name):
        if name and (request.user, name) not in self.talks:
            return error(404, "no such conversation")
        return super().talk(request, name or f"talk-{next(self.serials)}")

    def recall(self, said):
        return super().recall([])

    def surfaces(self):
        surfaces = super().surfaces()
        surfaces["chat"]["capture"] = {"conversation": "talk"}
        return surfaces
