"""Serves Streamable HTTP, as an ASGI application that answers on any path."""

import asyncio
import secrets
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any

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
_STREAM = "text/event-stream"
_MODERN_STATUS = {messages.METHOD_NOT_FOUND: 404, messages.MISSING_CAPABILITY: 400}


class HttpApp:
    """`authorize` returns a request's user, or raises HttpError.

    A session id only says whose request a cancellation means. Any id that was not ended is accepted,
    so clients do not notice a restart, and abandoned sessions cost nothing.
    """

    def __init__(self, server: Server, authorize: Callable[[HttpRequest], str]) -> None:
        self._server, self._authorize = server, authorize
        self._running: dict[_Reply, tuple[str, str | None, object]] = {}  # the user, session and request id
        self._ended: deque[tuple[str, str]] = deque(maxlen=256)

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        request, reply = HttpRequest(scope, receive), _Reply(send)
        try:
            request.check_origin()
            user, session = self._authorize(request), request.header(SESSION_HEADER)
            if (user, session) in self._ended:
                raise HttpError(404, _("The session has ended."))
            if request.method == "POST":
                await self._post(request, reply, user, session)
            elif request.method == "DELETE" and session:
                self._ended.append((user, session[:200]))
                self._cancel(lambda key: key[:2] == (user, session))
                await reply.whole(200)
            elif request.method == "GET" and session and self._server.source.changing:
                with self._server.watching(user, reply.notify):
                    await reply.open_stream()
                    await self._run(request, reply, (user, session, None), asyncio.Event().wait(), True)
            else:
                reply.headers["Allow"] = "POST"
                raise HttpError(405, _("This is an MCP endpoint. Send JSON-RPC messages with POST."))
        except RequestError as error:
            await reply.whole(error.status if isinstance(error, HttpError) else 400, error.response(reply.id))

    async def _post(self, request: HttpRequest, reply: "_Reply", user: str, session: str | None) -> None:
        message = core.read_message(await request.body())
        if not messages.is_request(message):
            if session and (cancelled := core.cancelled_id(message)) is not None:
                self._cancel(lambda key: key == (user, session, cancelled))
            return await reply.whole(202)
        reply.id, reply.may_stream = message["id"], request.accepts(_STREAM)
        version = await self._version(request, message, user)
        reply.modern = version == MODERN_VERSION
        if message["method"] == "initialize" and not reply.modern:
            reply.headers[SESSION_HEADER] = secrets.token_hex(16)
        work = self._server.answer(message, Peer(reply.notify, version, user))
        # Before 2026-07-28, closing the connection does not cancel a request.
        return await self._run(request, reply, (user, session, reply.id), work, reply.modern)

    async def _version(self, request: HttpRequest, message: JsonObject, user: str) -> str:
        header = request.header(VERSION_HEADER)
        if not core.is_modern(message):
            if header in LEGACY_VERSIONS or header is None or message["method"] == "initialize":
                return header if header in LEGACY_VERSIONS else "2025-03-26"  # the last without the header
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
        key: tuple[str, str | None, object],
        work: Coroutine[Any, Any, Any],
        cancel_on_disconnect: bool,
    ) -> None:
        task = reply.task = asyncio.create_task(work)
        task.add_done_callback(lambda _task: reply.queue.put_nowait(None))
        disconnect = asyncio.ensure_future(request.receive())  # the body has been read, or is empty

        def on_event(_future: object) -> None:
            nonlocal disconnect
            if disconnect.cancelled() or disconnect.exception():
                return
            if disconnect.result()["type"] != "http.disconnect":
                disconnect = asyncio.ensure_future(request.receive())
                disconnect.add_done_callback(on_event)
            elif cancel_on_disconnect:
                task.cancel()

        disconnect.add_done_callback(on_event)
        self._running[reply] = key
        try:
            await reply.follow(task)
        finally:
            del self._running[reply]
            task.cancel()
            disconnect.cancel()

    def _cancel(self, matches: Callable[[tuple[str, str | None, object]], bool]) -> None:
        for reply, key in self._running.items():
            if reply.task and matches(key):
                reply.task.cancel()


class _Reply:
    """The response to one request: plain JSON, or a stream once there is something to send first."""

    def __init__(self, send: Send) -> None:
        self.id: object = None
        self.headers = {"Cache-Control": "no-store"}
        self.queue: asyncio.Queue[JsonObject | None] = asyncio.Queue()  # None follows the last notification
        self.task: asyncio.Task[JsonObject] | None = None
        self.may_stream, self.modern = True, False
        self._send, self._streaming = send, False

    def notify(self, message: JsonObject) -> None:
        if self.may_stream and self.queue.qsize() < _MAX_QUEUED:
            self.queue.put_nowait(message)

    async def follow(self, task: asyncio.Task[JsonObject]) -> None:
        """Send the task's notifications, then its response."""
        while True:
            try:
                async with asyncio.timeout(KEEPALIVE_SECONDS if self.may_stream else None):
                    message = await self.queue.get()
            except TimeoutError:
                await self._stream(b": waiting\n\n")
                continue
            if message is None:
                break
            await self._stream(_event(message))
        if task.cancelled():
            await self._stream(b"", more=False)
        elif self._streaming:
            await self._stream(_event(task.result()), more=False)
        else:
            code = at(task.result(), "error", "code")
            await self.whole(_MODERN_STATUS.get(code, 200) if self.modern else 200, task.result())

    async def whole(self, status: int, message: JsonObject | None = None) -> None:
        body = _encode(message) if message else b""
        kind = {"Content-Type": "application/json"} if message else {}
        await self._start(status, {**kind, "Content-Length": str(len(body))})
        await self._send({"type": "http.response.body", "body": body})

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


def _encode(message: JsonObject) -> bytes:
    # Some clients cannot parse a lone surrogate, even if it is escaped.
    return compact(message).encode(errors="replace")


def _event(message: JsonObject) -> bytes:
    # Some clients split a stream into lines at these characters too.
    data = _encode(message)
    for char in "\x85\u2028\u2029":
        data = data.replace(char.encode(), b"\\u%04x" % ord(char))
    return b"event: message\ndata: " + data + b"\n\n"
