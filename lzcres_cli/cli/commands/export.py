"""`lzcres export`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from lzcres_cli.box.discovery.resources import Resources, discover, missing_import
from lzcres_cli.box.export import install
from lzcres_cli.box.export.entries import EntryOptions
from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.steps import ticket_step
from lzcres_cli.box.export.tool_rules import ToolRules
from lzcres_cli.cli import output
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.options import Allow, Approve, Deny, Dest, Root, check_root
from lzcres_cli.cli.render.discover import report_problems
from lzcres_cli.cli.render.export import print_report, removal_command
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.safe import printable
from lzcres_cli.project.hosts.registry import AGENTS


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Install the imported skills and MCP providers into an agent.")
        + "\n\n"
        + _(
            "HOST is one of: {names!s}. "
            "For `json` or any other name, lzcres prints `mcpServers` JSON and writes nothing.",
            names=", ".join(AGENTS),
        ),
        epilog=examples(
            "lzcres export codex --dry-run",
            "lzcres export claude --approve all --deny 'delete_*'",
            "lzcres export openclaw --ticket-file /lzcapp/var/ticket",
            "lzcres export 99agent --dest /lzcapp/var --deny 'delete_*'",
            "lzcres export claude --remove",
            "lzcres export json",
        ),
    )(export)


def export(
    name: Annotated[str, typer.Argument(metavar="HOST", help=_("The agent to install into."))],
    root: Root = None,
    dest: Dest = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help=_("Show the changes without writing anything."))
    ] = False,
    gateway: Annotated[
        str | None,
        typer.Option(
            metavar="HOST[:PORT]",
            envvar="LZCRES_GATEWAY",
            help=_("Connect through this gateway if .lzcx names do not resolve."),
        ),
    ] = None,
    ticket_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help=_("Connect through `lzcres bridge`, which reads the ticket from this file.")
        ),
    ] = None,
    approve: Approve = None,
    allow: Allow = None,
    deny: Deny = None,
    reset: Annotated[
        bool,
        typer.Option("--reset", help=_("Forget the `--allow`, `--deny` and `--approve` of earlier runs.")),
    ] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help=_("Take out what lzcres has installed into the agent."))
    ] = False,
) -> None:
    host = install.find_host(name)
    dest = _expanded(dest)
    if remove:
        others = {"--allow": allow, "--deny": deny, "--approve": approve, "--reset": reset}
        if given := [flag for flag, value in others.items() if value]:
            flags = listed(["--remove", *given])
            raise UsageError(_("These options cannot be used together: {flags!s}.", flags=flags))
        if host is None:
            raise UsageError(_unsupported(name))
        report = install.remove(host, Home(dest), dry_run)
        print_report(report, dry_run)
        _raise_last(report.failures)
        return
    rules = ToolRules(tuple(allow or ()), tuple(deny or ()), approve)
    options = EntryOptions(gateway, _expanded(ticket_file), rules)
    resources = discover(root)
    check_root(root or resources.root)
    problems = [*map(missing_import, resources.missing), *resources.problems]
    if host is None:
        _print_entries(name, resources, options)
        report_problems(problems)
        return
    with output.progress(_("Installing")) as progress:
        report = install.export(host, resources, Home(dest), options, dry_run, progress, reset)
    print_report(report, dry_run, removal_command(host.name, dest))
    report_problems([*problems, *report.skills.problems])
    _raise_last(report.failures)


def _expanded(path: Path | None) -> Path | None:
    """No shell expands the `~` of `--dest=~/x`, and a folder named `~` is dangerous to remove."""
    return Path(os.path.expanduser(path)) if path else None


def _print_entries(name: str, resources: Resources, options: EntryOptions) -> None:
    servers = install.plain_entries(name, resources, options)
    output.echo_json({"mcpServers": servers})
    if name != "json":
        output.notice(_unsupported(name))
    if servers:
        output.notice(printable(ticket_step(options)))


def _unsupported(name: str) -> str:
    return _(
        "Nothing was installed for {name}. The supported agents are {hosts!s}.",
        name=name,
        hosts=listed(AGENTS),
    )


def _raise_last(failures: list[UsageError]) -> None:
    for failure in failures[:-1]:
        output.print_error(failure.message, failure.hint)
    if failures:
        raise failures[-1]
