"""Reads and writes JSON without changing the digits of a number."""

import json
import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

JsonObject = dict[str, Any]

MAX_DEPTH = 200
_MAX_INT_DIGITS = 4300  # Python refuses to convert more
_HOLDERS = (dict, list, tuple)


class ExactNumber(float):
    """A number that Python would write differently, such as `1.000000000000000001` or `19.90`."""

    text: str

    def __repr__(self) -> str:
        return self.text


def loads(data: str | bytes, *, max_depth: int = MAX_DEPTH, **options: Any) -> Any:
    """Like `json.loads`. Pass the value to `dumps` to get the same digits back. Raises only ValueError."""
    options = {"parse_float": number, "parse_int": _integer, **options}
    try:
        value = json.loads(data, **options)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    may_be_deep = _count_openings(data) >= max_depth
    if may_be_deep and any(depth == max_depth for depth, _level in enumerate(_levels(value))):
        raise ValueError("nested too deeply")
    return value


def _count_openings(data: str | bytes) -> int:
    if isinstance(data, str):
        return data.count("[") + data.count("{")
    return data.count(b"[") + data.count(b"{")


def dumps(value: object, **options: Any) -> str:
    """Like `json.dumps`, which has no way to write a number's own text."""
    if not any(ExactNumber in map(type, level) for level in islice(_levels(value), 2 * MAX_DEPTH)):
        return json.dumps(value, **options)
    marker = os.urandom(16).hex()
    text = json.dumps(_marked(value, marker), **options)
    return re.sub(f'"{marker}([^"]+)"', r"\1", text)


def compact(value: object) -> str:
    return dumps(value, ensure_ascii=False, separators=(",", ":"))


def same_value(one: object, other: object) -> bool:
    """Equality as in JSON, where `true` is not `1`."""
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def number(text: str) -> float:
    value = float(text)
    if repr(value) == text:
        return value
    exact = ExactNumber(value)
    exact.text = text
    return exact


def _integer(text: str) -> float:
    if text == "-0" or len(text) > _MAX_INT_DIGITS:
        return number(text)
    return int(text)


def _levels(value: object) -> Iterator[list[object]]:
    """The value, then its children, then theirs."""
    level = [value]
    while level:
        yield level
        if not any(issubclass(kind, _HOLDERS) for kind in set(map(type, level))):
            return  # most values are in the last level, and this is quicker than the loop
        children: list[object] = []
        for each in level:
            if isinstance(each, _HOLDERS):
                children += each.values() if isinstance(each, dict) else each
        level = children


def _marked(value: object, marker: str) -> object:
    """A copy in which each exact number is a string that starts with `marker`."""
    if isinstance(value, dict):
        return {key: _marked(item, marker) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_marked(item, marker) for item in value]
    return marker + value.text if isinstance(value, ExactNumber) else value
