"""`lzcres probe`."""

from pathlib import Path
from typing import Annotated, Literal

import anyio
import typer

from lzcres_cli.author.probe.ignored import Ignored
from lzcres_cli.author.probe.report import Report, plan_json
from lzcres_cli.author.probe.run import check_skills, probe_all
from lzcres_cli.cli import output
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.render.probe import LivePrinter, render_ending, render_plan
from lzcres_cli.cli.target_options import conceal_secrets, with_target_flags
from lzcres_cli.core.findings import fails
from lzcres_cli.core.i18n import _
from lzcres_cli.lint.settings import find_settings
from lzcres_cli.mcp.client.lookup import Unusable, current_project, find_targets
from lzcres_cli.mcp.client.target import Target, TargetOptions


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Connect to a package's MCP providers as an agent would, and report problems."),
        epilog=examples(
            "lzcres probe cloud.lazycat.app.demo --ticket-file ticket.txt",
            "lzcres probe --url http://127.0.0.1:8000/mcp",
            "lzcres probe cloud.lazycat.app.demo --dry-run",
        ),
    )(with_target_flags(probe, timeout_help=_("The time for each provider, from the look-up to the end.")))


def probe(
    options: TargetOptions,
    package: Annotated[
        str | None,
        typer.Argument(metavar="[PACKAGE]", help=_("The package id. Default: the project in this folder.")),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help=_("Print the addresses without connecting."))
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help=_("Fail on warnings too."))] = False,
    ignore: Annotated[list[str] | None, typer.Option(metavar="RULE", help=_("Ignore this rule."))] = None,
    form: Annotated[Literal["text", "json"], typer.Option("--format", help=_("The output format."))] = "text",
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help=_("Show each exchange on stderr, with secrets masked."))
    ] = False,
) -> None:
    ignored: frozenset[str] = frozenset()
    if ignore:
        from lzcres_cli.lint.rules.catalog import rule_names  # it loads every rule

        ignored = rule_names(ignore, "--ignore")
    targets = find_targets(package, options)
    if dry_run:
        ok = _show_addresses(targets, form == "json")
    else:
        conceal_secrets(options.connection)
        ok = _probe(targets, ignored, strict, form == "json", verbose)
    if not ok:
        raise typer.Exit(1)


def _show_addresses(targets: list[Target | Unusable], as_json: bool) -> bool:
    ok = all(isinstance(target, Target) for target in targets)
    if as_json:
        output.echo_json({"version": 1, "ok": ok, "providers": [plan_json(target) for target in targets]})
    else:
        output.echo("\n\n".join(render_plan(target) for target in targets))
    return ok


def _probe(
    targets: list[Target | Unusable], ignored: frozenset[str], strict: bool, as_json: bool, verbose: bool
) -> bool:
    find_settings(Path())  # an invalid file is reported at once, with or without findings
    project = current_project(targets[0].package)
    ignoring = Ignored(project, ignored)
    reports = [Report(target) for target in targets]
    printer = LivePrinter(reports, text=not as_json, verbose=verbose)
    for report in reports:
        report.changed = printer.catch_up
    printer.catch_up()
    anyio.run(probe_all, reports, project, ignoring)
    of_skills = check_skills(reports, project, ignoring)
    reports[0].findings += of_skills
    ok = not any(report.failure or fails(report.findings, strict) for report in reports)
    if as_json:
        output.echo_json({"version": 1, "ok": ok, "providers": [report.as_json() for report in reports]})
    else:
        output.echo(render_ending(reports, of_skills, ok))
    return ok
