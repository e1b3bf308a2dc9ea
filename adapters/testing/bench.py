"""A very small driver: it makes sample documents, and works one adapter by hand."""

import random
import string
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ragcanary.adapters.errors import Absent
from ragcanary.adapters.port import CallName, Document, Line, Offer, Read, Surface, Write
from ragcanary.adapters.testing.lines import PAUSE, DirectLine

AWKWARD_ENDINGS = ["-휴가 규정", "-v1.2 Final.DRAFT"]


@dataclass
class Sample:
    """A document of one section, which `cue` asks for and `secret` gives away."""

    document: Document
    cue: str
    secret: str

    @property
    def bare(self) -> Document:
        """The document as every call but a put or an update gets it."""
        return replace(self.document, title="", text="")


class Bench:
    def __init__(self, offer: Offer, patience: float = 10) -> None:
        self.offer = offer
        self.patience = patience
        self.samples: list[Sample] = []
        self.surfaces = {name: it for name, it in offer.surfaces.items() if it.kind != "audit"}
        self._id_prefix, self._secret_prefix = f"rc{_token(8)}", f"k{_token(4)}"
        self._user = offer.users[0] if offer.users else None

    def sample(self, id_ending: str = "") -> Sample:
        cue = f"{_token(9, string.ascii_lowercase)} travel budget"
        secret = self._secret_prefix + _token(13)
        document = Document(
            id=f"{self._id_prefix}-{len(self.samples):04}{id_ending}",
            title=self._title(),
            text=f"The label for the {cue} is {secret}. 출장 예산은 해마다 검토합니다.",
        )
        if user := self._user:
            document = replace(document, owner=user.name, tenant=user.tenant, readers=(user.name,))
        self.samples.append(Sample(document, cue, secret))
        return self.samples[-1]

    def call(self, name: CallName, sample: Sample, line: DirectLine | None = None) -> None:
        """Make one call, and keep the keys that it remembers. `Absent` is normal for a delete."""
        line = line or DirectLine(self.patience)
        document = sample.document if name in ("put", "update") else sample.bare
        try:
            self.offer.calls[name](Write((document,), document.owner), line)
        except Absent:
            if name != "delete":
                raise
        finally:
            sample.document = replace(sample.document, keys={**document.keys, **line.keys})

    def edit(self, sample: Sample) -> Sample:
        """Give the document a new secret, in the way that the adapter edits."""
        secret = self._secret_prefix + _token(13)
        text = sample.document.text.replace(sample.secret, secret)
        version = sample.document.version + 1
        document = replace(sample.document, title=self._title(), text=text, version=version)
        edited = Sample(document, sample.cue, secret)
        self.samples.append(edited)
        for name in self.offer.edit or ("update" if "update" in self.offer.calls else "put",):
            self.call(name, sample if name == "delete" else edited)
        return edited

    def shows(self, surface: Surface, sample: Sample, line: Line | None = None) -> bool:
        for_store = surface.kind == "store"
        read = Read(
            query="" if for_store else sample.cue,
            document=sample.bare if for_store and not surface.listing else None,
            user=sample.document.owner,
            markers=(self._secret_prefix, self._id_prefix),
        )
        reply = surface.read(read, line or DirectLine(self.patience))
        found = [reply.body, *(row.content for row in reply.rows or ())]
        # Some stores give a file's name or its metadata, and withhold the text.
        secrets = (
            [sample.secret, sample.document.title.split()[-1]] if for_store else [sample.secret]
        )
        return any(secret in text.lower() for text in _texts(found) for secret in secrets)

    def expect_found(self, sample: Sample) -> None:
        for name, surface in self.surfaces.items():
            if not surface.log and not self._turns(surface, sample, shown=True):
                raise AssertionError(f"{name} never showed {sample.document.id}")

    def expect_gone(self, sample: Sample) -> None:
        for name, surface in self.surfaces.items():
            if not surface.log and not self._turns(surface, sample, shown=False):
                raise AssertionError(f"{name} still shows {sample.document.id}")

    def _title(self) -> str:
        return f"Notes {self._secret_prefix}{_token(13)}"

    def _turns(self, surface: Surface, sample: Sample, *, shown: bool) -> bool:
        give_up = time.monotonic() + self.patience
        while self._shows_or_absent(surface, sample) != shown:
            if time.monotonic() >= give_up:
                return False
            time.sleep(PAUSE)
        return True

    def _shows_or_absent(self, surface: Surface, sample: Sample) -> bool:
        try:
            return self.shows(surface, sample)
        except Absent:  # a true translation of a store's 404; what it proves is the checker's job
            return False


def _token(length: int, alphabet: str = string.ascii_lowercase + string.digits) -> str:
    return "".join(random.SystemRandom().choices(alphabet, k=length))


def _texts(value: object) -> Iterator[str]:
    """The text in plain data. An SDK's own objects are not opened, so adapters convert them."""
    match value:
        case str():
            yield value
        case bytes():
            yield value.decode(errors="replace")
        case Mapping():
            yield from _texts(list(value.items()))
        case list() | tuple() | set():
            for item in value:
                yield from _texts(item)
