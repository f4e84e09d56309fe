"""Writes the value of an argument as text, or as the fields of a query or a form."""

from collections.abc import Iterator

from lzcres_cli.box.sidecar.body import as_text, repeated
from lzcres_cli.project.server_file.argument import Argument

Given = list[tuple[Argument, object]]  # the arguments of a call, each with its value


def joined(argument: Argument, value: object) -> str:
    """A list as `a,b`. An object with a `separator` is joined too, as `key,value,key,value`."""
    if isinstance(value, dict) and argument.separator:
        value = [part for entry in value.items() for part in entry]
    if isinstance(value, list):
        return (argument.separator or ",").join(map(as_text, value))
    return as_text(value)


def pairs(argument: Argument, value: object) -> Iterator[tuple[str, object]]:
    if argument.separator == "[]":
        yield from _nested(argument.key, value)
    elif argument.separator and value and isinstance(value, list | dict):
        yield argument.key, joined(argument, value)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from repeated(key, item)
    else:
        yield from repeated(argument.key, value)


def _nested(key: str, value: object) -> Iterator[tuple[str, object]]:
    if not isinstance(value, dict):
        yield from repeated(key, value)
        return
    for name, item in value.items():
        yield from _nested(f"{key}[{name}]", item)
