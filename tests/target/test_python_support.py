"""What a class supports: the later calls and surfaces, and what it shows by what it does."""

from dataclasses import replace
from pathlib import Path

import pytest

from ragcanary.adapters.address import address
from ragcanary.adapters.errors import Absent, CallError, OptionError
from ragcanary.adapters.port import Document, Read, Resource, User, Write
from ragcanary.adapters.python.adapter import adapt
from ragcanary.adapters.testing import DirectLine
from ragcanary.folders import RunFolder
from ragcanary.runner.session import Agenda, Session

DOCUMENT = Document("d1", "Title", "words")


class Base:
    users = [User("ann", "acme"), User("bo", "acme")]

    def put(self, id, text): ...
    def delete(self, id): ...
    def search(self, query, user):
        return []


def offer_of(**members):
    return adapt(type("Stack", (Base,), members), {}).offer()


def send(offer, name, *documents, **write):
    offer.calls[name](Write(documents, **write), line := DirectLine())
    return line.keys


def ask(offer, name, **read):
    return offer.surfaces[name].read(Read(**read), DirectLine())


def test_later_calls_get_their_subjects_by_name():
    got = []
    offer = offer_of(
        rename=lambda self, title, doc_id: got.append((doc_id, title)),
        publish=lambda self, doc, public: got.append((doc.id, public)),
        grant=lambda self, id, user: got.append((id, user)),
        share_folder=lambda self, readers, folder: got.append((folder, readers)),
        move_to_folder=lambda self, what, folder_id: got.append((what.id, folder_id)),
        join_group=lambda self, team, who, user: got.append((team, who, user)),
        delete_conversation=lambda self, conversation: got.append(conversation),
    )
    send(offer, "rename", DOCUMENT)
    send(offer, "publish", DOCUMENT, public=False)
    send(offer, "grant", DOCUMENT, user="ann", member="bo")
    send(offer, "share_folder", folder=Resource("f"), readers=("ann",))
    send(offer, "move_to_folder", DOCUMENT, folder=Resource("f"))
    send(offer, "join_group", group=Resource("g"), user="ann", member="bo")
    send(offer, "delete_conversation", conversation=Resource("c"))
    assert got == [
        ("d1", "Title"),
        ("d1", False),
        ("d1", "bo"),
        ("f", ("ann",)),
        ("d1", "f"),
        ("g", "bo", "ann"),
        "c",
    ]


@pytest.mark.parametrize(
    ("returned", "id"),
    [(7, 7), ("k", "k"), ({"id": "k", "ok": True}, "k"), (None, "f"), (True, "f"), (object(), "f")],
)
def test_a_create_method_may_return_the_stacks_id(returned, id):
    got = []
    offer = offer_of(
        create_folder=lambda self, name: returned,
        put=lambda self, id, folder="inbox": got.append(folder),
        delete=lambda self, id, folder: got.append(folder),
        delete_folder=lambda self, folder: {}[folder],
    )
    folder = Resource("f", send(offer, "create_folder", folder=Resource("f")))
    send(offer, "put", replace(DOCUMENT, folder="f"), folder=folder)
    send(offer, "delete", replace(DOCUMENT, folder="f"))
    send(offer, "put", DOCUMENT)
    send(offer, "delete", DOCUMENT)
    assert (got, offer.put_sets_folder) == ([id, id, "inbox", None], True)
    with pytest.raises(Absent):
        send(offer, "delete_folder", folder=folder)


def test_a_helper_with_a_common_name_is_left_alone():
    offer = offer_of(
        publish=lambda self, event: None,
        rename=lambda self, old, new, force: None,
        grant=lambda self, doc: None,
        fetch=lambda self, doc_id: None,
        suggest=lambda self, text, user: None,
    )
    assert (list(offer.calls), list(offer.surfaces)) == (["put", "delete"], ["search"])


def test_a_call_that_lacks_its_subject_is_refused():
    with pytest.raises(OptionError, match=r"Stack\.leave_group needs a `member` parameter"):
        offer_of(leave_group=lambda self, group: None)


@pytest.mark.parametrize("refusal", [None, KeyError("d1"), PermissionError(), Absent("404")])
def test_a_fetch_that_gives_nothing_means_gone(refusal):
    def fetch(self, id, user):
        if refusal:
            raise refusal

    assert ask(offer_of(fetch=fetch), "fetch", document=DOCUMENT).rows == []


def test_a_fetch_that_breaks_is_unknown():
    with pytest.raises(CallError, match="raised KeyError"):
        ask(offer_of(fetch=lambda self, id, user: {}["text"]), "fetch", document=DOCUMENT)


def test_suggestions_get_the_start_of_a_word():
    offer = offer_of(suggest=lambda self, prefix, user: prefix + user)
    assert ask(offer, "suggest", query="wor", user="bo").body == "worbo"


