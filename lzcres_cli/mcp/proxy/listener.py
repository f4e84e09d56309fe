"""Opens a listening socket, and runs an ASGI application on it."""

import asyncio
import errno
import os
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

import anyio
import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason

LOOPBACK = "127.0.0.1"


def listen(port: int, host: str = LOOPBACK, *, hint: str = "") -> socket.socket:
    """Listen on a TCP port, or on any free one if `port` is 0. `hint` is shown if that fails."""
    # asyncio sets TCP_NODELAY only on sockets created with IPPROTO_TCP.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # on Windows this would let two programs share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host or LOOPBACK, port))  # an empty host would mean every address
        listener.listen(socket.SOMAXCONN)
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            message = _("Port {port:d} is already in use.", port=port)
        else:
            message = _("Cannot listen on port {port:d}: {reason!s}.", port=port, reason=os_reason(error))
        raise UsageError(message, hint) from None
    return listener


class _ServerWithoutSignals(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the caller handles signals


@asynccontextmanager
async def serving(
    app: ASGIApp,
    listener: socket.socket,
    on_error: Callable[[Exception], object],
    protocol: type[H11Protocol] = H11Protocol,
) -> AsyncIterator[None]:
    """Serve `app` while the block runs, then close all connections. `on_error` gets its exceptions."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except Exception as error:  # uvicorn would only log it
            on_error(error)

    config = uvicorn.Config(
        guarded,
        http=protocol,
        ws="none",
        lifespan="off",
        workers=1,
        log_config=None,
        log_level="critical",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=120,  # longer than the usual client timeouts, so that clients close first
    )
    server = _ServerWithoutSignals(config)
    # uvicorn needs asyncio, and a task that no cancel scope reaches: it stops only through its flags.
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        server.force_exit = True
        with anyio.CancelScope(shield=True):
            while not task.done():
                for connection in list(server.server_state.connections):
                    connection.transport.abort()  # an open stream would never end by itself
                await asyncio.wait([task], timeout=0.05)
        task.result()
