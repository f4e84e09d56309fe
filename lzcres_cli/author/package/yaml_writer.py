"""Writes YAML in the same way as js-yaml 4's `dump`, which the official builder uses."""

import math
import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.scalars import Scalar, Timestamp, js_string, typed

MAX_CHARACTERS = 8 << 20
_UNPRINTABLE = "\0-\t\v-\x1f\x7f-\xa0\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
_NEEDS_ESCAPES = re.compile(f"[{_UNPRINTABLE}]")
_ESCAPED = re.compile(f'[{_UNPRINTABLE}\n"\\\\]')
_ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029', '0abtnvfre"\\N_LP', strict=True))
_NOT_PLAIN = re.compile(r"""\A[- ?:,\[\]{}#&*!|=>'"%@`]|[ :]\Z|: | #""")
_YAML_1_1 = re.compile(r"[yYnN]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF|[-+]?[0-9_]+(:[0-9_]+)+(\.[0-9_]*)?")
_TIMESTAMP = re.compile(
    r"(?P<year>\d+)-(?P<month>\d+)-(?P<day>\d+)"
    r"(?:\D+(?P<hour>\d+):(?P<minute>\d+):(?P<second>\d+)(?:\.(?P<fraction>\d*))?"
    r"\s*(?:Z|(?P<sign>[-+])(?P<zone_hour>\d+)(?::(?P<zone_minute>\d+))?)?)?"
)
_NOT_AN_INDEX = 2**32 - 1


def write_yaml(root: Node) -> str:
    """Serialize in block style, with empty nulls, folded long strings and `&ref_N` anchors."""
    parts = []
    size = 0
    for part in _Writer(root).value(root, 0, compact=True):
        parts.append(part)
        size += len(part)
        if size > MAX_CHARACTERS:
            message = _(
                "{file!s} is larger than 8 MiB after its YAML aliases are expanded.",
                file=root.span.source.path,
            )
            raise CheckFailed(message, _("Use fewer aliases to long strings."))
    return "".join(parts) + "\n"


class _Writer:
    def __init__(self, root: Node) -> None:
        self._shared: dict[int, int] = {}
        self._written: set[int] = set()
        self._find_shared(root, set())

    def _find_shared(self, node: Node, seen: set[int]) -> None:
        if isinstance(node.value, list | dict | Timestamp):  # a shared date also uses up an anchor number
            if id(node.value) in seen:
                self._shared.setdefault(id(node.value), len(self._shared))
                return
            seen.add(id(node.value))
            for item in node.items:
                self._find_shared(item, seen)
            for _key, child in _in_js_order(node.entries):
                self._find_shared(child, seen)

    def value(self, node: Node, level: int, compact: bool, indicator: str = "") -> Iterator[str]:
        """Yield `indicator` (`:` or `-`), then the value. If `compact`, a block starts on the same line."""
        value = node.value
        lead = indicator + " " if indicator else ""
        if not isinstance(value, list | dict):
            yield lead + _scalar(value, level)
            return
        if (number := self._shared.get(id(value))) is not None:
            if number in self._written:
                yield f"{lead}*ref_{number}"
                return
            self._written.add(number)
            indicator = f"{lead}&ref_{number}"
            compact = False
            lead = indicator + " "
        if not value:
            yield lead + ("[]" if isinstance(value, list) else "{}")
            return
        newline = "\n" + "  " * level
        start = lead if compact else indicator + newline
        for item in node.items:
            yield start
            yield from self.value(item, level + 1, compact=True, indicator="-")
            start = newline
        for key, child in _in_js_order(node.entries):
            written = _string(key, level + 1, key=True)
            explicit = _js_length(written) > 1024
            yield start + (f"? {written}{newline}" if explicit else written)
            yield from self.value(child, level + 1, compact=explicit, indicator=":")
            start = newline


