"""Finds the app's service that a sidecar calls, and the route that browsers take to it."""

import re
from urllib.parse import urlsplit

from lzcres_cli.author.scaffold.changes import invalid_file
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, did_you_mean, listed
from lzcres_cli.core.safe import nearest
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.routing import Route
from lzcres_cli.project.project import Project
from lzcres_cli.project.sidecar import sidecars

_HOST_NETWORK = "host.lzcapp"


def require_manifest(project: Project) -> Manifest:
    if project.manifest is None:
        message = _("Cannot add a service: the manifest {path} does not exist.", path=project.manifest_path)
        hint = _("Create it with `application.subdomain`, or run this command in the app's project.")
        raise UsageError(message, hint)
    if project.manifest.document.errors or project.manifest.top.get("application") is None:
        raise invalid_file(project.manifest.document.path)
    return project.manifest


def api_origin(project: Project, wanted: str | None, usual_port: str | None) -> str:
    """The address at which a sidecar reaches the service that `--service NAME[:PORT]` names."""
    ours = {each.service for each in sidecars(project)}
    services = {name: each for name, each in project.services.items() if name not in ours}
    names = [*services, *project.compose_services]
    routed = [name for name, each in services.items() if each.ports]
    available = _("Available services: {names!s}.", names=listed(names[:10]))
    if wanted is None and not routed:
        message = _("No route leads to a service. Pass `--service NAME:PORT` to say where the API is.")
        raise UsageError(message, available)
    if wanted is None and len(routed) > 1:
        hint = _("Routes lead to {names!s}.", names=listed(routed[:10]))
        raise UsageError(_("Pass `--service NAME[:PORT]` to name the service that has the API."), hint)
    name, colon, port = (routed[0] if wanted is None else wanted).partition(":")
    if name not in names:
        close = nearest(name, names, 0.6)
        message = _("The manifest has no service {name}.", name=name)
        raise UsageError(message, did_you_mean(close) if close else available)
    if colon and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise UsageError(_("Invalid port {port} in `--service`.", port=port))
    if name in services and services[name].node.text_at("network_mode") == "host":
        name = _HOST_NETWORK
    route = _main_route(project, name, port)
    if not port:
        port = str(route.port_number) if route else usual_port or ""
    if not port:
        message = _("Cannot tell which port the service {name} listens on.", name=name)
        raise UsageError(message, _("Add it, as in {example}.", example=f"--service {name}:8080"))
    return f"{'https' if route and route.scheme == 'https' else 'http'}://{name}:{int(port)}"


def route_to(project: Project, url: str) -> Route | None:
    """The route that leads to the same server as the address in a server file."""
    parts = urlsplit(url)
    name = (parts.hostname or "").removesuffix(f".{project.package}.lzcapp")
    return _main_route(project, name, str(parts.port or (443 if parts.scheme == "https" else 80)))


def _main_route(project: Project, name: str, port: str) -> Route | None:
    routes = [
        route
        for route in require_manifest(project).routing.routes
        if name.lower() in (route.host, route.service(project.package or ""))
        and route.port_number
        and port in ("", str(route.port_number))
    ]
    # The API is more likely to be behind `/api` or `/` than behind any other route.
    return min(
        routes, key=lambda each: (not each.location.startswith("/api"), len(each.location)), default=None
    )
