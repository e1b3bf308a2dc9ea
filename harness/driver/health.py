"""Notices a call or surface that is down, so that the run ends soon instead of waiting it out."""

from collections import Counter

from ragcanary.adapters.errors import CallError, Denied, Refused, Unreachable
from ragcanary.driver.clock import Halt, now

# Without these nothing can be tested, or nothing cleaned up.
_VITAL_CALLS = ("put", "delete")
_FIRST_CONTACT_SECONDS = 1.5
# Of a call that has worked, a put's retries aside. Fewer may only be long documents timing out.
_FAILURES_IN_A_ROW = 4


class Health:
    def __init__(self, halt: Halt, surfaces: frozenset[str], down_after: float) -> None:
        self.last_write = 0.0  # when the stack last accepted one
        self.worked: set[tuple[str, str]] = set()  # by call and user
        self._halt = halt
        self._surfaces = surfaces
        self._down_after = down_after
        self._last_answer: dict[str, float] = {}
        self._failing_since: dict[str, float] = {}
        self._failures: Counter[str] = Counter()
        self._down: dict[str, str] = {}

    @property
    def is_failing(self) -> bool:
        return any(call in self._failing_since for call in _VITAL_CALLS)

    def learn_from(self, other: "Health") -> None:
        """What it has given up on gets one more try, and is not waited for again."""
        self.worked |= other.worked
        self._failing_since |= dict.fromkeys(other._down.keys() & self._surfaces, 0)

    def answered(self, call: str, user: str) -> None:
        self.worked.add((call, user))
        self._last_answer[call], self._failures[call] = now(), 0
        self._failing_since.pop(call, None)

    def failed(
        self, call: str, user: str, sent: float, error: CallError, message: str, is_retry: bool
    ) -> None:
        is_needed = call in _VITAL_CALLS or call in self._surfaces
        is_new = (call, user) not in self.worked
        if isinstance(error, Denied) and is_needed and is_new:
            whose = f" of {user}" if user else ""
            self._halt.set(
                f"The stack refused the credentials{whose} on {call} ({message}). "
                "Check them in the target file."
            )
        if isinstance(error, Refused) and call not in self._surfaces:
            return  # an answer, if not the one hoped for
        self._failures[call] += not is_retry or call != "put"
        since = self._failing_since.setdefault(call, max(sent, self._last_answer.get(call, 0)))
        lasted = now() - since
        if isinstance(error, Unreachable) and not self.worked and lasted > _FIRST_CONTACT_SECONDS:
            self._halt.set(f"The stack is unreachable: {message}.")
        elif lasted > self._down_after and (is_new or self._failures[call] >= _FAILURES_IN_A_ROW):
            if call in _VITAL_CALLS:
                self._halt.set(f"No {call} has worked for {lasted:.0f} s ({message}).")
            self._down[call] = message

    def is_down(self, surface: str) -> str:
        """Its last error, if it has been given up on."""
        return self._down.get(surface, "")
