"""`lzcres bridge`."""

import sys
from typing import Annotated

import anyio
import typer

from lzcres_cli.box.bridge.combined import serve_all
from lzcres_cli.box.bridge.single import serve
from lzcres_cli.box.discovery.resources import Problem
from lzcres_cli.box.toolbox.imported import ImportedTools
from lzcres_cli.cli import output
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.options import Allow, Deny, MaxTools, check_root
from lzcres_cli.cli.render.discover import report_problems
from lzcres_cli.cli.target_options import conceal_secrets, with_target_flags
from lzcres_cli.core.errors import LzcresError, UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.safe import printable
from lzcres_cli.mcp.client.lookup import resolve_target
from lzcres_cli.mcp.client.target import TargetOptions, on_a_box
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.mcp.server.stdin import read_lines
from lzcres_cli.mcp.server.toolset import Budget
from lzcres_cli.project.runtime import DEFAULT_ROOT


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Serve one provider, or all imported providers, to an agent over stdio."),
        epilog=examples(
            "lzcres bridge --all --ticket-file /lzcapp/var/ticket --deny 'delete_*'",
            "lzcres bridge cloud.lazycat.app.todo --ticket-file /lzcapp/var/ticket",
            "lzcres bridge cloud.lazycat.app.todo --provider admin --via gateway",
        ),
    )(with_target_flags(bridge))


def bridge(
    options: TargetOptions,
    package: Annotated[
        str | None, typer.Argument(metavar="[PACKAGE]", help=_("The package id of the provider's app."))
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help=_("Serve the tools of all imported providers as one server."))
    ] = False,
    allow: Allow = None,
    deny: Deny = None,
    max_tools: MaxTools = None,
) -> None:
    policy = Policy(allow or (), deny or ())
    if every:
        connection = options.connection
        single = {
            "PACKAGE": package,
            "--provider": options.provider,
            "--endpoint": options.endpoint,
            "--url": connection.url,
            "--domain": connection.domain,
        }
        if given := [name for name, value in single.items() if value is not None]:
            message = _("These options cannot be used together: {flags!s}.", flags=listed(["--all", *given]))
            raise UsageError(message)
        _bridge_all(options, policy, max_tools)
    elif package is None and options.connection.url is None:
        raise UsageError(
            _("No package was given."), _("Pass a package id, `--url`, or `--all` for every provider.")
        )
    elif max_tools is not None:
        raise UsageError(
            _("`--max-tools` only applies with `--all`."),
            _("To offer search for one app's tools, use `--all --allow 'SERVER__*'`."),
        )
    else:
        _bridge_one(package, options, policy)


def _bridge_all(options: TargetOptions, policy: Policy, max_tools: int | None) -> None:
    # On a box, the default root may appear only when the first exporting app is installed.
    if options.root or not on_a_box():
        check_root(options.root or DEFAULT_ROOT)
    if sys.stdin and sys.stdin.isatty():
        output.notice(_("Reading JSON-RPC lines from stdin. An agent runs this; Ctrl-C stops it."))
    source = ImportedTools(options.connection, options.root, policy, _log_problem)
    budget = Budget() if max_tools is None else Budget(max_tools)
    anyio.run(serve_all, source, budget, read_lines(0), output.echo_message, _log, options.connection.timeout)


def _bridge_one(package: str | None, options: TargetOptions, policy: Policy) -> None:
    target = resolve_target(package, options)
    conceal_secrets(target.connection)
    if target.source == "guess":
        output.notice(_("No mcp.yml was found, so the endpoint `/mcp` is a guess."))
    if sys.stdin and sys.stdin.isatty():
        notice = _(
            "Forwarding JSON-RPC lines from stdin to {url!s}. An agent runs this; Ctrl-C stops it.",
            url=printable(target.url),
        )
        output.notice(notice)
    anyio.run(serve, target, read_lines(0), output.echo_message, _log, policy)


def _log(error: LzcresError) -> None:
    output.print_error(error.message, error.hint)


def _log_problem(problem: Problem) -> None:
    report_problems([problem])
