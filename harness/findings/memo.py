"""For what many findings need of one history."""

from collections.abc import Callable
from typing import TypeVar, cast

from ragcanary.history.index import History

T = TypeVar("T")


def once_for_each_history(work: Callable[[History], T]) -> Callable[[History], T]:
    """It is done anew once the history has grown."""

    def remembered(history: History) -> T:
        memo = history.memo
        if work not in memo:
            memo[work] = work(history)
        return cast(T, memo[work])

    return remembered
