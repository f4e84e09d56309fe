"""Serves one client over stdio. It imports only the standard library, so that the greeting is quick."""

import asyncio
from collections.abc import AsyncIterable
from contextlib import ExitStack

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
    version, watched = LEGACY_VERSIONS[-1], False
    running: dict[object, asyncio.Task[None]] = {}
    finite: set[asyncio.Task[None]] = set()  # those that end by themselves

    async def answer(request: JsonObject, peer: Peer) -> None:
        response = await server.answer(request, peer)
        running.pop(request["id"], None)
        deliver(response)

    with ExitStack() as watching:
        async with asyncio.TaskGroup() as tasks:
            async for line in lines:
                if (message := _read(line, deliver)) is None:
                    continue
                if is_request(message):
                    if message["method"] == "initialize":
                        version = core.negotiate(message)
                    peer = Peer(deliver, MODERN_VERSION if core.is_modern(message) else version, user)
                    task = running[message["id"]] = tasks.create_task(answer(message, peer))
                    if message["method"] != core.LISTEN:
                        finite.add(task)
                        task.add_done_callback(finite.discard)
                elif message.get("method") == INITIALIZED and not watched:
                    watched = True
                    watching.enter_context(server.watching(user, deliver))
                elif (key := core.cancelled_id(message)) in running:
                    running.pop(key).cancel()
            if finite:  # a script that pipes its requests in still wants the responses
                await asyncio.wait(finite, timeout=grace)
            for task in {*running.values(), *finite}:
                task.cancel()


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
