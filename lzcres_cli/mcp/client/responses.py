"""Diagnoses for a response that is not the JSON-RPC result that was asked for."""

import re

from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import quoted
from lzcres_cli.mcp.client.access import ACCESS_DENIED, unauthorized
from lzcres_cli.mcp.client.exchange import Exchange
from lzcres_cli.mcp.client.failure import Failure, RpcError
from lzcres_cli.mcp.client.host_guard import host_rejection
from lzcres_cli.mcp.client.redirects import redirected
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.protocol.headers import SESSION_HEADER
from lzcres_cli.mcp.protocol.messages import METHOD_NOT_FOUND, MISSING_CAPABILITY, URL_REQUIRED, at

_OPENERS = ("initialize", "server/discover", "")
# How servers speak of an MCP session. A database has sessions too, and a tool may take a `session_id`.
_SESSION = re.compile(
    r"mcp-session-id|session ID\b|session (not found|terminated|expired|initiali[sz]ation)"
    r"|(invalid|unknown|missing|no valid) session\b|server not initiali[sz]ed|before initiali[sz]ation",
    re.IGNORECASE,
)


def http_error(target: Target, exchange: Exchange, *, session_alive: bool = False) -> Failure:
    """Diagnose a status outside 2xx."""
    status = exchange.status or 0
    error = exchange.rpc_error
    fields = {"request": exchange.what, "status": status}
    if 300 <= status < 400:
        return redirected(target, exchange)
    # The tools were listed over this very route, so a tool's error is not about Host or path.
    calling = exchange.rpc_method == "tools/call"
    if not calling and (failure := host_rejection(target, exchange)):
        return failure
    if status in ACCESS_DENIED:
        return unauthorized(target, exchange)
    if status in (502, 503, 504):
        message = _(
            "{request!s} returned {status:d}: the gateway is up, but the app behind it is not responding.",
            **fields,
        )
        hint = _(
            "Check that the server has started, that the route uses its port, and that it listens on "
            "0.0.0.0 if it runs in a separate container."
        )
        return Failure("backend-down", message, hint, exchange)
    if status in (400, 404) and not session_alive and _about_session(exchange, error):
        return _session_lost(exchange)
    # An unknown method is a 404 too, but one that speaks JSON-RPC.
    if error and (calling or status not in (404, 405) or error.get("code") == METHOD_NOT_FOUND):
        return _error_response(exchange, error)
    if status in (404, 405, 501) and not calling:
        message = _("{request!s} returned {status:d}: there is no MCP server at this path.", **fields)
        hint = _(
            "Check the package id. The paths in mcp.yml, the manifest's route and the server must match."
        )
        return Failure("not-found", message, hint, exchange)
    hint = (
        _("The server is rate limiting requests. Wait, then try again.")
        if status == 429
        else _("Check the server's log for this request. `--verbose` shows what was sent.")
    )
    return Failure("http-error", _("{request!s} returned {status:d}.", **fields), hint, exchange)


def rpc_error(exchange: Exchange, error: JsonObject) -> Failure:
    """Diagnose a JSON-RPC error that came with a 2xx status."""
    from_tool = exchange.rpc_method == "tools/call"
    if not from_tool and error.get("code") != METHOD_NOT_FOUND and _about_session(exchange, error):
        return _session_lost(exchange)
    return _error_response(exchange, error)


