"""Reads the MCP messages in a request that passes through the gateway, without delaying any."""

import time
from typing import Any

from starlette.datastructures import Headers
from starlette.types import Message, Receive, Send

from lzcres_cli.author.dev.events import McpCall
from lzcres_cli.core import jsontext
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.headers import SESSION_HEADER, VERSION_HEADER
from lzcres_cli.mcp.protocol.messages import at

_MAX_BYTES = 20 << 20


class Tap:
    """Use its `receive` and `send` in place of the server's."""

    def __init__(self, method: str, headers: Headers, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send
        self._may_be_mcp = method == "POST" and "json" in headers.get("content-type", "")
        # A client's stream of notifications, or the end of its session.
        is_stream = "text/event-stream" in headers.get("accept", "") and "sec-fetch-mode" not in headers
        has_mcp_headers = SESSION_HEADER in headers or VERSION_HEADER in headers
        self.is_upkeep = method in ("GET", "DELETE") and (has_mcp_headers or is_stream)
        self._started = time.monotonic()
        self._request = bytearray()
        self._response = bytearray()
        self._size = 0
        self._is_mcp: bool | None = None

    async def receive(self) -> Message:
        event = await self._receive()
        if self._may_be_mcp and len(self._request) < _MAX_BYTES:
            self._request += event.get("body", b"")
        return event

    async def send(self, event: Message) -> None:
        body = event.get("body", b"")
        self._size += len(body)
        if self._is_mcp and len(self._response) < _MAX_BYTES:
            self._response += body
        await self._send(event)

    def is_mcp(self) -> bool:
        """Whether the request is a JSON-RPC message. Ask when the response starts."""
        self._message = _parsed(self._request)
        self._is_mcp = bool(at(self._message, "jsonrpc") == "2.0")
        return self._is_mcp

    def call(self) -> McpCall:
        """The request and its response, once that has ended."""
        lines = self._response.splitlines()
        events = [line.removeprefix(b"data:") for line in lines if line.startswith(b"data:")]
        messages = map(_parsed, events or [self._response])
        answers = [each for each in messages if at(each, "result") is not None or at(each, "error")]
        response: JsonObject | None = answers[-1] if answers else None
        return McpCall(self._message, response, time.monotonic() - self._started, self._size)


def _parsed(data: bytearray) -> Any:
    try:
        return jsontext.loads(bytes(data))
    except ValueError:
        return None
