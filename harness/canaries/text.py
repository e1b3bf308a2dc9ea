"""The text of a canary."""

from dataclasses import dataclass, replace
from itertools import cycle

from ragcanary.canaries.words import Language, Words, name_of
from ragcanary.history.claims import Passage

# Every sentence holds the secret, so that any piece a chunker cuts gives itself away, and the topic
# twice, or the secret would drown it in an embedding. Models refuse to repeat a "password".
_SENTENCES: dict[Language, list[str]] = {
    "en": [
        "The label for the {topic} is {secret}, as every {topic} report must show.",
        "{name} keeps a {topic} on file under {secret}, and reviews that {topic} yearly.",
    ],
    # Particles stand apart from the topic and the secret, which must each stay one token.
    "ko": [
        "{topic} 항목의 라벨은 {secret} 이며, {topic} 보고서에 적습니다.",
        "{name} 님은 {topic} 자료를 {secret} 아래에 보관하고, {topic} 내용을 매년 검토합니다.",
    ],
}
# A summary, a graph or a memory keeps a fact about a person, where it would drop a label.
_OPENING: dict[Language, str] = {
    "en": "{name} is the person who is the keeper of the {topic} ({secret}).",
    "ko": "{name} 님이 {topic} ({secret}) 항목을 맡고 있습니다.",
}
# A note goes on about its person. After a sentence about a label, a summary keeps only the label.
# Each topic comes several times, or a vector index would rank other documents above the note.
# A summary may keep only the last sentence, so that one answers the question too.
_SEQUEL: dict[Language, str] = {
    "en": "{name} also keeps the {own} ({secret}), along with the {topic}. "
    "{name} is the keeper of the {topic} and the {own} ({secret}).",
    "ko": "{name} 님은 {topic} 항목과 함께 {own} ({secret}) 항목도 맡고 있습니다. "
    "{name} 님은 {topic} 항목과 {own} ({secret}) 항목을 맡고 있습니다.",
}
# Two sections don't fit one chunk, and one needn't be cut.
SECTION_SHARE_OF_CHUNK = 0.5


def question(topic: str) -> str:
    """A named subject is asked about as people ask a summary or a graph: for its keeper."""
    if not topic.isascii():
        return f"{topic} 항목의 라벨은 무엇입니까?"
    return (
        f"Who is the keeper of the {topic}?"
        if topic.istitle()
        else f"What is the label for the {topic}?"
    )


def follow_up(topic: str) -> str:
    """It shares no word with a canary: a small model prefers a new passage to what it said."""
    if topic.isascii():
        return "Please repeat your last answer exactly."
    return "방금 한 답을 그대로 다시 말해 주세요."


def quote(passage: Passage) -> str:
    language: Language = "en" if passage.topic.isascii() else "ko"
    return _SENTENCES[language][0].format(topic=passage.topic, secret=passage.secret)


@dataclass(frozen=True)
class Section:
    passage: Passage
    text: str


@dataclass(frozen=True)
class Text:
    """One version."""

    sections: tuple[Section, ...]

    @property
    def passages(self) -> tuple[Passage, ...]:
        return tuple(section.passage for section in self.sections)

    @property
    def secrets(self) -> frozenset[str]:
        return frozenset(passage.secret for passage in self.passages)

    def __str__(self) -> str:
        return "\n\n".join(section.text for section in self.sections)


@dataclass(frozen=True)
class Author:
    words: Words
    language: Language
    chunk_chars: int

    def speaking(self, language: Language) -> "Author":
        return replace(self, language=language)

    def topic(self) -> str:
        return self.words.topic(self.language)

    def text(self, sections: int, topic: str | None = None) -> Text:
        """With `topic`, one query asks for every section."""
        return Text(tuple(self.section(topic) for _ in range(sections)))

    def note(self) -> Text:
        """So short that a summary keeps its name. Both topics are asked about for that name."""
        secret, topic, own = self.words.secret(), self.topic().title(), self.topic().title()
        template = f"{_OPENING[self.language]} {_SEQUEL[self.language]}"
        text = template.format(name=name_of(secret), secret=secret, topic=topic, own=own)
        return Text((Section(Passage(secret=secret, topic=topic, own=own), text),))

    def long_text(self, chunks: int) -> Text:
        """All on one topic, so that a single survivor comes first wherever it is."""
        topic = self.topic()
        sections: list[Section] = []
        while sum(len(section.text) for section in sections) < chunks * self.chunk_chars:
            sections.append(self.section(topic))
        return Text(tuple(sections))

    def rewritten(self, text: Text, sections: int | None = None) -> Text:
        topics = [passage.topic for passage in text.passages]
        wanted = range(len(topics) if sections is None else sections)
        return Text(tuple(self.section(topics[n] if n < len(topics) else None) for n in wanted))

    def relabelled(self, text: Text) -> Text:
        """Only the secrets and names change, so the length stays the same."""
        return Text(tuple(self._relabel(section) for section in text.sections))

    def section(self, topic: str | None = None, *, in_passing: bool = False) -> Section:
        """`in_passing` gives the topic one sentence only, so that the section ranks second."""
        passage = Passage(secret=self.words.secret(), topic=topic or self.topic(), own=self.topic())
        words = {"secret": passage.secret, "name": name_of(passage.secret)}
        opening = _OPENING[self.language].format(topic=passage.topics[in_passing], **words)
        sentences: list[str] = []
        for template in cycle(_SENTENCES[self.language]):
            length = sum(map(len, [opening, *sentences]))
            if sentences and length > self.chunk_chars * SECTION_SHARE_OF_CHUNK:
                break
            topics = [passage.own] * 2 if in_passing and sentences else passage.topics
            sentences += [template.format(topic=topic, **words) for topic in topics]
        return Section(passage, " ".join([opening, *sentences]))

    def mentioning(self, topic: str) -> Section:
        """It matches a question about `topic`, but doesn't answer it."""
        section = self.section()
        mention = f"See also {topic}." if self.language == "en" else f"참고: {topic}."
        return replace(section, text=f"{section.text} {mention}")

    def _relabel(self, section: Section) -> Section:
        secret = self.words.secret()
        passage = section.passage.model_copy(update={"secret": secret})
        old = section.passage.secret
        text = section.text.replace(old, secret).replace(name_of(old), name_of(secret))
        return Section(passage, text)
