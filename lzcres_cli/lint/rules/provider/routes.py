"""Follows a provider's endpoint through the routes of the manifest."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _, did_you_mean, listed
from lzcres_cli.core.safe import nearest, quoted
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.project.misplaced import misplaced_keys
from lzcres_cli.lint.rules.provider.endpoint import (
    HOST_FORWARDED,
    PREFIX_CUT,
    SERVICE_UNKNOWN,
    STATIC,
    UNROUTED,
    UNSERVED,
    add_upstream,
)
from lzcres_cli.lint.rules.provider.public import check_public
from lzcres_cli.project.manifest.gotemplate import UNKNOWN
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.routing import APP_SERVICE, Route
from lzcres_cli.project.manifest.upstreams import (
    new_upstream_edits,
    upstream_flag_edits,
    whole_path_edits,
    whole_path_upstream,
)
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules.files import NOT_CHECKED
from lzcres_cli.project.rules.fixes import as_one, replace_part
from lzcres_cli.project.rules.spelling import near_misses
from lzcres_cli.project.schema import load_schema, mappings

_ROUTING_KEYS = {"services", "routes", "upstreams", "location", "disable_trim_location", "use_backend_host"}


def check_routes(project: Project, manifest: Manifest, node: Node, endpoint: str) -> Iterator[Finding]:
    path = endpoint.partition("?")[0]
    yield from check_public(manifest, path)
    if _has_routing_mistakes(manifest):
        return
    if not manifest.routing.decides(endpoint):
        message = _(
            "The route of {path} was not checked, because a template or an inject may change it.", path=path
        )
        yield NOT_CHECKED.at(node, message, _("Test it with `lzcres probe`."))
    elif route := manifest.routing.match(path):
        yield from _check_route(project, manifest, route, path)
    else:
        yield _unmatched(manifest, node, path)


def _has_routing_mistakes(manifest: Manifest) -> bool:
    """Whether another rule already reports a mistake that affects the routes."""
    application = manifest.top.get("application")
    if application is None or not application.entries:
        return True
    meant = {
        key
        for _path, node, rules in mappings(manifest.top, load_schema("lzc-manifest"))
        for _child, key in near_misses(node, rules)
    }
    lists = [node for key in ("routes", "upstreams") if (node := application.get(key))]
    valid = [route for route in manifest.routing.routes if route.scheme]
    return (
        not meant.isdisjoint(_ROUTING_KEYS)
        or any(misplaced_keys(manifest))
        or any(not isinstance(node.value, list) for node in lists)
        or len(valid) != sum(len(node.items) for node in lists)
    )


def _unmatched(manifest: Manifest, node: Node, path: str) -> Finding:
    routes = manifest.routing.routes
    if not routes:
        message = _("No server handles {path}: the manifest has no routes.", path=path)
        return UNSERVED.at(node, message, add_upstream(path, manifest))
    if any(route.location == path + "/" for route in routes):
        message = _("The route {location} probably does not match {path}, which has no trailing slash.")
    elif any(route.domain_prefix for route in routes):
        message = _(
            "No route matches {path}. A route with a `domain_prefix` never applies to a `.lzcx` address."
        )
    else:
        message = _("No route matches {path}. The manifest only has routes for {locations}.")
    locations = listed(route.location for route in routes[:5])
    message = message.format(path=quoted(path), location=quoted(path + "/"), locations=locations)
    return UNROUTED.at(
        node, message, add_upstream(path, manifest), unsafe_edits=new_upstream_edits(path, manifest)
    )


def _check_route(project: Project, manifest: Manifest, route: Route, path: str) -> Iterator[Finding]:
    where = route.node.get("location") or route.node
    if route.scheme == "file":
        message = _("The endpoint {path} matches this route, which only serves static files.", path=path)
        yield STATIC.at(
            where, message, add_upstream(path, manifest), unsafe_edits=new_upstream_edits(path, manifest)
        )
        return
    yield from _check_service(project, manifest, route)
    arrives = route.backend_path(path)
    if route.trims and route.location != "/" and arrives != path and UNKNOWN not in route.target:
        message = _(
            "This route rewrites the endpoint {path} to {arrives} before the request reaches the server.",
            path=path,
            arrives=arrives,
        )
        hint = _(
            "If the server listens on {path}, "
            "replace this route with an upstream that keeps the path: {rule:.300}.",
            path=path,
            rule=whole_path_upstream(route),
        )
        yield PREFIX_CUT.at(
            where,
            message,
            hint,
            severity="note" if arrives == "/mcp" else "warning",
            unsafe_edits=as_one(route.node.span.source, whole_path_edits(route, manifest))
            if arrives != "/mcp"
            else (),
        )
    if route.on_loopback and route.keeps_host:
        message = _(
            "The server receives the app's name in the Host header. "
            "By default, MCP libraries reject this on a loopback address."
        )
        hint = _(
            "Allow that host name in the server, or add `use_backend_host: true` here. "
            "Run `lzcres probe` to test it."
        )
        yield HOST_FORWARDED.at(
            route.backend, message, hint, unsafe_edits=upstream_flag_edits(route, "use_backend_host")
        )


def _check_service(project: Project, manifest: Manifest, route: Route) -> Iterator[Finding]:
    if UNKNOWN in route.host or "$" in route.host or not project.package or "SERVICE" in route.target:
        return
    extra = project.compose_services
    services = [APP_SERVICE, *manifest.services, *extra]
    name, where = route.service(project.package), route.backend
    if name and name not in map(str.lower, services) and f"{name}:" not in manifest.skipped_text:
        message = _(
            "The endpoint is routed to the service {name}, which the manifest does not define.", name=name
        )
        close = nearest(name, services, 0.6)
        hint = (
            did_you_mean(close) if close else _("Available services: {names!s}.", names=listed(services[:10]))
        )
        yield SERVICE_UNKNOWN.at(
            where,
            message,
            hint,
            unsafe_edits=replace_part(where, "//" + name, f"//{close}") if close else (),
        )
    elif not name and route.host.endswith(".lzcapp") and (label := route.host.partition(".")[0]) in services:
        message = _("{host} is not a service of this package ({package}).")
        message = message.format(host=quoted(route.host), package=quoted(project.package))
        yield SERVICE_UNKNOWN.at(
            where,
            message,
            _("Use just {name}, which works with any package id.", name=label),
            unsafe_edits=replace_part(where, route.host, label),
        )
