"""Formats values as YAML text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lzcres_cli.formats.yaml.scalars import double_quoted, yaml_string


def block(value: dict[str, Any] | list[Any], margin: int = 0) -> Iterator[str]:
    """The lines of a mapping or a list in block style."""
    indent = " " * margin
    if isinstance(value, list):
        for item in value:
            first, *rest = block(item, margin + 2) if _is_filled(item) else [inline(item)]
            yield f"{indent}- {first.lstrip(' ')}"
            yield from rest
        return
    for key, item in value.items():
        if _is_filled(item):
            yield f"{indent}{yaml_string(key)}:"
            yield from block(item, margin + 2)
        else:
            yield f"{indent}{yaml_string(key)}: {inline(item)}"


def _is_filled(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def inline(value: Any) -> str:
    """A value on one line, for use in a block."""
    return yaml_string(value) if isinstance(value, str) else flow(value)


def flow(value: Any, as_json: bool = False) -> str:
    """A value on one line, for use inside brackets. `as_json` quotes every string."""
    if isinstance(value, dict):
        pairs = (f"{flow(key, as_json)}: {flow(item, as_json)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(flow(item, as_json) for item in value) + "]"
    if isinstance(value, str):
        return double_quoted(value) if as_json or re.search(r"[,\[\]{}?:#]", value) else yaml_string(value)
    return json.dumps(value, default=str)
