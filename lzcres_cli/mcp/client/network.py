"""Diagnoses for a request that got no complete response: a network error or a timeout."""

import os
import ssl
import time
from collections.abc import Collection, Iterator

import httpx2

from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.mcp.client.exchange import Exchange
from lzcres_cli.mcp.client.failure import Cause, Failure
from lzcres_cli.mcp.client.target import Target


def broken(target: Target, exchange: Exchange, error: Exception) -> Failure:
    causes = list(_causes(error))
    reason = exchange.safe(_reason(causes[-1]), 200)
    tls = next((each for each in causes if isinstance(each, ssl.SSLError)), None)
    if exchange.status is not None:
        message = _(
            "The response to {request!s} was interrupted or cannot be decoded: {reason!s}.",
            request=exchange.what,
            reason=reason,
        )
        hint = _("Check the server's log for a crash, and any proxy's timeouts and compression.")
        return Failure("bad-response", message, hint, exchange)
    if tls and not isinstance(tls, ssl.SSLWantReadError):
        return _tls(exchange, tls)
    if isinstance(error, httpx2.ProxyError):
        message = _(
            "The proxy {peer!s} refused the connection: {reason!s}.", peer=target.peer_text, reason=reason
        )
        hint = _("Check `--proxy`. Put credentials in its URL: `http://user:password@host:port`.")
        cause: Cause = "unauthorized" if reason.startswith("407") else "unreachable"
        return Failure(cause, message, hint)
    if not exchange.connected:
        message = _("Cannot connect to {peer!s}: {reason!s}.", peer=target.peer_text, reason=reason)
        return Failure("unreachable", message, _connection_hint(target))
    if isinstance(error, httpx2.NetworkError) or "disconnected" in str(error):
        message = _(
            "{peer!s} accepted the connection and closed it without answering {request!s}.",
            peer=target.peer_text,
            request=exchange.what,
        )
        hint = _("Check the server's log for a crash. If this port uses TLS, use an https address.")
        return Failure("no-response", message, hint)
    message = _("{peer!s} did not respond with valid HTTP: {reason!s}.", peer=target.peer_text, reason=reason)
    hint = _("Check that this is the port of the MCP server, and whether it needs https.")
    return Failure("not-mcp", message, hint)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _depth in range(20):
        if error is None:
            return
        yield error
        grouped = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else None
        error = grouped or error.__cause__ or error.__context__


def _reason(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno and error.strerror and not isinstance(error, ssl.SSLError):
        # asyncio hides the system's message. Elsewhere `errno` may be a resolver's code, or Windows's guess.
        hidden = error.strerror.startswith("Connect call failed")
        return os_reason(OSError(error.errno, os.strerror(error.errno)) if hidden else error)
    return str(error).rstrip(".") or type(error).__name__


def _connection_hint(target: Target) -> str:
    if target.connection.proxy:
        return _("Check the address of `--proxy`, and that the proxy is running.")
    if target.via == "gateway":
        return _(
            "Check the gateway's address, and that it is running. Outside a box, `lzcres dev` is the gateway."
        )
    if target.via == "external":
        return _("Check that the box is on, and that the Lazycat client is running and signed in.")
    if target.via == "url":
        return _("Start the server, and check the port and the address that it listens on.")
    return _("Check that the app is installed and running.")


def _tls(exchange: Exchange, error: ssl.SSLError) -> Failure:
    host = exchange.request.url.netloc.decode()
    untrusted = isinstance(error, ssl.SSLCertVerificationError)
    detail = getattr(error, "verify_message" if untrusted else "reason", None) or str(error)
    reason = exchange.safe(detail.rstrip("."), 200)
    if untrusted:
        message = _("The certificate of {host} is not trusted: {reason!s}.", host=host, reason=reason)
        hint = _("Use the name on the certificate. For a private CA, set SSL_CERT_FILE to its file.")
    else:
        message = _("The TLS handshake with {host} failed: {reason!s}.", host=host, reason=reason)
        hint = _("If this port uses plain HTTP, use an http address.")
    return Failure("tls", message, hint)


def _only_slow(exchange: Exchange, earlier: Collection[Exchange]) -> bool:
    """The last request has not yet had much more time than one that was answered."""
    slowest = max((e.seconds for e in earlier if e.succeeded), default=0)
    return time.monotonic() - exchange.started < 1.5 * slowest


def closed(target: Target) -> Failure:
    message = _("The connection to {provider!s} is closed.", provider=target.name)
    return Failure("unreachable", message, _("Open a new connection."))


def no_response(target: Target) -> Failure:
    message = _(
        "{provider!s} did not respond within {seconds:g} s.",
        provider=target.name,
        seconds=target.connection.timeout,
    )
    return Failure(
        "no-response", message, _("Increase `--timeout`, or run `lzcres probe` to find the cause.")
    )


def timed_out(
    target: Target, exchange: Exchange | None, earlier: Collection[Exchange], seconds: float
) -> Failure:
    if exchange is None:
        return no_response(target)
    fields = {"peer": target.peer_text, "seconds": seconds, "request": exchange.what}
    if not any(e.connected for e in earlier):
        message = _("Cannot connect to {peer!s} within {seconds:g} s.", **fields)
        return Failure("unreachable", message, _connection_hint(target))
    if _only_slow(exchange, earlier):
        message = _(
            "{peer!s} responds, but so slowly that the {seconds:g} s timeout expired during {request!s}.",
            **fields,
        )
        return Failure("no-response", message, _("Increase `--timeout`."))
    unbuffer = _(
        "Flush after each event, and end it with an empty line. Behind nginx, send the header "
        "`X-Accel-Buffering: no` or set `proxy_buffering off;`."
    )
    if exchange.streams:
        message = _(
            "The event stream opened, but the event for {request!s} did not arrive within {seconds:g} s.",
            **fields,
        )
        return Failure("stream-stalled", message, unbuffer, exchange)
    if exchange.status is not None:
        message = _("The response to {request!s} began, but did not end within {seconds:g} s.", **fields)
        hint = _(
            "Send a correct Content-Length, or end the response. If it is only slow, increase `--timeout`."
        )
        return Failure("bad-response", message, hint, exchange)
    if any(e.status for e in earlier):
        message = _(
            "{peer!s} answers other requests, but sent nothing for {request!s} within {seconds:g} s.",
            **fields,
        )
        hint = _("The handler hangs, or a proxy buffers its event stream, including the headers.")
        return Failure("no-response", message, f"{hint}\n{unbuffer}")
    message = _(
        "{peer!s} accepted the connection, but sent nothing for {request!s} within {seconds:g} s.", **fields
    )
    hint = _(
        "The server hangs or is still starting: check its log, or increase `--timeout`. If it streams its "
        "responses through nginx, send the header `X-Accel-Buffering: no`."
    )
    return Failure("no-response", message, hint)
