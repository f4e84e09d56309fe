"""A session with a server that reads and writes one message a line. The caller owns the process."""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import anyio
import httpx2

from lzcres_cli.core import jsontext
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client import network, replies
from lzcres_cli.mcp.client.channels import Channel, Pending, Receiver
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.exchange import STDIO_SCHEME, Exchange, parse_json
from lzcres_cli.mcp.client.failure import Failure, RpcError
from lzcres_cli.mcp.client.handshake import discover, initialize
from lzcres_cli.mcp.client.replies import Reply
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.client.wire import Identity, Wire, background

Write = Callable[[bytes], Awaitable[None]]


@asynccontextmanager
async def open_stdio(
    name: str,
    write: Write,
    lines: AsyncIterable[bytes],
    *,
    timeout: float = 60,
    identity: Identity | None = None,
) -> AsyncIterator[Session]:
    """A session over the pipes of the server called `name`. `timeout` limits the handshake.

    Once `lines` ends, `session.channel.closed` is true and every request raises Failure.
    """
    target = Target("", name, "", "url", f"{STDIO_SCHEME}:", "url", None, Connection(timeout=timeout))
    async with background() as tasks:
        session = _StdioSession(Wire(target, tasks, identity), write, lines)
        with anyio.move_on_after(timeout) as scope:
            try:  # `initialize` comes first, because older servers exit on an unknown first message
                await initialize(session)
            except RpcError as error:
                if not await discover(session):
                    raise error from None
        if scope.cancelled_caught:
            raise network.no_response(target)
        yield session


class _Stdio(Channel):
    def __init__(self, wire: Wire, url: httpx2.URL, receiver: Receiver, write: Write) -> None:
        super().__init__(wire, url, receiver)
        self._write = write
        self._writing = anyio.Lock()
        self._pending = Pending()
        self._exchange = Exchange(wire.target.connection, httpx2.Request("POST", url))

    async def read(self, lines: AsyncIterable[bytes]) -> None:
        with self._reading, suppress(OSError, anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for line in lines:
                try:
                    message = parse_json(line, strict=False)
                except ValueError:  # many servers print log lines too
                    continue
                if not isinstance(message, dict) or "jsonrpc" not in message:
                    continue
                reply = Reply(message, self._exchange)
                if reply.is_response:
                    self._pending.deliver(reply)
                elif "id" in message:  # answering may wait for the pipe, which must not stop the reading
                    self.wire.tasks.start_soon(self._receiver, self, message)
                else:
                    await self._receiver(self, message)
        self.closed = True
        self._pending.fail_all(self._exited())

    def _exited(self) -> Failure:
        message = _("{provider!s} exited without answering.", provider=self.wire.target.name)
        return Failure("no-response", message, _("Check the server's log for a crash."))

    async def notify(self, message: JsonObject, headers: Mapping[str, str] | None = None) -> None:
        try:
            async with self._writing:
                if self.closed:
                    raise self._exited()
                await self._write(jsontext.dumps(message).encode() + b"\n")
        except (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError):
            raise self._exited() from None

    async def request(self, message: JsonObject, headers: Mapping[str, str]) -> Reply:
        with self._pending.expecting(message) as response:
            await self.notify(message)
            reply = await response()
        exchange = replace(self._exchange, rpc_method=message["method"])
        return replies.checked(self.wire, message, Reply(reply.message, exchange))


class _StdioSession(Session):
    """It has one channel for life, so it is never renewed."""

    def __init__(self, wire: Wire, write: Write, lines: AsyncIterable[bytes]) -> None:
        super().__init__(wire)
        channel = _Stdio(wire, self._url, self._receive, write)
        self.channel = channel
        wire.tasks.start_soon(channel.read, lines)

    async def initialize(self, request: JsonObject, try_sse: bool = True) -> Reply:
        reply = await self.channel.request(request, {})
        self.greeting = reply.result()
        self.version = str(self.greeting.get("protocolVersion"))
        return reply

    async def _send_in_session(self, request: JsonObject, headers: dict[str, str]) -> Reply:
        return await self._send_once(self.channel, request)
