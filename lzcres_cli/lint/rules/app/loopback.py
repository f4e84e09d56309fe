"""The rule for a route and a server that are in different containers, but use a loopback address."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.net import is_loopback
from lzcres_cli.formats.yaml.edit import replace_part
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.app.common import LZCRES, server_lines
from lzcres_cli.lint.rules.app.programs import known_image
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import AppSubject
from lzcres_cli.project.listening import addresses
from lzcres_cli.project.manifest import APP_SERVICE
from lzcres_cli.project.manifest.mentions import Script, content_path, script_uses
from lzcres_cli.project.manifest.services import Service
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.server_file import SUFFIX
from lzcres_cli.project.sidecar import START_SCRIPT
from lzcres_cli.project.tree import join

UNREACHABLE = Rule(
    "route-unreachable",
    "warning",
    N_("A route and its server do not share a loopback address."),
    N_(
        "The router runs in the `app` container, and each service has its own container. "
        "Only `exec://` and `backend_launch_command` start a program in `app`."
    ),
    N_("Lazycat's documentation. Authors report that the entrypoint of `application.image` is not run."),
    bad=ex.manifest("  routes:\n    - /=http://127.0.0.1:8000\n"),
    good=ex.manifest(),
)

_ROUTER_PORTS = (80, 81)  # the router itself listens on these in `app`
_HOST = r"(?P<host>127\.0\.0\.1|localhost)"
_PORT = r":(?P<port>\d+)"
_OPTION = re.compile(rf"(?<!\S)(?:--(?:host|hostname|bind|listen|ip)|-b)[= ]+[\"']?{_HOST}\b(?:{_PORT})?")
# These options have other uses too, so they count only with the port of the route.
_OPTION_WITH_PORT = re.compile(
    rf"(?<!\S)(?:--?(?:(?:http|listen|bind)[-.])?(?:addr|address|listen|bind|http)|-[Sl]|runserver)"
    rf"[= ]+[\"']?{_HOST}{_PORT}"
)
# `HOST=localhost` is left out: it is often the name that an app puts in its links.
_VARIABLE = re.compile(
    rf"(?:HOST=(?=127)|(?:(?:LISTEN|BIND)(?:_ADDR|_ADDRESS|_HOST)?|(?:UVICORN|FLASK_RUN|FASTMCP)_HOST)=){_HOST}"
)
_VARIABLE_WITH_PORT = re.compile(
    rf"(?:\w*(?:LISTEN|BIND)\w*|ADDR|HTTP_ADDR|ASPNETCORE_URLS)=(?:http://)?{_HOST}{_PORT}"
)
_LOOPBACK_BY_DEFAULT = re.compile(r"(?<![^\s/])(uvicorn|flask(?= .*\brun\b)) [^;&|]*$")
_MAY_HAVE_PROXY = re.compile(r"(?<![&>])&(?![&>])|\bnginx\b|\bcaddy\b")  # `&` runs in the background
_OUR_SERVER = re.compile(LZCRES + r"(?:relay|serve)\b")


@check
def check_app_container(app: AppSubject) -> Iterator[Finding]:
    """Report a route to the router's own container, if nothing is started there."""
    project = app.project
    routing = app.manifest.routing
    container = project.services.get(APP_SERVICE)
    if container is None or not routing.complete or any(route.command for route in routing.routes):
        return
    # A development build is served by `lzc-cli project`, and a Compose override can share the network.
    if project.build.profile == "dev" or project.compose_services:
        return
    for route in container.routes:
        if route.on_loopback and route.scheme != "exec" and route.port_number not in (None, *_ROUTER_PORTS):
            message = _("This route points to the `app` container, where nothing is started.")
            hint = _("Use the name of a service as the host, or start the server with `exec://PORT,COMMAND`.")
            yield UNREACHABLE.at(route.backend, message, hint)
            return


@check
def check_listeners(app: AppSubject) -> Iterator[Finding]:
    """Report the services that have a route, but listen on loopback."""
    for service in app.project.services.values():
        if service.name != APP_SERVICE and service.routes:
            yield from _listener(app.project, service, app.scripts_of(service))


