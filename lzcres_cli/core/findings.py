"""Findings, and the problems in a file's text that become findings."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lzcres_cli.core.source import Edit, Source, Span

Severity = Literal["error", "warning", "note"]
ProblemKind = Literal[
    "unreadable", "too-large", "encoding", "syntax", "tab", "punctuation", "unquoted",
    "duplicate-key", "limit", "portability", "directive", "template",
    "bom", "no-frontmatter", "fence",
]  # fmt: skip


class ReadProblem(NamedTuple):
    """A problem found while reading a file. `where` is a range in the file, or a path."""

    kind: ProblemKind
    where: Span | str
    message: str
    hint: str
    edits: tuple[Edit, ...] = ()


class Place(NamedTuple):
    """A range in a file (1-based, in characters), with the excerpt of its first line for the report."""

    line: int
    column: int
    end_line: int
    end_column: int
    before: str
    marked: str
    after: str


class Rename(NamedTuple):
    """Give a file or a folder a new name, in the same folder."""

    path: str
    name: str

    @property
    def target(self) -> str:
        return "".join(self.path.rpartition("/")[:2]) + self.name


class MakeExecutable(NamedTuple):
    path: str


Change = Edit | Rename | MakeExecutable


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    severity: Severity
    path: str
    place: Place | None
    message: str
    hint: str
    edits: tuple[Edit, ...] = ()  # a safe fix
    unsafe_edits: tuple[Change, ...] = ()  # a fix that the user should review
    source: Source | None = field(default=None, compare=False, repr=False)  # for its suppression comments

    @property
    def line(self) -> int | None:
        return self.place.line if self.place else None

    @property
    def column(self) -> int | None:
        return self.place.column if self.place else None

    @property
    def where(self) -> str:
        """`path:line:column`, or the path alone."""
        return f"{self.path}:{self.line}:{self.column}" if self.place else self.path

    def as_json(self) -> dict[str, object]:
        return {
            "rule": self.rule,
            "severity": self.severity,
            "path": self.path,
            "line": self.line,
            "column": self.column,
            "message": self.message,
            "hint": self.hint,
            "fixable": bool(self.edits),
        }


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Sort by file and position, and remove duplicates."""
    return sorted(set(findings), key=lambda f: (f.path, f.line or 0, f.column or 0, f.rule, f.message))


def summary(findings: Iterable[Finding]) -> dict[str, int]:
    counts = {"errors": 0, "warnings": 0, "notes": 0}
    for finding in findings:
        counts[finding.severity + "s"] += 1
    return counts


def fails(findings: Iterable[Finding], strict: bool = False) -> bool:
    return any(f.severity == "error" or (strict and f.severity == "warning") for f in findings)


def path_and_line(where: Span | str) -> str:
    """Format a location as `path:line`, for a message that is not a finding."""
    return where if isinstance(where, str) else f"{where.source.path}:{where.line}"
