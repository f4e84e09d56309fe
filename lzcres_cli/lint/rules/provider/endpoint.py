"""Rules that check whether a request to a provider's endpoint reaches a server, and at which path."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean, listed
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.splice import as_one
from lzcres_cli.formats.yaml.edit import replace_part
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.project.misplaced import misplaced_keys
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProviderSubject
from lzcres_cli.project.manifest import APP_SERVICE, UNKNOWN
from lzcres_cli.project.manifest.upstreams import (
    new_upstream,
    new_upstream_edits,
    upstream_edits,
    whole_path_edits,
    whole_path_upstream,
)
from lzcres_cli.project.project import Project
from lzcres_cli.project.provider import ProviderFile
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.files import NOT_CHECKED
from lzcres_cli.project.rules.spelling import near_misses
from lzcres_cli.project.schema import load_schema, mappings

if TYPE_CHECKING:  # a project without a manifest does not load its reader
    from lzcres_cli.project.manifest.manifest import Manifest
    from lzcres_cli.project.manifest.routing import Route

_ROUTING_KEYS = {"services", "routes", "upstreams", "location", "disable_trim_location", "use_backend_host"}
_UPSTREAM = (
    "  upstreams:\n    - location: /mcp\n"
    "      backend: http://{host}:8000\n      disable_trim_location: true\n"
)
_LAUNCHED = _UPSTREAM.format(host="127.0.0.1") + "      backend_launch_command: serve\n"

UNSERVED = Rule(
    "endpoint-unserved",
    "warning",
    N_("A provider is exported, but the app has no server for it."),
    N_(
        "Agents find the provider but cannot connect to it. "
        "This is only a note if the project has no manifest yet."
    ),
    N_("Inferred: a package without a manifest or without routes cannot answer requests."),
    bad=ex.manifest(""),
    good=ex.manifest(),
)
UNROUTED = Rule(
    "endpoint-unrouted",
    "warning",
    N_("No route matches the endpoint."),
    N_("The router cannot forward an agent's requests to the server."),
    N_("Inferred from Lazycat's documentation and from real manifests."),
    bad=ex.manifest("  routes:\n    - /api/=http://web:8000\n"),
    good=ex.manifest(),
)
PREFIX_CUT = Rule(
    "endpoint-prefix-cut",
    "warning",
    N_("The route changes the endpoint's path before the request reaches the server."),
    N_(
        "A route strips its location from the path, so a server that listens on `/mcp` receives `/`. "
        "This is only a note if the server still receives `/mcp`."
    ),
    N_("Lazycat's documentation. Two real apps had to fix this problem."),
    bad=ex.manifest("  routes:\n    - /mcp=http://web:8000\n"),
    good=ex.manifest(_UPSTREAM.format(host="web")),
)
STATIC = Rule(
    "endpoint-static",
    "warning",
    N_("The endpoint matches a `file://` route."),
    N_("A `file://` route serves static files and cannot answer MCP requests."),
    N_("Lazycat's documentation. The priority between overlapping routes is inferred."),
    bad=ex.manifest("  routes:\n    - /=file:///lzcapp/var/site\n"),
    good=ex.manifest("  routes:\n    - /=file:///lzcapp/var/site\n" + _UPSTREAM.format(host="web")),
)
SERVICE_UNKNOWN = Rule(
    "endpoint-service-unknown",
    "warning",
    N_("The endpoint's route points to a service that the app does not define."),
    N_("The service name cannot be resolved, so every request fails at the router."),
    N_("Lazycat's documentation on service names."),
    bad=ex.manifest("  routes:\n    - /=http://server:8000\n"),
    good=ex.manifest(),
)
HOST_FORWARDED = Rule(
    "endpoint-host-forwarded",
    "note",
    N_("A server on a loopback address receives the app's public name in the Host header."),
    N_(
        "The MCP libraries for Python, TypeScript and Go reject such requests by default. "
        "Run `lzcres probe` to check your server."
    ),
    N_("Inferred. A real app needed a workaround for this problem."),
    bad=ex.manifest(_LAUNCHED),
    good=ex.manifest(_LAUNCHED + "      use_backend_host: true\n"),
)


@check
def check_served(subject: ProviderSubject) -> Iterator[Finding]:
    if subject.folder.project:
        yield from check_endpoint(subject.folder.project, subject.provider)


def check_endpoint(project: Project, provider: ProviderFile) -> Iterator[Finding]:
    """Follow a provider's endpoint through the routes of the manifest."""
    node = provider.node
    if node is None or provider.endpoint is None:
        return
    path = provider.endpoint.partition("?")[0]
    manifest = project.manifest
    if manifest is None:
        # Otherwise the manifest is generated, or another rule reports it.
        if not project.build.top.get("manifest") and not project.tree.exists("lzc-manifest.yaml"):
            message = _("No server handles {path} yet: the package has no manifest.", path=path)
            hint = _(
                "Add an lzc-manifest.yml that runs a server. "
                "For an example, run `lzcres init --template server`."
            )
            yield UNSERVED.at(node, message, hint, severity="note")
        return
    if _has_routing_mistakes(manifest):
        return
    if not manifest.routing.decides(provider.endpoint):
        message = _(
            "The route of {path} was not checked, because a template or an inject may change it.", path=path
        )
        yield NOT_CHECKED.at(node, message, _("Test it with `lzcres probe`."))
        return
    route = manifest.routing.match(path)
    if route is None:
        yield _unmatched(manifest, node, path)
    elif route.scheme == "file":
        message = _("The endpoint {path} matches this route, which only serves static files.", path=path)
        edits = new_upstream_edits(path, manifest)
        yield STATIC.at(_location(route), message, add_upstream(path, manifest), unsafe_edits=edits)
    else:
        yield from _check_service(project, manifest, route)
        yield from _check_path(manifest, route, path)
        yield from _check_host(route, manifest)


