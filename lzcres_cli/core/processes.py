"""The one process starter. A process and its descendants stop with the block, or when lzcres is killed.

Windows guarantees that with a job object. Elsewhere a small second process, `watchdog`, cleans up.
"""

import atexit
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from lzcres_cli.core import watchdog
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.signals import exit_on_signals

if sys.platform == "win32":
    from lzcres_cli.core.windows import CREATE_SUSPENDED, Job

if TYPE_CHECKING:
    from anyio.abc import Process

GRACE_SECONDS = 5  # between SIGTERM and SIGKILL
OWN_SCRIPTS = sysconfig.get_path("scripts")
_watched_processes: dict[int, str] = {}
_watched_folders: set[str] = set()
_reporting = threading.Lock()


@contextmanager
def running(
    command: str | Sequence[str], *, terminal: bool = False, grace: float = GRACE_SECONDS, **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a command for the duration of the block. A string is run by the shell; `options` are Popen's.

    With `terminal`, the process can prompt on our terminal and receives Ctrl-C. See `at_terminal`.
    """
    child = _Child(command, terminal, options)
    with exit_on_signals():
        process = subprocess.Popen(child.command, shell=isinstance(command, str), **child.options)
        child.started(process.pid)
        try:
            yield process
        except BaseException as error:
            child.interrupted()
            if terminal and isinstance(error, KeyboardInterrupt):
                # It received Ctrl-C too, and may be cleaning up.
                with suppress(subprocess.TimeoutExpired):
                    process.wait(grace)
            raise
        finally:
            try:
                for _step in child.stopping(grace):
                    time.sleep(watchdog.POLL_SECONDS)
            finally:
                child.kill()
                for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                    with suppress(OSError):
                        pipe.close()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(GRACE_SECONDS)


@asynccontextmanager
async def open_process(
    command: str | Sequence[str],
    *,
    terminal: bool = False,
    daemons: bool = False,
    grace: float = GRACE_SECONDS,
    **options: Any,
) -> AsyncIterator["Process"]:
    """Like `running`, for anyio. The process inherits the streams that `options` do not redirect.

    With `daemons`, the processes that it has detached from itself are stopped too.
    """
    import anyio  # slow to import, and `build` does not need it

    child = _Child(command, terminal, {"stdin": None, "stdout": None, "stderr": None, **options}, daemons)
    with anyio.CancelScope(shield=True):
        process = await anyio.open_process(child.command, **child.options)
    child.started(process.pid)
    try:
        yield process
    finally:
        try:
            with anyio.CancelScope(shield=True):
                for _step in child.stopping(grace):
                    await anyio.sleep(watchdog.POLL_SECONDS)
        finally:
            child.kill()
            with anyio.move_on_after(GRACE_SECONDS, shield=True):
                await process.aclose()


async def wait_for_exit(process: "Process") -> int:
    """Return the exit code as a shell would. Unlike `wait`, this does not wait for the pipes to close."""
    import anyio

    while (code := process.returncode) is None:
        await anyio.sleep(watchdog.POLL_SECONDS)
    return code if code >= 0 else 128 - code


class _Child:
    """The steps of starting and stopping a process that differ between systems."""

    def __init__(
        self, command: str | Sequence[str], terminal: bool, options: dict[str, Any], daemons: bool = False
    ) -> None:
        self._daemons = daemons
        self.command = command
        self.options = dict(options)
        self._marker = ""
        if sys.platform == "win32":
            self.command = _windows_command(command, options)
            group = 0 if terminal else subprocess.CREATE_NEW_PROCESS_GROUP
            self.options["creationflags"] = CREATE_SUSPENDED | group  # so that it starts inside the job
            return
        _watchdog_pipe()
        if terminal or daemons:
            self._marker = os.urandom(8).hex()
            env = os.environ if options.get("env") is None else options["env"]
            self.options["env"] = {**env, watchdog.MARKER: self._marker}
        if not terminal:
            self.options["start_new_session"] = True

    def started(self, pid: int) -> None:
        self._pid = pid
        if sys.platform == "win32":
            self._tree = Job(pid)
        else:
            self._tree = watchdog.ProcessTree(pid, self._marker, self._daemons)
            _watched_processes[pid] = self._marker
            _report()

    def interrupted(self) -> None:
        """Also stop the daemons that it has started."""
        if sys.platform != "win32":
            self._tree.daemons = True

    def stopping(self, grace: float) -> Iterator[None]:
        if sys.platform != "win32":  # Windows has no signal that asks any program to stop
            yield from self._tree.stopping(grace)

    def kill(self) -> None:
        self._tree.kill()
        if _watched_processes.pop(self._pid, None) is not None:
            _report()


def _windows_command(command: str | Sequence[str], options: dict[str, Any]) -> str | Sequence[str]:
    if not isinstance(command, str):
        # Windows itself ignores the child's PATH and folder, and does not find scripts such as `npx.cmd`.
        name = command[0]
        path = (options.get("env") or os.environ).get("PATH")
        located = os.path.join(options.get("cwd") or "", name) if os.path.dirname(name) else name
        return [shutil.which(located, path=path) or name, *command[1:]]
    if len(command.strip().splitlines()) > 1:
        raise UsageError(
            _("Cannot run a multi-line script: Windows uses cmd, which runs only the first line."),
            _("Join the commands with `&&`, or move them to a file and run that, as in `sh build.sh`."),
        )
    return command.strip()


@contextmanager
def temporary_folder(prefix: str) -> Iterator[Path]:
    """Create a folder that is removed after the block, even if lzcres is killed."""
    _watchdog_pipe()
    folder = tempfile.mkdtemp(prefix=prefix)
    try:
        _watched_folders.add(folder)
        _report()
        yield Path(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _watched_folders.discard(folder)
        _report()


@cache
def _watchdog_pipe() -> IO[bytes]:
    detached: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", watchdog.__file__],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.path.abspath(os.sep),
        env={name: value for name, value in os.environ.items() if not name.startswith("LZCRES_")},
        **detached,
    )
    pipe = process.stdin
    assert pipe

    @atexit.register
    def finish() -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            pipe.close()
            process.wait(GRACE_SECONDS)

    return pipe


def _report() -> None:
    with _reporting, suppress(OSError, ValueError):
        state = [list(_watched_processes.items()), list(_watched_folders)]
        _watchdog_pipe().write(json.dumps(state).encode() + b"\n")


def at_terminal() -> bool:
    """Whether we run in the foreground of a terminal, where a child gets Ctrl-C and keyboard input."""
    if sys.platform == "win32":
        return True
    for descriptor in range(3):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
