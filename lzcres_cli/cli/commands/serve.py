"""`lzcres serve`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lzcres_cli.box.sidecar import run
from lzcres_cli.box.sidecar.secrets import Secrets
from lzcres_cli.box.sidecar.source import Setup
from lzcres_cli.cli import output
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.options import Listen, Port
from lzcres_cli.cli.render.findings import render_findings
from lzcres_cli.core.errors import CheckFailed, LzcresError, UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import printable
from lzcres_cli.mcp.proxy import listener
from lzcres_cli.mcp.server.server import Server
from lzcres_cli.project.server_file.checks import check_server_file, stops_the_server
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.kinds import load


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Serve a REST API or a stdio server as an MCP provider."),
        epilog=examples(
            "lzcres serve content/default.server.yml --port 8000",
            "lzcres serve content/default.server.yml --api http://127.0.0.1:8080/api",
        ),
    )(serve)


def serve(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=_("The server file, ID.server.yml."))],
    port: Port = 8000,
    listen: Listen = "127.0.0.1",
    api: Annotated[
        str | None, typer.Option(metavar="URL", help=_("The API's base URL, instead of the file's `api`."))
    ] = None,
    cwd: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            help=_("Start a stdio server in this folder. Default: the file's folder."),
        ),
    ] = None,
    stdio: Annotated[
        bool, typer.Option("--stdio", help=_("Serve one local agent over stdio, instead of HTTP."))
    ] = False,
) -> None:
    secrets = Secrets.from_environment(os.environ)
    config = _read(file)
    source = run.make_source(config, Setup((cwd or file.parent).absolute(), api, secrets, output.notice))
    admins_only = config.admins_only
    del config  # the parsed YAML is several times the size of the tools
    for problem in source.missing_secrets:
        output.print_error(problem.message, problem.hint, "warning")
    server = Server(source, run.BUDGET, log=_log)
    if stdio:
        run.run(source, partial(run.over_stdio, server, output.echo_message))
        return
    with listener.listen(port, listen, hint=_("Choose another with `--port` or `--listen`.")) as socket:
        host, port = socket.getsockname()
        ready = partial(output.notice, _ready(printable(file.name), f"http://{host}:{port}/mcp", admins_only))
        run.run(source, partial(run.over_http, server, socket, admins_only, ready))


def _read(path: Path) -> ServerFile:
    if not path.is_file():
        message = _("Cannot find the server file {path:.200}.", path=path)
        raise UsageError(message, _("Create one with `lzcres add mcp ID --openapi` or `--stdio`."))
    file = load(path)
    findings = [finding for finding in check_server_file(file) if finding.severity != "note"]
    if findings:
        output.notice(render_findings(findings).rstrip())
    if any(map(stops_the_server, findings)):
        raise CheckFailed(_("The server file has errors, so the server did not start."))
    return file


def _ready(name: str, url: str, admins_only: bool) -> str:
    if admins_only:
        return _("Serving {file!s} at {url!s} for administrators only.", file=name, url=url)
    return _("Serving {file!s} at {url!s} for all users.", file=name, url=url)


def _log(error: LzcresError) -> None:
    output.print_error(error.message, error.hint)
