"""The gateway's second stage: applies the manifest's routes, with a local backend for each target."""

from urllib.parse import quote

from lzcres_cli.author.dev.events import RequestLog
from lzcres_cli.author.dev.ingress import AcceptedRequest
from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.proxy.forward import Destination, ProxyError
from lzcres_cli.project.manifest import UNKNOWN
from lzcres_cli.project.manifest.routing import Route

_VISIBLE_ASCII = bytes(range(0x21, 0x7F))


def find_destination(accepted: AcceptedRequest, log: RequestLog) -> Destination:
    """Route a request, and record the matching route and the backend path in `log`."""
    app = accepted.app
    if app.config.routing is None:
        log.backend_path = log.path
        return Destination(_origin(accepted, ""), log.path, log.host)
    route = app.config.routing.match(log.path, accepted.domain_prefix)
    if route is None:
        reason = _("No route or upstream in the manifest matches {path}.", path=log.path.partition("?")[0])
        raise ProxyError(404, reason)
    log.route = str(route)
    if route.scheme == "file":
        reason = _("A `file://` route cannot handle MCP requests, and the emulator does not serve its files.")
        raise ProxyError(404 if log.method in ("GET", "HEAD") else 405, reason)
    if UNKNOWN in route.path or not (route.scheme or UNKNOWN in route.target):
        raise ProxyError(502, _("Cannot follow the route: its target is invalid or has a templated path."))
    if reason := app.wrong_ports.get((route.host, route.port), ""):
        raise ProxyError(502, reason)
    log.backend_path = quote(route.backend_path(log.path), safe=_VISIBLE_ASCII)
    origin = _origin(accepted, route.service(app.package) or route.host)
    removed = {node.raw.lower() for node in route.node.items_at("remove_this_request_headers")}
    return Destination(origin, log.backend_path, _host(route, log.host, origin), removed)


def _origin(accepted: AcceptedRequest, service: str) -> str:
    if origin := accepted.app.backend(service, accepted.user):
        return origin
    raise no_backend()


def no_backend() -> ProxyError:
    return ProxyError(502, _("This route has no backend. Pass `--run` or `--backend` to `lzcres dev`."))


def _host(route: Route, incoming: str, origin: str) -> str:
    """The Host header that the backend gets on a box. If unknown, the one that Host checks reject."""
    if route.keeps_host is not False:
        return incoming
    named = f"{route.host}:{route.port}" if route.port else route.host
    # If the host is a template expression, fall back to the local backend's.
    return named if named and named.isascii() and named.isprintable() else origin.partition("://")[2]
