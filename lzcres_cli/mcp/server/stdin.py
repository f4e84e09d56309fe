"""Lines from a file descriptor, for an event loop, on every system."""

import math
import os
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress

import anyio
from anyio import from_thread, lowlevel

MAX_LINE_BYTES = 64 * 1024 * 1024


async def read_lines(descriptor: int) -> AsyncIterator[bytes | None]:
    """Each line that is not blank. None replaces one longer than MAX_LINE_BYTES."""
    token = lowlevel.current_token()
    sender, receiver = anyio.create_memory_object_stream[bytes | None](math.inf)

    def pump() -> None:
        with suppress(RuntimeError, anyio.ClosedResourceError):  # nobody reads the lines any more
            for line in _lines(descriptor):
                from_thread.run_sync(sender.send_nowait, line, token=token)
            from_thread.run_sync(sender.close, token=token)

    # A read cannot be cancelled, and the event loop's own threads would delay the exit.
    threading.Thread(target=pump, daemon=True).start()
    with receiver, sender:
        async for line in receiver:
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
