"""Notices when a server writes into the content folder, which is read-only on a box.

Permissions cannot prevent that: root ignores them, and the author edits the same folder. So a change is
the server's if it was made while a server was at work, or to a file that only programs write.
"""

import json
import math
import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import anyio
import anyio.to_thread
from starlette.types import ASGIApp, Receive, Scope, Send

from lzcres_cli.author.dev.apps import App
from lzcres_cli.author.dev.content import content_folder
from lzcres_cli.author.dev.events import Emit, Notice
from lzcres_cli.core.atomic import write_atomic
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.lint.rules.resource.junk import DEPENDENCIES, is_junk
from lzcres_cli.project.sidecar import VENDOR_FOLDER
from lzcres_cli.project.tree import FolderTree, display_path
from lzcres_cli.project.written import WRITTEN_FILE, file_digest, read_written

_POLL_SECONDS = 2
_CLOCK_TICK = 0.02  # a file's time comes from a coarser clock than ours
_STREAM_SECONDS = 2  # after this, an open stream no longer shows that the server is at work
_SKIPPED = (*DEPENDENCIES, VENDOR_FOLDER, WRITTEN_FILE, ".git", "target")
_DATA = re.compile(r".+\.(?:db|sqlite3?|duckdb|bolt|log|jsonl|pid|pickle)(?:-wal|-shm|-journal)?")
_CODE = re.compile(r".+\.(?:py|[mc]?[jt]sx?|map|vue|svelte|s?css|go|rs|rb|php|java|jar|class|sh|exe|wasm)")
_PROJECT_FILE = re.compile(r"lzc-.+\.yml|package\.yml|.+\.lpk|.+\.server\.yml|(?:uv|poetry|Cargo)\.lock")


@dataclass(slots=True)
class _Period:
    start: float
    end: float


class Activity:
    """The periods in which servers were at work."""

    def __init__(self) -> None:
        self._periods: deque[_Period] = deque(maxlen=10_000)

    @contextmanager
    def period(self, limit: float = math.inf) -> Iterator[None]:
        now = time.time()
        period = _Period(now - _CLOCK_TICK, now + limit)
        self._periods.append(period)
        try:
            yield
        finally:
            period.end = min(period.end, time.time())

    def includes(self, moment: float) -> bool:
        return any(period.start <= moment <= period.end for period in reversed(self._periods))

    @property
    def is_ongoing(self) -> bool:
        return self.includes(time.time())

    def observe(self, app: ASGIApp) -> ASGIApp:
        """Wrap the gateway, so that each request is a period."""

        async def observed(scope: Scope, receive: Receive, send: Send) -> None:
            may_be_stream = scope.get("method", "GET") in ("GET", "CONNECT")
            with self.period(_STREAM_SECONDS if may_be_stream else math.inf):
                await app(scope, receive, send)

        return observed


class _State(NamedTuple):
    time: float
    size: int
    mode: int


class ContentGuard:
    """Reports what one app's servers write, and records it so that it is not packed. It changes no file."""

    def __init__(self, app: App, spare: Path, activity: Activity, emit: Emit) -> None:
        self.written: set[Path] = set()
        self._app = app
        self._spare = spare
        self._requests = activity
        self._starts = Activity()
        self._emit = emit
        self._folder: Path | None = None
        self._states: dict[Path, _State] = {}
        self._left: dict[Path, _State] = {}  # each written file, as the server left it
        if app.path.is_dir():
            self.folder()

    def folder(self) -> Path:
        """The content folder. An LPK is unpacked only if this is called."""
        if self._folder is None:
            self._folder = Path(os.path.abspath(content_folder(self._app.path, self._spare)))
            self._states = self._scan()
        return self._folder

    def starting(self) -> AbstractContextManager[None]:
        return self._starts.period()

    async def watch(self) -> None:
        while True:
            await anyio.sleep(_POLL_SECONDS)
            if self._folder and self._app.has_backend and not self._starts.is_ongoing:
                self._compare(await anyio.to_thread.run_sync(self._scan))

    def check(self) -> None:
        if self._app.has_backend:
            self._compare(self._scan())

    def finish(self) -> None:
        """Call this after the servers have stopped."""
        self.check()
        self._record()

    def _scan(self) -> dict[Path, _State]:
        if self._folder is None:
            return {}
        states = {}
        for parent, folders, files in os.walk(self._folder):
            folders[:] = filter(_is_watched, folders)
            for name in (*folders, *filter(_is_watched, files)):
                with suppress(OSError):
                    status = os.lstat(os.path.join(parent, name))
                    states[Path(parent, name)] = _State(status.st_mtime, status.st_size, status.st_mode)
        return states

    def _compare(self, states: dict[Path, _State]) -> None:
        changed = {
            path: state for path, state in states.items() if _is_changed(self._states.get(path), state)
        }
        self._states = states
        # A command such as `npm run build && npm start` writes code, and assets with it.
        is_build = any(
            _is_code(path, state) and self._starts.includes(state.time) for path, state in changed.items()
        )
        written = {path: state for path, state in changed.items() if self._is_servers(path, state, is_build)}
        if not written:
            return
        parents = {parent for path in written for parent in path.parents}
        new = sorted(written.keys() - self.written - parents)
        self.written |= written.keys()
        self._left |= written
        self._record()
        if new:
            message = _(
                "A server of {package!s} wrote into the content folder: {files!s}. "
                "That fails on a box, where the folder is read-only. "
                "Keep data in /lzcapp/var, through a variable in the manifest.",
                package=self._app.package,
                files=listed(map(self._shown, new)),
            )
            self._emit(Notice(message))

    def _is_servers(self, path: Path, state: _State, is_build: bool) -> bool:
        if _DATA.fullmatch(path.name):
            return True
        if _is_code(path, state) or _PROJECT_FILE.fullmatch(path.name):
            return False
        if self._starts.includes(state.time) and is_build:
            return False
        return self._requests.includes(state.time) or self._starts.includes(state.time)

    def _shown(self, path: Path) -> str:
        return path.relative_to(self._spare).as_posix() if self._spare in path.parents else display_path(path)

    def _record(self) -> None:
        if not self._app.path.is_dir():
            return
        tree = FolderTree(self._app.path)
        record = read_written(tree)
        for path, state in self._left.items():
            if self._states.get(path) == state:
                name = Path(os.path.relpath(path, tree.root)).as_posix()
                if digest := file_digest(tree, name):
                    record[name] = digest
        if record and self._left:
            write_atomic(tree.disk_path(WRITTEN_FILE), json.dumps(record, indent=2).encode() + b"\n")
        elif not record and tree.exists(WRITTEN_FILE):
            tree.disk_path(WRITTEN_FILE).unlink()


def _is_watched(name: str) -> bool:
    return name not in _SKIPPED and not is_junk(name) and not name.startswith(f".{VENDOR_FOLDER}")


def _is_changed(old: _State | None, new: _State) -> bool:
    """A folder's time also changes with each file that an editor saves in it."""
    return old is None or (old != new and not stat.S_ISDIR(new.mode))


def _is_code(path: Path, state: _State) -> bool:
    is_program = stat.S_ISREG(state.mode) and bool(state.mode & 0o100) and not path.suffix
    return is_program or bool(_CODE.fullmatch(path.name))
