"""Reads and writes JSON without changing the digits of a number."""

import json
import os
import re
from typing import Any


class ExactNumber(float):
    """A number that Python would write differently, such as `1.000000000000000001` or `19.90`."""

    text: str


def loads(data: str | bytes, **options: Any) -> Any:
    """Like `json.loads`. Pass the value to `dumps` to get the same digits back."""
    return json.loads(data, parse_float=_number, **options)


def dumps(value: object, **options: Any) -> str:
    """Like `json.dumps`, which has no way to write a number's own text."""
    marker = os.urandom(16).hex()
    text = json.dumps(_marked(value, marker), **options)
    return re.sub(f'"{marker}([^"]+)"', r"\1", text) if marker in text else text


def compact(value: object) -> str:
    return dumps(value, ensure_ascii=False, separators=(",", ":"))


def _number(text: str) -> float:
    value = float(text)
    if repr(value) == text:
        return value
    exact = ExactNumber(value)
    exact.text = text
    return exact


def _marked(value: object, marker: str) -> object:
    """A copy in which each exact number is a string that starts with `marker`."""
    if isinstance(value, dict):
        return {key: _marked(item, marker) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_marked(item, marker) for item in value]
    return marker + value.text if isinstance(value, ExactNumber) else value
