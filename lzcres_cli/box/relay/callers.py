"""Rejects requests that carry the user's identity but were not made by the user."""

import os
from urllib.parse import urlsplit

from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.server.http_request import HttpError, HttpRequest


def check_person(request: HttpRequest) -> None:
    """Another app's request through `.lzcx` has the user's id too. Only this header differs."""
    if request.header("X-HC-SOURCE") not in (None, "client"):
        message = _(
            "This agent answers only people. To admit other apps, start the relay with `--allow-apps`."
        )
        raise HttpError(403, message)


def check_site(request: HttpRequest) -> None:
    """Browsers arrive signed in, so another site's page may open the app, but do nothing else."""
    domain = os.environ.get("LAZYCAT_APP_DOMAIN", "").lower()
    # Some routes replace Host with the service's.
    if request.header("Origin") != f"https://{domain}":
        request.check_origin()
    if _is_from_another_site(request, domain) and not _opens_the_app(request, domain):
        raise HttpError(403, _("Requests from another site's page are not allowed."))


def _is_from_another_site(request: HttpRequest, domain: str) -> bool:
    if site := request.header("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")  # the box's other apps are `same-site`
    # Browsers send that header only over HTTPS and to localhost.
    own = (domain, request.header("Host"), request.header("X-Forwarded-Host"))
    referrer = _referrer(request)
    return referrer is not None and referrer not in (host.lower() for host in own if host)


def _opens_the_app(request: HttpRequest, domain: str) -> bool:
    if request.method != "GET" or request.header("Upgrade"):
        return False
    if not request.header("Sec-Fetch-Site"):
        return (request.header("Accept") or "").startswith("text/html")
    if request.header("Sec-Fetch-Mode") != "navigate":
        return False
    destination = request.header("Sec-Fetch-Dest")
    if destination == "iframe":  # any page but the launcher could trick the user into approving a tool
        return _referrer(request) == domain.partition(".")[2]
    return destination in (None, "document")


def _referrer(request: HttpRequest) -> str | None:
    """The host and port of the page that made the request."""
    url = request.header("Referer")
    if not url:
        return None
    try:
        return urlsplit(url).netloc.lower() or url
    except ValueError:
        return url
