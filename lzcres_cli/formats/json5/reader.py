"""JSON, JSONC and JSON5, read with the positions of an object's members."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from lzcres_cli.core.i18n import _
from lzcres_cli.formats.splice import line_of
from lzcres_cli.formats.values import Uneditable

JsonDialect = Literal["JSON", "JSONC", "JSON5"]
MAX_DEPTH = 100
COMMENT = r"//[^\r\n]*+|/\*(?s:.*?)\*/"
STRING = r""""(?:[^"\\\r\n]++|\\(?:\r\n|[\s\S]))*+"|'(?:[^'\\\r\n]++|\\(?:\r\n|[\s\S]))*+'"""
_GAPS = {
    "JSON": re.compile(r"[ \t\r\n]*+"),
    "JSONC": re.compile(rf"(?:[ \t\r\n]++|{COMMENT})*+"),
    "JSON5": re.compile(rf"(?:[\s\ufeff]++|{COMMENT})*+"),
}
_STRING = re.compile(STRING)
_NAME = re.compile(r"(?![0-9])(?:[\w$]|\\u[0-9a-fA-F]{4})++")
_HEX = re.compile(r"[-+]?0[xX][0-9a-fA-F]{1,200}")
_NUMBER = re.compile(r"[-+]?(?:Infinity|NaN|(?:(?:0|[1-9][0-9]*+)\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|[\s\S]))")
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "0": "\0"}
_LINE_BREAKS = ("\r\n", "\r", "\n", "\u2028", "\u2029")


def _no_constant(word: str) -> NoReturn:
    raise ValueError(word)


_PLAIN = json.JSONDecoder(parse_constant=_no_constant)


@dataclass(frozen=True, slots=True)
class JsonMember:
    key: str  # empty in an array
    value: Any
    start: int
    value_start: int
    end: int
    comma: int | None


class JsonReader:
    def __init__(self, text: str, dialect: JsonDialect) -> None:
        self.text = text
        self.dialect = dialect

    def skip(self, at: int) -> int:
        """The next offset that is neither blank nor in a comment."""
        gap = _GAPS[self.dialect].match(self.text, at)
        return gap.end() if gap else at

    def document(self) -> Any:
        if (start := self.skip(0)) == len(self.text):
            return {}
        value, end = self._value(start, 0)
        if (rest := self.skip(end)) < len(self.text):
            self._fail(rest)
        return value

    def members(self, start: int, depth: int = 0) -> tuple[list[JsonMember], int]:
        """The members of the object or array at `start`, and the offset of its closing bracket."""
        if depth > MAX_DEPTH:
            reason = _("Values are nested more than {limit:d} levels deep.", limit=MAX_DEPTH)
            raise Uneditable(reason, line_of(self.text, start))
        closer = "}" if self.text[start] == "{" else "]"
        found: list[JsonMember] = []
        at = self.skip(start + 1)
        while not self.text.startswith(closer, at):
            if found and found[-1].comma is None:
                self._fail(at)
            key = ""
            value_start = at
            if closer == "}":
                key, value_start = self._key(at)
            value, end = self._value(value_start, depth + 1)
            after = self.skip(end)
            comma = after if self.text.startswith(",", after) else None
            found.append(JsonMember(key, value, at, value_start, end, comma))
            at = after if comma is None else self.skip(after + 1)
        if found and found[-1].comma is not None and self.dialect == "JSON":
            self._fail(found[-1].comma)
        return found, at

    def _key(self, at: int) -> tuple[str, int]:
        if self.dialect == "JSON5" and (name := _NAME.match(self.text, at)):
            key = _unescape(name[0])
            end = name.end()
        elif self.text.startswith(('"', "'"), at):
            key, end = self._value(at, 0)
        else:
            self._fail(at)
        colon = self.skip(end)
        if not self.text.startswith(":", colon):
            self._fail(colon)
        return key, self.skip(colon + 1)

    def _value(self, at: int, depth: int) -> tuple[Any, int]:
        if self.dialect == "JSON5" and (scalar := self._json5_scalar(at)):
            return scalar
        try:
            # Claude Code's file grows to megabytes, so whatever is plain JSON is read in C.
            return _PLAIN.raw_decode(self.text, at)
        except (ValueError, RecursionError):
            if not self.text.startswith(("{", "["), at):
                self._fail(at)
        found, end = self.members(at, depth)
        if self.text[at] == "[":
            return [member.value for member in found], end + 1
        return {member.key: member.value for member in found}, end + 1

    def _json5_scalar(self, at: int) -> tuple[Any, int] | None:
        if match := _STRING.match(self.text, at):
            return _unescape(match[0][1:-1]), match.end()
        if match := _HEX.match(self.text, at):
            return int(match[0], 16), match.end()
        if match := _NUMBER.match(self.text, at):
            whole = re.fullmatch(r"[-+]?[0-9]{1,200}", match[0])
            number = int(match[0]) if whole else float(match[0])
            return number, match.end()
        return None

    def _fail(self, at: int) -> NoReturn:
        if found := self.text[at : at + 1]:
            reason = _("{format!s} does not allow {found} here.", format=self.dialect, found=found)
        else:
            reason = _("The file ends in the middle of a value.")
        raise Uneditable(reason, line_of(self.text, at))


def _unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if digits := match[1] or match[2]:
            return chr(int(digits, 16))
        return "" if match[3] in _LINE_BREAKS else _ESCAPED.get(match[3], match[3])

    # The round trip joins the two halves of an escaped emoji.
    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
