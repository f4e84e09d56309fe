"""`lzcres test`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import anyio
import typer

from lzcres_cli.author.scenarios.report import Result
from lzcres_cli.author.scenarios.run import Flags, run_tests
from lzcres_cli.author.scenarios.steps import GUEST_VARIABLE
from lzcres_cli.cli import output
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.options import Package, WithoutSkills
from lzcres_cli.cli.render import test as render
from lzcres_cli.cli.render.formats import as_annotation
from lzcres_cli.cli.target_options import conceal_secrets, with_target_flags
from lzcres_cli.core.i18n import _
from lzcres_cli.core.masking import conceal
from lzcres_cli.mcp.client.target import TargetOptions

TIMEOUT = 60.0


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Run the scenarios in tests/mcp, and check the tools for breaking changes."),
        epilog=examples(
            'lzcres dev --run "python app/server.py" -- lzcres test',
            'lzcres dev --run "python app/server.py" -- lzcres test --update',
            "lzcres test tests/mcp/tasks.yml --url http://127.0.0.1:8000/mcp --format junit",
        ),
    )(
        with_target_flags(
            test, timeout=TIMEOUT, timeout_help=_("The time for each call, and for each reply of a model.")
        )
    )


def test(
    options: TargetOptions,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help=_("The scenarios to run. Default: all in tests/mcp.")),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help=_("Write the current tools to tests/mcp/ID.tools.json."))
    ] = False,
    form: Annotated[
        Literal["text", "json", "junit", "github"], typer.Option("--format", help=_("The output format."))
    ] = "text",
    skip_ask: Annotated[
        bool, typer.Option("--skip-ask", help=_("Skip the steps that need a model, and count them."))
    ] = False,
    without_skills: WithoutSkills = False,
    package: Package = None,
) -> None:
    def show(result: Result) -> None:
        if form == "text":
            output.echo(render.render_result(result))

    conceal_secrets(options.connection)
    conceal(os.environ.get(GUEST_VARIABLE, "").strip())
    report = anyio.run(
        run_tests, files or [], package, options, Flags(update, skip_ask, without_skills), show
    )
    if form == "json":
        output.echo_json(render.as_json(report))
    elif form == "junit":
        output.echo(render.as_junit(report))
    else:
        if form == "github":
            for finding in render.as_findings(report):
                output.echo_workflow(as_annotation(finding))
        for line in render.render_ending(report):
            output.echo(line)
    if not report.ok:
        raise typer.Exit(1)
