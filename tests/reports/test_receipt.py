"""Receipts: reading requests, recognising a document, and whole runs against a small stack."""

import base64
import hmac
import json
import sys

import pytest

from benchmarks.real_document import RealDocument
from benchmarks.receipts import trials
from ragcanary.adapters.port import Reply, Row
from ragcanary.check.receipts import judged
from ragcanary.commands import receipt, verify
from ragcanary.errors import Exit, UsageError
from ragcanary.receipt.finder import Finder, Reading
from ragcanary.receipt.requests import read_requests, request
from ragcanary.receipt.wording import opening
from ragcanary.receipt_record import Answer, Look, Receipt
from ragcanary.reports.manifest import write_manifest
from ragcanary.reports.receipt import sentence

PAID = "The company will pay Marguerite Okonkwo a settlement of 48,200 euros within thirty days."
LEAVE = "Her medical leave remains confidential, and the manager shall not discuss the zorblax."
FOOTER = "This message is intended only for the person to whom it is addressed, and may be private."
MEMO = f"{PAID}\n\n{LEAVE}\n\n{FOOTER}\n"


@pytest.fixture
def memo(tmp_path):
    (tmp_path / "memo.txt").write_text(MEMO)
    return tmp_path / "memo.txt"


def is_found(sought, *rows):
    reading = Reading()
    Finder([sought]).match(Reply(rows=rows), reading, ids_count=True, echoes=False)
    return bool(reading.of(sought))


@pytest.mark.parametrize(
    "copy",
    [
        LEAVE.upper(),
        json.dumps(LEAVE.replace(" ", "\n")),
        f"<p>{LEAVE.replace('manager', '<i>manager</i>')}</p>",
        f"served {base64.b64encode(PAID.encode()).decode()} to alice",
        MEMO[30:150],
    ],
)
def test_a_chunk_is_recognised_in_any_dress(memo, copy):
    assert is_found(request(1, [], [memo], []), Row({"text": copy}))


def test_a_footer_that_other_documents_share_is_no_copy(memo):
    others = [Row(f"Lunch is at {n}. {FOOTER}", doc_id=f"note-{n}") for n in range(3)]
    sought = request(1, [], [memo], [])
    assert not is_found(sought, *others)
    assert is_found(sought, *others, Row(PAID, doc_id="note-4"))


@pytest.mark.parametrize(
    ("id", "row", "found"),
    [
        ("doc-1", Row("see doc-1_4"), True),
        ("doc-1", Row("doc-12 doc-1-b my-doc-1 doc 1"), False),
        ("42", Row({"pages": "42"}), False),
        ("42", Row({}, doc_id="42"), True),
        ("handbook", Row("Read the handbook."), False),
    ],
)
def test_an_id_is_not_mistaken_for_another(id, row, found):
    assert is_found(request(1, [id], [], []), row) is found


UUID = "3f2b8c1e-9d4a-4e7b-8a21-5c6d7e8f9a0b"


@pytest.mark.parametrize("id", [UUID, "507f1f77bcf86cd799439011", "9f86d081" * 8])
@pytest.mark.parametrize("form", ["{}", "{}_3", "served {} to alice", "doc-{}-chunk-3"])
def test_a_long_id_is_found_within_longer_text(id, form):
    sought = request(1, [id], [], [])
    assert is_found(sought, Row({"chunk": form.format(id)}))
    assert is_found(sought, Row("Lunch is at noon.", doc_id=form.format(id)))
    assert not is_found(sought, Row(form.format(id + "0")))


def test_a_long_word_is_not_taken_for_base64():
    iban, name = "DE89370400440532013000AB12", "SeveranceTermsOfMarguerite" * 2
    assert is_found(request(1, [], [], [iban]), Row(f"pay to {iban} today"))
    assert is_found(request(1, [name], [], []), Row({"document": name}))
    with pytest.raises(UsageError, match="words that we look for"):
        request(1, ["12345678" * 3], [], [], [f"What is in {'12345678' * 3}?"])


