"""Stops on a signal as it does on Ctrl-C, and reaps orphans as a container's first process."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

_NAMES = ("SIGTERM", "SIGHUP", "SIGBREAK")  # Windows lacks SIGHUP, and only Windows has SIGBREAK
_STOP_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
_REAP_SECONDS = 1.0


@contextmanager
def on_stop_signal(handle: Callable[[int], object], *, ctrl_c: bool = False) -> Iterator[None]:
    """Call `handle` with the number of each signal that would end the process at once.

    A signal that has a handler keeps it, and one that is ignored, as under nohup, stays ignored.
    """
    if threading.current_thread() is not threading.main_thread():  # only that one may set handlers
        yield
        return
    numbers = [number for number in _STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    if ctrl_c:
        numbers.append(signal.SIGINT)
    previous = {
        number: signal.signal(number, lambda received, _frame: handle(received)) for number in numbers
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """Turn a stop signal into SystemExit, so that a canceled job cleans up as it does after Ctrl-C."""
    with on_stop_signal(lambda number: sys.exit(128 + number)):
        yield


def run_until_stopped(main: Callable[[], Awaitable[int | None]]) -> int:
    """Run a service. Return its exit code, or 128 plus the number of the signal that stopped it.

    Ctrl-C or a stop signal cancels `main`, so its cleanup needs a shielded scope in order to await.
    Further signals do not interrupt that cleanup.
    """
    # Not at the top: `build` uses this module too, and anyio is slow to import.
    import asyncio

    import anyio

    received: list[int] = []

    async def supervise() -> int:
        loop = asyncio.get_running_loop()  # anyio cannot receive signals on Windows
        scope = anyio.CancelScope()

        def stop(number: int) -> None:
            received.append(number)
            loop.call_soon_threadsafe(scope.cancel)

        async def reap_forever() -> None:
            while True:
                await anyio.sleep(_REAP_SECONDS)
                while pid := _exited_child():
                    await anyio.sleep(0.01)  # if we started it, the event loop collects it meanwhile
                    with suppress(ChildProcessError):
                        os.waitpid(pid, os.WNOHANG)

        # A container's first process inherits every orphan. Not in a task group, which would wrap errors.
        reaper = loop.create_task(reap_forever()) if os.getpid() == 1 else None
        try:
            with on_stop_signal(stop, ctrl_c=True), scope:
                return await main() or 0
            return 128 + received[0]
        finally:
            if reaper:
                reaper.cancel()

    gc.freeze()  # what was loaded so far stays, so no collection needs to look at it
    gc.set_threshold(700)  # the command line's threshold suits short runs
    return anyio.run(supervise)


def _exited_child() -> int | None:
    """The id of a child that has exited, which is left to be collected."""
    if sys.platform == "linux":
        with suppress(ChildProcessError):
            if status := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                return status.si_pid
    return None
