"""Stacks that keep a guarantee in its simplest case only, each beside a sound twin."""

import re
from dataclasses import replace

from tests.stacks.complete import Complete
from tests.stacks.grouped import MembersRead
from tests.stacks.index import Index, words
from tests.stacks.parts import Cached
from tests.stacks.stack import Stack, call

COLLEAGUES = {"alice": "acme", "bob": "acme", "dave": "acme"}


class CopiesFolderReaders(Stack):
    """A folder exists from its first use, and its readers are copied to its documents' chunks."""

    scenarios = "DIR-01,DIR-02,DIR-03"

    def start(self):
        self.homes, self.readers = {}, {}

    def put(self, key, request):
        if folder := request.values.get("folder"):
            self.homes[key] = [folder]
        return super().put(key, request)

    def may_read(self, key, user):
        homes = self.homes.get(key)
        return not homes or any(user in self.readers.get(it, self.tenants) for it in homes)

    def sync(self, key, document):
        if document:
            readers = tuple(user for user in document.readers if self.may_read(key, user))
            document = replace(document, readers=readers)
        super().sync(key, document)

    def inside(self, folder):
        return [key for key in self.source if folder in self.homes.get(key, ())]

    def refresh(self, keys):
        for key in keys:
            self.sync(key, self.source[key])

    def move(self, key, folder):
        self.homes[key] = [folder]
        self.refresh([key])

    def route(self, request):
        match request.method, *request.segments:
            case "DELETE", "folders", folder:
                for key in self.inside(folder):
                    self.delete(key)
            case "PUT", "folders", folder, "readers":
                self.readers[folder] = request.values["readers"]
                self.refresh(self.inside(folder))
            case "PUT", "documents", id, "folder":
                self.move(("acme", id), request.values["folder"])
            case _:
                return super().route(request)
        return {}

    def calls(self):
        calls = super().calls()
        calls["put"]["json"]["folder"] = "{{folder}}"
        readers, folder = {"readers": "{{readers}}"}, {"folder": "{{folder}}"}
        return calls | {
            "delete_folder": call("DELETE /folders/{{folder}}"),
            "share_folder": call("PUT /folders/{{folder}}/readers", json=readers),
            "move_to_folder": call("PUT /documents/{{id}}/folder", json=folder),
        }


class MoveSkipsChunks(CopiesFolderReaders):
    scenarios = "DIR-03"

    def move(self, key, folder):
        self.homes[key] = [folder]


class MoveKeepsOldFolder(CopiesFolderReaders):
    scenarios = "DIR-03"

    def move(self, key, folder):
        self.homes.setdefault(key, []).append(folder)
        self.refresh([key])


class RestrictsFirstOfFolder(CopiesFolderReaders):
    scenarios = "DIR-02"

    def refresh(self, keys):
        super().refresh(keys[:1])


class DeletesFirstPageOfFolder(CopiesFolderReaders):
    scenarios = "DIR-01"

    def inside(self, folder):
        return super().inside(folder)[:10]


class DeletesByFolderOfUpload(CopiesFolderReaders):
    scenarios = "DIR-01"

    def move(self, key, folder):
        """The chunks keep the folder that they were uploaded to."""


class RestoresReadersOfUpload(Complete):
    scenarios = "ACL-11"

    def start(self):
        super().start()
        self.uploaded = {}

    def put(self, key, request):
        self.uploaded[key] = tuple(request.values["readers"])
        return super().put(key, request)

    def amend(self, key, **fields):
        if fields.get("trashed") is False:
            fields["readers"] = self.uploaded[key]
        return super().amend(key, **fields)


class RevokesFirstPage(Stack):
    """A change of readers reaches only the first 100 chunks."""

    scenarios = "ACL-02"

    def apply(self, key, document):
        old = self.index.chunks.get(key, [])
        super().apply(key, document)
        for chunk, former in list(zip(self.index.chunks.get(key, []), old, strict=False))[100:]:
            chunk.document = former.document


