"""A rule: its name, severity and explanation, and how it creates findings."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from lzcres_cli.core.findings import Change, Finding, Place, Severity
from lzcres_cli.core.secrets import redact
from lzcres_cli.core.source import Edit, Span, line_bounds
from lzcres_cli.formats.yaml.nodes import Node

_SHOWN = 100  # characters of a long line that a finding keeps on each side of its place
_SECRET_LENGTH = 600  # of a secret with its label
_KEY_HEADER_LENGTH = 40  # only a private key is identified by the line above it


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
        return Finding(
            rule=self.name,
            severity=severity or self.severity,
            path=where if isinstance(where, str) else where.source.path,
            place=None if isinstance(where, str) else _place(where),
            message=redact(message),
            hint=redact(hint),
            edits=edits,
            unsafe_edits=unsafe_edits,
            source=None if isinstance(where, str) else where.source,
        )


def _place(span: Span) -> Place:
    """The position of a span, and an excerpt of its first line without secrets."""
    text = span.source.text
    line_start, line_end = _near_line_bounds(text, span.start)
    marked_end = max(span.start, min(span.end, line_end, span.start + _SHOWN))
    first = max(line_start, span.start - _SHOWN)
    last = min(line_end, marked_end + _SHOWN)
    is_cut_before = first > line_start
    is_cut_after = last < line_end
    # Redact more text than is shown, so that truncation never removes what identifies a secret.
    offset = max(0, first - (_SECRET_LENGTH if is_cut_before else _KEY_HEADER_LENGTH))
    safe = redact(text[offset : last + _SECRET_LENGTH if is_cut_after else last])
    before = safe[first - offset : span.start - offset]
    after = safe[marked_end - offset : last - offset]
    return Place(
        *span.source.position(span.start),
        *span.source.position(span.start + len(span.text.rstrip("\r\n"))),
        before="..." + before if is_cut_before else before,
        marked=safe[span.start - offset : marked_end - offset],
        after=after + "..." if is_cut_after else after,
    )


def _near_line_bounds(text: str, position: int) -> tuple[int, int]:
    """Like `line_bounds`, but it stops a little past what is shown. A line may be as long as the file."""
    offset = max(0, position - 3 * _SHOWN)
    start, end = line_bounds(text[offset : position + 3 * _SHOWN], position - offset)
    return offset + start, offset + end
