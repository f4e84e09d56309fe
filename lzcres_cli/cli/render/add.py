"""The report of `lzcres add mcp --openapi`."""

from typing import TYPE_CHECKING

from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import printable, shorten

if TYPE_CHECKING:
    from lzcres_cli.author.scaffold.api_tools import Summary

_MAX_NAMES = 8


def render_summary(summary: "Summary") -> list[str]:
    sections = [
        (_("Skipped operations: {count}"), [f"{shorten(name, 120)}: {why}" for name, why in summary.skipped])
    ]
    if changes := summary.changes:
        sections += [
            (_("Added tools: {count}"), changes.added),
            (_("Updated tools: {count}"), changes.updated),
            (_("Removed tools: {count}"), changes.removed),
            (_("Your edits that were kept, although the document changed: {count}"), changes.conflicts),
            (
                _("Tools that were kept because you edited them, but are no longer generated: {count}"),
                changes.orphans,
            ),
        ]
    lines = [] if changes else [_("Generated tools: {count:d}", count=summary.count)]
    for title, items in sections:
        if items:
            lines += [title.format(count=len(items)), *(f"  {printable(item)}" for item in items)]
    return lines


def render_restrictions(summary: "Summary", path: str) -> list[str]:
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