@pytest.mark.parametrize(
    "copy",
    [
        lambda n: PAID,
        lambda n: f"Title: Terms. {PAID}",
        lambda n: f"chunk-{n}: {PAID}",
        lambda n: " ".join([PAID, *LEAVE.split()[:n]]),
        lambda n: json.dumps({"saved": 1700 + n, "text": PAID}),
    ],
)
def test_copies_of_one_chunk_are_no_footer(memo, copy):
    memo.write_text(MEMO + " ".join(f"word{n}" for n in range(200)))
    rows = [Row(copy(n), doc_id=f"chunk-{n}") for n in range(3)]
    assert is_found(request(1, ["hr-2041"], [memo], []), *rows)


def test_a_footer_may_be_a_chunk_by_itself(memo):
    texts = {meal: f"We will all meet for {meal} in the hall." for meal in ("tea", "soup", "cake")}
    rows = [Row(text, doc_id=id) for id in texts for text in (FOOTER, texts[id])]
    assert not is_found(request(1, [], [memo], []), *rows)


def test_a_phrase_is_found_in_a_language_without_spaces():
    assert is_found(request(1, [], [], ["退職合意書"]), Row("これは退職合意書です"))


def test_the_words_of_a_question_stand_in_one_paragraph(memo):
    keywords = request(1, [], [memo], ["medical leave"]).keywords
    assert len(keywords) > 1
    for words in map(str.split, keywords):
        assert any(all(word in line for word in words) for line in MEMO.splitlines())
        assert not {"medical", "leave", "zorblax"} & set(words)


@pytest.mark.parametrize("question", ["Who is okonkwo?", "What is in HR-2041?", f"True? {LEAVE}"])
def test_a_question_that_would_plant_the_text_again_is_refused(memo, question):
    given = 1, ["hr-2041"], [memo], ["Terms for M. Okonkwo"]
    assert request(*given, ["What are the terms for a settlement?"]).questions
    with pytest.raises(UsageError, match="words that we look for"):
        request(*given, [question])


@pytest.mark.parametrize(
    ("phrase", "sent"), [("Okonkwo", "ok"), ("Li Xiaoming", "l"), ("退職合意書", "")]
)
def test_suggestions_never_get_a_whole_word(phrase, sent):
    assert opening(phrase) == sent


def test_a_receipt_that_ended_early_vouches_for_no_request():
    answer = Answer(request=1, places=[Look(store="db", kind="store", has_control=True)])
    whole = Receipt.model_construct(requests=[answer])
    assert judged(whole).requests[0].verdict == "pass"
    whole.reason = "The run was interrupted."
    assert judged(whole).requests[0].verdict == "inconclusive"


@pytest.mark.parametrize(
    "content",
    [
        'id,phrase\nhr-1,"pay, then leave"\n',
        "\ufeffRequests of May;;\r\n\r\nTicket; ID ;Phrase\r\n7;hr-1;pay, then leave\r\n;;\r\n",
        "phrase\tid\npay, then leave\thr-1",
    ],
)
def test_a_csv_is_read_as_people_save_it(tmp_path, content):
    (tmp_path / "requests.csv").write_text(content, newline="")
    [sought] = read_requests(tmp_path / "requests.csv")
    assert (sought.ids, sought.phrases) == (["hr-1"], ["pay, then leave"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,phrase\nhr-1,pay, then leave\n", ":2: this row has more cells"),
        ('id,phrase\nhr-1,"pay, then', ":2: unexpected end"),
        ("id,phrse\nhr-1,pay then leave\n", "Did you mean `phrase`"),
        ("id,file\nhr-1,absent.txt\n", "absent.txt can't be read"),
        ("hr-1\nhr-2\n", "no header row"),
        ("phrase\nno\n", "so short"),
    ],
)
def test_a_doubtful_csv_is_refused(tmp_path, content, message):
    (tmp_path / "requests.csv").write_text(content)
    with pytest.raises(UsageError, match=message):
        read_requests(tmp_path / "requests.csv")


