"""The entry point of the client.

async with open_session(target) as session:
    tools = await session.list_tools()
    result = await session.call_tool("add", {"a": 1, "b": 2}, timeout=60)
"""

from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import TypeVar

import anyio
import httpx2

from lzcres_cli.core.i18n import _, listed
from lzcres_cli.mcp.client import paths
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.handshake import shake_hands
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.client.wire import Identity, Wire, background
from lzcres_cli.mcp.protocol.messages import LEGACY_VERSIONS, missing_from_initialize

T = TypeVar("T")


@asynccontextmanager
async def open_wire(target: Target, identity: Identity | None = None) -> AsyncIterator[Wire]:
    async with background() as tasks:
        wire = Wire(target, tasks, identity)
        try:
            yield wire
        finally:
            await wire.close()


@asynccontextmanager
async def open_session(target: Target, identity: Identity | None = None) -> AsyncIterator[Session]:
    """A session in the newest protocol version that the provider supports. Raises Failure."""
    async with open_wire(target, identity) as wire:
        yield await start_session(wire)


async def start_session(wire: Wire) -> Session:
    """Like `open_session`, for a caller that owns the wire, such as one with many providers."""
    handshake = await diagnosed(wire, shake_hands(wire, httpx2.URL(wire.target.url)))
    session = handshake.sessions[0]
    if handshake.legacy:
        if missing := missing_from_initialize(session.greeting):
            message = _("The result of `initialize` is missing {fields!s}.", fields=listed(missing))
            hint = _("Return `protocolVersion`, `capabilities` and `serverInfo`.")
            raise Failure("bad-response", message, hint)
        if session.version not in LEGACY_VERSIONS:
            message = _(
                "The server chose the unsupported protocol version {version}.", version=session.version
            )
            hint = _("Answer with one of {versions!s}.", versions=listed(LEGACY_VERSIONS))
            raise Failure("bad-response", message, hint)
    return session


async def diagnosed(wire: Wire, opening: Awaitable[T]) -> T:
    """Await a handshake within the target's timeout. If it fails, use the time left to improve the hint."""
    target = wire.target
    deadline = anyio.current_time() + target.connection.timeout
    try:
        return await wire.within(target.connection.timeout, opening)
    except Failure as failure:
        await paths.improve_hint(failure, wire, target.project, deadline)
        raise
