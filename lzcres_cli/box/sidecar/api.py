"""The connection to an app's HTTP API."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlsplit

import anyio
import anyio.abc
import httpx2

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _

_HEALTH_SECONDS = 5


class CannotConnect(CheckFailed):
    """Nothing was sent."""


class NoReply(CheckFailed):
    """The request may have arrived."""


class Reply(NamedTuple):
    response: httpx2.Response
    body: bytes  # longer than the limit if there was more


class Api:
    def __init__(self, url: str, timeout: float) -> None:
        self.url = url
        self._parts = urlsplit(url)
        self._timeout = timeout

    @cached_property
    def _transport(self) -> httpx2.AsyncHTTPTransport:
        # A bare transport keeps no cookies, follows no redirects and uses no proxy. With no limit on
        # connections, a slow call never makes another wait.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=10, keepalive_expiry=1.5)
        return httpx2.AsyncHTTPTransport(limits=limits)

    async def send(self, request: httpx2.Request, limit: Callable[[httpx2.Response], int]) -> Reply:
        """Send a request once. `limit` says how many bytes of the body are worth reading."""
        host = self._parts.netloc
        try:
            with anyio.fail_after(self._timeout):
                response = await self._transport.handle_async_request(request)
                return Reply(response, await _read(response, limit(response)))
        except TimeoutError:
            message = _(
                "The API at {host!s} did not finish responding within {seconds!s} s.",
                host=host,
                seconds=f"{self._timeout:g}",
            )
            raise NoReply(message) from None
        except httpx2.ConnectError as error:
            raise self._cannot_connect(error) from None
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
                    tls = httpx2.create_ssl_context()
                    stream = await anyio.connect_tcp(host, self._parts.port or 443, ssl_context=tls)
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
        return CannotConnect(message, _("The app may still be starting. If not, check `api`."))


async def _read(response: httpx2.Response, limit: int) -> bytes:
    """The body, up to one byte past the limit."""
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk[: limit + 1 - len(body)]
            if len(body) > limit:
                break
    finally:
        with anyio.CancelScope(shield=True):
            await response.aclose()
    return bytes(body)
