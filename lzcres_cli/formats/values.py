"""A file's value as nested dicts and lists: what an edit should make of it, and the proof that it did."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject

Keys = tuple[str, ...]
Place = tuple[str | int, ...]  # keys, and indexes of list items
Values = Mapping[Keys, Any]
ABSENT = object()


class Uneditable(Exception):
    """The text does not parse, or the change cannot be made without touching something else."""

    def __init__(self, reason: str = "", line: int | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.line = line


def reads_as(text: str, expected: Any, parse: Callable[[str], Any]) -> bool:
    """The proof of every edit: the new text parses, and has exactly the value that was meant."""
    try:
        found = parse(text)
    except Uneditable:
        return False
    return bool(found == expected) or _as_json(found) == _as_json(expected)  # NaN is equal only as text


def _as_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)


def nested(keys: Sequence[str | int], value: Any) -> Any:
    for key in reversed(keys):
        value = {key: value}
    return value


def put(table: Any, place: Sequence[str | int], value: Any) -> None:
    """Set a value, creating the dicts above it that are absent or null."""
    for key in place[:-1]:
        if isinstance(table, dict) and table.get(key) is None:
            table[key] = {}
        table = table[key]
    table[place[-1]] = value


def delete(table: Any, place: Sequence[str | int]) -> None:
    for key in place[:-1]:
        table = table[key]
    del table[place[-1]]


def descend(value: Any, keys: Keys) -> JsonObject:
    """The mapping under these keys, which is created if it is absent or null."""
    if not isinstance(value, dict):
        raise Uneditable(_("The top level of the file is not a mapping."))
    table: JsonObject = value
    for depth, key in enumerate(keys, 1):
        if table.get(key) is None:
            table[key] = {}
        if not isinstance(table[key], dict):
            raise Uneditable(_("{key} is not a mapping of names to entries.", key=".".join(keys[:depth])))
        table = table[key]
    return table
