"""One process of a stdio server, and the session with it."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio

from lzcres_cli.box.sidecar.token import Token
from lzcres_cli.core.errors import CheckFailed, LzcresError, innermost
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.core.processes import running_async, wait_for_exit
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
    """How to start the server. `log` gets each line of its stderr."""

    command: list[str]
    env: dict[str, str]
    folder: Path
    token: Token
    log: Callable[[str], None]

    def environment(self, user: str) -> dict[str, str]:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        return inherited | {name: self.token.fill(value, user) for name, value in self.env.items()}


class StdioProcess:
    """Starts the program at once. `task` ends when the process and its descendants are gone."""

    def __init__(self, program: Program, user: str, on_change: Callable[[str], None]) -> None:
        self.user, self.requests, self.last_used = user, 0, time.monotonic()
        self._program, self._on_change = program, on_change
        self._session: Session | None = None
        self._stdin: asyncio.StreamWriter | None = None
        self._tools: list[ServedTool] | None = None
        self._changes = 0
        self._failure = _("{program} stopped before it answered.", program=program.command[0])
        self._last_line, self._settled, self._scope = "", asyncio.Event(), anyio.CancelScope()
        self.task = asyncio.create_task(self._run())

    @property
    def alive(self) -> bool:
        """Whether it is starting or running."""
        closed = self._session is not None and self._session.channel.closed
        # A broken stdin is the first sign of an exit, before the channel has read to the end.
        broken = self._stdin is not None and self._stdin.is_closing()
        return not (closed or broken or self._scope.cancel_called or self.task.done())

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
        changes, found = self._changes, await (await self.session()).list_tools()
        tools = [ServedTool(_definition(each, self._program.token)) for each in found]
        if changes == self._changes:
            self._tools = tools
        return tools

    async def _run(self) -> None:
        program, pipe = self._program, asyncio.subprocess.PIPE
        pipes: dict[str, Any] = {"stdin": pipe, "stdout": pipe, "stderr": pipe, "limit": _MAX_LINE_BYTES}
        try:
            with self._scope:
                env = program.environment(self.user)
                async with running_async(
                    program.command, env=env, cwd=program.folder, grace=2, **pipes
                ) as child:
                    await self._talk(child)
        except* OSError as errors:
            message, error = _("Cannot start {program}: {reason}."), innermost(errors)
            assert isinstance(error, OSError)
            self._failure = message.format(program=quoted(program.command[0]), reason=os_reason(error))
        except* LzcresError as errors:
            self._failure = program.token.hide(str(innermost(errors)))
        finally:
            self._settled.set()

    async def _talk(self, child: "asyncio.subprocess.Process") -> None:
        assert child.stdin and child.stdout and child.stderr
        stdin = self._stdin = child.stdin

        async def write(data: bytes) -> None:
            stdin.write(data)
            await stdin.drain()

        logging = asyncio.create_task(self._log(child.stderr))
        try:
            name, lines = quoted(self._program.command[0]), _lines(child.stdout)
            async with open_stdio(name, write, lines, timeout=START_SECONDS) as session:
                self._session, session.on_message = session, self._receive
                session.listen()
                self._settled.set()
                while not session.channel.closed and child.returncode is None:
                    with anyio.move_on_after(0.5):
                        await wait_for_exit(child)
                await asyncio.sleep(0.1)  # its last responses may still be in the pipe
        finally:
            stdin.close()  # the polite way to stop a stdio server
            with anyio.CancelScope(shield=True):
                await asyncio.wait([logging], timeout=0.5)
            logging.cancel()

    async def _log(self, stderr: asyncio.StreamReader) -> None:
        while not stderr.at_eof():
            async for line in _lines(stderr):
                text = self._program.token.hide(line[: 4 * _MAX_LOG_LINE].decode(errors="replace").rstrip())
                if text:
                    self._last_line = printable(text[:_MAX_LOG_LINE])
                    self._program.log(self._last_line)

    def _receive(self, message: JsonObject) -> None:
        if message.get("method") == "notifications/tools/list_changed":
            self._tools, self._changes = None, self._changes + 1
            self._on_change(self.user)


def _definition(tool: JsonObject, token: Token) -> JsonObject:
    """Without `outputSchema`: a truncated or masked result would break it, and clients would reject it."""
    masked = {key: token.hide(value) for key, value in tool.items() if key != "outputSchema"}
    return masked | {"name": tool["name"]}


async def _lines(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    """Lines until the stream ends, or one is too long."""
    with suppress(ValueError):
        async for line in stream:
            yield line
