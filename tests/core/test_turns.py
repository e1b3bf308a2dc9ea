import threading
import time

import pytest

from ragcanary.driver.clock import Halt, Halted
from ragcanary.driver.threads import start
from ragcanary.driver.turns import Period, Turns


class Scenes:
    """Each asks for its turn on a thread, and notes when it gets it."""

    def __init__(self, **wishes):
        self.turns, self.writing = Turns(Halt()), set()
        self.seats = {name: self.turns.join() for name in wishes}
        for name, wish in wishes.items():
            self.ask(name, *wish)

    def ask(self, name, period, needs_quiet=True, rank=0):
        def take():
            self.turns.take(self.seats[name], period, needs_quiet=needs_quiet, rank=rank)
            self.writing.add(name)

        self.writing.discard(name)
        start(take)

    def release(self, name, will_write=False):
        self.writing.remove(name)
        self.turns.release(self.seats[name], will_write=will_write)

    def expect(self, *names):
        give_up = time.monotonic() + 5
        while self.writing != set(names) and time.monotonic() < give_up:
            time.sleep(0.005)
        time.sleep(0.03)  # for any that shouldn't get one
        assert self.writing == set(names)


def test_a_period_holds_one_kind_of_write_until_all_have_turned():
    scenes = Scenes(a=[Period.DELETE], b=[Period.EDIT], c=[Period.EDIT], race=[Period.MIXED, False])
    scenes.expect("b", "c")
    scenes.release("b")
    scenes.expect("c")
    scenes.release("c")
    scenes.expect("a")
    scenes.release("a")
    scenes.expect("race")


def test_nobody_joins_a_quiet_period_late():
    scenes = Scenes(early=[Period.DELETE])
    scenes.expect("early")
    scenes.seats["late"] = scenes.turns.join()
    scenes.ask("late", Period.DELETE)
    scenes.expect("early")


def test_a_higher_rank_writes_after_the_others_have():
    scenes = Scenes(plain=[Period.DELETE], cache=[Period.DELETE, True, 1])
    scenes.expect("plain")
    scenes.turns.written(scenes.seats["plain"])
    scenes.expect("plain", "cache")


def test_a_sole_writer_waits_for_writes_and_one_alone_for_holds_too():
    scenes = Scenes(a=[Period.EDIT], sole=[Period.SOLE_WRITER], alone=[Period.ALONE])
    scenes.expect("a")
    scenes.release("a", will_write=True)
    scenes.expect()
    scenes.turns.release(scenes.seats["a"], will_write=False)
    scenes.expect()
    scenes.turns.leave(scenes.seats["a"])
    scenes.expect("alone")
    scenes.release("alone")
    scenes.expect("sole")


def test_a_halt_ends_the_wait():
    halt = Halt()
    turns = Turns(halt)
    turns.join()  # never asks, so no period opens
    threading.Timer(0.05, halt.set, ["stop"]).start()
    with pytest.raises(Halted, match="stop"):
        turns.take(turns.join(), Period.PUT, needs_quiet=True)