def add_upstream(path: str, manifest: "Manifest | None") -> str:
    """The hint that tells the user which upstream to add for `path`."""
    return _("Add {rule:.300} to `application.upstreams`.", rule=f"- {new_upstream(path, manifest)}")


def _location(route: "Route") -> Node:
    return route.node.get("location") or route.node


def _has_routing_mistakes(manifest: "Manifest") -> bool:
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


def _unmatched(manifest: "Manifest", node: Node, path: str) -> Finding:
    routes = manifest.routing.routes
    if not routes:
        message = _("No server handles {path}: the manifest has no routes.", path=path)
        return UNSERVED.at(node, message, add_upstream(path, manifest))
    if any(route.location == path + "/" for route in routes):
        message = _(
            "The route {location} probably does not match {path}, which has no trailing slash.",
            location=path + "/",
            path=path,
        )
    elif any(route.domain_prefix for route in routes):
        message = _(
            "No route matches {path}. A route with a `domain_prefix` never applies to a `.lzcx` address.",
            path=path,
        )
    else:
        locations = listed(route.location for route in routes[:5])
        message = _(
            "No route matches {path}. The manifest only has routes for {locations!s}.",
            path=path,
            locations=locations,
        )
    edits = new_upstream_edits(path, manifest)
    return UNROUTED.at(node, message, add_upstream(path, manifest), unsafe_edits=edits)


def _check_path(manifest: "Manifest", route: "Route", path: str) -> Iterator[Finding]:
    arrives = route.backend_path(path)
    if not route.trims or route.location == "/" or arrives == path or UNKNOWN in route.target:
        return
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
    if arrives == "/mcp":  # where most servers listen
        yield PREFIX_CUT.at(_location(route), message, hint, severity="note")
    else:
        edits = as_one(route.node.span.source, whole_path_edits(route, manifest))
        yield PREFIX_CUT.at(_location(route), message, hint, unsafe_edits=edits)


def _check_host(route: "Route", manifest: "Manifest") -> Iterator[Finding]:
    if route.on_loopback and route.keeps_host:
        message = _(
            "The server receives the app's name in the Host header. "
            "By default, MCP libraries reject this on a loopback address."
        )
        hint = _(
            "Allow that host name in the server, or add `use_backend_host: true` here. "
            "Run `lzcres probe` to test it."
        )
        edits = upstream_edits(route, manifest, {"use_backend_host": True})
        yield HOST_FORWARDED.at(route.backend, message, hint, unsafe_edits=edits)


def _check_service(project: Project, manifest: "Manifest", route: "Route") -> Iterator[Finding]:
    if UNKNOWN in route.host or "$" in route.host or not project.package or "SERVICE" in route.target:
        return
    services = [APP_SERVICE, *manifest.services, *project.compose_services]
    backend = route.backend
    name = route.service(project.package)
    if not name:
        label = route.host.partition(".")[0]
        if route.host.endswith(".lzcapp") and label in services:
            message = _(
                "{host} is not a service of this package ({package}).",
                host=route.host,
                package=project.package,
            )
            hint = _("Use just {name}, which works with any package id.", name=label)
            yield SERVICE_UNKNOWN.at(
                backend, message, hint, unsafe_edits=replace_part(backend, route.host, label)
            )
    elif name not in map(str.lower, services) and f"{name}:" not in manifest.skipped_text:
        message = _(
            "The endpoint is routed to the service {name}, which the manifest does not define.", name=name
        )
        if close := nearest(name, services, 0.6):
            edits = replace_part(backend, f"//{name}", f"//{close}")
            yield SERVICE_UNKNOWN.at(backend, message, did_you_mean(close), unsafe_edits=edits)
        else:
            yield SERVICE_UNKNOWN.at(
                backend, message, _("Available services: {names!s}.", names=listed(services[:10]))
            )
