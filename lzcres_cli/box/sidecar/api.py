"""The connection to an app's HTTP API."""

import io
import ssl
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import anyio
import anyio.abc
import httpx2

from lzcres_cli.box.sidecar.source import Backend
from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.client.tls import tls_context
from lzcres_cli.mcp.protocol.files import MAX_FILE_BYTES

_HEALTH_SECONDS = 5
_PREVIEW_BYTES = 1 << 18


class CannotConnect(CheckFailed):
    """Nothing was sent."""


class NoReply(CheckFailed):
    """The request may have arrived."""


class Reply(NamedTuple):
    response: httpx2.Response
    body: bytes
    is_whole: bool = True  # False if it is past the limit for a file, and `body` is only its start

    @property
    def json(self) -> Any:
        """The body as JSON, or None."""
        try:
            return jsontext.loads(self.body)
        except ValueError:
            return None


class Api:
    def __init__(self, backend: Backend, host: str) -> None:
        self.backend = backend
        self._parts = urlsplit(backend.url)
        self._timeout = backend.timeout
        # What the box sends with a browser's request. An app that forces HTTPS or checks Host needs them.
        self._forwarded = {"X-Forwarded-Proto": "https"}
        if host:
            self._forwarded |= {"Host": host, "X-Forwarded-Host": host}

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._parts.scheme, verify=self.backend.verify_tls)

    @cached_property
    def _transport(self) -> httpx2.AsyncHTTPTransport:
        # A bare transport keeps no cookies, follows no redirects and uses no proxy. With no limit on
        # connections, a slow call never makes another wait.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=10, keepalive_expiry=1.5)
        return httpx2.AsyncHTTPTransport(verify=self._tls, limits=limits)

    async def open(self, request: httpx2.Request) -> httpx2.Response:
        """Send a request once, and return the response before its body is read."""
        request.headers.update(self._forwarded)
        try:
            return await self._transport.handle_async_request(request)
        except httpx2.ConnectError as error:
            raise self._cannot_connect(error) from None

    async def send(self, request: httpx2.Request) -> Reply:
        """Send a request once, and read the reply."""
        host = self._parts.netloc
        try:
            with anyio.fail_after(self._timeout):
                return await read_reply(await self.open(request))
        except TimeoutError:
            message = _(
                "The API at {host!s} did not finish responding within {seconds!s} s.",
                host=host,
                seconds=f"{self._timeout:g}",
            )
            raise NoReply(message) from None
        except httpx2.HTTPError:  # its text may quote the request
            message = _("The API at {host!s} closed the connection or sent an invalid response.", host=host)
            raise NoReply(message) from None

    async def check_connection(self) -> None:
        """Connect, but send nothing: any request could have an effect. Raises CannotConnect."""
        host = self._parts.hostname or ""
        try:
            with anyio.fail_after(_HEALTH_SECONDS):
                stream: anyio.abc.ByteStream
                if self._parts.scheme == "https":
                    stream = await anyio.connect_tcp(host, self._parts.port or 443, ssl_context=self._tls)
                else:
                    stream = await anyio.connect_tcp(host, self._parts.port or 80)
        except (OSError, anyio.BrokenResourceError, anyio.EndOfStream) as error:
            raise self._cannot_connect(error) from None
        await anyio.aclose_forcefully(stream)

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._transport.aclose()

    def _cannot_connect(self, error: Exception) -> CannotConnect:
        message = _(
            "Cannot connect to the API at {host!s}: {reason!s}.",
            host=self._parts.netloc,
            reason=str(error).rstrip(".") or _("no answer"),
        )
        if "certificate" in str(error).lower():
            hint = _("If the app's certificate is self-signed, set `verify_tls: false` in the server file.")
        else:
            hint = _("The app may still be starting. If not, check the address in the server file.")
        return CannotConnect(message, hint)


async def read_reply(response: httpx2.Response) -> Reply:
    """Read the body. Of one that is past the limit for a file, only the start is kept."""
    length = response.headers.get("Content-Length", "")
    is_large = length.isascii() and length.isdigit() and int(length[:20]) > MAX_FILE_BYTES
    limit = _PREVIEW_BYTES if is_large else MAX_FILE_BYTES
    body = io.BytesIO()
    try:
        async for chunk in response.aiter_bytes():
            body.write(chunk)
            if body.tell() > limit:
                return Reply(response, bytes(body.getbuffer()[:_PREVIEW_BYTES]), is_whole=False)
    finally:
        with anyio.CancelScope(shield=True):
            await response.aclose()
    return Reply(response, body.getvalue())
