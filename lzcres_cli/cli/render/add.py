"""The report of `lzcres add mcp --openapi`."""

from lzcres_cli.author.scaffold.api_tools import Summary
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import printable, shorten

_MAX_NAMES = 8


def render_summary(summary: Summary) -> list[str]:
    skipped = [f"{shorten(name, 120)}: {why}" for name, why in summary.skipped]
    lines = _section(N_("Skipped operations: {count:d}"), skipped)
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