def _listener(project: Project, service: Service, scripts: list[Script]) -> Iterator[Finding]:
    everything = "\n".join([" ".join(service.command), *(script.text for script in scripts)])
    if "0.0.0.0" in everything:
        return
    lines = server_lines(service, scripts)
    node = service.command_nodes[-1] if service.command_nodes else None
    for where, host in _loopback_settings(service, node, lines):
        edits = replace_part(where, host, "0.0.0.0")
        yield UNREACHABLE.at(where, _message(service), _("Listen on `0.0.0.0`."), unsafe_edits=edits)
        return
    # Another image may set variables or start a proxy.
    if node is None or not known_image(project, service) or _MAY_HAVE_PROXY.search(everything):
        return
    if hint := _default_is_loopback(project, service, lines[-1], everything):
        yield UNREACHABLE.at(node, _message(service), hint)


def _loopback_settings(
    service: Service, command: Node | None, lines: list[str]
) -> Iterator[tuple[Node, str]]:
    """Each option or variable that tells the server to listen on loopback, and the host that it names."""
    ports = {str(port) for port in service.ports}
    for line in lines:
        if command and (host := _in_command(line, ports)):
            yield command, host
    is_ours = any(map(_is_our_server, lines))
    for name, (value, node) in service.variables.items():
        if is_ours and name != "LISTEN_ADDRESS":
            continue  # it is for a program that lzcres starts
        if host := _in_variable(f"{name}={value}", ports):
            yield node, host


def _is_our_server(line: str) -> bool:
    return (START_SCRIPT in line and SUFFIX in line) or bool(_OUR_SERVER.search(line))


def _in_command(line: str, routed_ports: set[str]) -> str | None:
    for option in _OPTION.finditer(line):
        ports = [option["port"]] if option["port"] else re.findall(r"--port[= ]+(\d+)", line)
        if not ports or routed_ports.intersection(ports):
            return option["host"]
    for option in _OPTION_WITH_PORT.finditer(line):
        if option["port"] in routed_ports:
            return option["host"]
    return None


def _in_variable(setting: str, routed_ports: set[str]) -> str | None:
    if match := _VARIABLE_WITH_PORT.fullmatch(setting):
        return match["host"] if match["port"] in routed_ports else None
    match = _VARIABLE.fullmatch(setting)
    return match["host"] if match else None


def _default_is_loopback(project: Project, service: Service, line: str, everything: str) -> str | None:
    """The hint for a server that listens on loopback unless it is told otherwise, and is not told."""
    settings = " ".join([everything, *service.environment])
    if _is_our_server(line):
        is_told = re.search("LISTEN_ADDRESS|--listen", settings)
        return None if is_told else _set_variable("LISTEN_ADDRESS")
    if _LOOPBACK_BY_DEFAULT.search(line):
        may_be_told = re.search(r"HOST\b|--host|-h |--uds|--env-file|\$", settings)
        return None if may_be_told else _("Add `--host 0.0.0.0` to the command.")
    folder = project.build.path("contentdir")
    program = _last_program(service, everything)
    if folder is None or not program:
        return None
    return _in_source_code(project, service, join(folder, program), everything)


def _last_program(service: Service, commands: str) -> str | None:
    """The packed file that is run last, if there is one."""
    words = service.command
    if START_SCRIPT in words[:-1]:
        return content_path(words[words.index(START_SCRIPT) + 1], service)
    if words[1:2] == ["-c"]:
        commands = words[-1]
    programs = [word for word, use in script_uses(commands) if use in ("program", "script")]
    return content_path(programs[-1], service) if programs else None


def _in_source_code(project: Project, service: Service, path: str, commands: str) -> str | None:
    """The hint for a program whose code listens only on loopback."""
    source, _problems = read_source(project.tree, path)
    if source is None:
        return None
    found = addresses(path, source.text, service.environment)
    if not found or not all(address.host and is_loopback(address.host) for address in found):
        return None
    first = found[0]
    if not first.variable:
        return _("Listen on `0.0.0.0` in {place:.200}.", place=f"{source.path}:{first.line}")
    may_be_set = first.variable in commands or "dotenv" in source.text or "env-file" in commands
    return None if may_be_set else _set_variable(first.variable)


def _message(service: Service) -> str:
    return _(
        "{service} listens only on its own loopback address, which the router cannot reach.",
        service=service.name,
    )


def _set_variable(name: str) -> str:
    return _("Add {setting} to the service's `environment`.", setting=f"{name}=0.0.0.0")
