"""The agent's process: its environment, its port, and what it cannot read of ours."""

import os
import re
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import anyio
import anyio.to_thread
from anyio.abc import Process, SocketStream

from lzcres_cli.box.relay.exposure import exposed
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.core.processes import open_process, wait_for_exit
from lzcres_cli.mcp.proxy.forward import ProxyError
from lzcres_cli.mcp.proxy.listener import LOOPBACK, listen

URL_VARIABLE = "LZCRES_MCP_URL"
_PR_SET_DUMPABLE = 4
_POLL_SECONDS = 0.05
_FIRST_PROBE_SECONDS = 0.5
_EXPOSURE_SECONDS = 0.5


def protect_memory() -> bool:
    """Keep other processes of this user from reading our memory and environment. Only Linux can."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes  # some Python builds lack it

            return bool(ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, *[ctypes.c_ulong(0)] * 4) == 0)
    return False


def agent_environment(environ: Mapping[str, str], port: int, mcp_url: str) -> dict[str, str]:
    env = {name: value for name, value in environ.items() if not re.fullmatch(r"LZCRES_\w*TICKET", name)}
    if any(name.lower() in ("http_proxy", "all_proxy") for name in env):
        for name, other in (("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")):  # the URL is a secret
            hosts = environ.get(name) or environ.get(other)
            if hosts == "*":
                env[name] = hosts
            else:
                env[name] = f"{hosts},{LOOPBACK}" if hosts else LOOPBACK
    # An agent that listens on all addresses could be reached without the relay.
    return env | {"PORT": str(port), "LISTEN_ADDRESS": LOOPBACK, URL_VARIABLE: mcp_url}


class AgentProcess:
    """`wait` is how long a request waits for the agent to listen."""

    def __init__(self, command: Sequence[str], wait: float) -> None:
        with listen(0) as spare:
            self.port: int = spare.getsockname()[1]
        self._command = [word.replace("{port}", str(self.port)) for word in command]
        self._wait = wait
        self._process: Process | None = None
        self._origin: str | None = None

    @asynccontextmanager
    async def running(self, mcp_url: str) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            env = agent_environment(os.environ, self.port, mcp_url)
            try:
                self._process = await stack.enter_async_context(open_process(self._command, env=env))
            except OSError as error:
                message = _(
                    "Cannot start {program:.200}: {reason!s}.",
                    program=self._command[0],
                    reason=os_reason(error),
                )
                raise UsageError(
                    message,
                    _("Write the agent's command after `--`, with each word as its own argument."),
                ) from None
            yield

    async def exit_code(self) -> int:
        """Wait for the agent to exit. Raises UsageError if it can be reached without the relay."""
        assert self._process
        while True:
            with anyio.move_on_after(_EXPOSURE_SECONDS):
                return await wait_for_exit(self._process)
            if listener := await anyio.to_thread.run_sync(exposed, self._process.pid, self.port):
                message = _(
                    "The agent was stopped, because it listens on {address}, "
                    "where it can be reached without the relay.",
                    address=str(listener),
                )
                hint = _(
                    "Make it listen on 127.0.0.1, as with `--hostname 127.0.0.1`, "
                    "and on the port in `{port}` or PORT."
                )
                raise UsageError(message, hint)

    async def origin(self) -> str:
        """Wait until the agent answers, and return its address. Raises ProxyError if it does not listen."""
        deadline = time.monotonic() + self._wait
        timeout = _FIRST_PROBE_SECONDS
        while not self._origin:
            origin, answered = await self._probe(timeout)
            remaining = deadline - time.monotonic()
            if origin and (answered or remaining <= 0):
                self._origin = origin
            elif origin:
                timeout = min(2 * timeout, remaining)
            elif self._process and self._process.returncode is not None:
                raise ProxyError(502, _("The agent has exited. See the app's log."))
            elif remaining <= 0:
                message = _(
                    "The agent is not listening on its port after {seconds!s} seconds. Try again later. "
                    "If it uses a port of its own, pass it `{{port}}` or make it read PORT.",
                    seconds=f"{self._wait:g}",
                )
                raise ProxyError(503, message)
            else:
                await anyio.sleep(_POLL_SECONDS)
        return self._origin

    def unreachable(self) -> None:
        """Make requests wait again. Some agents restart their server when their settings change."""
        self._origin = None

    async def _probe(self, timeout: float) -> tuple[str | None, bool]:
        """The address that the agent listens on, if any, and whether it answered a request there.

        An open port is not enough: OpenCode never answers a request that arrives just after it opens one.
        """
        for address, host in ((LOOPBACK, LOOPBACK), ("::1", "[::1]")):  # `localhost` may mean either
            try:
                stream = await anyio.connect_tcp(address, self.port)
            except OSError:
                continue
            async with stream:
                with anyio.move_on_after(timeout) as waiting:
                    await _ask_options(stream, f"{host}:{self.port}")
            return f"http://{host}:{self.port}", not waiting.cancelled_caught
        return None, False


async def _ask_options(stream: SocketStream, host: str) -> None:
    """Return when the server has answered, or closed the connection."""
    with suppress(anyio.EndOfStream, anyio.BrokenResourceError):
        await stream.send(f"OPTIONS / HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n".encode())
        await stream.receive()
        with anyio.move_on_after(_POLL_SECONDS):  # some servers log an error if we hang up early
            while True:
                await stream.receive()
