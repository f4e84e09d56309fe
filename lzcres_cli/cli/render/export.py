"""The report of `lzcres export`."""

import os
from collections.abc import Iterable
from pathlib import Path

from lzcres_cli.box.export.report import ExportAction, ExportReport, Section
from lzcres_cli.box.export.tool_rules import ToolRules
from lzcres_cli.cli.output import Style, echo, paint, severity_word
from lzcres_cli.cli.table import align
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import printable, shell_word

_ACTIONS: dict[ExportAction, tuple[str, Style]] = {
    "add": (N_("add"), "good"),
    "update": (N_("update"), "note"),
    "remove": (N_("remove"), "warning"),
    "unchanged": (N_("unchanged"), "dim"),
    "keep": (N_("kept"), "warning"),
}


def removal_command(host: str, dest: Path | None) -> str:
    words = ["lzcres", "export", host, "--remove"]
    if dest:
        words += ["--dest", os.path.abspath(dest)]
    return _command_line(words)


def shown_rules(rules: ToolRules) -> str:
    return _command_line(word for flag in rules.flags for word in flag.split("=", 1))


def _command_line(words: Iterable[str]) -> str:
    return printable(" ".join(map(shell_word, words)))


def print_report(report: ExportReport, dry_run: bool, removal: str = "") -> None:
    """`removal` is the command that takes everything out again."""
    _print_section(_("Skills in {path!s}", path=printable(str(report.skills.path))), report.skills)
    _print_section(_("MCP entries in {path!s}", path=printable(str(report.servers.path))), report.servers)
    if report.entries:
        echo("\n".join(map(printable, report.entries.splitlines())))
        echo()
    if report.rules.flags:
        echo(_("In force until `--reset`: {rules!s}", rules=shown_rules(report.rules)))
        echo()
    for warning in report.warnings:
        echo(f"{paint(severity_word('warning'), 'warning')}: {printable(warning)}")
        echo()
    if report.steps:
        echo(paint(_("Next steps:"), "bold"))
        for number, step in enumerate(report.steps, 1):
            echo(f"  {number}. {printable(step)}")
        echo()
    if removal and (report.skills.installed or report.servers.installed):
        echo(_("To uninstall, run `{command!s}`.", command=removal))
    echo(_summary(report, dry_run))


def _summary(report: ExportReport, dry_run: bool) -> str:
    actions = [change.action for section in (report.skills, report.servers) for change in section.changes]
    counts = {action: actions.count(action) for action in ("add", "update", "remove")}
    if any(counts.values()):
        if dry_run:
            return _(
                "Dry run: {add:d} to add, {update:d} to update, {remove:d} to remove. Nothing was written.",
                **counts,
            )
        return paint(_("{add:d} added, {update:d} updated, {remove:d} removed.", **counts), "good")
    if report.servers.other_changes:
        return _("Dry run: only settings would change.") if dry_run else _("Only settings were changed.")
    return _("Nothing was changed.")


def _print_section(title: str, section: Section) -> None:
    if not section.changes and not section.notes:
        return
    echo(paint(title, "bold"))
    rows = []
    for change in section.changes:
        word, style = _ACTIONS[change.action]
        rows.append((paint(_(word), style), change.name, paint(printable("/".join(change.origin)), "dim")))
    if rows:
        echo("\n".join(align(rows)))
    for note in section.notes:
        echo(f"  {printable(note)}")
    echo()
