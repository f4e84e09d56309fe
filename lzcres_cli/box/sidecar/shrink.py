"""Makes a JSON value fit a size, so that it stays valid and keeps everything around its lists."""

from typing import Any, NamedTuple

from lzcres_cli.core.jsontext import JsonObject, compact

_MANY_KEYS = 100
_SOME_KEYS = 10
_SHORT = 200  # a value of this size is never worth a cut; it may be a total or a cursor


class Cut(NamedTuple):
    """A list or a text that lost its end."""

    path: str  # dotted; empty for the value itself
    shown: int
    total: int
    is_text: bool = False


def shrunk(value: Any, room: int, path: str = "") -> tuple[Any, list[Cut]]:
    """The value in about `room` characters of compact JSON, and what was cut."""
    if len(compact(value)) <= max(room, _SHORT):
        return value, []
    if isinstance(value, list):
        return _first_items(value, room, path)
    if isinstance(value, dict) and _is_keyed_list(value):
        entries, cuts = _first_items([{key: item} for key, item in value.items()], room, path)
        return {key: item for entry in entries for key, item in entry.items()}, cuts
    if isinstance(value, dict):
        return _shared_out(value, room, path)
    if isinstance(value, str):
        text = value[: max(room, 0)]
        while text and len(compact(text)) > room:  # escapes take room too
            text = text[: len(text) * 9 // 10]
        return text + "…", [Cut(path, len(text), len(value), is_text=True)]
    return value, []


def _is_keyed_list(value: JsonObject) -> bool:
    """Whether the keys are ids, and not the fields of one record."""
    all_records = all(isinstance(item, dict) for item in value.values())
    return len(value) > _MANY_KEYS or (all_records and len(value) > _SOME_KEYS)


def _first_items(items: list[Any], room: int, path: str) -> tuple[list[Any], list[Cut]]:
    left = room - len("[]")
    kept: list[Any] = []
    cuts: list[Cut] = []
    for item in items:
        left -= len(compact(item)) + len(",")
        if left < 0:
            break
        kept.append(item)
    if not kept:  # a part of the first item says more than an empty list
        first, cuts = shrunk(items[0], room - len("[]"), path)
        kept = [first]
    if len(kept) < len(items):
        cuts.insert(0, Cut(path, len(kept), len(items)))
    return kept, cuts


def _shared_out(record: JsonObject, room: int, path: str) -> tuple[JsonObject, list[Cut]]:
    """Small fields stay whole, and the large ones share what is left."""
    sizes = {key: len(compact(item)) for key, item in record.items()}
    left = room - len(compact(dict.fromkeys(record, 0)))
    result = dict(record)
    cuts = []
    for number, key in enumerate(sorted(record, key=sizes.__getitem__)):
        share = left // (len(record) - number)
        result[key], found = shrunk(record[key], share, f"{path}.{key}".lstrip("."))
        left -= len(compact(result[key]))
        cuts += found
    return result, cuts
