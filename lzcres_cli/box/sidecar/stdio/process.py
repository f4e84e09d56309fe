"""One process of a stdio server, and the session with it."""

import os
import shutil
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from subprocess import PIPE

import anyio
from anyio.abc import ByteReceiveStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream

from lzcres_cli.box.sidecar.source import Setup
from lzcres_cli.box.sidecar.wrapped import list_tools
from lzcres_cli.core.errors import CheckFailed, LzcresError, innermost
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.core.processes import open_process
from lzcres_cli.core.safe import printable, quoted
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.stdio import open_stdio
from lzcres_cli.mcp.protocol.tool import ServedTool

START_SECONDS = 60
_MAX_LINE_BYTES = 32 << 20
_MAX_LOG_LINE = 2000
# What programs need to run at all. The rest of our environment may contain credentials.
_INHERITED = (
    "PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR",
    "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERPROFILE",
    "APPDATA", "LOCALAPPDATA",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Program:
    """How to start the server."""

    command: list[str]
    env: dict[str, str]
    idle: float  # the seconds after which an unused process is stopped
    setup: Setup

    def environment(self, user: str) -> dict[str, str]:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        return inherited | {name: self.setup.secrets.fill(value, user) for name, value in self.env.items()}

    def exists(self) -> bool:
        name = self.command[0]
        located = self.setup.folder / name if os.path.dirname(name) else name
        return shutil.which(located, path=self.environment("").get("PATH")) is not None


class StdioProcess:
    def __init__(self, program: Program, user: str, on_change: Callable[[str], None]) -> None:
        self.user = user
        self.requests = 0  # in progress
        self.last_used = time.monotonic()
        self.ended = anyio.Event()  # the process and its descendants are gone
        self._program = program
        self._secrets = program.setup.secrets
        self._on_change = on_change
        self._session: Session | None = None
        self._child: Process | None = None
        self._tools: list[ServedTool] | None = None
        self._changes = 0
        self._failure = _("{program} stopped before it answered.", program=program.command[0])
        self._last_line = ""  # of its stderr
        self._settled = anyio.Event()  # it has a session, or never will
        self._scope = anyio.CancelScope()

    @property
    def alive(self) -> bool:
        """Whether it is starting or running."""
        closed = self._session is not None and self._session.channel.closed
        exited = self._child is not None and self._child.returncode is not None
        return not (closed or exited or self._scope.cancel_called or self.ended.is_set())

    def stop(self) -> None:
        self._scope.cancel()

    async def session(self) -> Session:
        await self._settled.wait()
        if self._session is None:
            raise CheckFailed(self._failure, self._last_line)
        return self._session

    async def tools(self) -> list[ServedTool]:
        if self._tools is not None:
            return self._tools
        changes = self._changes
        tools = await list_tools(await self.session(), self._secrets)
        if changes == self._changes:
            self._tools = tools
        return tools

    async def run(self) -> None:
        """Run the program until it exits or is stopped."""
        program = self._program
        try:
            with self._scope:
                async with open_process(
                    program.command,
                    env=program.environment(self.user),
                    cwd=program.setup.folder,
                    grace=2,
                    daemons=True,
                    stdin=PIPE,
                    stdout=PIPE,
                    stderr=PIPE,
                ) as child:
                    self._child = child
                    await self._attend(child)
        except* OSError as errors:
            error = innermost(errors)
            assert isinstance(error, OSError)
            self._failure = _(
                "Cannot start {program}: {reason!s}.", program=program.command[0], reason=os_reason(error)
            )
        except* LzcresError as errors:
            self._failure = str(innermost(errors))
        except* Exception as errors:  # one user's process must not take the others down
            self._failure = _("lzcres hit a bug: {error!s}", error=type(innermost(errors)).__name__)
            program.setup.log(self._failure)
        finally:
            self._settled.set()
            self.ended.set()

    async def _attend(self, child: Process) -> None:
        """Talk to the process, and log its stderr. Its last words often say why it stopped."""
        assert child.stdin and child.stderr
        logging = anyio.CancelScope(shield=True)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._log, child.stderr, logging)
            try:
                await self._talk(child)
            finally:
                logging.deadline = anyio.current_time() + 0.5
                await anyio.aclose_forcefully(child.stdin)  # the polite way to stop a stdio server

    async def _talk(self, child: Process) -> None:
        assert child.stdin and child.stdout
        name = quoted(self._program.command[0])
        async with open_stdio(name, child.stdin.send, _lines(child.stdout), timeout=START_SECONDS) as session:
            self._session = session
            session.on_message = self._receive
            session.listen()
            self._settled.set()
            while not session.channel.closed and child.returncode is None:
                with anyio.move_on_after(0.5):
                    await child.wait()
                if not self.requests and time.monotonic() - self.last_used >= self._program.idle:
                    self.stop()
            await anyio.sleep(0.1)  # its last responses may still be in the pipe

    async def _log(self, stderr: ByteReceiveStream, scope: anyio.CancelScope) -> None:
        with scope:
            async for line in _lines(stderr):
                text = self._secrets.hide(line[: 4 * _MAX_LOG_LINE].decode(errors="replace").rstrip())
                if text:
                    self._last_line = printable(text[:_MAX_LOG_LINE])
                    self._program.setup.log(self._last_line)
            async for _chunk in stderr:  # after a line that is too long; a full pipe would block it
                pass

    def _receive(self, message: JsonObject) -> None:
        if message.get("method") == "notifications/tools/list_changed":
            self._tools = None
            self._changes += 1
            self._on_change(self.user)


async def _lines(stream: ByteReceiveStream) -> AsyncIterator[bytes]:
    """Lines until the stream ends, or one is too long."""
    buffered = BufferedByteReceiveStream(stream)
    try:
        while True:
            yield await buffered.receive_until(b"\n", _MAX_LINE_BYTES)
    except anyio.IncompleteRead:
        yield buffered.buffer
    except anyio.DelimiterNotFound:
        return
