"""`lzcres dev`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lzcres_cli.author.dev.session import DevOptions, run_session
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.render.dev import DevReporter
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _

_COMMAND = "lzcres.dev.command"
_PATHS = "[PROJECT_OR_LPK...]"


class _WithCommand(Command):
    """Splits off the arguments after `--`, which the parser would treat as projects."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--" in args:
            index = args.index("--")
            ctx.meta[_COMMAND] = args[index + 1 :]
            args = args[:index]
        return super().parse_args(ctx, args)

    def get_help(self, ctx: Any) -> str:
        return super().get_help(ctx).replace(_PATHS, f"{_PATHS} [-- COMMAND...]", 1)


def register(app: typer.Typer) -> None:
    app.command(
        cls=_WithCommand,
        help=_("Test skills and MCP providers locally, without a box.")
        + "\n\n"
        + _(
            "Emulates a box: installs the exported resources in a temporary folder, and starts a gateway that"
            " checks tickets and applies the manifest's routes. A command after `--` runs with"
            " LZCRES_GATEWAY, LZCRES_TICKET and LZCRES_ROOT set, and `dev` exits with its exit code. Without"
            " a command, `dev` keeps running and prints these variables for use in another terminal."
        ),
        epilog=examples(
            'lzcres dev --run "python app/server.py" -- lzcres probe cloud.lazycat.app.demo --strict',
            "lzcres dev --backend http://127.0.0.1:8000",
            "lzcres dev --backend web=http://127.0.0.1:8080 --param mcp_token=TOKEN",
            'lzcres dev todo agent --run "todo:python app/server.py" --run "agent:python app/agent.py"',
        ),
    )(dev)


def dev(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar=_PATHS, help=_("Project folders or LPK files. Default: the current folder.")),
    ] = None,
    backend: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[PROJECT:][SERVICE=]URL",
            help=_("URL of a running server. Without SERVICE, it is the default for all services."),
        ),
    ] = None,
    run: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[PROJECT:][SERVICE=]COMMAND",
            help=_("Start a server in the project folder, with PORT set. Default project: the first."),
        ),
    ] = None,
    param: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=VALUE", help=_("Set a deploy parameter, as a user does when installing.")),
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=VALUE]",
            help=_("Set a variable for the servers, over the manifest's value. Default value: your shell's."),
        ),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", file_okay=False, help=_("Keep the apps' data here, so that it outlasts `dev`.")
        ),
    ] = None,
    trace: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=_("Add each request and response to this file, as JSON lines.")),
    ] = None,
    ticket_ttl: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help=_("Make each ticket expire. Default: when `dev` stops.")),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help=_("Port for the gateway. Default: any free port.")),
    ] = None,
    caller: Annotated[
        str | None,
        typer.Option(
            "--as",
            metavar="PROJECT",
            help=_("Use this project's resource root and tickets, so its imports and permissions apply."),
        ),
    ] = None,
) -> None:
    command = context.meta.get(_COMMAND)
    if command == []:
        raise UsageError(
            _("Missing command after `--`."), _("Add a command, or omit `--` to keep `dev` running.")
        )
    options = DevOptions(
        paths=paths or [Path()],
        backends=backend or (),
        runs=run or (),
        port=port or 0,
        caller=caller,
        command=command or (),
        params=param or (),
        ticket_ttl=ticket_ttl,
        variables=env or (),
        data=data,
        trace=trace,
    )
    with DevReporter(interactive=command is None) as reporter:
        code = run_session(options, reporter.emit)
        reporter.finish(code)
    raise typer.Exit(code)