def _in_js_order(entries: dict[str, Node]) -> list[tuple[str, Node]]:
    """Order keys as JavaScript does: those that look like array indexes come first."""

    def rank(entry: tuple[str, Node]) -> int:
        key = entry[0]
        return min(int(key), _NOT_AN_INDEX) if re.fullmatch("0|[1-9][0-9]{0,9}", key) else _NOT_AN_INDEX

    return sorted(entries.items(), key=rank)


def _js_length(text: str) -> int:
    """Return the length in UTF-16 code units."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def _scalar(value: Scalar, level: int) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return _string(value, level)
    if isinstance(value, Timestamp):
        return _timestamp(value.text)
    if isinstance(value, float):
        if not math.isfinite(value):
            return repr(value).replace("inf", ".inf").replace("nan", ".nan")
        if value == 0 and math.copysign(1, value) < 0:
            return "-0.0"
        return re.sub(r"^(-?[0-9]+)e-", r"\1.e-", js_string(value))
    return js_string(value)


def _timestamp(text: str) -> str:
    """Format a timestamp in UTC. An out-of-range field carries over, as in JavaScript's Date."""
    match = _TIMESTAMP.fullmatch(text)
    if not match:
        return text
    numbers = ("year", "month", "day", "hour", "minute", "second", "zone_hour", "zone_minute")
    field = {name: int(match[name] or 0) for name in numbers}
    year = field["year"] + 1900 if field["year"] < 100 else field["year"]
    year, month = divmod(year * 12 + field["month"] - 1, 12)
    zone = timedelta(hours=field["zone_hour"], minutes=field["zone_minute"])
    rest = timedelta(
        days=field["day"] - 1,
        hours=field["hour"],
        minutes=field["minute"],
        seconds=field["second"],
        milliseconds=int((match["fraction"] or "")[:3].ljust(3, "0")),
    )
    rest += zone if match["sign"] == "-" else -zone
    try:
        return (datetime(year, month + 1, 1) + rest).isoformat(timespec="milliseconds") + "Z"
    except (ValueError, OverflowError):  # past the year 9999
        return text


def _string(text: str, level: int, key: bool = False) -> str:
    if _NEEDS_ESCAPES.search(text) or (key and "\n" in text):
        return '"' + _ESCAPED.sub(_escape, text) + '"'
    indent = 2 * max(1, level)
    width = max(40, 80 - indent)
    yaml_1_1 = _YAML_1_1.fullmatch(text)
    lines = text.split("\n")
    folded = not key and not yaml_1_1 and any(_js_length(line) > width and line[0] != " " for line in lines)
    if len(lines) == 1 and not folded:
        plain = not (yaml_1_1 or text == "<<" or _NOT_PLAIN.search(text)) and isinstance(typed(text), str)
        return text if plain else "'" + text.replace("'", "''") + "'"
    if folded:
        lines = list(_fold(lines, width))
    body = "\n".join(" " * indent + line if line else "" for line in lines)
    return _block_header(text, folded) + "\n" + body.removesuffix("\n")


def _block_header(text: str, folded: bool) -> str:
    header = ">" if folded else "|"
    if text.lstrip("\n").startswith(" "):
        header += "2"
    if text == "\n" or text.endswith("\n\n"):
        return header + "+"
    return header if text.endswith("\n") else header + "-"


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return "\\" + (_ESCAPES.get(match[0]) or (f"x{code:02X}" if code < 0x100 else f"u{code:04X}"))


def _fold(lines: list[str], width: int) -> Iterator[str]:
    """Wrap lines to `width`. A parser joins unindented lines, so a real line break needs an empty line."""
    joinable = False
    for line in lines:
        if not line or line[0] == " ":
            joinable = joinable and not line
            yield line
            continue
        if joinable:
            yield ""
        joinable = True
        words = re.split(" (?=[^ ])", line)
        row = [words[0]]
        size = _js_length(words[0])
        for word in words[1:]:
            size += 1 + _js_length(word)
            if size > width:
                yield " ".join(row)
                row = []
                size = _js_length(word)
            row.append(word)
        yield " ".join(row)
