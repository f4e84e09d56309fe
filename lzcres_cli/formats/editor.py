"""The base class of the editors, which change values in a config file and keep every other character."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any

from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.values import Keys, Uneditable, Values, delete, descend, reads_as


class Editor(ABC):
    """Each method raises Uneditable if the text does not parse, or an edit would change another value."""

    @abstractmethod
    def parse(self, text: str) -> Any:
        """The file's value; an empty table if the file is empty."""

    @abstractmethod
    def _put(self, text: str, values: Values) -> str: ...

    @abstractmethod
    def _drop(self, text: str, places: Collection[Keys]) -> str: ...

    def table(self, text: str, keys: Keys = ()) -> JsonObject:
        """The table under these keys; empty where there is none yet."""
        return descend(self.parse(text), keys)

    def put(self, text: str, values: Values) -> str:
        """Add or replace values, creating the tables above them. The time is linear in the file's size."""
        if not values:
            return text
        expected = self.parse(text)
        for keys, value in values.items():
            descend(expected, keys[:-1])[keys[-1]] = value
        return self._proved(self._put(text, values), expected, values)

    def drop(self, text: str, places: Collection[Keys]) -> str:
        """Remove values. Comments in and around them stay."""
        if not places:
            return text
        expected = self.parse(text)
        for keys in places:
            delete(expected, keys)
        return self._proved(self._drop(text, places), expected, places)

    def _proved(self, text: str, expected: Any, places: Collection[Keys]) -> str:
        def parse(text: str) -> Any:
            found = self.parse(text)
            for keys in places:
                descend(found, keys[:-1])  # TOML has no trace of a table whose last entry has gone
            return found

        if not reads_as(text, expected, parse):
            raise unsafe_change(places)
        return text


def unsafe_change(places: Collection[Keys]) -> Uneditable:
    first = next(iter(places))
    keys = first if len(places) == 1 else first[:1]
    return Uneditable(_("{key} cannot be changed without changing other values.", key=".".join(keys)))
