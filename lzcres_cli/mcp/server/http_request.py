"""Reads an HTTP request to the server, and rejects those that are invalid or come from another site."""

import base64
import io
import json
import re
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from typing import Any

from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.net import is_loopback
from lzcres_cli.mcp.protocol.headers import VERSION_HEADER, Mirror
from lzcres_cli.mcp.protocol.messages import HEADER_MISMATCH, INVALID_REQUEST, PARSE_ERROR
from lzcres_cli.mcp.server.server import RequestError

Event = MutableMapping[str, Any]  # an ASGI scope or event
Receive = Callable[[], Awaitable[Event]]
MAX_BODY_BYTES = 16 << 20

_OUR_NAME = re.compile(r"[\w.-]+\.(localhost|lzcx|heiyu\.space)")


class HttpError(RequestError):
    """A request is rejected with this HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(INVALID_REQUEST, message)
        self.status = status


class HttpRequest:
    def __init__(self, scope: Event, receive: Receive) -> None:
        self.method: str = scope["method"]
        self.path: str = scope["path"]
        self._receive = receive
        self._scope = scope
        self._headers: dict[str, list[str]] = {}
        for name, value in scope["headers"]:
            self._headers.setdefault(name.decode().lower(), []).append(value.decode(errors="replace").strip())

    def header(self, name: str) -> str | None:
        """A header's value. Repeating one is an error, because a proxy may have read the other."""
        values = self._headers.get(name.lower(), [])
        if len(set(values)) > 1:
            raise HttpError(400, _("The header {name} is repeated.", name=name))
        return values[0] if values else None

    def accepts(self, media_type: str) -> bool:
        accepted = ",".join(self._headers.get("accept", ["*/*"])).lower()
        return media_type in accepted or "*/*" in accepted

    def check_origin(self) -> None:
        """Reject a request that a page of another site made. Browsers arrive signed in."""
        origin = self.header("Origin")
        if origin is None:
            return
        host = re.sub(r"^https?://", "", origin.lower())
        own = host in ((self.header(name) or "/").lower() for name in ("Host", "X-Forwarded-Host"))
        # A page can make its own name resolve to loopback (DNS rebinding), and then it is its own origin.
        address = self._scope.get("server")
        if not own or (address and is_loopback(address[0]) and not _is_our_host(host)):
            raise HttpError(403, _("Requests from the origin {origin} are not allowed.", origin=origin))

    async def text(self) -> str:
        """The body. It is decoded here, so that a large one is not held as bytes while it is parsed."""
        if (self.header("Content-Type") or "").partition(";")[0].strip().lower() != "application/json":
            raise HttpError(415, _("Send `Content-Type: application/json`."))
        too_large = _("The message is larger than {limit:d} MiB.", limit=MAX_BODY_BYTES >> 20)
        if int((self.header("Content-Length") or "0")[:20]) > MAX_BODY_BYTES:
            raise HttpError(413, too_large)
        body = io.BytesIO()
        while True:
            event = await self._receive()
            body.write(event.get("body", b""))
            if body.tell() > MAX_BODY_BYTES:
                raise HttpError(413, too_large)
            if not event.get("more_body"):
                break
        data = body.getvalue()
        try:
            return data.decode(json.detect_encoding(data), "surrogatepass")
        except UnicodeError:
            raise RequestError(PARSE_ERROR, _("The message is not valid JSON.")) from None

    async def wait_for_disconnect(self) -> None:
        while True:
            event = await self._receive()
            if event["type"] == "http.disconnect":
                return

    def check_mirrored(self, message: JsonObject, tools: list[JsonObject]) -> None:
        """Check the headers that repeat parts of the message since 2026-07-28."""
        mirror = Mirror()
        mirror.learn(tools)
        for name, expected in mirror.headers(message).items():
            sent = self.header(name)
            plain = name in (VERSION_HEADER, "Mcp-Method")
            if sent != expected and (plain or sent is None or _decode(sent) != _decode(expected)):
                text = _("The header {name} is missing, or does not match the request.", name=name)
                raise RequestError(HEADER_MISMATCH, text)


def _decode(value: str) -> str:
    if match := re.fullmatch(r"=\?base64\?(.*)\?=", value):
        with suppress(ValueError):
            return base64.b64decode(match[1], validate=True).decode(errors="surrogatepass")
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", value)  # numbers compare by value


def _is_our_host(host: str) -> bool:
    name = re.sub(r":[0-9]+\Z", "", host)
    return is_loopback(name) or bool(_OUR_NAME.fullmatch(name))
