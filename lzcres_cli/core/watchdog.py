"""Finds and signals process trees, and cleans up after lzcres if it is killed.

This file also runs as a separate process. It reads lines of JSON from stdin, each the full list of what
there is to clean up, and acts on the last one when stdin is closed.

It reads the process table itself, because psutil is out of reach: the watchdog runs without
site-packages, so that it starts at once and outlives a deleted environment, and psutil would add a
compiled wheel to each app on a box.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

MARKER = "LZCRES_PROCESS_TREE"
POLL_SECONDS = 0.02


class ProcessTree:
    """A process with its descendants and its process group, on POSIX.

    A process that shares our terminal has no group of its own. Its orphans are recognized on Linux by
    the value of the MARKER variable. Orphans that lead a session are daemons, such as Gradle's, and
    count only if `daemons` is set.
    """

    def __init__(self, pid: int, marker: str, daemons: bool = False) -> None:
        self.daemons = daemons
        self._pid = pid
        self._marker = f"{MARKER}={marker}".encode() if marker else None
        self._known = {pid}

    def members(self) -> set[int]:
        """The running processes. They are remembered, because a parent may exit before its children."""
        table = list(_processes())
        found = {
            pid
            for pid, _parent, group in table
            if pid in self._known or group == self._pid or self._marked(pid)
        }
        while children := {pid for pid, parent, _group in table if parent in found} - found:
            found |= children
        self._known = found
        return found

    def _marked(self, pid: int) -> bool:
        if self._marker and sys.platform == "linux":
            with suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
                return self._marker in file.read().split(b"\0") and (self.daemons or os.getsid(pid) != pid)
        return False

    def stopping(self, grace: float) -> Iterator[None]:
        """Send SIGTERM, then yield until all have exited or `grace` seconds have passed."""
        deadline = time.monotonic() + grace
        self._signal(signal.SIGTERM)
        while self.members() and time.monotonic() < deadline:
            yield

    def kill(self) -> None:
        if sys.platform != "win32":
            for _attempt in range(10):  # a process may have started another in the meantime
                if not self._known or not self._signal(signal.SIGKILL):
                    return

    def _signal(self, number: int) -> bool:
        members = self.members()
        for pid in sorted(members):  # parents first, so that a shell does not go on to its next command
            with suppress(OSError):
                os.kill(pid, number)
        return bool(members)


def _processes() -> Iterator[tuple[int, int, int]]:
    """Yield the id, parent and group of every process that is not a zombie."""
    if sys.platform == "linux":
        rows = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError), open(f"/proc/{name}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()  # after the name, which may have spaces
                rows.append([name.encode(), *fields[:3]])
    else:
        command = ["/bin/ps", "-A", "-o", "pid=", "-o", "state=", "-o", "ppid=", "-o", "pgid="]
        listing = subprocess.run(command, capture_output=True, timeout=10).stdout
        rows = [line.split() for line in listing.splitlines()]
    for row in rows:
        if len(row) == 4 and not row[1].startswith(b"Z"):
            yield int(row[0]), int(row[2]), int(row[3])


def main() -> None:
    processes = []
    folders = []
    for line in sys.stdin:
        with suppress(ValueError):  # lzcres was killed while it wrote the line
            processes, folders = json.loads(line)
    trees = [ProcessTree(pid, marker, daemons=True) for pid, marker in processes]
    for _round in zip_longest(*(tree.stopping(1) for tree in trees)):  # all of them at the same time
        time.sleep(POLL_SECONDS)
    for tree in trees:
        tree.kill()
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
