"""A lock between lzcres processes. It leaves no file, and the system releases it if its holder is killed."""

import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lzcres_cli.core.atomic import make_folders
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _


@contextmanager
def locked(folder: Path, timeout: float = 60) -> Iterator[None]:
    """Create `folder` and lock it for the block. Raise UsageError after waiting `timeout` seconds."""
    make_folders(folder)
    deadline = time.monotonic() + timeout
    with _lock(folder) as acquire:
        while not acquire():
            if time.monotonic() > deadline:
                message = _(
                    "Timed out after {seconds!s} seconds: another lzcres process is writing to {path:.200}.",
                    seconds=f"{timeout:g}",
                    path=folder,
                )
                raise UsageError(message, _("Wait for it to finish, or stop it, then try again."))
            time.sleep(0.05)
        yield


if sys.platform == "win32":
    from lzcres_cli.core.windows import mutex

    @contextmanager
    def _lock(folder: Path) -> Iterator[Callable[[], bool]]:
        name = os.fsencode(os.path.normcase(os.path.realpath(folder)))
        with mutex(f"lzcres-{hashlib.sha256(name).hexdigest()}") as acquire:
            yield acquire

else:
    import fcntl

    @contextmanager
    def _lock(folder: Path) -> Iterator[Callable[[], bool]]:
        def acquire() -> bool:
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:  # a network file system may have no locks; go on without one
                return not isinstance(error, BlockingIOError)
            return True

        handle = os.open(folder, os.O_RDONLY)
        try:
            yield acquire
        finally:
            os.close(handle)
