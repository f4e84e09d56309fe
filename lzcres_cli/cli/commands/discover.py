"""`lzcres discover`."""

import io
import sys
from enum import StrEnum
from typing import Annotated

import typer

from lzcres_cli.box.discovery.prompt import skills_prompt
from lzcres_cli.box.discovery.resources import Resources, missing_import
from lzcres_cli.box.discovery.resources import discover as scan
from lzcres_cli.cli import output
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.options import Allow, Deny, Root, check_root
from lzcres_cli.cli.render.discover import as_json, report_problems, show
from lzcres_cli.cli.target_options import conceal_secrets, with_target_flags
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.project.runtime import PROVIDERS, SKILLS


class Format(StrEnum):
    text = "text"
    json = "json"
    prompt = "prompt"
    openai_tools = "openai-tools"


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("List the skills and MCP providers that this app has imported."),
        epilog=examples(
            "lzcres discover",
            "lzcres discover --format prompt",
            "lzcres discover --format openai-tools --ticket-file ticket --deny 'delete_*'",
        ),
    )(with_target_flags(discover, leave_out=("url", "domain")))


def discover(
    connection: Connection,
    root: Root = None,
    form: Annotated[
        Format,
        typer.Option(
            "--format",
            help=_(
                "Output format. `prompt` lists the skills for a system prompt; "
                "`openai-tools` connects to the providers and lists their tools as functions."
            ),
        ),
    ] = Format.text,
    allow: Allow = None,
    deny: Deny = None,
) -> None:
    if (allow or deny) and form is not Format.openai_tools:
        raise UsageError(
            _("`--allow` and `--deny` only apply when listing tools."), _("Add `--format openai-tools`.")
        )
    resources = scan(root)
    check_root(root or resources.root)
    problems = [*map(missing_import, resources.missing), *resources.problems]
    if form is Format.json:
        output.echo_json(as_json(resources, problems))
    elif form is Format.text:
        show(resources)
        report_problems(problems)
    elif form is Format.prompt:
        _show_prompt(skills_prompt(resources.skills))
        report_problems(problem for problem in problems if problem.kind == SKILLS)
    else:
        report_problems(problem for problem in problems if problem.kind == PROVIDERS)
        _show_functions(resources, connection, Policy(allow or (), deny or ()))


def _show_prompt(prompt: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # Programs expect UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    if prompt:
        output.echo(prompt)


def _show_functions(resources: Resources, connection: Connection, policy: Policy) -> None:
    # Only this format connects, and the client is slow to import.
    import anyio

    from lzcres_cli.box.toolbox.toolbox import Toolbox, toolbox_over

    async def load() -> Toolbox:
        async with toolbox_over(resources.providers, connection, policy) as toolbox:
            return toolbox

    conceal_secrets(connection)
    if sys.stderr.isatty():
        output.notice(_("Connecting to the providers..."))
    toolbox = anyio.run(load)
    conceal_secrets(connection)
    output.echo_json(toolbox.definitions)
    report_problems(toolbox.problems)
    if toolbox.problems and len(toolbox.problems) == len(resources.providers):
        raise typer.Exit(1)
