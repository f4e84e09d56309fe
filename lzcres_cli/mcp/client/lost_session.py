"""Decides whether a rejected request may be sent again in a new session."""

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client import responses
from lzcres_cli.mcp.client.channels import Channel
from lzcres_cli.mcp.client.exchange import Exchange
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.legacy_sse import LegacySse
from lzcres_cli.mcp.protocol.headers import SESSION_HEADER
from lzcres_cli.mcp.protocol.messages import METHOD_NOT_FOUND, at


async def is_lost(channel: Channel, request: JsonObject, failure: Failure, ping: JsonObject) -> bool:
    """Whether a request was rejected because the server no longer knows the session.

    A tool's own error can have the same status and words, so a doubtful case is tested with a ping.
    """
    wire = channel.wire
    exchange = failure.exchange
    if not exchange or exchange.status not in (400, 404):
        return False
    if isinstance(channel, LegacySse):  # tools answer on the stream, so this is the transport speaking
        return failure.cause in ("session-lost", "sse-endpoint")
    if SESSION_HEADER not in channel.headers:
        return False
    if _is_plain_404(exchange) and at(exchange.json, "id") != request["id"]:
        return True
    try:
        await wire.within(wire.short_wait, channel.request(ping, {}))
    except Failure as second:
        seen = second.exchange
        if seen and seen.status == exchange.status and second.cause in ("session-lost", failure.cause):
            return bool(at(seen.rpc_error, "code") != METHOD_NOT_FOUND)
    raise responses.http_error(wire.target, exchange, session_alive=True)


def _is_plain_404(exchange: Exchange) -> bool:
    """Whether this is a 404 that says nothing, or only what the SDKs say about an unknown session."""
    error = exchange.rpc_error
    said = str(error.get("message")) if error else exchange.text.strip()
    return exchange.status == 404 and said.lower() in ("", "session not found", "session terminated")
