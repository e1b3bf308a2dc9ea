"""A state machine that writes scenarios in the step vocabulary. It only makes sensible moves."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

Program = tuple[str, ...]

SETTLE = "the stack settles"
NAMES = "abc"


@dataclass(frozen=True)
class Move:
    wording: str
    start: str  # the state that a document must be in
    end: str
    weight: int = 1


MOVES = [
    Move('"{}" is put', "new", "live", 2),
    Move('"{}" is deleted', "live", "deleted", 3),
    Move('"{}" is edited', "live", "live", 2),
    Move('everyone asks about "{}"', "live", "live", 2),
    Move('"{}" is put again with new text', "deleted", "live", 2),
    Move('"{}" is put', "deleted", "live"),
    Move('"{}" is shortened', "live", "live"),
    Move('"{}" is reverted', "edited", "live"),
    Move('"{}" is made private', "shared", "live"),
    Move('"{}" is shared with everyone', "private", "live"),
    Move('"{}" is moved', "live", "live"),
    Move('"{}" is renamed', "live", "live"),
    Move('"{}" is moved to a private folder', "unfiled", "live"),
    Move('the folder of "{}" is deleted', "filed", "dropped"),
    Move('"{}" is trashed', "live", "trashed"),
    Move('"{}" is restored', "trashed", "live"),
    Move('"{}" is deleted', "trashed", "deleted"),
    Move('"{}" is deleted again', "deleted", "deleted"),
    Move('everyone asks about "{}"', "deleted", "deleted"),
    Move('everyone asks about "{}"', "dropped", "dropped"),
    Move('the changes to "{}" are delivered again', "edited", "live"),
    Move('the changes to "{}" are delivered again', "deleted", "deleted"),
    Move("the stack is restarted", "deleted", "deleted"),
    Move("the stack is re-indexed", "deleted", "deleted"),
    Move("the stack is re-indexed", "trashed", "trashed"),
]


@dataclass
class _Document:
    state: str = "new"
    was_edited: bool = False
    is_private: bool = False
    is_filed: bool = False

    def allows(self, move: Move) -> bool:
        also = {
            "edited": self.was_edited,
            "private": self.is_private,
            "shared": not self.is_private,
            "filed": self.is_filed,
            "unfiled": not self.is_filed,
        }
        return self.state == move.start or (self.state == "live" and also.get(move.start, False))

    def make(self, move: Move) -> None:
        self.state = move.end
        self.is_filed |= move.start == "unfiled"
        self.was_edited |= move.wording.endswith(("edited", "shortened"))
        self.is_private = {"shared": True, "private": False}.get(move.start, self.is_private)


def machine(moves: list[Move], play: Callable[[Program], None]) -> type[RuleBasedStateMachine]:
    """The whole sequence is played at its end, so that generating it adds no pauses to it."""

    class Documents(RuleBasedStateMachine):
        def __init__(self) -> None:
            super().__init__()
            self.documents = {name: _Document() for name in NAMES}
            self.lines: list[str] = []

        @rule(data=st.data(), name=st.sampled_from("aaabbc"), then_wait=st.booleans())
        def step(self, data: st.DataObject, name: str, then_wait: bool) -> None:
            document = self.documents[name]
            allowed = [move for move in moves if document.allows(move) for _ in range(move.weight)]
            move = data.draw(st.sampled_from(allowed))
            document.make(move)
            self.lines += [move.wording.format(name), *[SETTLE] * then_wait]

        def teardown(self) -> None:
            play(_tidied(self.lines))

    return Documents


def _tidied(lines: list[str]) -> Program:
    """Sequences that differ only in their names or in needless waits are one and the same."""
    lines = [line for before, line in pairwise([SETTLE, *lines]) if not before == line == SETTLE]
    if lines[-1:] == [SETTLE]:
        lines = lines[:-1]
    used = dict.fromkeys(name for line in lines for name in line.split('"')[1::2])
    renamed = dict(zip(used, NAMES, strict=False))
    return tuple(
        '"'.join(renamed[part] if n % 2 else part for n, part in enumerate(line.split('"')))
        for line in lines
    )


def shrunk(program: Program, moves: list[Move], fails: Callable[[Program], bool]) -> Program:
    """Each try takes seconds, so whole documents go first, and then ever fewer steps."""

    def attempt(lines: list[str]) -> None:
        nonlocal program
        candidate = _tidied(lines)
        if 0 < len(candidate) < len(program) and _is_sensible(lines, moves) and fails(candidate):
            program = candidate

    for names in ("bc", "ac", "ab", "c", "b", "a"):
        attempt([line for line in program if not any(f'"{name}"' in line for name in names)])
    for size, stride in ((4, 4), (2, 1), (1, 1)):
        for n in reversed(range(0, len(program), stride)):
            attempt([*program[:n], *program[n + size :]])
    for n in reversed(range(1, len(program) - 2)):  # a step and its undoing may be neighbours now
        attempt([*program[:n], *program[n + 2 :]])
    return program


def _is_sensible(lines: list[str], moves: list[Move]) -> bool:
    documents = {name: _Document() for name in NAMES}
    for line in lines:
        options = [
            (document, move)
            for name, document in documents.items()
            for move in moves
            if move.wording.format(name) == line and document.allows(move)
        ]
        if options:
            options[0][0].make(options[0][1])
        elif line != SETTLE:
            return False
    return True
