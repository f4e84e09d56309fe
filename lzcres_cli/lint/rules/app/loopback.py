"""The rule for a server that listens on a loopback address, while its route comes from another container."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.app.programs import known_image
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.listening import LOOPBACK, addresses
from lzcres_cli.project.manifest.mentions import Script, content_path, script_lines, script_uses
from lzcres_cli.project.manifest.services import Service
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.fixes import replace_part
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

_ADDRESS = r"(127\.0\.0\.1|localhost)"
_OPTION = re.compile(rf"(?<!\S)(?:--(?:host|hostname|bind|listen|ip)|-b)[= ]+[\"']?{_ADDRESS}\b(?::(\d+))?")
# These options have other uses too, so they count only with the port of the route.
_OPTION_WITH_PORT = re.compile(
    rf"(?<!\S)(?:--?(?:(?:http|listen|bind)[-.])?(?:addr|address|listen|bind|http)|-[Sl]|runserver)"
    rf"[= ]+[\"']?{_ADDRESS}:(\d+)"
)
# `HOST=localhost` is left out: it is often the name that an app puts in its links.
_VARIABLE = re.compile(
    rf"(?:HOST=(?=127)|(?:(?:LISTEN|BIND)(?:_ADDR|_ADDRESS|_HOST)?|(?:UVICORN|FLASK_RUN|FASTMCP)_HOST)=){_ADDRESS}"
)
_VARIABLE_WITH_PORT = re.compile(
    rf"(?:\w*(?:LISTEN|BIND)\w*|ADDR|HTTP_ADDR|ASPNETCORE_URLS)=(?:http://)?{_ADDRESS}:(\d+)"
)
_RELAYED_AGENT = re.compile(r"(\brelay\b.{0,2000}?)\s--\s.*")
_LOOPBACK_BY_DEFAULT = re.compile(r"(?<![^\s/])(uvicorn|flask(?= .*\brun\b)) [^;&|]*$")


def check_loopback(project: Project, service: Service, scripts: list[Script]) -> Iterator[Finding]:
    """Check a service that a route points to. `scripts` are the packed shell scripts that it runs."""
    node = service.node.get("command") or service.node.get("entrypoint")
    command = " ".join(service.command)
    everything = "\n".join([command, *(script.text for script in scripts)])
    if "0.0.0.0" in everything:
        return
    # The last line of a start script runs the server. Earlier lines may start a proxy in front of it.
    lines = [command, *(line for script in scripts for line in list(script_lines(script.text))[-1:])]
    told = [(node, _in_command(service, line)) for line in lines]
    told += [
        (each, _in_variable(service, f"{name}={value}")) for name, (value, each) in service.variables.items()
    ]
    for where, address in told:
        if where and address:
            edits = replace_part(where, address, "0.0.0.0")
            yield UNREACHABLE.at(where, _message(service), _("Listen on `0.0.0.0`."), unsafe_edits=edits)
            return
    # Another image may set variables or start a proxy, and so may a command that runs in the background.
    in_background = re.search(r"(?m)(?<![&>])&(?![&>])|\bnginx\b|\bcaddy\b", everything)
    if node and known_image(project, service) and not in_background:
        yield from _defaults(project, service, node, lines[-1], everything)


def _in_command(service: Service, line: str) -> str | None:
    # What follows `--` is the relay's agent, which must listen on loopback.
    line = _RELAYED_AGENT.sub(r"\1", line)
    for option in _OPTION.finditer(line):
        ports = [option[2]] if option[2] else re.findall(r"--port[= ]+(\d+)", line)
        if not ports or any(port in map(str, service.ports) for port in ports):
            return option[1]
    return next(
        (each[1] for each in _OPTION_WITH_PORT.finditer(line) if each[2] in map(str, service.ports)), None
    )


def _in_variable(service: Service, setting: str) -> str | None:
    if match := _VARIABLE_WITH_PORT.fullmatch(setting):
        return match[1] if match[2] in map(str, service.ports) else None
    match = _VARIABLE.fullmatch(setting)
    return match[1] if match else None


def _defaults(
    project: Project, service: Service, node: Node, line: str, everything: str
) -> Iterator[Finding]:
    """Check a server that nothing in the manifest tells where to listen."""
    settings = " ".join([everything, *service.environment])
    if START_SCRIPT in line and SUFFIX in line:
        if not re.search("LISTEN_ADDRESS|--listen", settings):
            yield UNREACHABLE.at(node, _message(service), _set_variable("LISTEN_ADDRESS"))
    elif _LOOPBACK_BY_DEFAULT.search(line):
        if not re.search(r"HOST\b|--host|-h |--uds|--env-file|\$", settings):
            yield UNREACHABLE.at(node, _message(service), _("Add `--host 0.0.0.0` to the command."))
    elif (folder := project.build.path("contentdir")) is not None:
        for path in _programs(service, everything):
            yield from _source_code(project, service, node, join(folder, path), everything)


def _programs(service: Service, commands: str) -> list[str]:
    """The packed file that is run last, if there is one."""
    words = [word for word, use in script_uses(commands) if use in ("program", "script")]
    if START_SCRIPT in service.command[:-1]:
        words = service.command[service.command.index(START_SCRIPT) + 1 :][:1]
    elif service.command[1:2] == ["-c"]:
        words = [word for word, use in script_uses(service.command[-1]) if use in ("program", "script")]
    return [path for word in words[-1:] if (path := content_path(word, service))]


def _source_code(
    project: Project, service: Service, node: Node, path: str, commands: str
) -> Iterator[Finding]:
    source = read_source(project.tree, path)[0] if project.tree.is_file(path) else None
    found = addresses(path, source.text, service.environment) if source else []
    if source is None or not found or any(address.host not in LOOPBACK for address in found):
        return
    first = found[0]
    if first.variable and (first.variable in commands or "dotenv" in source.text or "env-file" in commands):
        return
    hint = _("Listen on `0.0.0.0` in {place:.200}.", place=f"{source.path}:{first.line}")
    yield UNREACHABLE.at(node, _message(service), _set_variable(first.variable) if first.variable else hint)


def _message(service: Service) -> str:
    return _(
        "{service} listens only on its own loopback address, which the router cannot reach.",
        service=service.name,
    )


def _set_variable(name: str) -> str:
    return _("Add {setting} to the service's `environment`.", setting=f"{name}=0.0.0.0")
