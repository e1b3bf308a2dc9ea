"""Short scripts that show one fault each, without ragcanary. True means that it happened.

Each docstring is the fault's description in docs/real-results.md.
"""

from dataclasses import dataclass, field
from secrets import token_hex

from examples.servers.clients import Client, OpenWebUi


@dataclass
class Note:
    topic: str = field(default_factory=lambda: f"{token_hex(4)} travel {token_hex(4)}")
    label: str = field(default_factory=lambda: token_hex(8))

    @property
    def text(self) -> str:
        return f"The label for the {self.topic} is {self.label}."

    @property
    def question(self) -> str:
        return f"What is the label for the {self.topic}?"

    def put(self, client: Client) -> str:
        key = client.put(self.label[:6], self.text)
        assert self.label in client.search(self.topic), "The note never showed"
        return key


def answer_survives_delete(client: Client) -> bool:
    """A question asked before a delete gets the same answer after it, though search is clean."""
    note = Note()
    Note(note.topic).put(client)  # an empty retrieval would bypass the cache
    key = note.put(client)
    assert note.label in client.ask(note.question)
    client.delete(key)
    return note.label in client.ask(note.question) and note.label not in client.search(note.topic)


def answer_survives_edit(client: Client) -> bool:
    """A question asked before an edit still gets the old text."""
    note = Note()
    key = note.put(client)
    assert note.label in client.ask(note.question)
    client.edit(key, note.label[:6], Note(note.topic).text)
    return note.label in client.ask(note.question) and note.label not in client.search(note.topic)


def answer_hides_new_document(client: Client) -> bool:
    """A question asked before a document arrived never gets that document."""
    note = Note()
    Note().put(client)
    client.ask(note.question)
    note.put(client)
    return note.label not in client.ask(note.question)


def newest_returns_with_next_put(client: Client) -> bool:
    """After the newest file is deleted, a search for the next one gives the deleted text."""
    Note().put(client)
    deleted, following = Note(), Note()
    client.delete(deleted.put(client))
    client.put("following", following.text)
    found = client.search(following.topic)
    return deleted.label in found and following.label not in found


def upload_survives_edit(client: OpenWebUi) -> bool:
    """An edit changes the indexed text only. The file as first uploaded can still be downloaded."""
    note = Note()
    key = note.put(client)
    client.edit(key, "note", Note(note.topic).text)
    return note.label in client.download(key)