def _error_response(exchange: Exchange, error: JsonObject) -> RpcError:
    message = _(
        "The server rejected {method} with error {code}: {text:.500}.",
        method=exchange.rpc_method,
        code=exchange.safe(error.get("code"), 20),
        text=exchange.safe(error.get("message"), 500).rstrip("."),
    )
    requests = at(error, "data", "elicitations")
    capabilities = at(error, "data", "requiredCapabilities")
    supported = at(error, "data", "supported")
    if error.get("code") == URL_REQUIRED and isinstance(requests, list):
        urls = (quoted(at(each, "url"), 2000) for each in requests[:3])
        message += " " + _("It asks the user to open {urls!s}.", urls=", ".join(urls))
        hint = _("Complete that step in a browser, then try again.")
    elif error.get("code") == MISSING_CAPABILITY and isinstance(capabilities, dict):
        names = listed(exchange.safe(name, 40) for name in list(capabilities)[:8])
        message += " " + _("It needs a client that supports {names!s}.", names=names)
        hint = _("Use an agent that supports this, or make the server work without it.")
    elif isinstance(supported, list):
        hint = _(
            "It supports only {versions!s}. Make it accept 2025-11-25 too, which most agents ask for.",
            versions=listed(exchange.safe(version, 20) for version in supported[:8]),
        )
    elif error.get("code") == METHOD_NOT_FOUND:
        hint = _("The path is right: it serves JSON-RPC. Implement this method, or use an MCP SDK.")
    elif "already initialized" in str(error.get("message")).lower():
        hint = _(
            "All clients share one transport, so only the first can connect. Create one for each session."
        )
    else:
        hint = _("Check the server's log for this request. `--verbose` shows what was sent.")
    failure = RpcError("rpc-error", message, hint, exchange)
    failure.code = error.get("code")
    return failure


def _about_session(exchange: Exchange, error: JsonObject | None) -> bool:
    if exchange.rpc_method in _OPENERS:
        return False
    said = str(error.get("message")) if error else exchange.text
    # A status says that the transport speaks, and so any word about a session is about its own.
    loosely = not exchange.succeeded and exchange.rpc_method != "tools/call"
    if _SESSION.search(said) or (loosely and re.search(r"session|not initiali[sz]ed", said, re.IGNORECASE)):
        return True
    return exchange.status == 404 and not error and SESSION_HEADER in exchange.request.headers


def _session_lost(exchange: Exchange) -> Failure:
    if SESSION_HEADER in exchange.request.headers:
        message = _(
            "The server issued a session id, but does not recognize it in {request!s}.", request=exchange.what
        )
        hint = _(
            "Requests reach different workers or replicas, or a proxy drops the Mcp-Session-Id header. "
            "Run one worker, or make the server stateless (in Python, `stateless_http=True`)."
        )
    else:
        message = _(
            "{request!s} needs a session, but the response to `initialize` had no session id.",
            request=exchange.what,
        )
        hint = _(
            "Make every proxy forward the Mcp-Session-Id header, or make the server stateless "
            "(in Python, `stateless_http=True`)."
        )
    return Failure("session-lost", message, hint, exchange)


def not_mcp(exchange: Exchange) -> Failure:
    """Diagnose a 2xx response that is not JSON-RPC."""
    if exchange.is_page:
        message = _("{request!s} returned a web page, not an MCP response.", request=exchange.what)
        hint = _("A catch-all route or a login page handles this path. Route it to the MCP server first.")
    else:
        message = _("{request!s} returned something that is not JSON-RPC.", request=exchange.what)
        hint = _(
            "This is another API, or a wrapper changes the response. Point `endpoint` at the MCP server."
        )
    return Failure("not-mcp", message, hint, exchange)


def foreign_sse_endpoint(stream: Exchange, address: str) -> Failure:
    message = _(
        "The `endpoint` event points to {url:.120}, which is another origin. Nothing was sent there.",
        url=stream.safe(address.partition("?")[0]),
    )
    hint = _("Send only a path in the event: clear the server's base URL, or switch to Streamable HTTP.")
    return Failure("sse-endpoint", message, hint, stream)


def unrouted_sse_endpoint(exchange: Exchange) -> Failure:
    """Diagnose a POST to the legacy SSE endpoint that got 404, 405 or a web page."""
    if "session" in exchange.text.lower() and not exchange.is_page:
        message = _(
            "The server opened an event stream, but does not recognize its session in {request!s}.",
            request=exchange.what,
        )
        hint = _("Requests reach different workers or replicas. Run one worker.")
        return Failure("session-lost", message, hint, exchange)
    message = _(
        "The `endpoint` event points to {path}, but messages sent there do not reach the server.",
        path=exchange.safe(exchange.request.url.path),
    )
    hint = _(
        "A route strips a prefix that the event lacks, or no route covers that path. Add a route, "
        "configure the prefix in the server, or switch to Streamable HTTP."
    )
    return Failure("sse-endpoint", message, hint, exchange)
