"""Diagnoses for a request that was denied."""

from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.client.exchange import Exchange
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.protocol.headers import ANSWERED_BY_HEADER

ACCESS_DENIED = (401, 403, 407, 428)


def admitted_by_gateway(exchange: Exchange) -> bool:
    """Whether it is known that the gateway accepted a ticket, so that the response is the app's own."""
    return exchange.connection.has_ticket() and exchange.headers.get(ANSWERED_BY_HEADER) == "app"


def expired_ticket_hint() -> str:
    return _(
        "The ticket may have expired: get a new one from a user's request. To reach another app, "
        "the calling app needs the permission `lzcapp.user_delegate`."
    )


def unauthorized(target: Target, exchange: Exchange) -> Failure:
    from_gateway = exchange.headers.get(ANSWERED_BY_HEADER) == "gateway"
    if admitted_by_gateway(exchange) and exchange.status != 407 and target.via != "external":
        return _denied_by_app(exchange)
    if target.connection.has_ticket():
        message = _(
            "{request!s} returned {status:d}, although a ticket was sent.",
            request=exchange.what,
            status=exchange.status,
        )
        hint = expired_ticket_hint()
    else:
        message = _(
            "{request!s} returned {status:d}, and no ticket was sent.",
            request=exchange.what,
            status=exchange.status,
        )
        hint = _("Pass a user's X-HC-USER-TICKET with `--ticket`, `--ticket-file` or LZCRES_TICKET.")
    if exchange.status == 407:
        hint = _("Check `--proxy`. Put credentials in its URL: `http://user:password@host:port`.")
    elif "www-authenticate" in exchange.headers:
        own = _("The server also requires its own login. Send it with `-H 'Authorization: Bearer ...'`.")
        hint = f"{hint}\n{own}"
    elif not from_gateway:
        own = _("If the response is from the app itself, it needs its own token, or has no MCP server here.")
        hint = f"{hint}\n{own}"
    failure = Failure("unauthorized", message, hint, exchange)
    direct = target.via == "url" and target.is_local
    failure.from_app = direct and not from_gateway
    return failure


def _denied_by_app(exchange: Exchange) -> Failure:
    message = _(
        "The app itself rejected {request!s} with {status:d}.", request=exchange.what, status=exchange.status
    )
    hint = _(
        "It needs its own token, does not allow this user, or has no MCP server at this path. Agents have "
        "no token for it, so make it trust the X-HC-User-ID header. To test with one, pass "
        "`-H 'Authorization: Bearer ...'`."
    )
    hint += "\n" + _("For an app with only a REST API, run `lzcres add mcp ID --openapi FILE`.")
    failure = Failure("unauthorized", message, hint, exchange)
    failure.from_app = True
    return failure
