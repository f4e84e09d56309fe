"""The `mcp` SDK client behind the public `connect()`. No other module imports the SDK.

Our own handshake runs first. It finds the transport and the protocol version, and gives the cause
where the SDK would say only "Server returned an error response".
"""

import json
import logging
import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp_types import Implementation

from lzcres_cli.core.errors import LzcresError, innermost
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import printable, shorten
from lzcres_cli.mcp.client import network, responses
from lzcres_cli.mcp.client.exchange import KEPT_BYTES, Exchange
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.legacy_sse import LegacySse
from lzcres_cli.mcp.client.opening import open_session
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.client.transport import MAX_REPLY_BYTES, http_client
from lzcres_cli.mcp.protocol.messages import MODERN_VERSION

# With no handler, Python would print the SDK's warnings, with tracebacks and unmasked server text.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


@asynccontextmanager
async def connect(target: Target) -> AsyncIterator[Client]:
    """A connected client. The target's timeout applies to connecting, not to calls.

    A failure to connect, or an MCPError that leaves the block, is raised as a Failure. Any other
    exception leaves the block unchanged, never in a group.
    """
    limit = anyio.CancelScope(deadline=anyio.current_time() + target.connection.timeout)
    connected = False
    async with open_session(target) as session:
        hooks = _Hooks(session, limit)
    try:
        with limit:
            async with AsyncExitStack() as stack:
                client = Client(
                    await hooks.transport(stack),
                    mode="auto" if session.version == MODERN_VERSION else "legacy",
                    client_info=Implementation(**session.wire.identity.info),
                )
                await stack.enter_async_context(client)
                limit.deadline = math.inf
                connected = True
                yield client
    except Exception as raised:
        error = innermost(raised)
        is_callers = connected and not isinstance(error, MCPError | httpx2.SSEError)
        if is_callers or isinstance(error, LzcresError):
            raise error from error.__cause__
        raise hooks.failure or await _explain(target, error) from None
    if limit.cancelled_caught:
        raise hooks.failure or network.no_response(target)


class _Hooks:
    """Diagnoses the last HTTP error, whose status and body the SDK discards."""

    def __init__(self, session: Session, scope: anyio.CancelScope) -> None:
        self._target = session.wire.target
        self._url = str(session.channel.url)
        self._scope = scope
        self._legacy_sse = isinstance(session.channel, LegacySse)
        self.failure: Failure | None = None

    async def transport(self, stack: AsyncExitStack) -> Any:
        if self._legacy_sse:
            return sse_client(self._url, httpx_client_factory=self._http, max_sse_event_size=MAX_REPLY_BYTES)
        http = await stack.enter_async_context(self._http())
        return streamable_http_client(
            self._url, http_client=http, max_sse_event_size=MAX_REPLY_BYTES, keep_open_on_network_error=True
        )

    def _http(self, *_arguments: object, **_options: object) -> httpx2.AsyncClient:
        http = http_client(self._target)
        http.event_hooks = {"request": [self._on_request], "response": [self._on_response]}
        return http

    async def _on_request(self, request: httpx2.Request) -> None:
        if request.method == "DELETE":  # a server that hangs must not delay the shutdown
            request.extensions["timeout"] = httpx2.Timeout(1).as_dict()

    async def _on_response(self, response: httpx2.Response) -> None:
        if response.request.method != "POST":
            return
        self.failure = None
        if not response.is_success:
            exchange = Exchange(self._target.connection, response.request)
            with suppress(ValueError, httpx2.RequestNotRead):
                exchange.rpc_method = json.loads(response.request.content).get("method", "")
            exchange.status = response.status_code
            exchange.headers = response.headers
            exchange.body = (await response.aread())[:KEPT_BYTES]
            self.failure = responses.http_error(self._target, exchange)
            if self._legacy_sse and response.is_error:  # the SDK would wait forever
                self._scope.cancel()


async def _explain(target: Target, error: BaseException) -> LzcresError:
    if isinstance(error.__cause__, LzcresError):
        return error.__cause__
    try:
        async with open_session(target):
            pass
    except Failure as failure:
        return failure
    # pydantic quotes values after `[type=`, truncated so that masking would miss them.
    reason = target.connection.mask(str(error).partition(" [type=")[0] or type(error).__name__)
    message = _("The MCP request failed: {reason!s}", reason=printable(shorten(reason, 500)))
    return Failure("rpc-error", message, _("Check the server's log, and run `lzcres probe`."))
