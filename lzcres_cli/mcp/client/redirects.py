"""Which redirects are followed, and diagnoses for the others."""

import re

import httpx2

from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.client.access import admitted_by_gateway
from lzcres_cli.mcp.client.exchange import Exchange
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.client.transport import same_origin

_LOGIN = re.compile(r"(?<![a-z])(log-?[io]n|sign[-_]?in|o?auth2?|authorize|sso)(?![a-z])|cdn-cgi/access")


def onward_url(exchange: Exchange) -> httpx2.URL | None:
    """Where to follow a redirect, if it keeps the method and the origin."""
    here = exchange.request.url
    there = location(exchange)
    keeps_method = exchange.status in (307, 308) or exchange.request.method == "GET"
    if there is None or not keeps_method or there.userinfo or _leads_to_login(exchange):
        return None
    if (here.scheme, there.scheme) == ("https", "http") and here.raw_host == there.raw_host:
        # The app does not know that it is behind TLS. Take its path, but stay on https.
        there = here.copy_with(raw_path=there.raw_path)
        return there if there != here else None
    return there if same_origin(here, there) else None


def location(exchange: Exchange) -> httpx2.URL | None:
    """Where a redirect points."""
    if not 300 <= (exchange.status or 0) < 400 or "location" not in exchange.headers:
        return None
    try:
        return exchange.request.url.join(exchange.headers["location"]).copy_with(fragment=None)
    except (httpx2.InvalidURL, ValueError):
        return None


def _same_but_slash(one: httpx2.URL, other: httpx2.URL) -> bool:
    return one.path.rstrip("/") == other.path.rstrip("/")


def _leads_to_login(exchange: Exchange) -> bool:
    here = exchange.request.url
    there = location(exchange)
    if there is None or _same_but_slash(here, there):
        return False
    # A word that the provider's own address has too says nothing.
    return bool(_login_words(there) - _login_words(here))


def _login_words(url: httpx2.URL) -> set[str]:
    return set(_LOGIN.findall(f"{url.raw_host!r}{url.path}".lower()))


def redirected(target: Target, exchange: Exchange) -> Failure:
    here = exchange.request.url
    there = location(exchange)
    fields = {"request": exchange.what, "status": exchange.status}
    if there is None:
        message = _("{request!s} returned {status:d}, a redirect with no usable address.", **fields)
        hint = _("Check the server's log for this request. `--verbose` shows what was sent.")
        return Failure("redirected", message, hint, exchange)
    fields["url"] = exchange.safe(str(there.copy_with(query=None, userinfo=b"")))
    if _leads_to_login(exchange):
        message = _("{request!s} was redirected to the login page {url:.120}.", **fields)
        return Failure("login-required", message, _login_hint(target, exchange), exchange)
    path = exchange.safe(there.raw_path.decode().partition("?")[0])
    if (here.scheme, here.netloc) == (there.scheme, there.netloc):
        message = _(
            "{request!s} was redirected ({status:d}) to {url:.120}. "
            "With that status, clients drop the POST body.",
            **fields,
        )
        hint = _(
            "If the server is there, put {path} in mcp.yml. If that is a login page, exempt this path.",
            path=path,
        )
    else:
        message = _(
            "{request!s} was redirected ({status:d}) to {url:.120}. "
            "The ticket is never sent to another origin.",
            **fields,
        )
        hint = _(
            "Use the final path, {path}, so that no redirect is needed. If the server builds that address "
            "itself, make it use the Host and X-Forwarded-Proto headers.",
            path=path,
        )
    return Failure("redirected", message, hint, exchange)


def _login_hint(target: Target, exchange: Exchange) -> str:
    if admitted_by_gateway(exchange):
        return _(
            "This is the app's own login page. Exempt this path from it and trust the X-HC-User-ID "
            "header, or check that the app has an MCP server here."
        )
    if target.via in ("external", "url"):
        return _(
            "From outside a box, send `-H 'Lzc-Api-Auth-Token: ...'` with a token from `hc api_auth_token "
            "gen`. Or list the endpoint under `public_path`, and let the app check callers itself."
        )
    return _(
        "Send a fresh ticket with `--ticket`. If the login page is the app's own, exempt this path from "
        "it and trust the X-HC-User-ID header."
    )


def redirect_loop(exchange: Exchange) -> Failure:
    message = _("The redirects from {request!s} never end.", request=exchange.what)
    hint = _("A route and the server may each add or remove the trailing slash. Make them agree on one path.")
    return Failure("redirected", message, hint, exchange)
