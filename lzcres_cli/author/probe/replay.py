"""Connects once as an agent does, up to the list of tools."""

from contextlib import suppress

import anyio
import httpx2

from lzcres_cli.author.probe.agents import AgentProfile
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.exchange import Exchange
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.handshake import discover
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.wire import Wire
from lzcres_cli.mcp.protocol import messages

_STREAM_WAIT = 0.1  # a proxy may hold back the headers of a stream until its first event


class Unacceptable(Failure):
    """A response that only this agent rejects. The message and the hint are complete."""


async def connect(
    agent: AgentProfile, wire: Wire, url: httpx2.URL, *, lists: bool
) -> tuple[Session, list[JsonObject]]:
    """Return the session and its tools, or raise Failure."""
    session = Session(wire, url)
    modern = None
    if agent.discovers:
        with suppress(Failure):
            modern = await discover(session)
    if not modern:
        session = Session(wire, url)
        request = session.new_request("initialize", agent.identity.offer)
        reply = await session.initialize(request, agent.tries_sse)
        reply.result()  # raises if it is an error
        await session.notify(messages.notification(messages.INITIALIZED))
        if agent.strict_http:
            _check_http(wire)
        if agent.listens:
            await _open_stream(session)
    if not lists:
        return session, []
    request = session.new_request("tools/list", agent.list_params)
    if agent.list_params is None and not modern:
        del request["params"]
    listing = await session.read_list("tools", request)
    if agent.strict_http:
        _check_http(wire)
    if agent.quits_on_get_401:
        _check_stream(wire)
    return session, listing.items


async def _open_stream(session: Session) -> None:
    """Open the GET stream, so that the server gets it before the next request."""
    answered = anyio.Event()

    def observe(exchange: Exchange) -> None:
        if exchange.request.method == "GET" and exchange.status:
            answered.set()

    session.wire.observer = observe
    session.listen()
    with anyio.move_on_after(_STREAM_WAIT):
        await answered.wait()


def _check_http(wire: Wire) -> None:
    for exchange in wire.exchanges:
        if not exchange.succeeded or exchange.request.method != "POST" or exchange.status in (202, 204):
            continue
        if exchange.rpc_method == messages.INITIALIZED and not _has_message(exchange):
            message = _(
                "{request!s} returned {status:d}, not 202.", request=exchange.what, status=exchange.status
            )
            hint = _("Answer each message that has no `id` with status 202.")
            raise Unacceptable("bad-response", message, hint, exchange)
        sent = exchange.headers.get("content-type", "")
        if not sent.startswith(exchange.media_type):
            message = _(
                "The response to {request!s} has the Content-Type {type}, which is not in lowercase.",
                request=exchange.what,
                type=exchange.safe(sent),
            )
            raise Unacceptable("bad-response", message, _("Send `Content-Type: application/json`."), exchange)


def _has_message(exchange: Exchange) -> bool:
    """Whether the body is a JSON-RPC message, which Codex accepts in response to a notification."""
    with suppress(ValueError):
        message = messages.parse(exchange.body) if exchange.media_type == "application/json" else None
        return message is not None and ("result" not in message or message.get("id") is not None)
    return False


def _check_stream(wire: Wire) -> None:
    for exchange in wire.exchanges:
        if exchange.request.method == "GET" and exchange.status == 401:
            message = _(
                "{request!s} returned 401, so the agent closes the connection and asks for a login.",
                request=exchange.what,
            )
            hint = _("Check a GET of this path in the same way as a POST, or answer it with 405.")
            raise Unacceptable("unauthorized", message, hint, exchange)