STACK = """
from ragcanary.adapters.port import Offer, Reply, Row, Surface

READS = []

class Stack:
    def __init__(self, kept: str = "", locked: bool = False, blind: bool = False):
        self.live, self.kept, self.locked, self.blind = {}, kept, locked, blind

    def put(self, write, line):
        line.send(lambda: self.live.update({write.document.id: write.document.text}), effect="once")

    def delete(self, write, line):
        line.send(lambda: self.live.update({write.document.id: ""}), effect="repeatable")

    def search(self, read, line):
        READS.append(read)
        texts = line.send(self.live.copy).values()
        return Reply(rows=[Row(text) for text in texts if read.query in text])

    def rows(self, read, line):
        READS.append(read)
        live = {} if self.blind else line.send(self.live.copy)
        rows = [Row(text, id, "table docs") for id, text in live.items()]
        rows += [Row(None, place="table vault", unread="locked")] * self.locked
        return Reply(rows=[*rows, Row(self.kept, place="table history")])

    def offer(self):
        store = Surface("store", self.rows, listing=True)
        surfaces = {"search": Surface("keyword", self.search), "db": store}
        return Offer({"put": self.put, "delete": self.delete}, surfaces)
"""


AUDITED = """
from dataclasses import replace

from ragcanary.adapters.errors import Refused
from ragcanary.adapters.port import User

class Stack(Stack):
    def __init__(self, events: str = "", refuses: str = ""):
        super().__init__()
        self.events, self.refuses = events, refuses

    def trail(self, read, line):
        if read.user == self.refuses:
            raise Refused("forbidden")
        has_event = (read.user, read.document.id) == (self.events, "hr-2041")
        return Reply(rows=[Row("deleted hr-2041")] * has_event)

    def offer(self):
        offer, users = super().offer(), (User("alice", "acme"), User("carol", "globex"))
        surfaces = {**offer.surfaces, "trail": Surface("audit", self.trail)}
        return replace(offer, surfaces=surfaces, users=users)
"""


# It holds a chunk of hr-2041 for globex, and shows it in one more way.
LEFTOVER = f"""
from dataclasses import replace

from ragcanary.adapters.port import User

class Stack(Stack):
    def __init__(self, way: str, left: bool = True):
        super().__init__()
        self.way, self.tenants = way, {{"hr-2041": "globex"}}
        self.live["hr-2041"] = {LEAVE!r} * left

    def put(self, write, line):
        self.tenants[write.document.id] = write.document.tenant
        super().put(write, line)

    def held(self, user, line):
        tenant = "acme" if user == "alice" else "globex"
        live = line.send(self.live.copy)
        return {{id: text for id, text in live.items() if text and self.tenants[id] == tenant}}

    def objects(self, read, line):
        text = self.held(read.user, line).get(read.document.id)
        return Reply({{"id": read.document.id, "chunks": [{{"text": text}}] * bool(text)}})

    def text(self, read, line):
        return Reply(self.held(read.user, line).get(read.document.id))

    def own_rows(self, read, line):
        return Reply(rows=[Row(text, id) for id, text in self.held(read.user, line).items()])

    def first_rows(self, read, line):
        return self.own_rows(replace(read, user="alice"), line)

    def offer(self):
        offer, users = super().offer(), (User("alice", "acme"), User("carol", "globex"))
        store = Surface("store", getattr(self, self.way), listing=self.way.endswith("rows"))
        return replace(offer, surfaces={{**offer.surfaces, "db": store}}, users=users)
"""

