"""Runs work in the background.

The threads are daemons, so that an adapter which blocks for ever can't keep the process alive, as
it could in a `ThreadPoolExecutor`. They are used again, since a run starts thousands of jobs.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

_MOST_AT_ONCE = 128  # of one call. The last looks of a run come by the thousand.
_idle: list[_Inbox] = []


def start(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=[inbox], daemon=True).start()
    inbox.put((work, future))
    return future


def all_at_once(*jobs: Callable[[], object]) -> None:
    """When all have ended, raise the first error."""
    if len(jobs) == 1:
        jobs[0]()
        return
    room = threading.Semaphore(_MOST_AT_ONCE)
    futures = []
    for job in jobs:
        room.acquire()
        futures.append(start(job))
        futures[-1].add_done_callback(lambda _: room.release())
    errors = [future.exception() for future in futures]
    for error in filter(None, errors):
        raise error


def together(work: Callable[[T], object], items: Iterable[T]) -> None:
    all_at_once(*(partial(work, item) for item in items))


def keep_to_one_core() -> None:
    """For all threads and child processes from now on. Only Linux offers it.

    Python runs one thread at a time anyway. On one core they take turns more cheaply, and they
    don't interrupt a stack that runs on the other cores.
    """
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        for thread in threading.enumerate():
            with suppress(OSError):  # it has ended meanwhile
                os.sched_setaffinity(thread.native_id or 0, [cores[os.getpid() % len(cores)]])


def _serve(inbox: _Inbox) -> None:
    while True:
        _run(*inbox.get())  # in a frame of its own, or an idle thread would keep a reply alive
        _idle.append(inbox)


def _run(work: Callable[[], T], future: Future[T]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)
