"""Writes the value of an argument as text, or as the pairs of a query or a form."""

from collections.abc import Iterator

from lzcres_cli.core import jsontext
from lzcres_cli.project.server_file.argument import Argument

Given = list[tuple[Argument, object]]  # the arguments of a call, each with its value


def as_text(value: object) -> str:
    return value if isinstance(value, str) else jsontext.compact(value)


def joined(argument: Argument, value: object) -> str:
    if isinstance(value, list):
        return (argument.separator or ",").join(map(as_text, value))
    return as_text(value)


def pairs(argument: Argument, value: object) -> Iterator[tuple[str, str]]:
    nested = argument.separator == "[]"
    if isinstance(value, dict):
        for key, item in value.items():
            yield from repeated(f"{argument.key}[{key}]" if nested else key, item)
    elif isinstance(value, list) and value and argument.separator and not nested:
        yield argument.key, joined(argument, value)
    else:
        yield from repeated(argument.key, value)


def repeated(key: str, value: object) -> list[tuple[str, str]]:
    """The key once for each item of a list. Null is left out."""
    items = value if isinstance(value, list) else [value]
    return [(key, as_text(item)) for item in items if item is not None]
