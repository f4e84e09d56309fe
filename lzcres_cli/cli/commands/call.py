"""`lzcres call`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import anyio
import typer

from lzcres_cli.box.call.arguments import read_caller, read_given, split_package
from lzcres_cli.box.call.run import Outcome, call_tool, find_tool
from lzcres_cli.cli import output
from lzcres_cli.cli.commands import is_full_install
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.render.call import render_result, render_tool
from lzcres_cli.cli.render.failure import render_failure
from lzcres_cli.cli.target_options import conceal_secrets, with_target_flags
from lzcres_cli.core.atomic import write_atomic
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import argument_text, printable, printable_lines, shorten
from lzcres_cli.mcp.client.failure import Failure, failure_json
from lzcres_cli.mcp.client.lookup import current_project, resolve_target
from lzcres_cli.mcp.client.results import InvalidResult
from lzcres_cli.mcp.client.target import Target, TargetOptions

TIMEOUT = 60.0


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Run one tool of a package's MCP provider."),
        epilog=examples(
            'lzcres call add_task title="Buy milk"',
            "lzcres call add_task --describe",
            "lzcres call attach index=7 attachment=@scan.pdf",
            "lzcres call get_receipt id=3 -o receipt.pdf",
            "lzcres call cloud.lazycat.app.demo list_tasks include_done=true --format json",
            "lzcres call add_task --json @task.json --url http://127.0.0.1:8000/mcp",
        ),
    )(with_target_flags(call, timeout=TIMEOUT, timeout_help=_("The time for the whole call.")))


def call(
    options: TargetOptions,
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[PACKAGE] TOOL [KEY=VALUE]...",
            help=_("The package id (default: the project in this folder), the tool, and its arguments."),
        ),
    ],
    whole: Annotated[
        str | None, typer.Option("--json", metavar="ARGS", help=_("Arguments as a JSON object, or @FILE."))
    ] = None,
    saved: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help=_("Save the reply, or the file that it links to.")
        ),
    ] = None,
    describe: Annotated[
        bool, typer.Option("--describe", help=_("Show the tool's arguments without calling it."))
    ] = False,
    caller: Annotated[
        str | None,
        typer.Option(
            metavar="KIND:ID",
            help=_("Call as this 99agent user, signed with LZCRES_IDENTITY_SECRET if it is set."),
        ),
    ] = None,
    form: Annotated[Literal["text", "json"], typer.Option("--format", help=_("The output format."))] = "text",
) -> None:
    project = current_project()
    package, tool, pairs = split_package(
        words, project.package if project else None, bool(options.connection.url)
    )
    target = resolve_target(package, options)
    tool = argument_text(tool)
    given = read_given(pairs, whole)
    meta = read_caller(caller)
    if saved and (saved.is_dir() or not saved.parent.is_dir()):  # found before the tool has run
        raise UsageError(
            _("Cannot save to {path:.200}.", path=saved), _("Name a file in a folder that exists.")
        )
    conceal_secrets(options.connection)
    definition = None
    result = None
    failure = None
    findings: list[Finding] = []
    try:
        if describe:
            definition = anyio.run(find_tool, target, tool)
        else:
            outcome = anyio.run(call_tool, target, tool, given, _show_progress, meta, saved is not None)
            if saved and outcome.file is not None:
                write_atomic(saved, outcome.file)
                output.notice(_("Saved {path:.200} ({size:d} bytes).", path=saved, size=len(outcome.file)))
            result = outcome.result
            failure = outcome.failure
            findings = _review(target, outcome)
    except Failure as error:
        failure = error
    ok = failure is None and not (result and result.get("isError"))
    if form == "json":
        about = {"version": 1, "ok": ok, "package": target.package or None, "id": target.id, "tool": tool}
        details = {"result": result, "definition": definition, "findings": [f.as_json() for f in findings]}
        output.echo_json(about | failure_json(failure) | details)
    else:
        if definition:
            output.echo(render_tool(definition))
        if result is not None and isinstance(failure, InvalidResult):
            output.echo_json(result)  # its content cannot be read
        elif result is not None and saved and ok:
            _show_notes(result)
        elif result is not None:
            _show_result(tool, result)
        if findings:
            from lzcres_cli.cli.render.findings import render_findings  # a box has no rules

            output.notice(render_findings(findings).rstrip())
        if failure:
            output.notice(render_failure(failure, sys.stderr))
    if not ok:
        raise typer.Exit(1)


def _review(target: Target, outcome: Outcome) -> list[Finding]:
    if outcome.failure or not is_full_install():
        return []
    from lzcres_cli.author.call_review import review_call  # a box has no rules

    return review_call(target, outcome)


def _show_result(tool: str, result: JsonObject) -> None:
    for block in render_result(result):
        output.echo(printable_lines(block).removesuffix("\n"))
    if result.get("isError"):
        output.print_error(_("The tool {tool} reported an error.", tool=tool))
    elif not result.get("content") and result.get("structuredContent") is None:
        output.notice(_("The tool {tool} ran and returned nothing.", tool=tool))


def _show_notes(result: JsonObject) -> None:
    """Print what a sidecar says about a file after its link, such as that it is masked."""
    kinds = [block["type"] for block in result["content"]]
    if "resource_link" in kinds:
        for block in result["content"][kinds.index("resource_link") + 1 :]:
            output.notice(printable_lines(block["text"]))


def _show_progress(done: float, total: float | None, message: str | None) -> None:
    amount = f"{done:.15g}/{total:.15g}" if total else f"{done:.15g}"
    output.notice(f"[{amount}] {printable(shorten(message or '', 200))}".rstrip())