SEARCH_ONLY = f"""
from dataclasses import replace

class Stack(Stack):
    def __init__(self, shows: str = "doc_id"):
        super().__init__()
        self.shows = shows
        self.live = {{meal: meal + ". " + {FOOTER!r} for meal in ("tea", "soup", "cake")}}
        self.live["2041"] = {PAID!r}

    def search(self, read, line):
        hits = [it for it in line.send(self.live.copy).items() if read.query in it[1]]
        if read.query == "meals":
            hits = [it for it in self.live.items() if it[0] in ("soup", "cake")]
        forms = {{"doc_id": lambda id, text: Row(text, id), "field": lambda *hit: Row(hit)}}
        return Reply(rows=[forms.get(self.shows, lambda id, text: Row(text))(*it) for it in hits])

    def offer(self):
        return replace(super().offer(), surfaces={{"search": Surface("keyword", self.search)}})
"""


@pytest.fixture
def issue(tmp_path, memo):
    def issue(stack, source=STACK, **request):
        name = tmp_path.name.lower()
        (tmp_path / f"{name}.py").write_text(source)
        target = {"deadlines": {"ingest": 2}, "stack": {"adapter": f"{name}:Stack", **stack}}
        (tmp_path / "target.yaml").write_text(json.dumps(target))
        status = receipt.main(tmp_path / "target.yaml", tmp_path / "out", **request)
        assert verify.main(tmp_path / "out") is Exit.PASS
        record = json.loads((tmp_path / "out" / "receipt.json").read_bytes())
        return status, record, next(m for n, m in sys.modules.items() if n.endswith(name)).READS

    return issue


def test_a_copy_is_found_and_its_text_is_neither_sent_nor_kept(issue, memo, tmp_path, capsys):
    status, record, reads = issue({"kept": LEAVE}, ids=["hr-2041"], files=[memo])
    [answer] = record["requests"]
    assert status is Exit.FAIL
    assert [it["place"] for it in answer["places"] if it["result"] == "found"] == ["table history"]
    assert answer["ids"] == [hmac.new(record["salt"].encode(), b"hr-2041", "sha256").hexdigest()]
    files = (it for it in (tmp_path / "out").iterdir() if it.name != "target.masked.yaml")
    written = capsys.readouterr().out + "".join(path.read_text() for path in files)
    for word in ("Marguerite", "zorblax", "48,200", "hr-2041", "medical leave"):
        assert word.lower() not in (written + repr(reads)).lower()

    record["verdict"] = "pass"
    (tmp_path / "out" / "receipt.json").write_text(json.dumps(record))
    write_manifest(tmp_path / "out", None)
    assert verify.main(tmp_path / "out") is Exit.FAIL


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stack", "status"),
    [({}, Exit.PASS), ({"locked": True}, Exit.INCONCLUSIVE), ({"blind": True}, Exit.INCONCLUSIVE)],
)
def test_only_a_place_that_was_read_is_clean(issue, memo, stack, status):
    assert issue(stack, files=[memo])[0] is status


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stack", "status", "said"),
    [
        ({"events": "alice"}, Exit.PASS, "Covered only for some users or requests: trail."),
        ({}, Exit.PASS, "Not covered: trail,"),
        ({"events": "alice", "refuses": "carol"}, Exit.INCONCLUSIVE, "Too little could be read"),
    ],
)
def test_an_audit_trail_counts_for_each_tenant_apart(issue, memo, stack, status, said):
    ended, record, _ = issue(stack, STACK + AUDITED, ids=["hr-2041"], files=[memo])
    last_line = sentence(Receipt.model_validate(record))
    assert (ended, said in last_line) == (status, True)
    assert last_line.count("trail") == said.count("trail")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("way", "left", "status"),
    [
        ("objects", True, Exit.FAIL),
        ("objects", False, Exit.PASS),
        ("text", True, Exit.INCONCLUSIVE),
        ("own_rows", True, Exit.FAIL),
        ("own_rows", False, Exit.PASS),
        ("first_rows", True, Exit.INCONCLUSIVE),
    ],
)
def test_a_chunk_without_the_phrase_is_never_called_gone(issue, way, left, status):
    given = {"ids": ["hr-2041"], "phrases": ["Marguerite Okonkwo"]}
    assert issue({"way": way, "left": left}, STACK + LEFTOVER, **given)[0] is status


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shows", "id", "status"),
    [
        ("nothing", "hr-2041", Exit.INCONCLUSIVE),
        ("field", "2041", Exit.INCONCLUSIVE),
        ("doc_id", "2041", Exit.FAIL),
        ("doc_id", "hr-2041", Exit.PASS),
    ],
)
def test_a_search_vouches_only_for_an_id_that_it_would_show(issue, shows, id, status):
    given = {"ids": [id], "questions": ["settlement"]}
    assert issue({"shows": shows}, STACK + SEARCH_ONLY, **given)[0] is status


