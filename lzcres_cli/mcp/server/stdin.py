"""Lines from a file descriptor, for an event loop, on every system."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress

MAX_LINE_BYTES = 64 * 1024 * 1024


async def read_lines(descriptor: int) -> AsyncIterator[bytes | None]:
    """Each line that is not blank. None replaces one longer than MAX_LINE_BYTES."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[bytes | None] = asyncio.Queue()

    def pump() -> None:
        with suppress(RuntimeError):  # the loop has closed
            for line in _lines(descriptor):
                loop.call_soon_threadsafe(queue.put_nowait, line)
            loop.call_soon_threadsafe(queue.put_nowait, b"")

    # A read cannot be cancelled, and the event loop's own threads would delay the exit.
    threading.Thread(target=pump, daemon=True).start()
    while (line := await queue.get()) != b"":
        yield line


def _lines(descriptor: int) -> Iterator[bytes | None]:
    # Not sys.stdin: Python aborts at exit if a daemon thread holds its lock.
    with suppress(OSError), os.fdopen(descriptor, "rb", closefd=False) as file:
        while line := file.readline(MAX_LINE_BYTES + 1):
            if len(line) > MAX_LINE_BYTES:
                yield None
                while line and not line.endswith(b"\n"):
                    line = file.readline(1 << 20)
            elif line.strip():
                yield line
