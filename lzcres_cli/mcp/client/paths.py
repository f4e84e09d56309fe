"""Better hints for a wrong path: where the server does answer, and what the manifest's routes do."""

from typing import TYPE_CHECKING

import anyio
import httpx2

from lzcres_cli.core.findings import path_and_line
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.safe import shell_word
from lzcres_cli.mcp.client.exchange import Exchange
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.handshake import shake_hands
from lzcres_cli.mcp.client.host_guard import host_rejection
from lzcres_cli.mcp.client.redirects import location
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.client.wire import Wire
from lzcres_cli.mcp.protocol.headers import fits_header

if TYPE_CHECKING:  # the library and the bridges have no project, and need not load its readers
    from lzcres_cli.project.manifest.routing import Route
    from lzcres_cli.project.project import Project


async def improve_hint(failure: Failure, wire: Wire, project: "Project | None", deadline: float) -> None:
    """Replace a general hint with what can be found out before the deadline."""
    target = wire.target
    # `--url` goes past the manifest's routes.
    project = project if target.via != "url" else None
    if failure.cause == "backend-down" and (route := route_of(project, target.endpoint)):
        note = _("The rule {rule:.200} ({place!s}) points to that backend.", rule=route, place=_place(route))
        failure.hint = f"{failure.hint}\n{note}"
    if failure.cause == "host-rejected" and target.via != "url":
        _name_forwarded_host(failure, target, project)
    if failure.cause == "redirected" and failure.exchange:
        fix = await _near_hint(wire, deadline) or _undone_by_route(failure.exchange, target, project)
        failure.hint = fix or failure.hint
    if failure.cause not in ("not-found", "not-mcp") or failure.exchange is None:
        return
    hints = [_routing_hint(project, target.endpoint), await _near_hint(wire, deadline)]
    if any(hints):
        failure.hint = "\n".join(filter(None, hints))
    elif target.source == "guess":
        failure.hint = _(
            "Check the package id. If it is correct, the guessed path is wrong: run this in "
            "the project's folder, or pass `--endpoint PATH`."
        )


def _name_forwarded_host(failure: Failure, target: Target, project: "Project | None") -> None:
    route = route_of(project, target.endpoint)
    host = backend_host(project, target.endpoint)
    better = host_rejection(target, failure.exchange, host) if host and failure.exchange else None
    if route and better:
        note = _(
            "The rule {rule:.200} ({place!s}) sends the backend's own name as Host.",
            rule=route,
            place=_place(route),
        )
        failure.message = sentences(better.message, note)
        failure.hint = better.hint
    elif route is None or route.keeps_host is False:
        note = _("A route such as `/=http://web:8000` sends its own Host, `web:8000`. If so, allow that too.")
        failure.hint = f"{failure.hint}\n{note}"


def backend_host(project: "Project | None", endpoint: str) -> str | None:
    """The Host that the endpoint's route sends in place of the caller's, if it does and that is known."""
    route = route_of(project, endpoint)
    if route is None or route.keeps_host is not False:
        return None
    host = f"{route.host}:{route.port}" if route.port else route.host
    return host if fits_header(host) else None


def _undone_by_route(exchange: Exchange, target: Target, project: "Project | None") -> str | None:
    """A server that redirects to the very path that was asked for has been sent another."""
    here = exchange.request.url
    there = location(exchange)
    if there is None or there.path != here.path or (there.host == here.host and there != here):
        return None
    return _routing_hint(project, target.endpoint) or _(
        "That is the requested path, so a route probably changes it, for example by adding a "
        "slash. Make the route keep the path, or make the server accept both forms."
    )


def route_of(project: "Project | None", endpoint: str) -> "Route | None":
    manifest = project.manifest if project else None
    return manifest.routing.match(endpoint) if manifest and manifest.routing.decides(endpoint) else None


def _place(route: "Route") -> str:
    return path_and_line(route.node.span)


def _routing_hint(project: "Project | None", endpoint: str) -> str | None:
    if not project or not project.manifest or not project.manifest.routing.decides(endpoint):
        return None
    path = endpoint.partition("?")[0]
    route = route_of(project, endpoint)
    if route is None:
        return _("No route in the manifest covers {path}. Add one.", path=path)
    if route.scheme == "file":
        return _(
            "The rule {rule:.200} ({place!s}) serves {path} from static files. Add a route to the server.",
            rule=route,
            place=_place(route),
            path=path,
        )
    if route.backend_path(path) == path or not route.scheme:
        return None
    from lzcres_cli.project.manifest.upstreams import whole_path_upstream  # it loads the YAML editor

    return _(
        "The rule {rule:.200} ({place!s}) turns {path} into {seen} for the server. "
        "Replace it with this entry of `upstreams`, which keeps the path: {fix:.300}.",
        rule=route,
        place=_place(route),
        path=path,
        seen=route.backend_path(path),
        fix=whole_path_upstream(route),
    )


def near_paths(path: str) -> list[str]:
    bare = path.rstrip("/")
    parent = bare.rpartition("/")[0]
    # A route that strips its own prefix leaves the server at that prefix plus its own path.
    near = [bare if path != bare else f"{path}/", "/mcp", "/mcp/", f"{bare}/mcp", f"{parent}/mcp"]
    near += ["/sse", f"{bare}/sse", "/"]
    return [each for each in dict.fromkeys(near) if each and each != path]


async def _near_hint(wire: Wire, deadline: float) -> str | None:
    url = httpx2.URL(wire.target.url)
    path, mark, query = url.raw_path.decode().partition("?")
    for near in near_paths(path):
        left = deadline - anyio.current_time()
        if left <= 0:
            break
        there = url.copy_with(raw_path=(near + mark + query).encode())
        try:
            handshake = await wire.within(min(wire.short_wait, left), shake_hands(wire, there))
        except Failure as failure:
            # A Host guard that the first path did not meet is an MCP server's own.
            if failure.cause == "host-rejected" and failure.exchange:
                return _found(wire.target, failure.exchange.request.url)
        else:
            return _found(wire.target, handshake.sessions[0].channel.url)
    return None


def _found(target: Target, url: httpx2.URL) -> str:
    path = target.connection.mask(url.raw_path.decode())
    if target.source in ("project", "root"):
        fix = f"endpoint: {path}"
        return _(
            "An MCP server answers at {path:.200}. To use it, put {fix:.300} in mcp.yml.", path=path, fix=fix
        )
    whole = f"{url.scheme}://{url.netloc.decode()}{path}"
    fix = f"--url {shell_word(whole)}" if target.via == "url" else f"--endpoint {shell_word(path)}"
    return _("An MCP server answers at {path:.200}. To use it, pass {fix:.300}.", path=path, fix=fix)
