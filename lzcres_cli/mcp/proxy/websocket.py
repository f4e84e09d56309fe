"""Passes WebSockets through as bytes, so that subprotocols, compression and close codes stay end to end.

This uses asyncio, because the connection is uvicorn's.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from starlette.requests import Request

from lzcres_cli.mcp.proxy.listener import Protocol

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
TakeOver = Callable[[], AbstractAsyncContextManager[Streams]]
_STATE_KEY = "lzcres.take_over"


class UpgradableProtocol(Protocol):
    """Lets the application take over a connection. Pass it to `serving` to proxy WebSockets."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.app_state = {**self.app_state, _STATE_KEY: self._take_over}

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.app_state = {}  # a reference cycle

    @asynccontextmanager
    async def _take_over(self) -> AsyncIterator[Streams]:
        if self.transport.is_closing():
            raise ConnectionResetError
        reader = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(reader)
        self.transport.set_protocol(protocol)
        protocol.connection_made(self.transport)
        self.transport.resume_reading()
        reader.feed_data(self.conn.trailing_data[0])
        writer = asyncio.StreamWriter(self.transport, protocol, reader, self.loop)
        try:
            yield reader, writer
        finally:
            writer.close()
            self.connection_lost(None)  # so that uvicorn does not send a response of its own


def websocket_upgrade(request: Request) -> TakeOver | None:
    """The function that takes over the connection, if the request asks for a WebSocket."""
    connection = ",".join(request.headers.getlist("connection")).lower().replace(" ", "").split(",")
    wanted = "upgrade" in connection and request.headers.get("upgrade", "").lower() == "websocket"
    take_over: TakeOver | None = request.scope.get("state", {}).get(_STATE_KEY)
    return take_over if wanted and request.method == "GET" else None
