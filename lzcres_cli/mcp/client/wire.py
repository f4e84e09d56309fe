"""HTTP to one provider. Exchanges are recorded, and time, bytes and redirects are limited."""

import math
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

import anyio
import httpx2
from anyio.abc import TaskGroup

from lzcres_cli import __version__
from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import LzcresError, innermost
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client import network, redirects
from lzcres_cli.mcp.client.exchange import KEPT_BYTES, Exchange
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.client.transport import MAX_REPLY_BYTES, http_client, resolve_route
from lzcres_cli.mcp.protocol.headers import SESSION_HEADER, fits_header
from lzcres_cli.mcp.protocol.messages import LEGACY_VERSIONS, Quirk

MAX_STRICT_BYTES = 16 * 1024 * 1024  # all responses together
MAX_REDIRECTS = 5
T = TypeVar("T")

# The exchange that the current task is waiting for, which a timeout is reported against.
awaited: ContextVar[Exchange | None] = ContextVar("awaited", default=None)


@dataclass(frozen=True, slots=True)
class Identity:
    """How the client presents itself. `version` is the one that `initialize` asks for."""

    info: JsonObject = field(default_factory=lambda: {"name": "lzcres", "version": __version__})
    capabilities: JsonObject = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    version: str = LEGACY_VERSIONS[-1]
    first_id: int = 1

    @property
    def offer(self) -> JsonObject:
        """The parameters of `initialize`."""
        return {"protocolVersion": self.version, "capabilities": self.capabilities, "clientInfo": self.info}