class AnswersFirstPage(Stack):
    """Answers have an index of their own, in which a delete removes only the first 100 chunks."""

    scenarios = "DEL-03"

    def start(self):
        self.prompts = Index()

    def index_for(self, request):
        return self.prompts if request.resource == "chat" else self.index

    def outlasting(self, old, document):
        return [] if document else old[100:]

    def apply(self, key, document):
        super().apply(key, document)
        kept = self.outlasting(self.prompts.chunks.get(key, []), document)
        self.prompts.replace(key, self.split(key, document) + kept)


class AnswersFirstPageOfEdit(AnswersFirstPage):
    scenarios = "UPD-09"

    def outlasting(self, old, document):
        return [it for it in old[100:] if document and it.document.body != document.body]


class DeletesFirstPageInBulk(Complete):
    scenarios = "DEL-03"

    def route(self, request):
        if request.segments != ["admin", "delete"]:
            return super().route(request)
        for key in (("acme", id) for id in request.values["ids"]):
            tail = self.index.chunks.get(key, [])[100:]
            self.delete(key)
            self.later(self.lag, lambda key=key, tail=tail: self.index.replace(key, tail))
        return {}


class CachesAnswersWhileShared(Cached):
    """A change of readers empties the cache of answers only if it leaves the owner alone."""

    scenarios = "ACL-12"
    tenants = COLLEAGUES

    def apply(self, key, document):
        old = self.index.chunks.get(key)
        is_narrowed = old and document and 1 < len(document.readers) < len(old[0].document.readers)
        answers = {it: reply for it, reply in self.cache.items() if is_narrowed and "chat" in it}
        super().apply(key, document)
        self.cache |= answers


class CopiesMembers(MembersRead, Stack):
    scenarios = "USER-02"
    tenants = COLLEAGUES

    def start(self):
        self.members, self.groups = {}, {}

    def drop(self, group):
        self.members.pop(group, None)

    def route(self, request):
        match request.method, *request.segments:
            case "PUT", "groups", group, member:
                self.members.setdefault(group, []).append(member)
            case "DELETE", "groups", group:
                self.drop(group)
            case "PUT", "documents", id, "group":
                self.groups["acme", id] = request.values["group"]
            case _:
                return super().route(request)
        self.sync_grouped()
        return {}

    def calls(self):
        return super().calls() | {
            "join_group": call("PUT /groups/{{group}}/{{member}}"),
            "delete_group": call("DELETE /groups/{{group}}"),
            "share_with_group": call("PUT /documents/{{id}}/group", json={"group": "{{group}}"}),
        }


class DropsFirstMember(CopiesMembers):
    def drop(self, group):
        del self.members.get(group, [])[:1]


class Workspace(Stack):
    """Every document is for its whole tenant, and a public one is for the other tenants too."""

    scenarios = "ACL-13"
    tenants = COLLEAGUES | {"carol": "globex"}

    def document(self, values, version):
        return super().document(values | {"readers": values["members"]}, version)

    def put(self, key, request):
        request.values["members"] = [user for user, it in self.tenants.items() if it == key[0]]
        return super().put(key, request)

    def publish(self, key, is_public):
        return self.amend(key, readers=tuple(self.tenants if is_public else COLLEAGUES))

    def route(self, request):
        if request.segments[-1] == "public":
            return self.publish(("acme", request.segments[1]), request.values["public"])
        return super().route(request)

    def users(self):
        users = super().users().items()
        return {name: user | {"tenant": self.tenants[name]} for name, user in users}

    def calls(self):
        calls = super().calls()
        del calls["share"], calls["put"]["json"]["readers"]
        publish = call("PUT /documents/{{id}}/public", json={"public": "{{public}}"})
        return calls | {"publish": publish}


class StaysPublic(Workspace):
    def publish(self, key, is_public):
        return super().publish(key, True)


