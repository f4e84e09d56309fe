"""A rule: its name, severity and explanation, and how it creates findings."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from lzcres_cli.core.findings import Change, Finding, Place, Severity
from lzcres_cli.core.secrets import redact
from lzcres_cli.core.source import Edit, Span, line_bounds
from lzcres_cli.formats.yaml.nodes import Node

_SHOWN = 100  # characters of a long line that a finding keeps on each side of its place


class Saved(NamedTuple):
    """An example file saved in another encoding."""

    text: str
    encoding: str


class Padded(NamedTuple):
    """An example file padded to `size` bytes."""

    text: str
    size: int


class Symlink(NamedTuple):
    """An example file that is a symlink."""

    target: str


class Executable(str):
    """The text of an example file that has the executable bit."""


# Files by path. For a project rule they are written over the demo project; None deletes a file.
Example = Mapping[str, str | Saved | Padded | Symlink | None]


class Rule(NamedTuple):
    """A lint rule. `summary`, `why` and `evidence` are marked with `N_` and translated when shown."""

    name: str
    severity: Severity
    summary: str
    why: str
    evidence: str
    bad: Example
    good: Example
    scope: Literal["project", "archive", "tool", "server"] = "project"
    flags: tuple[str, ...] = ()  # the `validate` flags that enable the rule

    def at(
        self,
        where: Node | Span | str,
        message: str,
        hint: str,
        *,
        severity: Severity | None = None,
        edits: tuple[Edit, ...] = (),
        unsafe_edits: tuple[Change, ...] = (),
    ) -> Finding:
        """Create a finding on a value, a range of text, or a whole path."""
        if isinstance(where, Node):
            where = where.span if where.start < where.end else where.key_span
        if isinstance(where, str):
            path, place, source = where, None, None
        else:
            path, place, source = where.source.path, _place(where), where.source
        severity = severity or self.severity
        return Finding(
            self.name, severity, path, place, redact(message), redact(hint), edits, unsafe_edits, source
        )


def _place(span: Span) -> Place:
    text = span.source.text
    near = max(0, span.start - 3 * _SHOWN)  # a line may be as long as the file
    start, end = (near + at for at in line_bounds(text[near : span.start + 3 * _SHOWN], span.start - near))
    stop = max(span.start, min(span.end, end, span.start + _SHOWN))
    first, last = max(start, span.start - _SHOWN), min(end, stop + _SHOWN)
    # Redact more text than is shown, so that truncation never removes what identifies a secret.
    window = max(0, first - 600)
    safe = redact(text[window : last + 600])
    before, marked, after = (
        safe[a - window : b - window] for a, b in ((first, span.start), (span.start, stop), (stop, last))
    )
    trimmed_end = span.start + len(span.text.rstrip("\r\n"))
    return Place(
        *span.source.position(span.start),
        *span.source.position(trimmed_end),
        ("..." if first > start else "") + before,
        marked,
        after + ("..." if last < end else ""),
    )
