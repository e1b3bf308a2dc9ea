from ragcanary.explore.machine import MOVES, SETTLE, shrunk

LONG = (
    '"a" is put',
    SETTLE,
    '"b" is put',
    SETTLE,
    '"a" is made private',
    '"b" is trashed',
    '"b" is restored',
    SETTLE,
    '"c" is put',
    '"b" is edited',
    SETTLE,
    '"b" is moved',
    '"a" is deleted',
    '"b" is deleted',
    "the stack is restarted",
)


def deletes_an_edited_document(program):
    steps = [[line[4:] for line in program if line.startswith(f'"{name}"')] for name in "abc"]
    return any({"is edited", "is deleted"} <= set(own) for own in steps)


def test_only_the_steps_that_matter_are_left_after_few_tries():
    tried = []

    def fails(program):
        tried.append(program)
        return deletes_an_edited_document(program)

    assert shrunk(LONG, MOVES, fails) == ('"a" is put', '"a" is edited', '"a" is deleted')
    assert len(tried) <= len(LONG)
    assert all(program[0] == '"a" is put' for program in tried)


def test_a_failure_that_never_repeats_is_kept_whole():
    assert shrunk(LONG, MOVES, lambda program: False) == LONG
