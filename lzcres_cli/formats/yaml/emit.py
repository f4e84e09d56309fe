"""Formats values as YAML text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lzcres_cli.formats.yaml.scalars import double_quoted, yaml_string


@dataclass(frozen=True, slots=True)
class Commented:
    """A scalar with a comment after it. The comment is left out where something else follows on the line."""

    value: Any
    comment: str


class Verbatim(str):
    """One line that is written as a `|-` block, where nothing that a template puts in it has a meaning."""


def uncommented(value: Any) -> Any:
    """The value that the text reads back as."""
    if isinstance(value, dict):
        return {key: uncommented(item) for key, item in value.items()}
    if isinstance(value, list):
        return [uncommented(item) for item in value]
    return value.value if isinstance(value, Commented) else value


def block(value: dict[str, Any] | list[Any], margin: int = 0) -> Iterator[str]:
    """The lines of a mapping or a list in block style."""
    indent = " " * margin
    if isinstance(value, list):
        for item in value:
            if _is_filled(item):
                first, *rest = block(item, margin + 2)
                yield f"{indent}- {first.lstrip(' ')}"
                yield from rest
            elif isinstance(item, Verbatim):
                yield from (f"{indent}- |-", f"{indent}  {item}")
            else:
                yield f"{indent}- {inline(item)}"
        return
    for key, item in value.items():
        if _is_filled(item):
            yield f"{indent}{yaml_string(key)}:"
            yield from block(item, margin + 2)
        elif isinstance(item, Verbatim):
            yield from (f"{indent}{yaml_string(key)}: |-", f"{indent}  {item}")
        else:
            yield f"{indent}{yaml_string(key)}: {inline(item)}"


def _is_filled(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def inline(value: Any) -> str:
    """A value that ends a line of a block."""
    if isinstance(value, Commented):
        comment = "".join(char if char.isprintable() else " " for char in value.comment)
        return f"{inline(value.value)}  # {comment}"
    return yaml_string(value) if isinstance(value, str) else flow(value)


def flow(value: Any, as_json: bool = False) -> str:
    """A value on one line, for use inside brackets. `as_json` quotes every string."""
    if isinstance(value, Commented):
        return flow(value.value, as_json)
    if isinstance(value, dict):
        pairs = (f"{flow(key, as_json)}: {flow(item, as_json)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(flow(item, as_json) for item in value) + "]"
    if isinstance(value, str):
        return double_quoted(value) if as_json or re.search(r"[,\[\]{}?:#]", value) else yaml_string(value)
    return json.dumps(value, default=str)
