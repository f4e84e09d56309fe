"""`lzcres relay`."""

import math
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.install import find_host, rules_for_relay
from lzcres_cli.box.export.tool_rules import ToolRules
from lzcres_cli.box.relay.agent import protect_memory
from lzcres_cli.box.relay.run import RelayOptions, run_relay
from lzcres_cli.cli import output
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.options import Allow, Approve, Deny, Dest, Listen, MaxTools, Port, check_root
from lzcres_cli.cli.render.export import removal_command, shown_rules
from lzcres_cli.cli.render.relay import RelayReporter
from lzcres_cli.cli.target_options import with_target_flags
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.mcp.client.target import TargetOptions
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.mcp.proxy import listener
from lzcres_cli.mcp.server.toolset import Budget
from lzcres_cli.project.hosts.base import Host
from lzcres_cli.project.hosts.registry import AGENTS

# A ticket on the command line or in a file would be visible to the agent.
_LEFT_OUT = ("provider", "endpoint", "domain", "url", "proxy", "ticket", "ticket_file", "header")


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Run an unmodified agent on a box, with the imported skills and tools.")
        + "\n\n"
        + _(
            "Passes one user's requests to COMMAND, and keeps the user's ticket from it. COMMAND gets a"
            " loopback port in PORT and in place of `{port}`, and one MCP endpoint for all providers in"
            " LZCRES_MCP_URL. `relay` exits with its exit code."
        ),
        epilog=examples(
            "lzcres relay --export opencode -- opencode serve --port {port}",
            "lzcres relay --export claude --approve read-only --deny 'delete_*' -- node web.js",
        ),
        context_settings={"allow_interspersed_args": False},
    )(with_target_flags(relay, leave_out=_LEFT_OUT))


def relay(
    options: TargetOptions,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help=_("The agent's command."))],
    export: Annotated[
        str | None,
        typer.Option(metavar="HOST", help=_("Install the skills and the endpoint into this agent.")),
    ] = None,
    dest: Dest = None,
    port: Port = 8000,
    listen: Listen = "127.0.0.1",
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help=_("How long a request waits for the agent."))
    ] = 60,
    approve: Approve = None,
    allow: Allow = None,
    deny: Deny = None,
    max_tools: MaxTools = None,
    allow_apps: Annotated[
        bool, typer.Option("--allow-apps", help=_("Also admit other apps' requests, not only people's."))
    ] = False,
) -> None:
    if not protect_memory() and sys.platform == "linux":
        output.print_error(_("Cannot keep the agent from reading the relay's memory."), severity="warning")
    if options.root:
        check_root(options.root)
    if math.isnan(wait):
        raise UsageError(_("The timeout must be a positive number of seconds."))
    if approve and export is None:
        raise UsageError(_("`--approve` only applies with `--export`, which writes the agent's settings."))
    host = None if export is None else _host(export)
    home = Home(dest and Path(os.path.expanduser(dest)))
    given = ToolRules(tuple(allow or ()), tuple(deny or ()), approve)
    rules = rules_for_relay(host, home, given) if host else given
    if set(rules.flags) != set(given.flags):
        output.notice(_("In force, with the rules of an earlier export: {rules!s}", rules=shown_rules(rules)))
    chosen = RelayOptions(
        command=command,
        host=host,
        home=home,
        connection=options.connection,
        root=options.root,
        policy=Policy(rules.allow, rules.deny),
        approve=rules.approve,
        budget=Budget() if max_tools is None else Budget(max_tools),
        wait=wait,
        allow_apps=allow_apps,
    )
    with listener.listen(port, listen, hint=_("Choose another with `--port` or `--listen`.")) as socket:
        removal = removal_command(host.name, home.dest) if host else ""
        address, bound_port = socket.getsockname()
        reporter = RelayReporter(f"http://{address}:{bound_port}", removal)
        raise typer.Exit(run_relay(chosen, socket, reporter))


def _host(name: str) -> Host:
    if host := find_host(name):
        return host
    hint = _(
        "The supported agents are {hosts!s}. For another, leave out `--export` and use LZCRES_MCP_URL.",
        hosts=listed(AGENTS),
    )
    raise UsageError(_("Unknown agent {name}.", name=name), hint)
