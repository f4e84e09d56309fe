"""Serves Streamable HTTP, as an ASGI application that answers on any path."""

import math
import re
import secrets
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

import anyio

from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject, compact
from lzcres_cli.mcp.protocol import messages
from lzcres_cli.mcp.protocol.headers import SESSION_HEADER, VERSION_HEADER, stated_version
from lzcres_cli.mcp.protocol.messages import LEGACY_VERSIONS, MODERN_VERSION, at
from lzcres_cli.mcp.server import server as core
from lzcres_cli.mcp.server.http_request import Event, HttpError, HttpRequest, Receive
from lzcres_cli.mcp.server.server import Peer, RequestError, Server

Send = Callable[[Event], Awaitable[None]]
KEEPALIVE_SECONDS = 15.0  # proxies close a connection that is silent for long
_MAX_QUEUED = 1000  # notifications for a client that does not read them
_PIECE = 1 << 16
_STREAM = "text/event-stream"
_MODERN_STATUS = {messages.METHOD_NOT_FOUND: 404, messages.MISSING_CAPABILITY: 400}


class _RequestKey(NamedTuple):
    user: str
    session: str | None
    id: object


class HttpApp:
    """`authorize` returns a request's user, or raises HttpError.

    A session id only says whose request a cancellation means. Any id that was not ended is accepted,
    so clients do not notice a restart, and abandoned sessions cost nothing.
    """

    def __init__(self, server: Server, authorize: Callable[[HttpRequest], str]) -> None:
        self._server = server
        self._authorize = authorize
        self._running: dict[anyio.CancelScope, _RequestKey] = {}
        self._ended: deque[tuple[str, str]] = deque(maxlen=256)

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        request = HttpRequest(scope, receive)
        reply = _Reply(send)
        try:
            request.check_origin()
            user = self._authorize(request)
            session = request.header(SESSION_HEADER)
            if (user, session) in self._ended:
                raise HttpError(404, _("The session has ended."))
            if request.method == "POST":
                await self._post(request, reply, user, session)
            elif request.method == "DELETE" and session:
                self._ended.append((user, session[:200]))
                self._cancel(lambda key: key.user == user and key.session == session)
                await reply.whole(200)
            elif request.method == "GET" and session and self._server.source.changing:
                with self._server.watching(user, reply.notify):
                    await reply.open_stream()
                    key = _RequestKey(user, session, None)
                    await self._run(request, reply, key, anyio.sleep_forever, cancel_on_disconnect=True)
            else:
                reply.headers["Allow"] = "POST"
                raise HttpError(405, _("This is an MCP endpoint. Send JSON-RPC messages with POST."))
        except RequestError as error:
            await reply.whole(error.status if isinstance(error, HttpError) else 400, error.response(reply.id))
        finally:
            reply.close()

    async def _post(self, request: HttpRequest, reply: "_Reply", user: str, session: str | None) -> None:
        message = core.read_message(await request.text())
        if not messages.is_request(message):
            cancelled = core.cancelled_id(message)
            if session and cancelled is not None:
                self._cancel(lambda key: key == (user, session, cancelled))
            await reply.whole(202)
            return
        reply.id = message["id"]
        reply.may_stream = request.accepts(_STREAM)
        version = await self._version(request, message, user)
        reply.modern = version == MODERN_VERSION
        if message["method"] == "initialize" and not reply.modern:
            reply.headers[SESSION_HEADER] = secrets.token_hex(16)
        work = partial(self._server.answer, message, Peer(reply.notify, version, user))
        # Before 2026-07-28, closing the connection does not cancel a request.
        key = _RequestKey(user, session, reply.id)
        await self._run(request, reply, key, work, cancel_on_disconnect=reply.modern)

    async def _version(self, request: HttpRequest, message: JsonObject, user: str) -> str:
        header = request.header(VERSION_HEADER)
        if not core.is_modern(message):
            if header in LEGACY_VERSIONS:
                return header
            if header is None or message["method"] == "initialize":
                return "2025-03-26"  # the last version without the header
            core.check_version(header)
        core.check_envelope(message)
        tools: list[JsonObject] = []
        if message["method"] == "tools/call":
            with suppress(LzcresError):  # the call itself reports it
                tools = (await self._server.toolset(user)).listed
        request.check_mirrored(message, tools)
        core.check_version(stated_version(message))
        return MODERN_VERSION

    async def _run(
        self,
        request: HttpRequest,
        reply: "_Reply",
        key: _RequestKey,
        work: Callable[[], Awaitable[JsonObject | None]],
        *,
        cancel_on_disconnect: bool,
    ) -> None:
        scope = anyio.CancelScope()

        async def answer() -> None:
            response = None
            with scope:
                response = await work()
            reply.finish(response)

        async def watch_connection() -> None:
            await request.wait_for_disconnect()
            scope.cancel()

        self._running[scope] = key
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(answer)
                if cancel_on_disconnect:
                    tasks.start_soon(watch_connection)
                await reply.follow()
                tasks.cancel_scope.cancel()
        finally:
            del self._running[scope]

    def _cancel(self, matches: Callable[[_RequestKey], bool]) -> None:
        for scope, key in self._running.items():
            if matches(key):
                scope.cancel()


