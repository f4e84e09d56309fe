"""`lzcres validate`."""

import time
from collections import Counter
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lzcres_cli.cli import output
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.render import formats
from lzcres_cli.cli.render.findings import (
    render_counts,
    render_diff,
    render_findings,
    render_fixable,
    render_operation,
    render_summary,
)
from lzcres_cli.core.errors import LzcresError, UsageError
from lzcres_cli.core.findings import Finding, Rename, fails
from lzcres_cli.core.i18n import _, ngettext, sentences
from lzcres_cli.core.safe import printable
from lzcres_cli.lint.project import LintOptions
from lzcres_cli.lint.rules.catalog import rule_names
from lzcres_cli.lint.validate import Validation
from lzcres_cli.project.hosts.registry import HOSTS

if TYPE_CHECKING:
    from lzcres_cli.lint.fixes import Written

    Report = tuple[list[Written], list[Finding]]  # what was fixed, and what remains


class FindingsFormat(StrEnum):
    text = "text"
    json = "json"
    github = "github"
    sarif = "sarif"


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Check projects, skills and built packages."),
        epilog=examples(
            "lzcres validate",
            "lzcres validate --fix",
            "lzcres validate --diff --unsafe-fixes",
            "lzcres validate skills/ --host codex",
            "lzcres validate app.lpk --store --strict --format github",
        ),
    )(validate)


def validate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...", help=_("Projects, folders of projects, skills, files or LPKs to check.")
        ),
    ] = None,
    format: Annotated[FindingsFormat, typer.Option(help=_("Output format."))] = FindingsFormat.text,
    strict: Annotated[bool, typer.Option("--strict", help=_("Fail on warnings too."))] = False,
    fix: Annotated[
        bool, typer.Option("--fix", help=_("Apply safe fixes, then report the remaining findings."))
    ] = False,
    diff: Annotated[
        bool, typer.Option("--diff", help=_("Show what --fix would change, without writing any files."))
    ] = False,
    unsafe_fixes: Annotated[
        bool,
        typer.Option("--unsafe-fixes", help=_("With --fix or --diff, include the fixes that need a review.")),
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help=_("Check again whenever a file changes."))] = False,
    no_group: Annotated[
        bool, typer.Option("--no-group", help=_("Show every repeat of a finding in full."))
    ] = False,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="RULE", help=_("Ignore a rule. Can be repeated."))
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help=_("Check skills for one host only: {names!s}.", names=", ".join(HOSTS))
        ),
    ] = None,
    store: Annotated[
        bool, typer.Option("--store", help=_("Also check the requirements for publishing to the app store."))
    ] = False,
    build_file: Annotated[
        str | None, typer.Option("-f", "--file", metavar="BUILD_FILE", help=_("Use this build file."))
    ] = None,
) -> None:

    if diff and format is not FindingsFormat.text:
        raise UsageError(_("--diff cannot be used with --format."))
    if diff and watch:
        raise UsageError(_("--diff cannot be used with --watch."))
    if unsafe_fixes and not (fix or diff):
        raise UsageError(_("--unsafe-fixes needs --fix or --diff."))
    validation = Validation(paths or [Path()], LintOptions(host, store, rule_names(ignore or ())), build_file)

    def check() -> "Report":
        with output.progress(_("Checking")) as validation.progress:
            if not fix:
                return [], validation.check()
            from lzcres_cli.lint.fixes import apply_fixes  # a run that writes nothing starts faster

            return apply_fixes(validation, unsafe_fixes)

    def show(report: "Report") -> int:
        written, findings = report
        for step in written:
            _print_written(step)
        _print_findings(findings, validation.checked, format, not no_group)
        return 2 if any(step.error for step in written) else int(fails(findings, strict))

    if watch:
        _watch(validation, check, show)
    raise typer.Exit(_print_diff(validation, unsafe_fixes, strict) if diff else show(check()))


def _watch(validation: Validation, check: Callable[[], "Report"], show: Callable[["Report"], int]) -> None:
    from lzcres_cli.lint.watch import changes  # watchfiles is slow to import

    last: object = None
    for changed in changes(validation):
        try:
            written, findings = check()
        except LzcresError as error:
            if last is None:
                raise
            if error.message != last:
                last = error.message
                output.print_error(error.message, error.hint)
            continue
        # Our own output may go to a watched file, and must not cause more output.
        saved = any(path.suffix in (".md", ".yml", ".yaml") for path in changed)
        fixed = any(not step.error for step in written)
        if saved or fixed or (findings, validation.checked) != last:
            last = (findings, validation.checked)
            show((written, findings))
            output.notice(
                _("[{time!s}] Watching for changes. Press Ctrl-C to stop.", time=time.strftime("%X"))
            )


def _print_diff(validation: Validation, unsafe: bool, strict: bool) -> int:
    from lzcres_cli.lint.fixes import plan_fixes  # a run that writes nothing starts faster

    with output.progress(_("Checking")) as validation.progress:
        plan = plan_fixes(validation.check, unsafe)
    for path, after in sorted(plan.after.items()):
        output.echo(render_diff(path, plan.before[path], after))
    for operation in plan.operations:
        output.echo(render_operation(operation))
    message = ngettext(
        "Would apply {count:d} fix ({rest!s} remaining).",
        "Would apply {count:d} fixes ({rest!s} remaining).",
        plan.total,
        rest=render_counts(plan.findings),
    )
    output.notice(sentences(message, render_fixable(plan.findings)))
    return int(fails(plan.findings, strict) or plan.total > 0)


def _print_written(step: "Written") -> None:
    path = printable(step.path)
    if step.error:
        output.print_error(_("Cannot fix {path!s}: {reason!s}.", path=path, reason=printable(step.error)))
    elif isinstance(step.operation, Rename):
        output.notice(_("Renamed {path!s} to {name!s}.", path=path, name=printable(step.operation.name)))
    elif step.operation:
        output.notice(_("Made {path!s} executable.", path=path))
    else:
        message = ngettext(
            "Applied {count:d} fix to {path!s}.",
            "Applied {count:d} fixes to {path!s}.",
            step.count,
            path=path,
        )
        output.notice(message)


def _print_findings(
    findings: list[Finding], checked: Counter[str], format: FindingsFormat, group: bool
) -> None:
    summary = render_summary(findings, checked)
    if format is FindingsFormat.text:
        output.echo(render_findings(findings, group, list_all="--no-group") + summary)
        return

    if format is FindingsFormat.github:
        for line in formats.as_annotations(findings):
            output.echo_workflow(line)
        output.notice(summary)
    else:
        output.echo_json(
            formats.as_json(findings) if format is FindingsFormat.json else formats.as_sarif(findings)
        )
