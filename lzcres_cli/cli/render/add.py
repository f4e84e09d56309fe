"""The report of `lzcres add`."""

from collections.abc import Sequence

from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.author.scaffold.api_tools import Summary
from lzcres_cli.cli.output import echo, paint
from lzcres_cli.cli.render.findings import render_counts
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import printable, shorten

_MAX_NAMES = 8


def render_summary(summary: Summary) -> list[str]:
    skipped = [f"{shorten(name, 120)}: {why}" for name, why in summary.skipped]
    lines = _section(N_("Skipped operations: {count:d}"), skipped)
    lines += _section(N_("Parts of the document that were not carried over: {count:d}"), summary.notes)
    changes = summary.changes
    if changes is None:
        return [_("Generated tools: {count:d}", count=summary.count), *lines]
    lines += _section(N_("Added tools: {count:d}"), changes.added)
    lines += _section(N_("Updated tools: {count:d}"), changes.updated)
    lines += _section(N_("Removed tools: {count:d}"), changes.removed)
    kept = N_("Your edits that were kept, although the document changed: {count:d}")
    orphans = N_("Tools that were kept because you edited them, but are no longer generated: {count:d}")
    return lines + _section(kept, changes.conflicts) + _section(orphans, changes.orphans)


def _section(title: str, items: list[str]) -> list[str]:
    if not items:
        return []
    return [_(title, count=len(items)), *(f"  {printable(item)}" for item in items)]


def render_restrictions(summary: Summary, path: str) -> list[str]:
    """What agents will not get, and how to change that."""
    lines = []
    if summary.filters:
        message = _(
            "Earlier filters still apply: {filters!s}. To lift one, delete it under `x-generated`.",
            filters=printable(summary.filters),
        )
        lines.append(message)
    if not summary.off:
        return lines
    by_reason: dict[str, list[str]] = {}
    for name, reason in summary.off:
        by_reason.setdefault(reason, []).append(name)
    lines.append(_("Tools that were turned off: {count:d}", count=len(summary.off)))
    for reason, names in by_reason.items():
        shown = _(", ").join(names[:_MAX_NAMES])
        if len(names) > _MAX_NAMES:
            shown = _("{names!s}, and {count:d} more", names=shown, count=len(names) - _MAX_NAMES)
        lines.append(printable(f"  {reason}: {shown}"))
    message = _(
        "To turn one on, change its `enabled: false` to `enabled: true` in {path!s}.", path=printable(path)
    )
    return [*lines, message]


def save(
    addition: Addition, report: Sequence[str] = (), *, dry_run: bool = False, check: bool = True
) -> None:
    """Write the changes, and say what was done."""
    saved = addition.changes.planned() if dry_run else addition.changes.save()
    references = [path for path in saved if "/references/" in path]
    if len(references) > 3:
        saved = {path: new for path, new in saved.items() if path not in references}
        saved[references[0].rpartition("/")[0] + "/"] = all(
            path in addition.changes.new for path in references
        )
    for path, new in saved.items():
        shown = printable(path)
        message = _("Created {path!s}", path=shown) if new else _("Updated {path!s}", path=shown)
        if dry_run:
            message = (
                _("Would create {path!s}", path=shown) if new else _("Would update {path!s}", path=shown)
            )
        echo(paint(message, "good"))
    notices = addition.notices if saved else [_("Already in the project. No files were changed.")]
    for line in (*report, *map(printable, notices)):
        echo(line)
    if check and not dry_run:
        show_errors(addition)


def show_errors(addition: Addition) -> None:
    if errors := [finding for finding in addition.findings() if finding.severity == "error"]:
        message = _(
            "The project has {errors!s}. Run `lzcres validate` for details.", errors=render_counts(errors)
        )
        echo(message)
