"""Opens a listening socket, and runs an ASGI application on it."""

import asyncio
import errno
import os
import socket
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import anyio
import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason

LOOPBACK = "127.0.0.1"
_MAX_CONNECTIONS = 400  # a process may usually open 1,024 files, and each call needs a second one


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


class Protocol(H11Protocol):
    """Closes the oldest idle connections when there are many, since each one is an open file."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.opened = time.monotonic()
        if len(self.connections) > _MAX_CONNECTIONS:
            others = (each for each in self.connections if isinstance(each, Protocol) and each is not self)
            if idle := [each for each in others if each.is_idle]:
                min(idle, key=lambda each: each.opened).transport.close()

    @property
    def is_idle(self) -> bool:
        return not self.transport.is_closing() and (self.cycle is None or self.cycle.response_complete)


def _report_unless_out_of_files(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """asyncio tries again by itself, but would print a traceback for each waiting connection."""
    if getattr(context.get("exception"), "errno", None) not in (errno.EMFILE, errno.ENFILE):
        loop.default_exception_handler(context)


class _ServerWithoutSignals(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the caller handles signals


@asynccontextmanager
async def serving(
    app: ASGIApp,
    listener: socket.socket,
    on_error: Callable[[Exception], object],
    protocol: type[Protocol] = Protocol,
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
    asyncio.get_running_loop().set_exception_handler(_report_unless_out_of_files)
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
