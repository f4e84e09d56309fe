"""The HTTP client for a target. A route changes only where the socket goes: the URL and Host stay."""

import socket
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from http.cookiejar import CookieJar, DefaultCookiePolicy

import anyio
import httpx2

from lzcres_cli import __version__
from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.target import Target, on_a_box
from lzcres_cli.mcp.client.tls import tls_context
from lzcres_cli.project.address import GATEWAY_IP, TICKET_HEADER

MAX_REPLY_BYTES = 64 * 1024 * 1024


class OtherOrigin(httpx2.TransportError):
    """A request that was not sent, because it would have taken the ticket elsewhere."""


class ReplyTooLarge(httpx2.TransportError):
    """A reply past MAX_REPLY_BYTES."""


def http_client(target: Target) -> httpx2.AsyncClient:
    """An HTTP client for a target whose route is resolved.

    It adds the user's headers and the current ticket to each request, follows no redirect, rejects
    any other origin and ignores proxy variables. Only connecting has a time limit.
    """
    return httpx2.AsyncClient(
        transport=_Routed(target),
        headers={"User-Agent": f"lzcres/{__version__}", "Accept-Encoding": "identity"},
        timeout=httpx2.Timeout(None, connect=target.connection.timeout),
        # Many agents keep no cookies, so a server must work without them.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        trust_env=False,
    )


async def resolve_route(target: Target) -> Target:
    """Look the host up, and so decide an `auto` route. Raises Failure, with nothing sent."""
    host, port = target.peer
    # A name server that hangs must leave time for the fallback.
    timeout = target.connection.timeout * (0.3 if target.via == "auto" else 0.9)
    if ":" in host or host.replace(".", "").isdigit() or await _resolves(host, port, timeout):
        return replace(target, via="lzcx") if target.via == "auto" else target
    if target.via == "auto" and on_a_box():
        return replace(target, via="gateway", socket=(GATEWAY_IP, 80))
    message = _("The name {host:.260} does not resolve.", host=host)
    if target.via == "auto":
        message = _(
            "{url!s} cannot be reached: its name does not resolve. On a box the fallback is {fallback!s} "
            "with the same Host, but this is not a box, so nothing was sent.",
            url=target.url,
            fallback=f"http://{GATEWAY_IP}{target.endpoint}",
        )
        hint = _(
            "On this machine, use `lzcres dev` or `--url URL`. From outside a box, use `--domain NAME`. "
            "If this is a box after all, use `--via gateway`."
        )
    elif target.via == "lzcx":
        hint = _("`.lzcx` names resolve only in an app on a box. There, `--via gateway` works without DNS.")
    elif target.via == "external":
        hint = _("Check the spelling, and that the Lazycat client is running and signed in on this machine.")
    else:
        hint = _("Check the spelling of the name.")
    raise Failure("unreachable", message, hint)


async def _resolves(host: str, port: int, timeout: float) -> bool:
    found: list[object] = []

    def look_up() -> None:
        with suppress(OSError, UnicodeError):
            found.extend(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))

    # A look-up cannot be cancelled, and the event loop's own threads would hold up the exit.
    thread = threading.Thread(target=look_up, daemon=True)
    thread.start()
    with anyio.move_on_after(timeout):
        while thread.is_alive():
            await anyio.sleep(0.002)
    return bool(found)


def same_origin(one: httpx2.URL, other: httpx2.URL) -> bool:
    return (one.scheme, one.raw_host, one.port) == (other.scheme, other.raw_host, other.port)


class _Routed(httpx2.AsyncBaseTransport):
    def __init__(self, target: Target) -> None:
        self._target = target
        self._origin = httpx2.URL(target.url)
        context = tls_context(self._origin.scheme)
        limits = httpx2.Limits(max_connections=None)  # or a ping would wait behind 100 slow calls
        self._inner = httpx2.AsyncHTTPTransport(
            context, trust_env=False, proxy=target.connection.proxy, limits=limits
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if not same_origin(request.url, self._origin):
            raise OtherOrigin(f"{request.url.scheme}://{request.url.netloc.decode()}", request=request)
        target = self._target
        url = request.url
        headers = request.headers.copy()
        headers.update(dict(target.connection.headers))
        if ticket := target.connection.current_ticket():
            headers[TICKET_HEADER] = ticket
        if target.socket:
            url = url.copy_with(host=target.socket[0], port=target.socket[1])
        routed = httpx2.Request(
            request.method, url, headers=headers, stream=request.stream, extensions=request.extensions
        )
        response = await self._inner.handle_async_request(routed)
        # The GET stream of a session may last for days; its events are bounded one by one.
        return response if request.method == "GET" else _capped(response)

    async def aclose(self) -> None:
        await self._inner.aclose()


def _capped(response: httpx2.Response) -> httpx2.Response:
    """The limit is on what a reply unpacks to, so it is unpacked here."""
    headers = response.headers.copy()
    if headers.pop("content-encoding", None):
        headers.pop("content-length", None)
    return httpx2.Response(
        response.status_code, headers=headers, stream=_Capped(response), extensions=response.extensions
    )


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._response.aiter_bytes():
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                message = _("The response is larger than {limit:d} MiB.", limit=MAX_REPLY_BYTES >> 20)
                raise ReplyTooLarge(message)
            yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()
