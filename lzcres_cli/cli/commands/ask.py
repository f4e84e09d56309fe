"""`lzcres ask`."""

import sys
from dataclasses import asdict
from typing import Annotated, Literal

import anyio
import typer

from lzcres_cli.author.asking import Transcript, converse, find_providers, find_skills, working_toolbox
from lzcres_cli.box.agent.loop import Agent, Step
from lzcres_cli.box.agent.model import model_from_environment
from lzcres_cli.box.toolbox.provider import ToolUse
from lzcres_cli.cli import output
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.options import Package, WithoutSkills, check_root
from lzcres_cli.cli.render.ask import render_step, render_totals
from lzcres_cli.cli.target_options import conceal_secrets, with_target_flags
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import compact
from lzcres_cli.core.safe import argument_text, printable, printable_lines
from lzcres_cli.mcp.client.target import TargetOptions

TIMEOUT = 120.0


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_(
            "Give the project's skills and tools to a model, and show what it does. "
            "LZCRES_MODEL_URL, LZCRES_MODEL and LZCRES_MODEL_KEY choose any OpenAI-compatible model."
        ),
        epilog=examples(
            'lzcres dev --run "python app/server.py" -- lzcres ask "What is on my list?"',
            'lzcres ask "Add milk" --url http://127.0.0.1:8000/mcp --approve all',
        ),
    )(
        with_target_flags(
            ask, timeout=TIMEOUT, timeout_help=_("The time for each call, and for each reply of a model.")
        )
    )


def ask(
    options: TargetOptions,
    text: Annotated[str, typer.Argument(metavar="TEXT", help=_("What a user would say."))],
    approve: Annotated[
        Literal["read-only", "all"],
        typer.Option(metavar="read-only|all", help=_("The tools that the agent runs without asking.")),
    ] = "read-only",
    without_skills: WithoutSkills = False,
    form: Annotated[Literal["text", "json"], typer.Option("--format", help=_("The output format."))] = "text",
    package: Package = None,
) -> None:
    if not text.strip():
        raise UsageError(_("The request is empty."))
    model = model_from_environment(options.connection.timeout)
    conceal_secrets(options.connection)
    if options.root:
        check_root(options.root)
    providers = find_providers(package, options)
    skills = [] if without_skills else find_skills(package, options.root)

    def show(step: Step) -> None:
        if form == "text":
            output.echo(render_step(step))

    def is_approved(use: ToolUse) -> bool:
        return approve == "all" or _confirm(use)

    async def run() -> Transcript:
        async with working_toolbox(providers, options.connection) as toolbox:
            agent = Agent(model, skills, toolbox, approve=is_approved, on_step=show)
            return await converse(agent, argument_text(text))

    transcript = anyio.run(run)
    if form == "json":
        totals = {"calls": len(transcript.calls), "ok": not transcript.failure}
        output.echo_json(
            {"version": 1} | totals | asdict(transcript) | {"failure": transcript.failure or None}
        )
    else:
        _show_ending(transcript)
    if transcript.failure:
        raise typer.Exit(1)


def _confirm(use: ToolUse) -> bool:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    call = printable(f"{use.tool} {compact(use.arguments)}")
    output.notice(_("Run {call!s}? [y/N]", call=call))
    return sys.stdin.readline().strip().lower() in ("y", "yes", "是")


def _show_ending(transcript: Transcript) -> None:
    if transcript.failure:
        output.print_error(transcript.failure)
    else:
        gap = "\n" if transcript.steps else ""
        output.echo(f"{gap}{printable_lines(transcript.reply)}\n")
    output.echo(render_totals(transcript))
    if not sys.stdin.isatty() and any(step.status == "declined" for step in transcript.steps):
        output.notice(_("To run tools that change something, pass `--approve all`."))
