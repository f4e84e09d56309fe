"""Waits for changes to files and folders."""

import os
import threading
from collections.abc import AsyncGenerator, Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import anyio.to_thread
from watchfiles import Change, watch

_TICK_MS = 100


def changes(
    paths: Callable[[], Iterable[Path]],
    ignored: Collection[str] = (),
    stop: threading.Event | None = None,
) -> Generator[set[Path], None, None]:
    """Yield an empty set once the watch has started, and then the paths of each save.

    `paths` gives the files and folders to watch, which need not exist. It is called again after each
    yield. If its answer has changed, the watch restarts, which yields an empty set again.
    `ignored` names the folders whose contents do not count, such as `node_modules`.
    """
    stop = stop or threading.Event()
    roots = _outermost(paths())
    polling = None
    while not stop.is_set():
        watched = _identities(roots)
        try:
            for changed in _batches(roots, watched, ignored, polling, stop):
                yield changed
                previous = roots
                roots = _outermost(paths())
                if roots != previous:
                    break
        except (OSError, RuntimeError):
            if _identities(roots) != watched:  # one was removed while the watch was starting
                continue
            if polling:
                raise
            polling = True  # the system has run out of watches


async def changes_async(
    paths: Callable[[], Iterable[Path]], ignored: Collection[str] = ()
) -> AsyncGenerator[set[Path], None]:
    """Like `changes`, with `paths` called in a worker thread. Use it with `contextlib.aclosing`."""
    stop = threading.Event()
    batches = changes(paths, ignored, stop)
    own_thread = anyio.CapacityLimiter(1)  # so that many watches do not use up the shared threads
    try:
        while True:
            changed = await anyio.to_thread.run_sync(
                lambda: next(batches, None), abandon_on_cancel=True, limiter=own_thread
            )
            if changed is None:
                return
            yield changed
    finally:
        stop.set()


def _batches(
    roots: set[Path],
    watched: dict[Path, int],
    ignored: Collection[str],
    polling: bool | None,
    stop: threading.Event,
) -> Iterator[set[Path]]:
    """Yield each batch of changes, until a root is created, removed or replaced."""

    def is_relevant(_change: Change, name: str) -> bool:
        path = Path(name)
        inside = (path.relative_to(root) for root in roots if path.is_relative_to(root))
        return any(set(each.parent.parts).isdisjoint(ignored) for each in inside)

    batches = watch(
        *watched,
        watch_filter=is_relevant,
        stop_event=stop,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        force_polling=polling,
        ignore_permission_denied=True,
    )
    with closing(batches):
        # The first batch or timeout shows that the watch has started, so no later save is missed.
        for number, batch in enumerate(batches):
            deleted = {Path(name) for change, name in batch if change == Change.deleted}
            if deleted & roots or _identities(roots) != watched:  # a new root can reuse the old one's inode
                return
            if batch or number == 0:
                yield {Path(name) for _change, name in batch}


def _outermost(paths: Iterable[Path]) -> set[Path]:
    real = {Path(os.path.realpath(path)) for path in paths}
    return {path for path in real if real.isdisjoint(path.parents)}


def _identities(roots: set[Path]) -> dict[Path, int]:
    """The inode of each root that exists. A watch ends when an editor or a script replaces its root."""
    found = {}
    for root in roots:
        with suppress(OSError):
            found[root] = root.stat().st_ino
    return found
