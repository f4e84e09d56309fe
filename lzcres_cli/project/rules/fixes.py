"""Edits that the rules for configuration files share. Each gives none if it cannot be done exactly."""

import re
from collections.abc import Iterable

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Edit, Source
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.scalars import double_quoted, typed
from lzcres_cli.project.schema import Violation

_BARE = re.compile(r"[\w./][\w./=@:-]*(?<!:)")
_TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), "true") | dict.fromkeys(
    ("false", "no", "off", "0"), "false"
)


def set_text(node: Node, text: str | None) -> tuple[Edit, ...]:
    """Replace a scalar with `text`, in quotes if it had them or needs them."""
    if not text:
        return ()
    bare = not node.style and _BARE.fullmatch(text) and isinstance(typed(text), str)
    return node.rewrite(text if bare else double_quoted(text))


def replace_part(node: Node, old: str, new: str) -> tuple[Edit, ...]:
    """Replace text that appears once in a scalar. `new` must not need quotes."""
    span = node.span
    if node.style == "*" or span.text.count(old) != 1 or not _BARE.fullmatch(new.lstrip(":")):
        return ()
    start = span.start + span.text.index(old)
    return (span.source.span(start, start + len(old)).replace(new),)


def rename_key(parent: Node, child: Node, name: str) -> tuple[Edit, ...]:
    return child.key.rewrite(name) if child.key and name not in parent.entries else ()


def as_one(source: Source, edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """Join edits that must be applied together. Otherwise, one of two that touch would be dropped."""
    ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
    if not ordered:
        return ()
    text, done = "", ordered[0].start
    for edit in ordered:
        if edit.start < done:
            return ()
        text, done = text + source.text[done : edit.start] + edit.text, edit.end
    return (Edit(source.path, ordered[0].start, done, text),)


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
    if "boolean" in wanted and (truth := _TRUTHS.get(node.raw.lower())):
        return node.rewrite(truth)
    if {"integer", "number"} & set(wanted) and re.fullmatch("[1-9][0-9]*", node.raw):
        return node.rewrite(node.raw)
    if node.string and "array" in wanted:
        shell = "CMD-SHELL, " if violation.key == "test" else ""
        return node.rewrite(f"[{shell}{double_quoted(node.string)}]")
    if node.string and violation.key == "import_resources" and "object" in wanted:
        return node.rewrite(f"{{kind: {double_quoted(node.string)}}}")
    return ()
