"""Compares an entry in the agent's file with what lzcres wrote.

lzcres owns the values that it wrote into an entry. What the user adds beside them stays.
"""

from collections.abc import Iterator
from typing import Any

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.values import ABSENT, Keys, put
from lzcres_cli.project.address import TICKET_HEADER
from lzcres_cli.project.hosts.base import TICKET_VARIABLE


def _leaves(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*keys, key))
    else:
        yield keys, value


def _matches(found: Any, written: JsonObject) -> list[bool]:
    leaves = dict(_leaves(found))
    return [leaves.get(keys, ABSENT) == value for keys, value in _leaves(written)]


def covers(found: Any, written: JsonObject) -> bool:
    """Whether everything that lzcres writes is in the entry, unchanged."""
    return all(_matches(found, written))


def likeness(found: Any, written: JsonObject) -> int:
    """The number of these values that the entry has, less the number that it lacks."""
    return sum(1 if match else -1 for match in _matches(found, written))


def additions(found: Any, written: JsonObject) -> dict[Keys, Any]:
    """What the user added, except the ticket that lzcres may have asked for."""
    ours = dict(_leaves(written))
    return {keys: value for keys, value in _leaves(found) if keys not in ours and not _is_ticket(keys)}


def _is_ticket(keys: Keys) -> bool:
    return bool(keys) and keys[-1].upper() in (TICKET_HEADER, TICKET_VARIABLE)


def has_ticket(found: Any, table: str) -> bool:
    return any(keys[:1] == (table,) and _is_ticket(keys) for keys, _value in _leaves(found))


def has_word(found: Any, word: str) -> bool:
    """Whether the entry's command line has this word."""
    return any(isinstance(value, list) and word in value for _keys, value in _leaves(found))


def own_part(found: Any, old: JsonObject, new: JsonObject) -> JsonObject:
    """`new` without the values that the user has already added, which stay theirs."""
    theirs = additions(found, old)
    part: JsonObject = {}
    for keys, value in _leaves(new):
        if theirs.get(keys, ABSENT) != value:
            put(part, keys, value)
    return part


def can_update(found: Any, old: JsonObject, new: JsonObject) -> bool:
    if not covers(found, old):
        return False
    added = additions(found, old)
    if added and ("url" in old) != ("url" in new):
        return False  # a setting for a URL entry may be invalid for a command entry
    return all(added.get(keys, value) == value for keys, value in _leaves(new))


def differences(
    keys: Keys, found: JsonObject, old: JsonObject, new: JsonObject
) -> Iterator[tuple[Keys, Any]]:
    """The values to set to get from `old` to `new`. ABSENT marks one to remove."""
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(found.get(key), dict):
            yield from differences((*keys, key), found[key], old.get(key, {}), value)
        elif found.get(key, ABSENT) != value:
            yield (*keys, key), value
    for key in old:
        if key in new:
            continue
        if found[key] == old[key]:
            yield (*keys, key), ABSENT
        else:
            yield from differences((*keys, key), found[key], old[key], {})
