"""The fix for a misspelt name."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggest(word: object, choices: Iterable[str], form: str = "`{}`") -> str:
    """A sentence that gives the nearest choice, or else all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(str(word).casefold(), by_folded, n=1):
        return f"Did you mean {form.format(by_folded[close[0]])}?"
    listed = ", ".join(form.format(choice) for choice in by_folded.values())
    return f"Choose from {listed}" if listed else "There are none here"
