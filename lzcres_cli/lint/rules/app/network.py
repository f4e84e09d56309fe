"""Rules that check whether routes and ingress entries lead to something that listens."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.app.common import KEY_CONFLICT, is_literal
from lzcres_cli.lint.rules.app.loopback import UNREACHABLE, check_loopback
from lzcres_cli.lint.rules.app.placeholders import has_placeholder
from lzcres_cli.lint.rules.app.services import check_service_name
from lzcres_cli.lint.rules.project.manifest import ROUTE_INVALID
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.mentions import Script, script_lines
from lzcres_cli.project.manifest.routing import APP_SERVICE, Route
from lzcres_cli.project.manifest.services import Service
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.fixes import replace_part
from lzcres_cli.project.rules.shape import VALUE_TYPE

PORT_MISMATCH = Rule(
    "route-port-mismatch",
    "warning",
    N_("A route's port is not the one that its service is told to listen on."),
    N_("The box waits until every route's port accepts connections, so the app stays in the starting state."),
    N_("Lazycat's documentation. The service's port is inferred from `PORT` and `--port`."),
    bad=ex.service("    environment: [PORT=9000]\n"),
    good=ex.service("    environment: [PORT=8000]\n"),
)

_ROUTER_PORTS = (80, 81)  # the router itself listens on these in `app`
_PORT_OPTION = re.compile(
    r"(?<!\S)(?:--?port[= ]+|http\.server +|(?:--?(?:listen|bind|addr|b)|runserver)[= ]+[\w.]*:)"
    r"([0-9]{2,5})\b"
)


def check_network(project: Project, manifest: Manifest, scripts: list[Script]) -> Iterator[Finding]:
    routing = manifest.routing
    # `endpoint-service-unknown` reports the route of an endpoint.
    endpoints = [
        routing.match(p.endpoint) for p in project.providers if p.endpoint and routing.decides(p.endpoint)
    ]
    first: dict[tuple[str, str], Route] = {}
    for route in routing.routes:
        if has_placeholder(route.target):
            continue
        if problem := _route_problem(route, first.setdefault((route.domain_prefix, route.location), route)):
            yield ROUTE_INVALID.at(route.backend, *problem)
        elif route not in endpoints and (name := route.service(project.package or "")):
            yield from check_service_name(project, manifest, route.backend, name)
    for service in project.services.values():
        if service.name == APP_SERVICE:
            yield from _app_container(project, manifest, service)
        elif service.routes:
            own = [script for script in scripts if script.mention.service is service]
            yield from _port(service, [script.text for script in own])
            yield from check_loopback(project, service, own)
    for entry in manifest.top.items_at("application", "ingress"):
        if node := entry.get("service"):
            yield from check_service_name(project, manifest, node, node.raw)
        yield from _ingress(entry)


def _route_problem(route: Route, first: Route) -> tuple[str, str] | None:
    """The message and hint for a route whose parts are invalid. `first` is the first with its location."""
    if not route.scheme or not is_literal(route.location):
        return None
    example = _("Use this format: {example}.")
    if not route.upstream and not route.location.startswith("/"):
        return _("A route's location must start with `/`."), example.format(example="`/=http://web:8000`")
    if route.scheme == "exec" and not route.upstream and not (route.command.strip() and route.port):
        message = _("An `exec://` target needs a port and a command.")
        return message, example.format(example="`/=exec://8000,/lzcapp/pkg/content/run.sh`")
    if route.scheme == "file" and not route.path.startswith(("/", "lzcapp/")) and is_literal(route.path[:1]):
        message = _("A `file://` target needs an absolute path.")
        return message, example.format(example="`file:///lzcapp/pkg/content/`")
    if route.port and is_literal(route.port) and not 0 < (route.port_number or 0) < 65536:
        message = _("{port} is not a valid port.", port=route.port)
        return message, _("Use a number from {least:d} to {most:d}.", least=1, most=65535)
    if first is not route and first.target != route.target and not (first.command or route.command):
        message = _(
            "The location {location} already has a route on line {line:d}.",
            location=route.location,
            line=first.node.span.line,
        )
        return message, _("Remove one of them.")
    return None


def _app_container(project: Project, manifest: Manifest, app: Service) -> Iterator[Finding]:
    for route in app.routes:
        told = _PORT_OPTION.findall(route.command)
        if told and route.port and is_literal(route.command + route.port) and route.port not in route.command:
            yield _mismatch(route, told[0])
    starts = any(route.command for route in manifest.routing.routes)
    # A development build is served by `lzc-cli project`, and a Compose override can share the network.
    if starts or not manifest.routing.complete or project.build.profile == "dev" or project.compose_services:
        return
    if unserved := next(
        (
            r
            for r in app.routes
            if r.on_loopback and r.scheme != "exec" and r.port_number not in (None, *_ROUTER_PORTS)
        ),
        None,
    ):
        message = _("This route points to the `app` container, where nothing is started.")
        hint = _("Use the name of a service as the host, or start the server with `exec://PORT,COMMAND`.")
        yield UNREACHABLE.at(unserved.backend, message, hint)


def _port(service: Service, scripts: list[str]) -> Iterator[Finding]:
    """Compare a service's routes with the port that it is told to listen on."""
    # The last line of a start script runs the server. Earlier lines may start other programs.
    last_lines = [line for script in scripts for line in list(script_lines(script))[-1:]]
    told = _PORT_OPTION.findall(" ".join([*service.command, *last_lines]))
    told += re.findall(r"\A[0-9]+\Z", service.environment.get("PORT", ""))
    # A port that appears anywhere in the settings or the scripts may belong to a second server.
    numbers = set(re.findall("[0-9]+", str([service.node.plain(), scripts])))
    if told and all(route.port_number and str(route.port_number) not in numbers for route in service.routes):
        yield _mismatch(service.routes[0], told[0])


def _mismatch(route: Route, port: str) -> Finding:
    message = _(
        "This route uses port {routed!s}, but the server is told to listen on port {port!s}.",
        routed=route.port_number,
        port=port,
    )
    hint = _("Use port {port!s} here, or change the server's port.", port=port)
    mark = "//" if route.scheme == "exec" else ":"
    edits = replace_part(route.backend, mark + route.port, mark + port) if route.port else ()
    return PORT_MISMATCH.at(route.backend, message, hint, unsafe_edits=edits)


def _ingress(entry: Node) -> Iterator[Finding]:
    info = entry.get("send_port_info")
    if info and info.value is True and entry.text_at("protocol") == "udp":
        yield KEY_CONFLICT.at(
            info.key_span, _("`send_port_info` only works with TCP."), _("Remove it."), severity="note"
        )
    node = entry.get("publish_port") or entry.get("port")
    if not node or not (ports := re.fullmatch("([0-9]{1,5})(?:[-~]([0-9]{1,5}))?", node.raw)):
        return
    low, high = int(ports[1]), int(ports[2] or ports[1])
    if node.string and not low <= high <= 65535:
        message = _("{value} is not a valid value for {key}.", value=node.raw, key=node.key_span.text)
        yield VALUE_TYPE.at(
            node, message, _("Use ports up to 65535, with the lower one first."), severity="warning"
        )
    elif (
        low == high in (80, 443)
        and entry.text_at("protocol") != "udp"
        and entry.text_at("yes_i_want_80_443") != "true"
    ):
        message = _("Port {port:d} is forwarded only with `yes_i_want_80_443: true`.", port=low)
        hint = _("Use a route for HTTP. Forwarding this port bypasses the box's login and certificates.")
        yield KEY_CONFLICT.at(node, message, hint)
