"""Users who write and read at once, and check each reply against what had been acknowledged."""

import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from tests.reference.service import eventually, note

SECTIONS = 3


def persistently(call, *arguments, **options):
    """Repeat a call until it is answered, as a client does whose server may be away."""

    def attempt():
        try:
            return [call(*arguments, **options)]
        except httpx.TransportError:
            return None
        except httpx.HTTPStatusError as error:
            assert error.response.status_code == 503
            return None

    return eventually(attempt)[0]


class Topic:
    """One id, changed by one thread. Its labels count up, so a reply shows how old it is."""

    def __init__(self, alice, name):
        self.alice, self.name = alice, name
        self.random = random.Random(name)
        self.latest = 0
        self.exists = False
        self.deletes = 0
        self.hidden_up_to = {"alice": 0, "bob": 0}
        self.sightings = 0

    def label(self, number):
        return f"{self.name}x{number}x"

    def write(self):
        action = self.random.choice(["put", "put", "revoke", "delete"]) if self.exists else "put"
        if action == "put":
            self.latest += 1
            text = note(self.name, self.label(self.latest), SECTIONS)
            # A grant uncovers the version being served, so only a new document is shared.
            readers = None if self.exists else ["bob"]
            persistently(self.alice.put, self.name, text, readers=readers)
            self.exists = True
        elif action == "revoke":
            persistently(self.alice.share, self.name, [])
            self.hidden_up_to["bob"] = self.latest
        else:
            persistently(self.alice.delete, self.name)
            self.hidden_up_to = dict.fromkeys(self.hidden_up_to, self.latest)
            self.exists, self.deletes = False, self.deletes + 1

    def read(self):
        for user in ("bob", "alice"):
            hidden_up_to = self.hidden_up_to[user]
            for reply in persistently(self.alice.acting_as(user).replies, self.name):
                shown = {int(it) for it in re.findall(rf"{self.name}x(\d+)x", reply)}
                assert len(shown) <= 1, f"{self.name} mixes versions {shown}"
                assert all(it > hidden_up_to for it in shown), f"{user} got {self.name} {shown}"
                self.sightings += len(shown)

    def check_settled(self):
        copies = self.alice.copies(self.name)
        held = {int(it) for it in re.findall(rf"{self.name}x(\d+)x", str(copies))}
        assert held == ({self.latest} if self.exists else set())
        assert len(copies["dense"]) == len(copies["bm25"]) == SECTIONS * self.exists
        assert self.alice.serves(self.name, self.label(self.latest)) == self.exists
        assert len(self.alice.deletions(self.name)) == self.deletes


@contextmanager
def under_load(alice, names=("otter", "heron", "badger", "marten")):
    """Afterwards, no write may be lost, and every delete must finish."""
    topics, stop = [Topic(alice, name) for name in names], threading.Event()

    def write(topic):
        while not stop.wait(topic.random.random() * 0.2):
            topic.write()
            topic.read()

    def read():
        while not stop.wait(0.01):
            random.choice(topics).read()

    with ThreadPoolExecutor(len(topics) + 2) as pool:
        users = [*(pool.submit(write, it) for it in topics), pool.submit(read), pool.submit(read)]
        try:
            yield topics
            eventually(lambda: any(it.done() for it in users) or _all_exercised(topics))
        finally:
            stop.set()
        for user in users:
            user.result()
    eventually(lambda: persistently(alice.is_idle))
    for topic in topics:
        topic.check_settled()


def _all_exercised(topics):
    return all(topic.sightings and topic.deletes for topic in topics)
