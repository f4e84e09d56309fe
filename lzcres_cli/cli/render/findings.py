"""Findings as human-readable text."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lzcres_cli.cli.output import Style, diagnostic, paint
from lzcres_cli.core.findings import Finding, MakeExecutable, Place, Rename, Severity, fails, summary
from lzcres_cli.core.i18n import _, ngettext, sentences
from lzcres_cli.core.safe import printable, printable_lines, width
from lzcres_cli.core.secrets import redact

_MIN_GROUP = 4  # fewer repeats are shown in full
_MAX_EXAMPLES = {"error": 20, "warning": 5, "note": 5}
_VALUE = r"`[^`]*`|\d+(?:[.,]\d+)*"


def render_finding(finding: Finding) -> str:
    place = finding.place
    margin = " " * (len(str(place.line)) + 2 if place else 3)
    has_text = place and (place.before or place.marked or place.after)
    return diagnostic(
        finding.severity,
        printable(finding.message),
        printable(finding.hint),
        code=finding.rule,
        where=finding.where,
        context=_excerpt(place, finding.severity, margin) if place and has_text else (),
        margin=f"{margin} = ",
    ) + _fix_note(finding)


def _fix_note(finding: Finding) -> str:
    if finding.edits:
        return " " + paint(_("(fixable with `--fix`)"), "dim")
    return " " + paint(_("(fixable with `--fix --unsafe-fixes`)"), "dim") if finding.unsafe_edits else ""


def _excerpt(place: Place, severity: Severity, margin: str) -> list[str]:
    before, marked, after = (
        printable(p.replace("\t", "    ")) for p in (place.before, place.marked, place.after)
    )
    carets = paint("^" * max(1, width(marked)), severity)
    return [
        f"{paint(f'  {place.line} |', 'dim')} {before}{marked}{after}".rstrip(),
        f"{margin} {paint('|', 'dim')} {' ' * width(before)}{carets}",
    ]


def render_findings(findings: Sequence[Finding], group: bool = True, list_all: str = "") -> str:
    """Render the findings, each followed by a blank line. Repeats are listed under the first one.

    `list_all` is the option that the command has for showing every repeat.
    """
    wordings = [_wording(finding) for finding in findings]
    repeats: dict[object, list[Finding]] = {}
    for finding, wording in zip(findings, wordings, strict=True):
        repeats.setdefault(wording, []).append(finding)
    blocks = []
    for finding, wording in zip(findings, wordings, strict=True):
        same = repeats[wording]
        if not group or len(same) < _MIN_GROUP:
            blocks.append(render_finding(finding))
        elif finding is same[0]:
            blocks.append("\n".join([render_finding(finding), *_repeats(same, list_all)]))
    return "".join(block + "\n\n" for block in blocks)


def _wording(finding: Finding) -> object:
    """What the repeats of a finding have in common: everything but the place and the values."""
    return finding.rule, finding.severity, re.sub(_VALUE, "", finding.message + finding.hint)


def _repeats(same: list[Finding], list_all: str) -> Iterator[str]:
    """The count, and a line for some of the other findings, with what differs from the first."""
    first, *others = same
    shown = others[: _MAX_EXAMPLES[first.severity]]
    columns = zip(*(re.findall(_VALUE, finding.message) for finding in same), strict=False)
    varying = [index for index, values in enumerate(columns) if len(set(values)) > 1]
    yield "    = " + paint(_("found {count:d} times, also at:", count=len(same)), first.severity)
    for finding in shown:
        values = re.findall(_VALUE, finding.message)
        differences = _(", ").join(dict.fromkeys(values[index] for index in varying))
        yield "      " + printable(f"{finding.where}: {differences}" if differences else finding.where)
    hidden = len(others) - len(shown)
    if hidden and list_all:
        yield "      " + paint(
            _("and {count:d} more; use {option} to see all", count=hidden, option=list_all), "dim"
        )
    elif hidden:
        yield "      " + paint(_("and {count:d} more", count=hidden), "dim")


def render_diff(path: str, before: bytes, after: bytes) -> str:
    """A unified diff for display: secrets are masked, and a BOM is shown as an escape."""
    # A carriage return is shown only if the fix removes it.
    crlf = "\n" if b"\r\n" in after else "\\r\n"
    old, new = (
        redact(data.decode()).replace("\r\n", crlf).removesuffix("\n").split("\n") for data in (before, after)
    )
    lines = difflib.unified_diff(old, new, f"a/{printable(path)}", f"b/{printable(path)}", lineterm="")
    styles: dict[str, Style] = {"+": "good", "-": "error", "@": "note"}
    return "\n".join(
        paint(line, styles[line[0]]) if line[0] in styles else line for line in map(printable_lines, lines)
    )


def render_operation(operation: Rename | MakeExecutable) -> str:
    """A change to a file's name or mode, as git shows it in a diff."""
    path = printable(operation.path)
    if isinstance(operation, Rename):
        return f"rename from {path}\nrename to {printable(operation.target)}"
    return f"mode change 100644 => 100755 {path}"


def render_fixable(findings: Sequence[Finding]) -> str:
    """How many findings each kind of fix would remove."""
    safe = sum(1 for finding in findings if finding.edits)
    unsafe = sum(1 for finding in findings if finding.unsafe_edits and not finding.edits)
    return sentences(
        _("{count:d} fixable with `--fix`.", count=safe) if safe else "",
        _("{count:d} fixable with `--fix --unsafe-fixes`.", count=unsafe) if unsafe else "",
    )


def render_counts(findings: Sequence[Finding]) -> str:
    """The counts by severity, such as `1 error, 2 notes`."""
    errors, warnings, notes = summary(findings).values()
    parts = (
        (errors, ngettext("{count:d} error", "{count:d} errors", errors)),
        (warnings, ngettext("{count:d} warning", "{count:d} warnings", warnings)),
        (notes, ngettext("{count:d} note", "{count:d} notes", notes)),
    )
    return _(", ").join(text for count, text in parts if count) or _("no findings")


def render_summary(findings: Sequence[Finding], checked: Counter[str]) -> str:
    """The last line of a report: what was checked, and what was found."""
    nouns = {
        "project": ngettext("{count:d} project", "{count:d} projects", checked["project"]),
        "package": ngettext("{count:d} package", "{count:d} packages", checked["package"]),
        "file": ngettext("{count:d} file", "{count:d} files", checked["file"]),
        "skills": ngettext("{count:d} skill", "{count:d} skills", checked["skills"]),
        "mcp-providers": ngettext("{count:d} provider", "{count:d} providers", checked["mcp-providers"]),
    }
    things = _(", ").join(noun for kind, noun in nouns.items() if checked[kind])
    if not things and not findings:
        return paint(_("Nothing was checked: `exclude` in .lzcres.yml matches every path."), "bold")
    line = _(
        "Checked {things!s}: {counts!s}.", things=things or _("resources"), counts=render_counts(findings)
    )
    line = sentences(line, render_fixable(findings))
    return paint(line, "bold" if fails(findings, strict=True) else "good")
