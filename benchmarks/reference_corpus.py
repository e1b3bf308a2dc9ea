"""Generated documents for the reference's benchmarks, and a client to send them with."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from ruamel.yaml import YAML

from ragcanary.commands.demo import reference_stack

TOPICS = 200


def word(number: int) -> str:
    letters = random.Random(number)
    return "".join(letters.choice("bdfgklmnprstvz") + letters.choice("aeiou") for _ in range(4))


VOCABULARY = [word(number) for number in range(TOPICS * 40)]


def paragraph(document: int, position: int) -> tuple[str, str]:
    """About 600 characters on the document's topic, and a query that names them alone."""
    choices = random.Random(f"{document}/{position}")
    topic = VOCABULARY[document % TOPICS * 40 :][:40]
    cue = " ".join([*choices.sample(topic, 2), word(choices.getrandbits(48))])
    sentences = [f"The {cue} has {' '.join(choices.sample(topic, 11))}." for _ in range(4)]
    return " ".join(sentences), cue


def text(document: int, paragraphs: int) -> str:
    return "\n\n".join(paragraph(document, position)[0] for position in range(paragraphs))


def wait_until(condition: Callable[[], object], every: float, patience: float = 1800) -> None:
    deadline = time.monotonic() + patience
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The stack never finished")
        time.sleep(every)


def client(url: str, headers: dict[str, str] | None = None) -> httpx.Client:
    """It raises on any error status."""
    hooks = {"response": [httpx.Response.raise_for_status]}
    return httpx.Client(base_url=url, headers=headers, timeout=300, event_hooks=hooks)


@contextmanager
def reference(data: Path, **settings: str) -> Iterator[httpx.Client]:
    with reference_stack(data, settings=settings) as target:
        stack = YAML(typ="safe").load(target)["stack"]
        with client(stack["base_url"], stack["users"]["alice"]["headers"]) as http:
            yield http
