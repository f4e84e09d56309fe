"""`lzcres serve`."""

from pathlib import Path
from typing import Annotated

import typer

from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.options import Listen, Port
from lzcres_cli.cli.serving import serve_file
from lzcres_cli.core.i18n import _


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Serve a REST API or another MCP server as a provider."),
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
        str | None,
        typer.Option(metavar="URL", help=_("The app's URL, instead of the file's `api` or `mcp`.")),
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
    serve_file(file, None if stdio else (listen, port), api, cwd)