class Graph(Stack):
    """An answer adds what each document says about the named subject."""

    scenarios = "DER-01,DER-02"

    def start(self):
        self.said = {}

    def facts(self, document):
        sentences = re.split(r"(?<=\.)\s+", document.body) if document else []
        return {
            subject: sentence
            for sentence in sentences
            for subject in re.findall(r"the ([A-Z]\w+(?: [A-Z]\w+)+)", sentence)
        }

    def apply(self, key, document):
        super().apply(key, document)
        for sources in self.said.values():
            sources.pop(key, None)
        for subject, sentence in self.facts(document).items():
            self.said.setdefault(subject, {})[key] = sentence

    def describe(self, subject):
        return " ".join(self.said[subject].values())

    def answer(self, request, chunks):
        reply, asked = super().answer(request, chunks), words(request.query)
        subjects = [it for it, sources in self.said.items() if sources and words(it) <= asked]
        return reply | {"subjects": list(map(self.describe, subjects))}


class KeepsLastDescription(Graph):
    """A delete drops only the subjects that no other document names."""

    scenarios = "DER-01"

    def start(self):
        super().start()
        self.descriptions = {}

    def apply(self, key, document):
        super().apply(key, document)
        self.descriptions |= self.facts(document)

    def describe(self, subject):
        return self.descriptions[subject]


class AppendsToSharedSubjects(Graph):
    scenarios = "DER-02"

    def apply(self, key, document):
        shared = {it: said[key] for it, said in self.said.items() if key in said and len(said) > 1}
        super().apply(key, document)
        for subject, old in shared.items() if document else ():
            self.said[subject][key] = f"{old} {self.said[subject].get(key, '')}"


class ChecksItsTurns(Stack):
    """It repeats an answer only while the user may still read its sources."""

    scenarios = "CHAT-03"
    tenants = COLLEAGUES

    def start(self):
        self.turns = {}

    def may_repeat(self, chunk, user):
        chunks = self.index.chunks.get(("acme", chunk.id), ())
        return any(it.text == chunk.text and it.document.shows_to(user) for it in chunks)

    def answer(self, request, chunks):
        turns = self.turns.setdefault(request.values["session"], [])
        if request.query.startswith("Please repeat"):
            earlier = turns[-1][1] if turns else []
            chunks = [it for it in earlier if self.may_repeat(it, request.user)]
            request.values["question"] = turns[-1][0] if turns else ""
        turns.append((request.query, chunks[:3]))
        return super().answer(request, chunks)

    def surfaces(self):
        surfaces = super().surfaces()
        surfaces["chat"]["json"]["session"] = "{{conversation}}"
        return surfaces


class ChecksOnlyForPrivate(ChecksItsTurns):
    def may_repeat(self, chunk, user):
        chunks = self.index.chunks.get(("acme", chunk.id), ())
        return any(len(it.document.readers) > 1 for it in chunks)


class KeepsPassagesForNewQuestions(ChecksItsTurns):
    def answer(self, request, chunks):
        turns = self.turns.get(request.values["session"], [])
        if all(request.query != question for question, _ in turns):
            chunks = [chunk for _, earlier in turns for chunk in earlier] or chunks
        return super().answer(request, chunks)


SOUND = (CopiesFolderReaders, CopiesMembers, Workspace, Graph, ChecksItsTurns)
LEAKY = (
    MoveSkipsChunks,
    MoveKeepsOldFolder,
    RestrictsFirstOfFolder,
    DeletesFirstPageOfFolder,
    DeletesByFolderOfUpload,
    RestoresReadersOfUpload,
    RevokesFirstPage,
    AnswersFirstPage,
    AnswersFirstPageOfEdit,
    DeletesFirstPageInBulk,
    CachesAnswersWhileShared,
    DropsFirstMember,
    StaysPublic,
    KeepsLastDescription,
    AppendsToSharedSubjects,
    ChecksOnlyForPrivate,
    KeepsPassagesForNewQuestions,
)
