"""Serves one client over stdio. Keep its imports light: an agent waits for the greeting."""

from collections.abc import AsyncIterable
from contextlib import ExitStack

import anyio

from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.headers import stated_version
from lzcres_cli.mcp.protocol.messages import (
    INITIALIZED,
    INVALID_REQUEST,
    LEGACY_VERSIONS,
    MODERN_VERSION,
    Deliver,
    is_request,
)
from lzcres_cli.mcp.server import server as core
from lzcres_cli.mcp.server.server import Peer, RequestError, Server
from lzcres_cli.mcp.server.stdin import MAX_LINE_BYTES


async def serve_stdio(
    server: Server, lines: AsyncIterable[bytes | None], deliver: Deliver, *, user: str = "", grace: float = 30
) -> None:
    """Answer lines until they end, then give running requests `grace` seconds. None is an oversized line."""
    version = LEGACY_VERSIONS[-1]
    initialized = False
    running: dict[object, anyio.CancelScope] = {}

    async def answer(request: JsonObject, peer: Peer, scope: anyio.CancelScope) -> None:
        with scope:
            response = await server.answer(request, peer)
            running.pop(request["id"], None)
            deliver(response)

    with ExitStack() as watching:
        async with anyio.create_task_group() as subscriptions:
            async with anyio.create_task_group() as requests:
                async for line in lines:
                    message = _read(line, deliver)
                    if message is None:
                        continue
                    if is_request(message):
                        if message["method"] == "initialize":
                            version = core.negotiate(message)
                        peer = Peer(deliver, MODERN_VERSION if core.is_modern(message) else version, user)
                        scope = anyio.CancelScope()
                        running[message["id"]] = scope
                        tasks = subscriptions if message["method"] == core.LISTEN else requests
                        tasks.start_soon(answer, message, peer, scope)
                    elif message.get("method") == INITIALIZED and not initialized:
                        initialized = True
                        watching.enter_context(server.watching(user, deliver))
                    elif (key := core.cancelled_id(message)) in running:
                        running.pop(key).cancel()
                # A script that pipes its requests in still wants the responses.
                requests.cancel_scope.deadline = anyio.current_time() + grace
            subscriptions.cancel_scope.cancel()


def read_line(line: bytes | None) -> JsonObject:
    """Parse a line from `read_lines`, or raise RequestError."""
    if line is None:
        text = _("The message is larger than {limit:d} MiB.", limit=MAX_LINE_BYTES >> 20)
        raise RequestError(INVALID_REQUEST, text)
    return core.read_message(line)


def _read(line: bytes | None, deliver: Deliver) -> JsonObject | None:
    """The message on a line. If it is invalid, its error is delivered and the result is None."""
    message: JsonObject = {}
    try:
        message = read_line(line)
        if is_request(message) and core.is_modern(message):
            core.check_envelope(message)
            core.check_version(stated_version(message))
    except RequestError as error:
        deliver(error.response(message.get("id")))
        return None
    return message