class _Reply:
    """The response to one request: plain JSON, or a stream once there is something to send first."""

    def __init__(self, send: Send) -> None:
        self.id: object = None
        self.headers = {"Cache-Control": "no-store"}
        self.may_stream = True
        self.modern = False
        self._send = send
        self._streaming = False
        self._response: JsonObject | None = None
        self._notifier, self._notifications = anyio.create_memory_object_stream[JsonObject](_MAX_QUEUED)

    def notify(self, message: JsonObject) -> None:
        if self.may_stream:
            with suppress(anyio.WouldBlock, anyio.ClosedResourceError):
                self._notifier.send_nowait(message)

    def finish(self, response: JsonObject | None) -> None:
        """End the notifications. A request that was cancelled has no response."""
        self._response = response
        self._notifier.close()

    def close(self) -> None:
        self._notifier.close()
        self._notifications.close()

    async def follow(self) -> None:
        """Send the notifications until `finish` is called, then the response."""
        with suppress(anyio.EndOfStream):
            while True:
                data = b": waiting\n\n"
                with anyio.move_on_after(KEEPALIVE_SECONDS if self.may_stream else math.inf):
                    data = _event(await self._notifications.receive())
                await self._stream(data)
        if self._response is None:
            await self._stream(b"", more=False)
        elif self._streaming:
            await self._stream(_event(self._response), more=False)
        else:
            code = at(self._response, "error", "code")
            await self.whole(_MODERN_STATUS.get(code, 200) if self.modern else 200, self._response)

    async def whole(self, status: int, message: JsonObject | None = None) -> None:
        if message and (blob := _large_blob(message)):
            await self._with_blob(status, message, blob)
            return
        body = _encode(message) if message else b""
        kind = {"Content-Type": "application/json"} if message else {}
        await self._start(status, {**kind, "Content-Length": str(len(body))})
        await self._send({"type": "http.response.body", "body": body})

    async def _with_blob(self, status: int, message: JsonObject, blob: str) -> None:
        """Send a file in pieces. Serialising and sending it whole would copy it four times."""
        marker = secrets.token_hex(16)
        result = message["result"]
        small = message | {"result": result | {"contents": [result["contents"][0] | {"blob": marker}]}}
        head, _marker, tail = _encode(small).partition(marker.encode())
        length = len(head) + len(blob) + len(tail)
        await self._start(status, {"Content-Type": "application/json", "Content-Length": str(length)})
        pieces = (blob[start : start + _PIECE].encode() for start in range(0, len(blob), _PIECE))
        for piece in chain([head], pieces):
            await self._send({"type": "http.response.body", "body": piece, "more_body": True})
        await self._send({"type": "http.response.body", "body": tail})

    async def open_stream(self) -> None:
        await self._stream(b": connected\n\n")

    async def _stream(self, data: bytes, more: bool = True) -> None:
        if not self._streaming:
            self._streaming = True
            await self._start(200, {"Content-Type": _STREAM, "X-Accel-Buffering": "no"})
        await self._send({"type": "http.response.body", "body": data, "more_body": more})

    async def _start(self, status: int, headers: Mapping[str, str]) -> None:
        pairs = [
            (name.lower().encode(), value.encode()) for name, value in {**self.headers, **headers}.items()
        ]
        await self._send({"type": "http.response.start", "status": status, "headers": pairs})


def _large_blob(message: JsonObject) -> str | None:
    """The Base64 in a result of `resources/read` that is one large file."""
    contents = at(message, "result", "contents")
    blob = at(contents[0], "blob") if isinstance(contents, list) and len(contents) == 1 else None
    is_large = isinstance(blob, str) and len(blob) > _PIECE
    return blob if is_large and re.fullmatch("[A-Za-z0-9+/=]*+", str(blob)) else None


def _encode(message: JsonObject) -> bytes:
    # Some clients cannot parse a lone surrogate, even if it is escaped.
    return compact(message).encode(errors="replace")


def _event(message: JsonObject) -> bytes:
    # Some clients split a stream into lines at these characters too.
    data = _encode(message)
    for char in "\x85\u2028\u2029":
        data = data.replace(char.encode(), b"\\u%04x" % ord(char))
    return b"event: message\ndata: " + data + b"\n\n"