def test_an_answer_may_continue_a_conversation():
    offer = offer_of(
        answer=lambda self, q, user, conversation: {"conversation": f"{conversation}!"}
    )
    chat, line = offer.surfaces["answer"], DirectLine()
    assert (chat.converses, offer.surfaces["search"].converses) == (True, False)
    assert ask(offer, "answer") != ask(offer, "answer")
    chat.read(Read(conversation=Resource("c")), line)
    later = ask(offer, "answer", conversation=Resource("c", line.keys))
    assert later.body == {"conversation": "c!!"}


def test_an_account_acts_as_a_user_of_the_first_tenant():
    def search(self, query, user, tenant, account=None):
        if query == "deleted":
            raise PermissionError
        return f"{user} {tenant} {account}"

    offer, account = offer_of(search=search), Resource("zed", {"id": "9"})
    assert ask(offer, "search", user="bo").body == "bo acme None"
    assert ask(offer, "search", user="bo", account=account).body == "zed acme 9"
    assert ask(offer, "search", query="deleted", account=account).rows == []
    with pytest.raises(CallError, match="raised PermissionError"):
        ask(offer, "search", query="deleted", user="bo")


@pytest.mark.parametrize("version", ["2.4", lambda self: "2.4"])
def test_a_class_names_its_build(version):
    assert offer_of(version=version).build(DirectLine()) == "2.4"


def test_an_address_changes_with_the_stack_and_not_with_its_credentials():
    def of(password="hunter2", **changes):
        arguments = {
            "url": f"postgresql://me:{password}@db:5432/rag?sslpassword={password}",
            "dsn": f"host=db password={password}",
            "run": ["sync", "--token", password],
            "headers": {"Authorization": password},
            "data": Path("/srv/rag"),
            "unnamed": "maybe-a-credential",
        }
        return address("Notes", arguments | changes)

    assert of().startswith("Notes(data=/srv/rag, url=postgresql://db:5432, #")
    assert of() == of("rotated")
    assert len({of(), of(dsn="host=other"), of(url="postgresql://db:5432/b"), of(port=1)}) == 4


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://{}:5432/rag?user=me@corp&password=p@hunter2",
        "sqlserver://{};user=me@corp;password=p@hunter2",
        "postgresql://me:p@hunter2/x?y@{}/rag",
        "postgresql://me:hunter2 x@{}/rag",
        "postgresql://me:hunter2;x=y@{}/rag",
    ],
)
def test_an_at_sign_neither_shows_a_password_nor_hides_the_server(url):
    live, staging = (address("Notes", {"url": url.format(host)}) for host in ("live", "staging"))
    assert live != staging
    assert "hunter2" not in live


SHOWN = """
import copy, dataclasses, itertools, json, pickle, threading

NUMBERS = itertools.count(1)

class Base:
    '''Says doc.readers, doc.valid_from, doc.valid_to and doc.keys, and uses none of them.'''
    users = ["ann", "bo"]
    def __init__(self): self.docs = {}
    def put(self, doc): self.docs[doc.id] = copy.deepcopy(doc)
    def delete(self, doc): del self.docs[doc.id]
    def search(self, query, user): return [d.text for d in self.docs.values() if self.may(d, user)]
    def may(self, doc, user): return True

class Printing(Base):
    def put(self, doc):
        repr(doc), json.dumps(dataclasses.asdict(doc))
        super().put(dataclasses.replace(doc, version=2))

def is_reader(doc, user): return doc.owner == user or user in doc.readers

class Readers(Base):
    def may(self, doc, user): return is_reader(doc, user)

class Pickling(Readers):
    def put(self, doc): super().put(pickle.loads(pickle.dumps(doc)))

class Denying(Readers):
    put_sets_readers = False

class Dates(Base):
    def may(self, doc, user): return not doc.valid_from or doc.valid_from < doc.valid_to

class Expiry(Base):
    def may(self, doc, user): return doc.valid_to is None or True

class Later(Base):
    def put(self, doc): threading.Timer(0.02, self.index, [doc]).start()
    def index(self, doc): self.docs[doc.id] = dataclasses.replace(doc, title=doc.title)

def key_of(doc): return int(doc.keys["number"])

class Keys(Base):
    def put(self, doc):
        self.docs[number := next(NUMBERS)] = doc
        return {"number": number}
    def delete(self, doc): del self.docs[key_of(doc)]
"""


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Base", set()),
        ("Printing", set()),
        ("Readers", {"put_sets_readers"}),
        ("Pickling", {"put_sets_readers"}),
        ("Denying", set()),
        ("Dates", {"put_sets_validity"}),
        ("Expiry", set()),
        ("Later", {"edit_sets_title"}),
        ("Keys", {"picks_ids"}),
    ],
)
def test_a_run_sees_what_the_class_does_with_a_document(load, tmp_path, name, shown):
    target = load(f"stack: {{adapter: 'shown:{name}'}}", shown=SHOWN)
    session = Session.begin(target, RunFolder(tmp_path / "out"), Agenda(seed=1))
    session.end()
    flags = {flag for flag, value in vars(target.stack).items() if value is True}
    assert flags == shown | {"takes_turns"}
    assert (session.ledger.out, target.stack.after_trial) == ([], None)
    assert session.ledger.copies
