import time
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from ragcanary.reference_impl.api.app import create_app
from ragcanary.reference_impl.settings import Settings
from ragcanary.reference_impl.stack import Stack
from ragcanary.reference_impl.tables import jobs
from tests.reference.service import TOKENS, Service


class Stepped(Service):
    """A stack in this process, whose jobs run only when the test says so."""

    def __init__(self, stack, http):
        super().__init__(http)
        self.stack = stack

    def work(self):
        """Run every job without its delay, until none is left but those that await retention."""
        hurry = jobs.update().where(jobs.c.kind != "expire").values(due_at=0)
        while True:
            self.stack.database.execute(hurry)
            self.stack.worker.relay()
            if not self.stack.worker.queue.pending_count():
                return
            self.stack.worker.consume()

    def publish(self, *arguments, **fields):
        self.put(*arguments, **fields)
        self.work()


@pytest.fixture
def start(tmp_path):
    with ExitStack() as cleanup:

        def start(*replacements, **settings):
            stack = Stack(
                Settings(data=tmp_path, tokens=TOKENS, drills=True, **settings), *replacements
            )
            cleanup.callback(stack.database.engine.dispose)
            return Stepped(stack, cleanup.enter_context(TestClient(create_app(stack))))

        yield start


@pytest.fixture
def alice(start):
    return start()


@pytest.fixture
def clock(monkeypatch):
    """Call it to move the time forward."""

    def skip(seconds):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + seconds)

    return skip
