"""The gateway's first stage: finds the app and the user for a request, and checks permissions."""

import math
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.datastructures import Headers

from lzcres_cli.author.dev.apps import GUEST, OWNER, App
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.mcp.proxy.forward import ProxyError
from lzcres_cli.project.address import TICKET_HEADER, package_of_host
from lzcres_cli.project.runtime import SELF_DELEGATE, USER_DELEGATE

_ROLES = {OWNER: "ADMIN", GUEST: "NORMAL"}
_FORWARDED = {"X-Forwarded-Proto": "https", "X-Forwarded-By": "lzc-ingress"}
_GATEWAY_ONLY = ("lzc-api-auth-token", *map(str.lower, _FORWARDED))
_OUTSIDE_AGENT = "lzcres.dev"  # the package id of a caller that is not one of the projects
_BROWSER_HOST = re.compile(rf"([a-z0-9-]+)(?:\.({OWNER}|{GUEST}))?\.localhost\.?(?::[0-9]+)?")


@dataclass(frozen=True, slots=True)
class AcceptedRequest:
    app: App
    user: str
    source: str
    ticket: str | None = None  # passed on to the app
    domain_prefix: str = ""

    @property
    def headers(self) -> dict[str, str]:
        identity = {
            "X-HC-User-ID": self.user,
            "X-HC-User-Role": _ROLES[self.user],
            "X-HC-SOURCE": self.source,
        }
        if self.source == "client":
            identity |= _FORWARDED
        if self.ticket:
            identity[TICKET_HEADER] = self.ticket
        return identity


class Ingress:
    def __init__(self, apps: Sequence[App], ticket_ttl: float | None) -> None:
        self._apps = {app.package: app for app in apps}
        self._ttl = ticket_ttl
        self._tickets: dict[tuple[str, str | None], str] = {}  # the latest, by user and caller
        self._holders: dict[str, tuple[str, str | None, float]] = {}  # user, caller and expiry, by ticket

    def ticket(self, user: str, caller: App | None = None) -> str:
        """A ticket for a user, which is new each time if tickets expire. It has the caller's permissions."""
        holder = user, caller.package if caller else None
        if self._ttl or holder not in self._tickets:
            ticket = f"dev-{secrets.token_hex(16)}"
            self._tickets[holder] = ticket
            self._holders[ticket] = (*holder, time.monotonic() + (self._ttl or math.inf))
        return self._tickets[holder]

    def accept(self, host: str, headers: Headers, proxied: bool) -> AcceptedRequest:
        if package := package_of_host(host):
            return self._from_app(package, headers.get(TICKET_HEADER))
        if proxied:
            raise unsupported_proxy_target()
        if browser := _BROWSER_HOST.fullmatch(host.lower()):
            # The emulator has no login, so it must block requests from other sites.
            cross_origin = headers.get("origin", f"http://{host}") != f"http://{host}"
            if cross_origin or headers.get("sec-fetch-site") == "cross-site":
                raise ProxyError(403, _("Cross-site requests are not allowed."))
            return self._from_browser(browser[1], browser[2] or OWNER)
        reason = _(
            "Unknown host {host}. Use `app.<package>.lzcx`, as `lzcres probe --gateway` does.", host=host
        )
        raise ProxyError(404, reason)

    def _from_app(self, package: str, ticket: str | None) -> AcceptedRequest:
        if not ticket:
            raise ProxyError(401, _("Missing X-HC-USER-TICKET header."))
        if ticket not in self._holders:
            raise ProxyError(401, _("Invalid ticket: it was not issued by this run of `lzcres dev`."))
        user, caller, expiry = self._holders[ticket]
        if time.monotonic() >= expiry:
            reason = _(
                "The ticket has expired (`--ticket-ttl`). Each browser request gives the app a new one."
            )
            raise ProxyError(401, reason)
        if package not in self._apps:
            reason = _(
                "{package} is not installed. Installed packages: {packages!s}.",
                package=package,
                packages=listed(self._apps),
            )
            raise ProxyError(404, reason)
        if caller:
            sufficient = (SELF_DELEGATE, USER_DELEGATE) if caller == package else (USER_DELEGATE,)
            if self._apps[caller].config.permissions.isdisjoint(sufficient):
                reason = _(
                    "{caller!s} needs the `{permission!s}` permission to access {package!s}.",
                    caller=caller,
                    permission=sufficient[0],
                    package=package,
                )
                raise ProxyError(403, reason)
        source = "self" if caller == package else caller or _OUTSIDE_AGENT
        return AcceptedRequest(self._apps[package], user, f"app:{source}")

    def _from_browser(self, label: str, user: str) -> AcceptedRequest:
        matches = [app for app in self._apps.values() if f"-{label}".endswith(f"-{app.label}")]
        if not matches:
            reason = _(
                "Unknown subdomain {label}. Available subdomains: {labels!s}.",
                label=label,
                labels=listed(app.label for app in self._apps.values()),
            )
            raise ProxyError(404, reason)
        app = max(matches, key=lambda app: len(app.label))
        delegates = not app.config.permissions.isdisjoint((USER_DELEGATE, SELF_DELEGATE))
        prefix = label.removesuffix(app.label).removesuffix("-")
        return AcceptedRequest(app, user, "client", self.ticket(user, app) if delegates else None, prefix)


def browser_host(app: App, port: int, user: str = OWNER) -> str:
    name = app.label if user == OWNER else f"{app.label}.{user}"
    return f"{name}.localhost:{port}"


def identity_headers(headers: Headers) -> set[str]:
    """The names of a request's headers that only the gateway may read or set, such as `X-HC-*`."""
    # Many frameworks treat `X_HC_User_ID` as `X-HC-User-ID`.
    spellings = {name: name.replace("_", "-") for name in headers}
    return {name for name, usual in spellings.items() if usual.startswith("x-hc-") or usual in _GATEWAY_ONLY}


def unsupported_proxy_target() -> ProxyError:
    return ProxyError(403, _("This proxy only accepts plain HTTP requests for `app.<package>.lzcx`."))
