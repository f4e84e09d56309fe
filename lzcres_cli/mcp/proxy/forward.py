"""Forwards a request to a backend and streams the response back, without buffering either."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import anyio
import httpcore2
import httpx2
from starlette.requests import ClientDisconnect, Request
from starlette.types import Send

from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.client.wire import background
from lzcres_cli.mcp.proxy.websocket import TakeOver, websocket_upgrade

RawHeaders = list[tuple[bytes, bytes]]
_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection"
    b" te trailer transfer-encoding upgrade".split()
)
_UPGRADE = [(b"Connection", b"Upgrade"), (b"Upgrade", b"websocket")]
_CONNECT_SECONDS = 10
_CHUNK_BYTES = 1 << 16


class ProxyError(Exception):
    """The request gets an error response instead of the backend's. The client has received nothing yet.

    `sent` is False if the backend did not accept the connection, so the request can be forwarded again.
    """

    def __init__(self, status: int, reason: str, *, sent: bool = True) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.sent = sent


@dataclass(slots=True)
class Destination:
    """Where to send a request, and how to change its headers."""

    origin: str
    path: str  # with the query string
    host: str
    remove_headers: set[str] = field(default_factory=set)  # in lowercase
    add_headers: dict[str, str] = field(default_factory=dict)
    response_headers: dict[str, str] = field(default_factory=dict)  # these replace the backend's


def request_target(request: Request) -> str:
    """The path and query string, exactly as the client sent them."""
    target: bytes = request.scope["raw_path"]
    if query := request.scope["query_string"]:
        target += b"?" + query
    return target.decode("latin-1")


class Proxy:
    def __init__(self) -> None:
        # Unlike a client, a transport adds no cookies, proxies, redirects or headers. Connections are
        # not reused, so a backend that restarts or closes an idle one cannot fail the next request.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        self._transport = httpx2.AsyncHTTPTransport(limits=limits, trust_env=False)

    async def forward(
        self, request: Request, send: Send, destination: Destination, on_response: Callable[[int], None]
    ) -> None:
        """Forward one request, and call `on_response` with the backend's status.

        Cancels the backend's request if the client disconnects. Raises ProxyError if the backend fails.
        A WebSocket needs a server with `UpgradableProtocol`, and returns when either side closes it.
        """
        received = anyio.Event()

        async def body() -> AsyncIterator[bytes]:
            async for chunk in request.stream():
                yield chunk
            received.set()

        async def wait_for_disconnect() -> None:
            await received.wait()
            while (await request.receive())["type"] != "http.disconnect":
                pass

        has_body = "content-length" in request.headers or "transfer-encoding" in request.headers
        if not has_body:
            received.set()
        take_over = websocket_upgrade(request)
        headers = _request_headers(request, destination)
        if take_over:
            headers += _UPGRADE
        outgoing = httpx2.Request(
            request.method,
            destination.origin,
            headers=headers,
            content=body() if has_body else None,
            # `target` sends the path as is, without normalizing dot segments or escapes.
            extensions={"target": destination.path.encode(), "timeout": {"connect": _CONNECT_SECONDS}},
        )
        exchange = partial(self._send, outgoing, send, destination, on_response, take_over)
        await _race(exchange, wait_for_disconnect)

    async def _send(
        self,
        outgoing: httpx2.Request,
        send: Send,
        destination: Destination,
        on_response: Callable[[int], None],
        take_over: TakeOver | None,
    ) -> None:
        try:
            response = await self._transport.handle_async_request(outgoing)
        except ClientDisconnect:
            return
        except httpx2.TransportError as error:
            reason = _(
                "No response from the backend at {origin!s}: {reason!s}",
                origin=destination.origin,
                reason=str(error) or type(error).__name__,
            )
            raise ProxyError(502, reason, sent=not isinstance(error, httpx2.ConnectError)) from None
        try:
            if take_over and response.status_code == 101:
                on_response(response.status_code)
                await _tunnel(take_over, response)
                return
            if not 200 <= response.status_code < 600:
                reason = _(
                    "The backend at {origin!s} returned an invalid HTTP status: {status:d}.",
                    origin=destination.origin,
                    status=response.status_code,
                )
                raise ProxyError(502, reason)
            on_response(response.status_code)
            headers = _response_headers(response, destination)
            await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
            async for chunk in response.aiter_raw():
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})
        except httpx2.TransportError:
            pass  # leave the response incomplete, so that the client sees the failure too
        finally:
            with anyio.CancelScope(shield=True):
                await response.aclose()


async def _tunnel(take_over: TakeOver, response: httpx2.Response) -> None:
    """Send the backend's handshake to the client, then copy bytes in both directions."""
    backend = response.extensions["network_stream"]

    async def upstream() -> None:
        with suppress(httpcore2.WriteError):
            while data := await reader.read(_CHUNK_BYTES):
                await backend.write(data)
            return
        await anyio.sleep_forever()  # the backend's last bytes may say why it closed

    async def downstream() -> None:
        while data := await backend.read(_CHUNK_BYTES):
            writer.write(data)
            await writer.drain()

    with suppress(OSError, httpcore2.NetworkError):
        async with take_over() as (reader, writer):
            fields = b"".join(b"%s: %s\r\n" % pair for pair in response.headers.raw)
            writer.write(b"HTTP/1.1 101 Switching Protocols\r\n" + fields + b"\r\n")
            await _race(downstream, upstream)


async def _race(first: Callable[[], Awaitable[None]], second: Callable[[], Awaitable[None]]) -> None:
    """Run two jobs until one ends, then cancel the other."""
    async with background() as tasks:

        async def run_second() -> None:
            await second()
            tasks.cancel_scope.cancel()

        tasks.start_soon(run_second)
        await first()


def _end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> RawHeaders:
    pairs = [(name.lower(), value) for name, value in headers]
    named = b",".join(value for name, value in pairs if name == b"connection").lower()
    removed = _HOP_BY_HOP | {word.strip() for word in named.split(b",")}
    if any(name == b"transfer-encoding" for name, _value in pairs):
        removed |= {b"content-length"}  # Transfer-Encoding takes precedence
    return [(name, value) for name, value in pairs if name not in removed]


def _request_headers(request: Request, destination: Destination) -> RawHeaders:
    removed = {"host", "expect", *destination.remove_headers}
    kept = [(name, value) for name, value in _end_to_end(request.headers.raw) if name.decode() not in removed]
    return [(b"Host", destination.host.encode("latin-1")), *kept, *_encoded(destination.add_headers)]


def _response_headers(response: httpx2.Response, destination: Destination) -> RawHeaders:
    replaced = {name.lower().encode() for name in destination.response_headers}
    kept = [(name, value) for name, value in _end_to_end(response.headers.raw) if name not in replaced]
    return kept + _encoded(destination.response_headers)


def _encoded(headers: dict[str, str]) -> RawHeaders:
    return [(name.encode(), value.encode()) for name, value in headers.items()]
