"""Source text, ranges in it, and derived text that maps back to the original positions."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Protocol

Splice = tuple[int, int, str]  # a range of the text, and what replaces it

_BREAK = re.compile(r"\r\n|\r|\n")


class Edit(NamedTuple):
    """Replace characters `start` to `end` of a file's text, counted after any BOM."""

    path: str
    start: int
    end: int
    text: str
    drop_bom: bool = False


class Span(NamedTuple):
    source: "Source"
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    def replace(self, text: str) -> Edit:
        return Edit(self.source.path, self.start, self.end, text)


class Text(Protocol):
    """Text whose characters can be traced to a file."""

    text: str

    def span(self, start: int, end: int) -> Span: ...


class Source:
    """A decoded file. `path` is the name that the user sees."""

    def __init__(self, path: str, text: str, bom: bool = False) -> None:
        self.path = path
        self.text = text
        self.bom = bom

    def span(self, start: int, end: int) -> Span:
        return Span(self, start, end)

    @cached_property
    def _line_starts(self) -> list[int]:
        # Not `splitlines`: editors do not break at U+2028 or a form feed.
        lines = self.text.replace("\r\n", " \n").replace("\r", "\n").split("\n")
        return list(accumulate((len(line) + 1 for line in lines[:-1]), initial=0))

    @property
    def newline(self) -> str:
        first = _BREAK.search(self.text)
        return first[0] if first else "\n"

    def position(self, offset: int) -> tuple[int, int]:
        """Return the line and column of an offset (1-based, in characters)."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def encode(self) -> bytes:
        return self.text.encode("utf-8-sig" if self.bom else "utf-8")

    def edited(self, edits: Iterable[Edit]) -> "Source":
        kept = compatible(edits)
        text = spliced(self.text, [(edit.start, edit.end, edit.text) for edit in kept])
        return Source(self.path, text, self.bom and not any(edit.drop_bom for edit in kept))


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Replace the ranges. Insertions at one offset keep their order, and overlapping ranges are joined."""
    parts = []
    done = 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        parts += [text[done:start], new]
        done = max(done, end)
    return "".join(parts) + text[done:]


def compatible(edits: Iterable[Edit]) -> list[Edit]:
    """Sort edits, and drop any that touches an earlier one. A later pass can apply those."""
    kept: list[Edit] = []
    for edit in sorted(set(edits), key=lambda edit: (edit.start, edit.end, edit.text)):
        if not kept or edit.start > kept[-1].end:
            kept.append(edit)
    return kept


def line_bounds(text: str, offset: int) -> tuple[int, int]:
    """Return the start and end of the line that contains `offset`, without its line break."""
    start = text.rfind("\n", 0, offset) + 1
    if text[offset : offset + 1] == "\n" and offset > start and text[offset - 1] == "\r":
        offset -= 1
    start = text.rfind("\r", start, offset) + 1 or start
    end = _BREAK.search(text, offset)
    return start, end.start() if end else len(text)


class Patchwork:
    """Text assembled from pieces of other texts, in which each position maps back to its source."""

    def __init__(self, origin: Text, pieces: Iterable[tuple[Text, int, int, str | None]]) -> None:
        """Each piece is a text, a range in it, and a replacement for that range (None to copy it)."""
        self._pieces = [(origin, 0, 0, False)]
        self._starts = [0]
        parts = []
        size = 0
        for text, start, end, replacement in pieces:
            part = text.text[start:end] if replacement is None else replacement
            if part:
                self._pieces.append((text, start, end, replacement is None))
                self._starts.append(size)
                parts.append(part)
                size += len(part)
        self.text = "".join(parts)

    @classmethod
    def replacing(cls, origin: Text, changes: Iterable[Splice]) -> "Patchwork":
        """Return `origin` with some ranges replaced. The ranges must be in order."""
        pieces: list[tuple[Text, int, int, str | None]] = []
        done = 0
        for start, end, text in changes:
            pieces += [(origin, done, start, None), (origin, start, end, text)]
            done = end
        return cls(origin, [*pieces, (origin, done, len(origin.text), None)])

    def span(self, start: int, end: int) -> Span:
        first = bisect_right(self._starts, start) - 1
        last = max(first, bisect_right(self._starts, end - 1) - 1)
        text, low, high, copied = self._pieces[first]
        begin = min(low + start - self._starts[first], high) if copied else low
        last_text, last_low, last_high, last_copied = self._pieces[last]
        if last_text is not text:
            return text.span(begin, high)
        stop = min(last_low + end - self._starts[last], last_high) if last_copied else last_high
        return text.span(begin, max(begin, stop))
