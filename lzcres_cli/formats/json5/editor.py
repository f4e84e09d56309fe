"""Edits JSON, JSONC and JSON5 as text, in the file's own indentation."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from lzcres_cli.core.source import Splice, line_bounds, spliced
from lzcres_cli.formats.editor import Editor
from lzcres_cli.formats.json5.reader import COMMENT, STRING, JsonDialect, JsonMember, JsonReader
from lzcres_cli.formats.splice import line_end, terminated
from lzcres_cli.formats.values import Keys, Values, put

_STRING_OR_COMMENT = re.compile(f"{STRING}|({COMMENT})")
_REST_OF_LINE = re.compile(rf"(?:[ \t]*+(?:{COMMENT}))*+")
_TO_NEXT_LINE = re.compile(r"[ \t]*(\r\n?|\n)?")
_INDENT = re.compile(r"[ \t]*")
_BREAK = re.compile(r"[\r\n]")


class JsonEditor(Editor):
    def __init__(self, dialect: JsonDialect) -> None:
        self.dialect = dialect

    def parse(self, text: str) -> Any:
        return JsonReader(text, self.dialect).document()

    def _put(self, text: str, values: Values) -> str:
        layout = _Layout(text, self.dialect)
        start = layout.skip(0)
        if start == len(text):
            return terminated(text) + layout.dump(_joined(values), "") + layout.newline
        return spliced(text, layout.put(start, values))

    def _drop(self, text: str, places: Collection[Keys]) -> str:
        layout = _Layout(text, self.dialect)
        return spliced(text, layout.drop(layout.skip(0), dict.fromkeys(places)))


class _Layout(JsonReader):
    """Works out the changes to one text. Each object on the way to a change is read once."""

    def __init__(self, text: str, dialect: JsonDialect) -> None:
        super().__init__(text, dialect)
        first = re.search(r"^[ \t]+(?=[\w\"'])", text, re.MULTILINE)
        self.unit = first[0] if first else "  "
        self.newline = line_end(text)

    def dump(self, value: Any, margin: str) -> str:
        return json.dumps(value, indent=self.unit).replace("\n", self.newline + margin)

    def put(self, start: int, values: Values) -> Iterator[Splice]:
        members, end = self.members(start)
        last = {member.key: member for member in members}  # of equal keys, the last takes effect
        added = {}
        for key, below in _by_first_key(values).items():
            if (member := last.get(key)) is None:
                added[key] = _joined(below)
            elif () in below or member.value is None:
                yield self._replace(member, _joined(below))
            else:
                yield from self.put(member.value_start, below)
        if added:
            yield self._insert(start, members, end, added)

    def drop(self, start: int, places: Values) -> Iterator[Splice]:
        members, end = self.members(start)
        groups = _by_first_key(places)
        removed = {key for key, below in groups.items() if () in below}
        kept = [member for member in members if member.key not in removed]
        if not kept and not self._comments(start, end, ""):
            yield start + 1, end, ""
            return
        for member in members:
            if member.key in removed:
                yield self._remove(member)
        changed = {member.key: member for member in kept if member.key in groups}
        for key, member in changed.items():
            yield from self.drop(member.value_start, groups[key])
        if kept and members[-1].comma is None and (comma := kept[-1].comma) is not None:
            yield comma, comma + 1, ""

    def _replace(self, member: JsonMember, value: Any) -> Splice:
        margin = self._margin(member.start)
        start = member.value_start
        stays_on_one_line = member.value and not _BREAK.search(self.text, start, member.end)
        new = json.dumps(value) if stays_on_one_line else self.dump(value, margin)
        return start, member.end, self._comments(start, member.end, margin) + new

    def _insert(self, start: int, members: list[JsonMember], end: int, added: dict[str, Any]) -> Splice:
        text = self.text
        outer = self._margin(start)
        margin = self._margin(members[-1].start) if members else outer + self.unit
        lines = ",".join(
            f"{self.newline}{margin}{json.dumps(key)}: {self.dump(value, margin)}"
            for key, value in added.items()
        )
        if not members:
            return start + 1, end, text[start + 1 : end].rstrip() + lines + self.newline + outer
        last = members[-1]
        if last.comma is None:
            after = last.end
            comma = ","
            trailing_comma = ""
        else:
            after = last.comma + 1
            comma = ""
            trailing_comma = ","
        if not _BREAK.search(text, start, end):
            return after, after, f"{comma} {json.dumps(added)[1:-1]}{trailing_comma}"
        # A comment at the end of the last member's line is about that member, so it stays there.
        rest = _REST_OF_LINE.match(text, after)
        at = rest.end() if rest else after
        return after, at, comma + text[after:at] + lines + trailing_comma

    def _remove(self, member: JsonMember) -> Splice:
        text = self.text
        start = member.start
        end = member.end if member.comma is None else member.comma + 1
        gap = _TO_NEXT_LINE.match(text, end)
        assert gap is not None
        ends_line = bool(gap[1])
        if comments := self._comments(start, end, self._margin(start)):
            return start, gap.end() if ends_line else end, comments.rstrip(" \t")
        before_spaces = start
        while text[before_spaces - 1] in " \t":
            before_spaces -= 1
        if text[before_spaces - 1] not in "\r\n":
            return before_spaces, end, ""
        return before_spaces if ends_line else start, gap.end(), ""

    def _margin(self, offset: int) -> str:
        margin = _INDENT.match(self.text, line_bounds(self.text, offset)[0])
        return margin[0] if margin else ""

    def _comments(self, start: int, end: int, margin: str) -> str:
        found = (match[1] for match in _STRING_OR_COMMENT.finditer(self.text, start, end))
        return "".join(comment + self.newline + margin for comment in found if comment)


def _by_first_key(values: Values) -> dict[str, dict[Keys, Any]]:
    groups: dict[str, dict[Keys, Any]] = {}
    for keys, value in values.items():
        groups.setdefault(keys[0], {})[keys[1:]] = value
    return groups


def _joined(values: Values) -> Any:
    """The one value that contains all of these."""
    if () in values:
        return values[()]
    joined: dict[str, Any] = {}
    for keys, value in values.items():
        put(joined, keys, value)
    return joined
