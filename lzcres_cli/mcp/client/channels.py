"""The interface of a transport, and Streamable HTTP."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectSendStream

from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client import replies, responses
from lzcres_cli.mcp.client.exchange import Exchange
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.replies import Reply
from lzcres_cli.mcp.client.wire import Body, Wire, awaited
from lzcres_cli.mcp.protocol.headers import SESSION_HEADER, fits_header, stated_version

Receiver = Callable[["Channel", JsonObject], Coroutine[None, None, None]]
_MAX_PAUSE = 30.0
_RESUME_ATTEMPTS = 3


class Channel(ABC):
    """A transport. Requests and notifications from the server go to `receiver`."""

    closed = False

    def __init__(self, wire: Wire, url: httpx2.URL, receiver: Receiver) -> None:
        self.wire = wire
        self.url = url  # it follows redirects
        self._receiver = receiver
        self.headers = {"Accept": wire.identity.headers.get("Accept", "application/json, text/event-stream")}
        self._reading = anyio.CancelScope()

    @abstractmethod
    async def request(self, message: JsonObject, headers: Mapping[str, str]) -> Reply:
        """Send a request once. Returns its result or error, or raises Failure."""

    @abstractmethod
    async def notify(self, message: JsonObject, headers: Mapping[str, str] | None = None) -> None:
        """Send a notification, or the response to a server's request."""

    async def listen(self) -> bool:
        """Receive messages that belong to no request. Returns True if the server ended the session."""
        return False

    def close(self) -> None:
        self.closed = True
        self._reading.cancel()
        self.wire.sessions.pop(self.headers.get(SESSION_HEADER, ""), None)


class HttpChannel(Channel):
    @abstractmethod
    async def _post(self, message: JsonObject, headers: Mapping[str, str]) -> Body: ...

    async def notify(self, message: JsonObject, headers: Mapping[str, str] | None = None) -> None:
        body = await self._post(message, headers or {})
        await body.skim()

    async def _accepted(self, body: Body) -> Body:
        if not body.exchange.succeeded:
            await body.skim()
            raise responses.http_error(self.wire.target, body.exchange)
        return body

    async def _reply_in(self, event: httpx2.ServerSentEvent, exchange: Exchange) -> Reply | None:
        """The event's message if it is a response. Any other message goes to the receiver."""
        if event.event != "message" or not event.data.strip():
            return None
        reply = replies.parse(self.wire, event.data, exchange)
        if reply.is_response:
            return reply
        await self._receiver(self, reply.message)
        awaited.set(exchange)
        return None


class Pending:
    """The requests that wait for responses on a stream that they all share."""

    def __init__(self) -> None:
        self._waiting: dict[str, MemoryObjectSendStream[Reply | Failure]] = {}

    @contextmanager
    def expecting(self, request: JsonObject) -> Iterator[Callable[[], Awaitable[Reply]]]:
        """Register a request before it is sent. Yields a function that waits for its response."""

        async def response() -> Reply:
            outcome = await receiver.receive()
            if isinstance(outcome, Failure):
                raise outcome
            return outcome

        key = str(request["id"])
        sender, receiver = anyio.create_memory_object_stream[Reply | Failure](1)
        with sender, receiver:
            self._waiting[key] = sender
            try:
                yield response
            finally:
                self._waiting.pop(key, None)

    def deliver(self, reply: Reply, any_id: bool = False) -> None:
        """With `any_id`, a single waiting request gets the response even if the ids differ."""
        key = str(reply.message.get("id"))
        # An unknown id is usually a late response to a cancelled request.
        if key not in self._waiting and len(self._waiting) == 1 and (any_id or key == "None"):
            key = next(iter(self._waiting))
        if key in self._waiting:
            self._waiting.pop(key).send_nowait(reply)

    def fail_all(self, failure: Failure) -> None:
        while self._waiting:
            self._waiting.popitem()[1].send_nowait(failure)


@dataclass(slots=True)
class _Position:
    """Where to resume a stream, and after how many seconds."""

    event_id: str = ""
    pause: float = 1.0

    def advance(self, event: httpx2.ServerSentEvent) -> None:
        if fits_header(event.id):
            self.event_id = event.id
        if event.retry is not None:
            self.pause = max(min(event.retry, _MAX_PAUSE * 1000), 50) / 1000


class Streamable(HttpChannel):
    """Streamable HTTP: each message is a POST, answered with JSON or with an event stream."""

    async def _post(self, message: JsonObject, headers: Mapping[str, str]) -> Body:
        body = await self.wire.send("POST", self.url, {**self.headers, **headers}, message)
        if body.exchange.status not in range(300, 400):
            self.url = body.exchange.request.url
        return await self._accepted(body)

    async def _get(self, position: _Position) -> Body:
        headers = self.headers | {"Accept": "text/event-stream"}
        if position.event_id:
            headers["Last-Event-ID"] = position.event_id
        return await self._accepted(await self.wire.send("GET", self.url, headers, None))

    async def request(self, message: JsonObject, headers: Mapping[str, str]) -> Reply:
        position = _Position()
        async with await self._post(message, headers) as body:
            exchange = body.exchange
            if message["method"] == "initialize" and (session := exchange.headers.get(SESSION_HEADER)):
                if not fits_header(session):
                    raise replies.bad_session_id(exchange, session)
                self.headers[SESSION_HEADER] = session
                self.wire.sessions[session] = (self.url, self.headers)
            if exchange.streams:
                reply = await self._read(body, position)
            else:
                reply = replies.parse_body(self.wire, await body.read(), exchange)
        if reply is None and position.event_id and not stated_version(message):  # 2026-07-28 cannot resume
            reply = await self._resume(position, exchange)
        if reply is None:
            raise replies.missing(exchange)
        return replies.checked(self.wire, message, reply)

    async def _read(self, body: Body, position: _Position) -> Reply | None:
        """Read a stream up to its first response. Returns None if it ends, or breaks but can be resumed."""
        try:
            async for event in body.events():
                position.advance(event)
                if event.event == "endpoint" and body.exchange.request.method == "POST":
                    raise responses.not_mcp(body.exchange)  # a legacy SSE server that ignores the method
                if reply := await self._reply_in(event, body.exchange):
                    return reply
        except Failure:
            if not (body.exchange.interrupted and position.event_id):
                raise
        return None

    async def _resume(self, position: _Position, first: Exchange) -> Reply | None:
        """Poll for the response to a request whose stream ended early. The request is not sent again."""
        failures = 0
        while failures < _RESUME_ATTEMPTS:
            await anyio.sleep(position.pause)
            try:
                body = await self._get(position)
            except Failure as failure:
                failures += 1
                if failure.cause in ("unreachable", "no-response", "backend-down"):
                    continue
                break
            failures = 0
            body.exchange.rpc_method = first.rpc_method
            async with body:
                if not body.exchange.streams:
                    break
                if reply := await self._read(body, position):
                    return reply
        return None

    async def listen(self) -> bool:
        position = _Position()
        failures = 0
        opened = False
        with self._reading:
            while True:
                try:
                    async with await self._get(position) as body:
                        if not body.exchange.streams:
                            break
                        failures = 0
                        opened = True
                        await self._read(body, position)
                except LzcresError as error:
                    seen = error.exchange if isinstance(error, Failure) else None
                    if seen and seen.status in (400, 404, 405, 501):
                        return opened and seen.status == 404 and SESSION_HEADER in self.headers
                    failures = min(failures + 1, 10)
                await anyio.sleep(min(position.pause * 2**failures, _MAX_PAUSE))
        return False