@asynccontextmanager
async def background() -> AsyncIterator[TaskGroup]:
    """A task group for streams. It is cancelled on exit, and raises exceptions without a group."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
            tasks.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        error = innermost(group)
        raise error from error.__cause__


@dataclass(slots=True)
class Body:
    """The unread body of a response. Use with `async with`."""

    wire: "Wire"
    exchange: Exchange
    response: httpx2.Response

    async def __aenter__(self) -> "Body":
        return self

    async def __aexit__(self, *_error: object) -> None:
        with anyio.CancelScope(shield=True):
            await self.response.aclose()

    async def _chunks(self) -> AsyncIterator[bytes]:
        wire = self.wire
        exchange = self.exchange
        try:
            async for chunk in self.response.aiter_bytes():
                exchange.body += chunk[: KEPT_BYTES - len(exchange.body)]
                wire.bytes_read += len(chunk)
                if wire.strict and wire.bytes_read > MAX_STRICT_BYTES:
                    message = _("The server sent more than {limit:d} MiB.", limit=MAX_STRICT_BYTES >> 20)
                    hint = _(
                        "Make sure that every response ends, and keep lists small: "
                        "a model must read every tool."
                    )
                    raise Failure("bad-response", message, hint, exchange)
                yield chunk
        except httpx2.RequestError as error:
            exchange.interrupted = isinstance(error, httpx2.NetworkError | httpx2.RemoteProtocolError)
            raise network.broken(wire.target, exchange, error) from None

    async def read(self) -> bytes:
        return b"".join([chunk async for chunk in self._chunks()])

    async def skim(self) -> None:
        """Record the start of the body as evidence, without waiting long, and close it."""
        async with self:
            with anyio.move_on_after(min(1, self.wire.time_left / 2)), suppress(Failure):
                async for _chunk in self._chunks():
                    if len(self.exchange.body) >= KEPT_BYTES:
                        break

    async def events(self) -> AsyncIterator[httpx2.ServerSentEvent]:
        headers = {"Content-Type": "text/event-stream; charset=utf-8-sig"}
        counted = httpx2.Response(200, headers=headers, content=self._chunks(), request=self.exchange.request)
        try:
            async for event in httpx2.EventSource(counted, max_event_size=MAX_REPLY_BYTES):
                yield event
        except httpx2.SSEError as error:
            raise network.broken(self.wire.target, self.exchange, error) from None


class Wire:
    """The connections to one provider. Any number of tasks may use it at once; `close` it at the end.

    A `strict` wire is for diagnosis: it keeps every exchange, fails on what only some clients
    accept, and its sessions do not recover from failures.
    """

    def __init__(
        self, target: Target, tasks: TaskGroup, identity: Identity | None = None, *, strict: bool = False
    ) -> None:
        self.target = target
        self.tasks = tasks
        self.strict = strict
        self.identity = identity or Identity()
        self.timeout = target.connection.timeout
        self.deadline = math.inf
        self.bytes_read = 0
        self.observer: Callable[[Exchange], None] = lambda _exchange: None  # once connected, once answered
        self.exchanges: deque[Exchange] = deque(maxlen=None if strict else 16)
        self.redirects: deque[tuple[Exchange, httpx2.URL]] = deque(maxlen=100)  # those that were followed
        self.sessions: dict[str, tuple[httpx2.URL, dict[str, str]]] = {}  # open ones, and how to end them
        self.quirks: dict[Quirk, str] = {}  # each with the method whose response first had it
        self.http: httpx2.AsyncClient | None = None

    @property
    def time_left(self) -> float:
        return self.deadline - anyio.current_time()

    @property
    def short_wait(self) -> float:
        """The timeout for a request that a working server may leave unanswered."""
        return min(3, self.timeout * 0.3)

    async def start(self) -> httpx2.AsyncClient:
        """Choose the route, if that has not been done. Sends nothing."""
        if self.http is None:
            self.target = await resolve_route(self.target)
            self.http = self.http or http_client(self.target)
        return self.http

    async def within(self, seconds: float, work: Awaitable[T]) -> T:
        """Await `work`. On timeout, raise a Failure that says how far its last exchange got."""
        awaited.set(None)
        with anyio.move_on_after(min(seconds, self.time_left)):
            return await work
        raise network.timed_out(self.target, awaited.get(), self.exchanges, self.timeout)

    async def send(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], body: JsonObject | None
    ) -> Body:
        """Send a request, and follow the redirects that keep its method and its origin."""
        for _hop in range(MAX_REDIRECTS):
            response = await self._send_once(method, url, headers, body)
            onward = redirects.onward_url(response.exchange)
            if onward is None:
                return response
            await response.skim()
            self.redirects.append((response.exchange, onward))
            url = onward
        raise redirects.redirect_loop(response.exchange)

    async def _send_once(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], body: JsonObject | None
    ) -> Body:
        async def trace(event: str, _details: object) -> None:
            if event.endswith("send_request_headers.started"):
                exchange.connected = True
                self.observer(exchange)

        http = await self.start()
        if http.is_closed:  # background streams run until their task group ends, which is after `close`
            raise network.closed(self.target)
        content = None if body is None else jsontext.dumps(body).encode()
        headers = {**self.identity.headers, **headers}
        if content:
            headers["Content-Type"] = "application/json"
        request = http.build_request(method, url, headers=headers, content=content)
        request.extensions["trace"] = trace
        exchange = Exchange(self.target.connection, request, (body or {}).get("method", ""))
        awaited.set(exchange)
        self.exchanges.append(exchange)
        try:
            response = await http.send(request, stream=True)
        except (httpx2.RequestError, httpx2.InvalidURL, OSError, UnicodeError) as error:
            raise network.broken(self.target, exchange, error) from None
        exchange.status = response.status_code
        exchange.headers = response.headers
        exchange.seconds = time.monotonic() - exchange.started
        self.observer(exchange)
        # Some servers open a session even for a request that they reject.
        session = response.headers.get(SESSION_HEADER)
        if fits_header(session) and SESSION_HEADER not in headers:
            self.sessions.setdefault(session, (url, {SESSION_HEADER: session}))
        return Body(self, exchange, response)

    async def close(self, seconds: float = 1) -> None:
        """End the open sessions, even when cancelled. Errors are ignored: DELETE is optional."""
        with anyio.move_on_after(seconds, shield=True):
            while self.sessions:
                url, headers = self.sessions.popitem()[1]
                with suppress(LzcresError):
                    body = await self._send_once("DELETE", url, headers, None)
                    await body.skim()
        if self.http:
            with anyio.CancelScope(shield=True):
                await self.http.aclose()
