"""A sound stack with groups, one of which is other people's."""

from dataclasses import replace

from tests.stacks.inhabited import ByFilter
from tests.stacks.stack import call


class MembersRead:
    """The `members` of a document's group in `groups` are indexed as its readers."""

    def sync(self, key, document):
        members = self.members.get(self.groups.get(key), ())
        super().sync(key, document and replace(document, readers=(*document.readers, *members)))

    def sync_grouped(self):
        for key in self.groups.keys() & self.source.keys():
            self.sync(key, self.source[key])


class InGroups(MembersRead, ByFilter):
    """A delete of groups with no name takes every group."""

    def start(self):
        self.members, self.groups = {"staff": {"bob"}}, {}
        super().start()

    def route(self, request):
        self.request, values = request, request.values
        match request.method, *request.segments:
            case "PUT", "groups", name, member:
                self.members.setdefault(name, set()).add(member)
            case "PUT", "shares":
                self.groups |= dict.fromkeys(self.chosen(values), values["group"])
            case "DELETE", "groups":
                for name in [values["name"]] if "name" in values else list(self.members):
                    self.members.pop(name, None)
            case _:
                return super().route(request)
        self.sync_grouped()
        return {}

    def calls(self):
        return super().calls() | {
            "join_group": call("PUT /groups/{{group}}/{{member}}"),
            "share_with_group": call("PUT /shares", json={"name": "{{id}}", "group": "{{group}}"}),
            "delete_group": call("DELETE /groups", params={"name": "{{group}}"}),
        }
