"""Edits TOML section by section. tomlkit keeps the formatting but is slow, so it sees only what changes."""

import difflib
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import tomlkit
from tomlkit.exceptions import ParseError, TOMLKitError

from lzcres_cli.core.i18n import _
from lzcres_cli.formats.editor import Editor
from lzcres_cli.formats.splice import hash_comments, line_end, terminated
from lzcres_cli.formats.values import ABSENT, Keys, Uneditable, Values, descend, nested

# Strings and comments are matched only to skip the brackets in them.
_TOKEN = re.compile(
    r'"""(?:[^\\]|\\.)*?"{3,5}|"(?:[^"\\]|\\.)*+"'
    r"|'''.*?'{3,5}|'[^']*+'"
    r"|#[^\n]*+"
    r"|(?P<first>^[ \t]*\[)|(?P<open>\[)|(?P<close>\])",
    re.MULTILINE | re.DOTALL,
)
_LOOSE_LINE = re.compile(r"\s*(#(?!:schema).*)?\s*")
_LINE = re.compile(r".*\n|.+")


@dataclass(slots=True)
class _Section:
    keys: Keys  # of its header; empty for the values above the first header
    body: str
    gap: str  # the blank lines and comments below it, which are about the next section
    changes: dict[Keys, Any] = field(default_factory=dict)


class TomlEditor(Editor):
    def parse(self, text: str) -> Any:
        with suppress(RecursionError, ValueError):
            return tomllib.loads(text)
        try:
            return tomlkit.parse(text).unwrap()  # it knows newer syntax, and the line of an error
        except (TOMLKitError, RecursionError, ValueError) as error:
            detail = re.sub(r"\.?( at line \d+ col \d+)?$", "", str(error), count=1)
            reason = _("Invalid TOML: {reason!s}.", reason=detail)
            raise Uneditable(reason, error.line if isinstance(error, ParseError) else None) from None

    def _put(self, text: str, values: Values) -> str:
        data = self.parse(text)
        tables = {
            keys: value
            for keys, value in values.items()
            if len(keys) <= 2 and isinstance(value, dict) and keys[-1] not in descend(data, keys[:-1])
        }
        if tables:
            rest = _changed(text, {keys: value for keys, value in values.items() if keys not in tables})
            added = "".join(_table(keys, value) for keys, value in tables.items())
            added = added.replace("\n", line_end(text))
            longer = terminated(rest) + (added if rest.strip() else added.lstrip())
            with suppress(Uneditable):  # an inline table cannot be extended from outside
                self.parse(longer)
                return longer
        return _changed(text, values)

    def _drop(self, text: str, places: Collection[Keys]) -> str:
        return _changed(text, dict.fromkeys(places, ABSENT))


def _changed(text: str, changes: Values) -> str:
    """Make the changes in the sections that have those values. ABSENT marks a value to remove."""
    if not changes:
        return text
    sections = list(_sections(text))
    newline = line_end(text)
    by_keys = {section.keys: section for section in sections}
    for keys, value in changes.items():
        if value is not ABSENT or keys not in by_keys:
            owner = keys[:-1]
            while owner not in by_keys:
                owner = owner[:-1]
            by_keys[owner].changes[keys] = value
    parts = [""]
    for section in sections:
        depths = range(1, len(section.keys) + 1)
        is_removed = any(changes.get(section.keys[:depth]) is ABSENT for depth in depths)
        if not is_removed:
            parts += [_edited(section, newline) if section.changes else section.body, section.gap]
        elif kept := hash_comments(section.body):
            parts += [kept, section.gap]
        else:  # the blank line above a table goes with it
            parts[-1] = re.sub(r"(?m)^\r?\n\Z", "", parts[-1]) + section.gap
    return "".join(parts)


def _sections(text: str) -> Iterator[_Section]:
    starts = [0]
    depth = 0
    for token in _TOKEN.finditer(text):
        if token["first"] and not depth:
            starts.append(token.start())
        if token["first"] or token["open"]:
            depth += 1
        elif token["close"]:
            depth -= 1
    for number, (start, end) in enumerate(pairwise([*starts, len(text)])):
        lines = _LINE.findall(text, start, end)
        size = len(lines)
        while size and _LOOSE_LINE.fullmatch(lines[size - 1]):
            size -= 1
        keys = _header(lines[0]) if number else ()
        yield _Section(keys, "".join(lines[:size]), "".join(lines[size:]))


def _header(line: str) -> Keys:
    keys = []
    table = tomllib.loads(line)
    while isinstance(table, dict) and table:
        key, table = table.popitem()
        keys.append(key)
    return tuple(keys)


def _edited(section: _Section, newline: str) -> str:
    document = tomlkit.parse(section.body)
    for keys, value in section.changes.items():
        table: Any = document
        while len(keys) > 1 and keys[0] in table:
            table = table[keys[0]]
            keys = keys[1:]
        if value is not ABSENT:
            table[keys[0]] = _inline(nested(keys[1:], value))
        elif len(keys) == 1:
            table.pop(keys[0], None)
    return _with_comments(section.body, tomlkit.dumps(document), newline)


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(item) for key, item in value.items()})
    return table


def _table(keys: Keys, value: dict[str, Any]) -> str:
    head = ".".join(tomlkit.key(key).as_string() for key in keys)
    return f"\n[{head}]\n" + tomlkit.dumps({key: _inline(item) for key, item in value.items()})


def _with_comments(old: str, new: str, newline: str) -> str:
    """tomlkit removes the comments beside a value along with it, and ends new lines with LF."""
    before = _LINE.findall(old)
    after = _LINE.findall(new)
    parts = []
    for kind, start, end, low, high in difflib.SequenceMatcher(None, before, after).get_opcodes():
        added = "".join(after[low:high])
        if kind != "equal":
            gone = hash_comments("".join(before[start:end])).splitlines(keepends=True)
            lost = "".join(line for line in gone if line.strip() not in added)
            if added:
                lost = terminated(lost)
            added = re.sub(r"\r?\n", newline, lost + added)
        parts.append(added)
    return "".join(parts)
