"""Starts and monitors one server: a `--run` command or a sidecar."""

import importlib.util
import os
import re
import shutil
import sys
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Any

import anyio
import httpx2
from anyio.abc import ByteReceiveStream, Process, SocketAttribute

from lzcres_cli.author.dev.events import Emit, Notice, ServerOutput
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.processes import OWN_SCRIPTS, open_process, wait_for_exit
from lzcres_cli.mcp.proxy.listener import LOOPBACK, listen
from lzcres_cli.project.tree import display_path

START_SECONDS = 120
_NOTICE_AFTER_SECONDS = 10
_BUFFER_SECONDS = 1
_DRAIN_SECONDS = 0.2
_MAX_LINE_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class Launch:
    command: str | Sequence[str]
    name: str  # the command as messages show it
    label: str  # the prefix of its output
    folder: Path
    variables: Mapping[str, str]
    origin: str | None  # where it will listen, if that is fixed
    hint: str  # replaces the usual advice if it fails to start


class ServerProcess:
    def __init__(self, spec: Launch, on_origin: Callable[[str], None], emit: Emit) -> None:
        self._spec = spec
        self._on_origin = on_origin
        self._emit = emit
        self._origins = [spec.origin] if spec.origin else _free_origins()
        self._port = _socket_address(self._origins[0])[1]
        self._env = {**spec.variables, "PORT": str(self._port)}
        self._env.setdefault("PYTHONUNBUFFERED", "1")  # otherwise Python buffers output to a pipe
        self._env.setdefault("PYTHONIOENCODING", "utf-8")  # as on a box; Windows would use its code page
        self._buffer: list[str] | None = None
        self._missing = ""  # a Python module that the server failed to import
        on_origin(self._origins[0])

    async def run(self, on_ready: Callable[[], None]) -> None:
        """Run the server until cancelled. Raises CheckFailed if it exits."""
        if self._spec.origin and await _is_listening(self._spec.origin):
            message = _(
                "Cannot start {command}: another program is already listening at {origin!s}.",
                origin=self._spec.origin,
                command=self._spec.name,
            )
            hint = _("Stop that program, or omit `--run` to use it as the backend.")
            raise UsageError(message, hint)
        listened, code = await self._attempt(on_ready)
        if not listened and self._use_own_python():
            listened, code = await self._attempt(on_ready)
        self._flush()
        if listened:
            raise CheckFailed(_("{command} exited with code {code:d}.", command=self._spec.name, code=code))
        message = _(
            "{command} exited with code {code:d} before listening on port {port:d}.",
            command=self._spec.name,
            code=code,
            port=self._port,
        )
        raise CheckFailed(message, self._start_hint())

    async def _attempt(self, on_ready: Callable[[], None]) -> tuple[bool, int]:
        # Buffer the first lines, so that they can be discarded if the server is started again.
        self._buffer = []
        self._missing = ""
        pipes: dict[str, Any] = {"stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT}
        spec = self._spec
        drained = anyio.Event()
        async with (
            anyio.create_task_group() as reading,
            open_process(spec.command, cwd=spec.folder, env=self._env, **pipes) as process,
        ):
            assert process.stdout
            reading.start_soon(self._read, process.stdout, drained)
            listened = await self._wait_for_port(process)
            if listened:
                self._flush()
                on_ready()
            code = await wait_for_exit(process)
            with anyio.move_on_after(_DRAIN_SECONDS):  # a child of the server may keep the pipe open
                await drained.wait()
        return listened, code

    async def _wait_for_port(self, process: Process) -> bool:
        started = time.monotonic()
        notified = False
        hint = _("The server must listen on $PORT. If it uses a fixed port, also pass `--backend`.")
        while process.returncode is None:
            for origin in self._origins:
                if await _is_listening(origin):
                    self._on_origin(origin)
                    return True
            waited = time.monotonic() - started
            if waited > _BUFFER_SECONDS:
                self._flush()
            if waited > _NOTICE_AFTER_SECONDS and not notified:
                message = _(
                    "Still waiting for {command} to listen on port {port:d}. {hint!s}",
                    command=self._spec.name,
                    port=self._port,
                    hint=hint,
                )
                self._emit(Notice(message))
                notified = True
            if waited > START_SECONDS:
                message = _(
                    "{command} did not listen on port {port:d} within {seconds:d} seconds.",
                    command=self._spec.name,
                    port=self._port,
                    seconds=START_SECONDS,
                )
                raise CheckFailed(message, hint)
            await anyio.sleep(0.05)
        return False

    async def _read(self, pipe: ByteReceiveStream, drained: anyio.Event) -> None:
        # Shielded, so that a server's last lines are shown. The pipe is closed when the server has stopped.
        with anyio.CancelScope(shield=True):
            async for line in _lines(pipe):
                self._on_line(line.decode(errors="backslashreplace").rstrip("\r"))
        drained.set()

    def _on_line(self, line: str) -> None:
        if line.strip():  # only the last line explains why it exited
            missing = re.search(r": No module named '?(\w[\w.]*)", line)
            self._missing = missing[1] if missing else ""
        if self._buffer is None:
            self._emit(ServerOutput(self._spec.label, line))
        else:
            self._buffer.append(line)

    def _flush(self) -> None:
        lines = self._buffer or []
        self._buffer = None
        for line in lines:
            self._emit(ServerOutput(self._spec.label, line))

    def _use_own_python(self) -> bool:
        """Put lzcres's Python first on PATH if it has the missing module. Returns whether it did.

        With pipx or an inactive venv, the `python` on PATH does not have lzcres's dependencies.
        """
        ours = shutil.which("python", path=OWN_SCRIPTS)
        if not (self._missing and ours) or shutil.which("python", path=self._env["PATH"]) == ours:
            return False
        if not _installed(self._missing.partition(".")[0]):
            return False
        message = _(
            "The Python on PATH has no module `{module!s}`. Retrying {command} with {python!s}",
            module=self._missing,
            command=self._spec.name,
            python=ours,
        )
        self._emit(Notice(message))
        self._env["PATH"] = OWN_SCRIPTS + os.pathsep + self._env["PATH"]
        return True

    def _start_hint(self) -> str:
        if self._spec.hint:
            return self._spec.hint
        if self._missing:
            return _(
                "Install the app's requirements, including `{module!s}`, in a venv and activate it.",
                module=self._missing,
            )
        if sys.platform == "win32" and re.search(r"\$\{?PORT\b", self._spec.name):
            return _("Windows runs the command with cmd. Write `%PORT%` instead of `$PORT`.")
        hint = _(
            "The command ran in {folder}. It must stay in the foreground and listen on $PORT.",
            folder=display_path(self._spec.folder),
        )
        return sentences(
            hint, _("It has a home of its own. To give it a variable of your shell, pass `--env NAME`.")
        )


def _installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except (ImportError, ValueError):
        return False


async def _lines(pipe: ByteReceiveStream) -> AsyncIterator[bytes]:
    """The lines until the pipe is closed. A very long one comes in parts."""
    rest = b""
    with suppress(anyio.ClosedResourceError):
        async for chunk in pipe:
            *lines, rest = (rest + chunk).split(b"\n")
            for line in lines:
                yield line
            if len(rest) > _MAX_LINE_BYTES:
                yield rest
                rest = b""
    if rest:
        yield rest


def _free_origins() -> list[str]:
    """The IPv4 and IPv6 origins for a free port. A server that binds `localhost` may use either."""
    with listen(0) as spare:
        port = spare.getsockname()[1]
    return [f"http://{LOOPBACK}:{port}", f"http://[::1]:{port}"]


def _socket_address(origin: str) -> tuple[str, int]:
    url = httpx2.URL(origin)
    return url.host, url.port or (443 if url.scheme == "https" else 80)


async def _is_listening(origin: str) -> bool:
    try:
        with anyio.fail_after(1):
            stream = await anyio.connect_tcp(*_socket_address(origin))
        async with stream:
            # If nothing is listening, a socket can connect to itself by being assigned the same port.
            return stream.extra(SocketAttribute.local_address) != stream.extra(SocketAttribute.remote_address)
    except (OSError, anyio.TypedAttributeLookupError):
        return False
