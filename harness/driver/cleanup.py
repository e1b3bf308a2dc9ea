"""Deletes the canaries that are still out. It goes on past errors, and lists what is left."""

from collections.abc import Iterable
from contextlib import suppress

from ragcanary.driver.clock import Halted
from ragcanary.driver.driver import Driver
from ragcanary.driver.ledger import Copy
from ragcanary.driver.threads import together
from ragcanary.driver.writer import Writing


def clean_up(driver: Driver, doubted: Iterable[Copy] = ()) -> list[str]:
    """`doubted` were deleted, but not seen to go. Returns the ids that may be left."""
    ledger = driver.writer.ledger
    # A key that the stack chose may be someone else's by now, so it is never used twice.
    again = [] if driver.offer.picks_ids else [copy for copy in doubted if not copy.is_out]
    with suppress(Halted):
        together(lambda copy: _delete(driver, copy), [*ledger.out, *again])
    return sorted({copy.id for copy in ledger.out})


def _delete(driver: Driver, copy: Copy) -> None:
    writer = driver.writer
    if driver.offer.picks_ids and not copy.keys and writer.recover_keys(copy) is False:
        writer.ledger.update(copy, is_out=False)
        return
    writing = Writing("delete", [copy], is_last=True)
    writer.begin(writing)
    writer.finish(writing)
