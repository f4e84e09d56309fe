"""Rules that check whether routes and ingress entries lead to something that listens."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.formats.yaml.edit import replace_part
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.app.common import KEY_CONFLICT, is_literal, server_lines, without_agent
from lzcres_cli.lint.rules.app.placeholders import has_placeholder
from lzcres_cli.lint.rules.app.services import unknown_service
from lzcres_cli.lint.rules.project.manifest import ROUTE_INVALID
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import AppSubject
from lzcres_cli.project.manifest import APP_SERVICE
from lzcres_cli.project.manifest.mentions import Script
from lzcres_cli.project.manifest.routing import Route
from lzcres_cli.project.manifest.services import Service
from lzcres_cli.project.rules import examples as ex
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

_PORT_OPTION = re.compile(
    r"(?<!\S)(?:--?port[= ]+|http\.server +|(?:--?(?:listen|bind|addr|b)|runserver)[= ]+[\w.]*:)"
    r"([0-9]{2,5})\b"
)


@check
def check_routes(app: AppSubject) -> Iterator[Finding]:
    project = app.project
    routing = app.manifest.routing
    # `endpoint-service-unknown` reports the route of an endpoint.
    endpoints = [provider.endpoint for provider in project.providers if provider.endpoint]
    endpoint_routes = [routing.match(endpoint) for endpoint in endpoints if routing.decides(endpoint)]
    by_location: dict[tuple[str, str], Route] = {}
    for route in routing.routes:
        if has_placeholder(route.target):
            continue
        first = by_location.setdefault((route.domain_prefix, route.location), route)
        if problem := _route_problem(route, first):
            yield ROUTE_INVALID.at(route.backend, *problem)
        elif route not in endpoint_routes and (name := route.service(project.package or "")):
            yield from unknown_service(app, route.backend, name)


def _route_problem(route: Route, first: Route) -> tuple[str, str] | None:
    """The message and hint for a route whose parts are invalid. `first` is the first with its location."""
    if not route.scheme or not is_literal(route.location):
        return None
    if not route.upstream and not route.location.startswith("/"):
        return _("A route's location must start with `/`."), _use_format("/=http://web:8000")
    if route.scheme == "exec" and not route.upstream and not (route.command.strip() and route.port):
        message = _("An `exec://` target needs a port and a command.")
        return message, _use_format("/=exec://8000,/lzcapp/pkg/content/run.sh")
    if route.scheme == "file" and not route.path.startswith(("/", "lzcapp/")) and is_literal(route.path[:1]):
        message = _("A `file://` target needs an absolute path.")
        return message, _use_format("file:///lzcapp/pkg/content/")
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


def _use_format(example: str) -> str:
    return _("Use this format: {example}.", example=example)


@check
def check_ports(app: AppSubject) -> Iterator[Finding]:
    """Compare the routes with the ports that their servers are told to listen on."""
    for service in app.project.services.values():
        if service.name == APP_SERVICE:
            yield from _launched_ports(service)
        elif service.routes:
            yield from _service_port(service, app.scripts_of(service))


def _launched_ports(container: Service) -> Iterator[Finding]:
    for route in container.routes:
        told = _PORT_OPTION.findall(without_agent(route.command))
        if told and route.port and is_literal(route.command + route.port) and route.port not in route.command:
            yield _mismatch(route, told[0])


def _service_port(service: Service, scripts: list[Script]) -> Iterator[Finding]:
    told = _PORT_OPTION.findall(" ".join(server_lines(service, scripts)))
    told += re.findall(r"\A[0-9]+\Z", service.environment.get("PORT", ""))
    # A port that appears anywhere in the settings or the scripts may belong to a second server.
    settings = [service.node.plain(), [script.text for script in scripts]]
    numbers = set(re.findall("[0-9]+", str(settings)))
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


@check
def check_ingress(app: AppSubject) -> Iterator[Finding]:
    for entry in app.manifest.top.items_at("application", "ingress"):
        if node := entry.get("service"):
            yield from unknown_service(app, node, node.raw)
        info = entry.get("send_port_info")
        if info and info.value is True and entry.text_at("protocol") == "udp":
            message = _("`send_port_info` only works with TCP.")
            yield KEY_CONFLICT.at(info.key_span, message, _("Remove it."), severity="note")
        if node := entry.get("publish_port") or entry.get("port"):
            yield from _published_ports(entry, node)


def _published_ports(entry: Node, node: Node) -> Iterator[Finding]:
    ports = re.fullmatch("(?P<low>[0-9]{1,5})(?:[-~](?P<high>[0-9]{1,5}))?", node.raw)
    if ports is None:
        return
    low = int(ports["low"])
    high = int(ports["high"] or low)
    takes_web_port = low == high and low in (80, 443) and entry.text_at("protocol") != "udp"
    if node.string and not low <= high <= 65535:
        message = _("{value} is not a valid value for {key}.", value=node.raw, key=node.key_span.text)
        hint = _("Use ports up to 65535, with the lower one first.")
        yield VALUE_TYPE.at(node, message, hint, severity="warning")
    elif takes_web_port and entry.text_at("yes_i_want_80_443") != "true":
        message = _("Port {port:d} is forwarded only with `yes_i_want_80_443: true`.", port=low)
        hint = _("Use a route for HTTP. Forwarding this port bypasses the box's login and certificates.")
        yield KEY_CONFLICT.at(node, message, hint)
