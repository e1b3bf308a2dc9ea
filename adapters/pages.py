"""Lists that a service gives in parts, or takes in parts."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.port import T


def paged(fetch: Callable[[str], tuple[Iterable[T], str | None]]) -> Iterator[T]:
    """`fetch` takes a page's token, which is empty at first. It gives the items and the next."""
    used: set[str] = set()
    token: str | None = ""
    while token is not None:
        if token in used:
            raise CallError("The listing gave the same page twice, so it may not be whole")
        used.add(token)
        items, token = fetch(token)
        yield from items
        token = token or None


def ending_in(items: Iterable[T], problem: CallError | None) -> Iterable[T]:
    """For the rows of a reply that may prove no absence. What it shows is a leak all the same."""

    def broken(problem: CallError) -> Iterator[T]:
        yield from items
        raise problem

    return broken(problem) if problem else items


def batches(items: Sequence[T], size: int) -> Iterator[list[T]]:
    return (list(items[start : start + size]) for start in range(0, len(items), size))
