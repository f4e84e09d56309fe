"""Guesses what was meant by a value that a schema rejects."""

import re

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Edit
from lzcres_cli.formats.yaml.scalars import double_quoted
from lzcres_cli.project.schema import Violation

_TRUE = ("true", "yes", "on", "1")
_FALSE = ("false", "no", "off", "0")


def meant_value(text: str, schema: JsonObject) -> str | None:
    """A valid value that is close to `text`: the nearest choice, or `text` with a small correction."""
    if "enum" in schema:
        return nearest(text, [value for value in schema["enum"] if value and isinstance(value, str)], 0.7)
    guesses = [
        re.sub(r"^(\w+) *[:=] +|^(\w+) +=", r"\1\2=", text),  # a variable
        text.lower(),
        text if "=" in text else re.sub(r"[ .]+", "-", text.lower()),
        text + "s" if text.isdigit() else "/" + text,
    ]
    if "pattern" not in schema or "://" in text or text.startswith("."):
        return None
    return next((guess for guess in guesses if guess != text and re.search(schema["pattern"], guess)), None)


def convert_type(violation: Violation, wanted: list[str]) -> tuple[Edit, ...]:
    """The edit that gives a value the wanted type, if its meaning is clear."""
    node = violation.node
    if "boolean" in wanted and node.raw.lower() in _TRUE + _FALSE:
        return node.rewrite("true" if node.raw.lower() in _TRUE else "false")
    if {"integer", "number"} & set(wanted) and re.fullmatch("[1-9][0-9]*", node.raw):
        return node.rewrite(node.raw)
    if node.string and "array" in wanted:
        shell = "CMD-SHELL, " if violation.key == "test" else ""
        return node.rewrite(f"[{shell}{double_quoted(node.string)}]")
    if node.string and violation.key == "import_resources" and "object" in wanted:
        return node.rewrite(f"{{kind: {double_quoted(node.string)}}}")
    return ()
