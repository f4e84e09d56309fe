"""What the editors of every format need to splice text: joined edits, comments and line ends."""

import re
from collections.abc import Iterable
from itertools import pairwise

from lzcres_cli.core.source import Edit, Source, Splice, spliced

_LINE = r"(?=[^\r\n])(?P<indent>[ \t]*)(?P<body>[^\r\n]*)(?P<end>\r\n?|\n|\Z)"
_STRING_OR_COMMENT = r""""(?:[^"\\]|\\.)*+"|'[^']*+'|(#.*)"""


def as_edit(source: Source, splices: Iterable[Splice]) -> Edit:
    """One edit that makes all of these changes. There must be at least one."""
    splices = list(splices)
    first = min(start for start, _end, _new in splices)
    last = max(end for _start, end, _new in splices)
    shifted = [(start - first, end - first, new) for start, end, new in splices]
    return Edit(source.path, first, last, spliced(source.text[first:last], shifted))


def as_one(source: Source, edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """Join edits that must be applied together. There is no result if two of them overlap."""
    ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
    if not ordered or any(later.start < earlier.end for earlier, later in pairwise(ordered)):
        return ()
    return (as_edit(source, [(edit.start, edit.end, edit.text) for edit in ordered]),)


def hash_comments(lines: str, max_indent: int | None = None) -> str:
    """The `#` comments in whole lines of YAML or TOML, each on its own line."""
    kept = []
    for line in re.finditer(_LINE, lines):
        comment = "".join(re.findall(_STRING_OR_COMMENT, line["body"]))
        if comment:
            kept.append(line["indent"][:max_indent] + comment + line["end"])
    return "".join(kept)


def line_end(text: str) -> str:
    return Source("", text).newline


def line_of(text: str, offset: int) -> int:
    return Source("", text).position(offset)[0]


def terminated(text: str) -> str:
    """`text` with a line break after its last line."""
    return text if not text or text[-1] in "\r\n" else text + line_end(text)
