"""The base class of the editors. It parses each result to verify that nothing else changed."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any

from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.editing import Keys

Values = Mapping[Keys, Any]


class Uneditable(Exception):
    """The text does not parse, or the change cannot be made without touching something else."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.line = line


class Editor(ABC):
    max_bytes = 1 << 20

    @abstractmethod
    def parse(self, text: str) -> Any:
        """The file's value; an empty table if the file is empty."""

    @abstractmethod
    def _put(self, text: str, values: Values) -> str: ...

    @abstractmethod
    def _drop(self, text: str, places: Collection[Keys]) -> str: ...

    def table(self, text: str, keys: Keys) -> JsonObject:
        """The table under these keys; empty where there is none yet."""
        return descend(self.parse(text), keys)

    def put(self, text: str, values: Values) -> str:
        """Add or replace values, creating the tables above them. The time is linear in the file's size."""
        if not values:
            return text
        expected = self.parse(text)
        for keys, value in values.items():
            descend(expected, keys[:-1])[keys[-1]] = value
        return self._verified(self._put(text, values), expected, values)

    def drop(self, text: str, places: Collection[Keys]) -> str:
        """Remove values. Comments in and around them stay."""
        if not places:
            return text
        expected = self.parse(text)
        for keys in places:
            del descend(expected, keys[:-1])[keys[-1]]
        return self._verified(self._drop(text, places), expected, places)

    def _verified(self, text: str, expected: Any, places: Collection[Keys]) -> str:
        try:
            found = self.parse(text)
            for keys in places:
                descend(found, keys[:-1])  # TOML has no trace of a table whose last entry has gone
        except Uneditable:
            found = None
        if found != expected and _as_json(found) != _as_json(expected):  # NaN is equal only as text
            first = next(iter(places))
            key = first if len(places) == 1 else first[:1]
            reason = _("{key} cannot be changed without changing other values.", key=".".join(key))
            raise Uneditable(reason)
        return text


def _as_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)


def descend(table: Any, keys: Keys) -> JsonObject:
    if not isinstance(table, dict):
        raise Uneditable(_("The top level of the file is not a mapping."))
    for depth, key in enumerate(keys, 1):
        if table.get(key) is None:
            table[key] = {}
        table = table[key]
        if not isinstance(table, dict):
            reason = _("{key} is not a mapping of names to entries.", key=".".join(keys[:depth]))
            raise Uneditable(reason)
    found: JsonObject = table
    return found


def line_end(text: str) -> str:
    return Source("", text).newline


def line_of(text: str, offset: int) -> int:
    return Source("", text).position(offset)[0]


def terminated(text: str) -> str:
    """`text` with a line break after its last line."""
    return text if not text or text[-1] in "\r\n" else text + line_end(text)
