"""`lzcres serve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lzcres_cli.cli import output
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.options import Listen, Port
from lzcres_cli.core.errors import CheckFailed, LzcresError, UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import printable

if TYPE_CHECKING:
    from lzcres_cli.project.server_file import ServerFile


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
    from functools import partial

    from lzcres_cli.box.sidecar import run
    from lzcres_cli.box.sidecar.token import Token, token_problems
    from lzcres_cli.mcp.server.server import Server

    def log(error: LzcresError) -> None:
        output.print_error(error.message, error.hint)

    output.conceal(token := run.read_token())
    config = _read(file)
    source = run.make_source(config, (cwd or file.parent).absolute(), api, Token(token), output.notice)
    for problem in token_problems(config, Token(token)):
        output.print_error(problem.message, problem.hint, "warning")
    server, admins_only = Server(source, run.BUDGET, log=log), config.admins_only
    del config  # the parsed YAML is several times the size of the tools
    if stdio:
        run.run(source, partial(run.over_stdio, server, output.echo_message))
        return

    from lzcres_cli.mcp.proxy import listener

    with listener.listen(port, listen, hint=_("Choose another with `--port` or `--listen`.")) as socket:
        ready = (
            _("Serving {file} at {url} for administrators only.")
            if admins_only
            else _("Serving {file} at {url} for all users.")
        ).format(file=printable(file.name), url="http://{}:{}/mcp".format(*socket.getsockname()))
        run.run(source, partial(run.over_http, server, socket, admins_only, partial(output.notice, ready)))


def _read(path: Path) -> "ServerFile":
    from lzcres_cli.lint.rules.sidecar.file import TOOL_OFF, check_server_file
    from lzcres_cli.project.server_file import load

    if not path.is_file():
        message = _("Cannot find the server file {path:.200}.", path=path)
        raise UsageError(message, _("Create one with `lzcres add mcp ID --openapi` or `--stdio`."))
    file = load(path)
    findings = [finding for finding in check_server_file(file) if finding.severity != "note"]
    if findings:
        from lzcres_cli.cli.render.findings import render_findings

        output.notice(render_findings(findings).rstrip())
    if any(finding.severity == "error" and finding.rule != TOOL_OFF.name for finding in findings):
        raise CheckFailed(_("The server file has errors, so the server did not start."))
    return file
