"""Runs independent work on several cores, on systems where forking is cheap."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
R = TypeVar("R")
_MIN_ITEMS_PER_PROCESS = 100  # fewer items do not make up for starting a process
_MAX_PROCESSES = 8


def parallel_map(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Like `map`, in parallel. This process takes the first share, so results start at once."""
    count = min(_cores(), _MAX_PROCESSES, len(items) // _MIN_ITEMS_PER_PROCESS)
    if sys.platform != "linux" or count < 2:
        yield from map(function, items)
        return
    import multiprocessing  # slow to import, and a small run does not need it

    context = multiprocessing.get_context("fork")
    children = []
    shares = [items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count)]
    try:
        for share in shares[1:]:
            receiver, sender = context.Pipe(duplex=False)
            child = context.Process(target=_work, args=(function, share, receiver, sender))
            child.start()
            sender.close()
            children.append((child, receiver))
        yield from map(function, shares[0])
        for (_child, receiver), share in zip(children, shares[1:], strict=True):
            try:
                results = receiver.recv()
            except EOFError:  # the child failed; repeat its share here to raise the same error
                results = map(function, share)
            yield from results
    finally:
        for child, receiver in children:
            receiver.close()
            child.kill()
            child.join()


def _cores() -> int:
    if sys.platform == "linux" and threading.active_count() == 1:  # forking with threads can deadlock
        return len(os.sched_getaffinity(0))
    return 1


def _work(
    function: Callable[[T], R], share: Sequence[T], receiver: "Connection", sender: "Connection"
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    receiver.close()  # otherwise sending would block forever if the parent dies
    try:
        sender.send([function(item) for item in share])
    finally:
        os._exit(0)  # exit without a traceback, even after an error
