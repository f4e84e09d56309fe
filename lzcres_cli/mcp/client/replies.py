"""Parses and checks the JSON-RPC messages that a server sends."""

from typing import NamedTuple

from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client import responses
from lzcres_cli.mcp.client.exchange import Exchange, parse_json
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.wire import Wire
from lzcres_cli.mcp.protocol.headers import stated_version
from lzcres_cli.mcp.protocol.messages import quirks


class Reply(NamedTuple):
    """A message from the server, and the exchange that carried it."""

    message: JsonObject
    exchange: Exchange

    @property
    def is_response(self) -> bool:
        return "method" not in self.message or "result" in self.message

    def result(self) -> JsonObject:
        """The result. Raises Failure if the server sent an error."""
        error = self.message.get("error")
        if isinstance(error, dict):
            failure = responses.rpc_error(self.exchange, error)
            failure.response_error = error
            raise failure
        result: JsonObject = self.message["result"]
        return result


def parse(wire: Wire, data: bytes | str, exchange: Exchange) -> Reply:
    try:
        message = parse_json(data, strict=wire.strict)
    except ValueError as error:
        if exchange.is_page or ("json" not in exchange.media_type and b'"jsonrpc"' not in exchange.body):
            raise responses.not_mcp(exchange) from None
        text = _(
            "The response to {request!s} is not valid JSON: {reason!s}.",
            request=exchange.what,
            reason=exchange.safe(str(error)),
        )
        hint = _("Send one JSON document in UTF-8, and keep log lines out of the response.")
        raise Failure("bad-response", text, hint, exchange) from None
    if not isinstance(message, dict) or not ("jsonrpc" in message or {"id", "result"} <= message.keys()):
        raise responses.not_mcp(exchange)
    return Reply(message, exchange)


def parse_body(wire: Wire, data: bytes, exchange: Exchange) -> Reply | None:
    """The response in a body that is not a stream, if there is one."""
    if not data.strip():
        return None
    reply = parse(wire, data, exchange)
    if not reply.is_response:
        return None
    if wire.strict and reply.message.get("result") and not exchange.media_type.startswith("application/json"):
        text = _(
            "The response to {request!s} has the Content-Type {type}, which clients reject.",
            request=exchange.what,
            type=exchange.safe(exchange.media_type),
        )
        raise Failure("bad-response", text, _("Send `Content-Type: application/json`."), exchange)
    return reply


def checked(wire: Wire, request: JsonObject, reply: Reply) -> Reply:
    """Return `reply` if it is a well-formed result or error for `request`, and raise Failure if not."""
    message, exchange = reply
    found = message.get("id")
    matches = str(found) == str(request["id"])
    if isinstance(message.get("error"), dict) and (matches or found is None):
        return reply
    if not matches:
        text = _(
            "The response to {request!s} has the id {found}, not {wanted}, so clients wait forever.",
            request=exchange.what,
            found=exchange.safe(found, 40),
            wanted=request["id"],
        )
        raise Failure("bad-response", text, _("Copy `id` from each request into its response."), exchange)
    if not isinstance(message.get("result"), dict) or message.get("jsonrpc") != "2.0":
        text = _("The response to {request!s} is malformed.", request=exchange.what)
        hint = _('A response needs `"jsonrpc": "2.0"`, the `id`, and an object as `result` or `error`.')
        raise Failure("bad-response", text, hint, exchange)
    if wire.strict and not stated_version(request):  # the quirks were observed only before 2026-07-28
        for quirk in quirks(b"" if exchange.streams else exchange.body, message):
            wire.quirks.setdefault(quirk, exchange.rpc_method)
    return reply


def missing(exchange: Exchange) -> Failure:
    message = _(
        "The server accepted {request!s}, but the stream or body ended without a response.",
        request=exchange.what,
    )
    hint = _("Answer each request that has an `id`, and end each event with an empty line.")
    return Failure("bad-response", message, hint, exchange)


def bad_session_id(exchange: Exchange, session: str) -> Failure:
    message = _("The session id {id} is not a valid header value.", id=exchange.safe(session, 40))
    return Failure("bad-response", message, _("Use only visible ASCII characters in it."), exchange)