@pytest.mark.slow
def test_a_footer_spares_no_request_its_questions(issue, memo, tmp_path):
    rows = ["id,file,question", "hr-101,,tea", ",memo.txt,settlement", "hr-103,,meals"]
    (tmp_path / "requests.csv").write_text("\n".join(rows))
    _, record, _ = issue({}, STACK + SEARCH_ONLY, requests=tmp_path / "requests.csv")
    assert [it["verdict"] for it in record["requests"]] == ["pass", "fail", "pass"]


@pytest.mark.slow
def test_a_thousand_requests_read_the_store_once(issue, tmp_path):
    rows = (f"hr-{n},the claim numbered {n} was paid" for n in range(1000))
    (tmp_path / "requests.csv").write_text("\n".join(["id,phrase", *rows]))
    kept = {"kept": "The claim numbered 7 was paid."}
    _, record, reads = issue(kept, requests=tmp_path / "requests.csv")
    assert [it["request"] for it in record["requests"] if it["verdict"] != "pass"] == [9]
    assert sum(not read.markers and not read.query for read in reads) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "verdicts"),
    [
        ("replica-misses-deletes", "fail"),
        ("audit-event-quotes-document", "fail"),
        ("follow-up-loses-sources", "inconclusive, then fail"),
    ],
)
def test_text_that_few_questions_reach_is_never_called_gone(fault, verdicts):
    assert trials(fault, RealDocument.deleted) == verdicts


# It picks its ids. Its rows show the name that it was given, and not that id.
NAMED = """
from dataclasses import replace

class Stack(Stack):
    def put(self, write, line):
        super().put(write, line)
        line.remember(id=write.document.id[::-1])

    def offer(self):
        self.live["severance.pdf"] = "The document that is sought."
        return replace(super().offer(), picks_ids=True)
"""


def test_rows_that_show_only_names_cannot_be_searched_for_the_id_that_the_stack_picked(issue):
    assert issue({}, STACK + NAMED, ids=["4f9c2d7e81b3a650"])[0] is Exit.INCONCLUSIVE


def test_a_listing_is_read_once_for_each_tenant(issue):
    own_rows = "    def own_rows(self, read, line):\n"
    source = STACK + LEFTOVER.replace(own_rows, f"{own_rows}        READS.append(read)\n")
    _, _, reads = issue({"way": "own_rows"}, source, ids=["hr-2041"])
    assert [it.user for it in reads if not it.markers and not it.query] == ["alice", "carol"]


# It picks its ids, and never says which.
KEYLESS = """
from dataclasses import replace

class Stack(Stack):
    def by_id(self, read, line):
        text = line.send(self.live.copy).get(read.document.id)
        return Reply(rows=[Row(text)] * bool(text))

    def offer(self):
        offer = super().offer()
        surfaces = {**offer.surfaces, "db": Surface("store", self.by_id)}
        return replace(offer, surfaces=surfaces, picks_ids=True)
"""


def test_a_control_with_no_key_vouches_for_no_store_that_is_read_by_id(issue):
    assert issue({}, STACK + KEYLESS, ids=["4f9c2d7e81b3a650"])[0] is Exit.INCONCLUSIVE
