import math
import threading
import time

import pytest

from ragcanary.driver.clock import Halt, Halted
from ragcanary.driver.threads import start
from ragcanary.scenario.phases import Phase, WritePhases


class Scenes:
    """Each asks for its turn on a thread, and notes when it gets it."""

    def __init__(self, room=math.inf, **wishes):
        self.phases, self.writing = WritePhases(Halt(), room=lambda phase: room), set()
        self.participants = {name: self.phases.join() for name in wishes}
        for name, wish in wishes.items():
            self.ask(name, *wish)

    def ask(self, name, phase, needs_quiet=True, rank=0, **more):
        def enter():
            participant = self.participants[name]
            self.phases.enter(participant, phase, needs_quiet=needs_quiet, rank=rank, **more)
            self.writing.add(name)

        self.writing.discard(name)
        start(enter)

    def release(self, name, will_write=False):
        self.writing.remove(name)
        self.phases.release(self.participants[name], will_write=will_write)

    def expect(self, *names):
        give_up = time.monotonic() + 5
        while self.writing != set(names) and time.monotonic() < give_up:
            time.sleep(0.005)
        time.sleep(0.03)  # for any that shouldn't get one
        assert self.writing == set(names)


def test_a_phase_holds_one_kind_of_write_until_all_have_turned():
    scenes = Scenes(a=[Phase.EDIT], b=[Phase.DELETE], c=[Phase.DELETE], race=[Phase.MIXED, False])
    scenes.expect("b", "c")
    scenes.release("b")
    scenes.expect("c")
    scenes.release("c")
    scenes.expect("a")
    scenes.release("a")
    scenes.expect("race")


@pytest.mark.parametrize("wish", [[Phase.DELETE], [Phase.MIXED, False]])
def test_a_phase_takes_no_more_documents_than_the_stack_has_room_for(wish):
    scenes = Scenes(room=2, a=wish, b=wish, c=wish)
    scenes.expect("a", "b")
    scenes.release("a")
    scenes.release("b")
    scenes.expect("c")


def test_a_scenario_that_needs_more_than_all_the_room_goes_alone():
    scenes = Scenes(room=0.5, a=[Phase.DELETE], b=[Phase.DELETE])
    scenes.expect("a")
    scenes.release("a")
    scenes.expect("b")


def test_nobody_joins_a_quiet_phase_late():
    scenes = Scenes(early=[Phase.DELETE])
    scenes.expect("early")
    scenes.participants["late"] = scenes.phases.join()
    scenes.ask("late", Phase.DELETE)
    scenes.expect("early")


def test_a_higher_rank_writes_after_the_others_have():
    scenes = Scenes(plain=[Phase.DELETE], cache=[Phase.DELETE, True, 1])
    scenes.expect("plain")
    scenes.phases.written(scenes.participants["plain"])
    scenes.expect("plain", "cache")


def test_a_sole_writer_waits_for_quiet_phases_and_one_alone_for_holds_too():
    scenes = Scenes(a=[Phase.EDIT], sole=[Phase.SOLE_WRITER], alone=[Phase.ALONE])
    scenes.expect("a")
    scenes.release("a")
    scenes.expect("sole")
    scenes.phases.leave(scenes.participants["sole"])
    scenes.expect("sole")
    scenes.phases.leave(scenes.participants["a"])
    scenes.expect("sole", "alone")


def test_races_may_follow_only_the_last_sole_writer():
    sole = [Phase.SOLE_WRITER]
    scenes = Scenes(first=sole, second=sole, race=[Phase.MIXED, False])
    scenes.expect("first")
    scenes.phases.let_others_follow(scenes.participants["first"])
    scenes.expect("first")
    scenes.release("first")
    scenes.expect("second")
    scenes.phases.let_others_follow(scenes.participants["second"])
    scenes.expect("second", "race")


def test_the_next_in_line_may_ask_once_all_have_written_but_not_write():
    scenes, asked = Scenes(a=[Phase.DELETE]), threading.Event()
    scenes.expect("a")
    scenes.participants["b"] = scenes.phases.join()
    scenes.ask("b", Phase.EDIT, meanwhile=asked.set)
    assert not asked.wait(0.1)
    scenes.phases.written(scenes.participants["a"])
    assert asked.wait(5)
    scenes.expect("a")
    scenes.release("a")
    scenes.expect("b")


def test_a_halt_ends_the_wait():
    halt = Halt()
    phases = WritePhases(halt)
    phases.join()  # never asks, so no phase opens
    threading.Timer(0.05, halt.set, ["stop"]).start()
    with pytest.raises(Halted, match="stop"):
        phases.enter(phases.join(), Phase.PUT, needs_quiet=True)
