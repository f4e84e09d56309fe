"""Edits a YAML file as text, keeping its comments, indentation and line endings. JSON stays JSON.

Each function returns no edits if the change cannot be made safely: the file has errors, a value has another
type or is shared through an anchor, or parsing the result shows that another value changed.
"""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Edit, Source
from lzcres_cli.formats.yaml.editing import Keys, Splice, nested, put, spliced
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.formats.yaml.splices import (
    Lookup,
    UnsafeEdit,
    insert_into,
    look_up,
    remove_from,
    replace_value,
)


def set_value(
    document: Document, keys: Sequence[str], value: Any, after: str | None = None
) -> tuple[Edit, ...]:
    """Add or replace a value, creating the mappings above it. A new key goes last, or `after` a sibling."""
    return set_values(document, {tuple(keys): value}, after)


def set_values(document: Document, values: Mapping[Keys, Any], after: str | None = None) -> tuple[Edit, ...]:
    """`set_value` for many places in one pass. No place may be inside another."""

    def plan(expected: Any) -> Iterable[Splice]:
        additions: dict[Node, tuple[Lookup, dict[str, Any]]] = {}
        for keys, value in values.items():
            if (found := look_up(document, keys)).missing:
                put(additions.setdefault(found.node, (found, {}))[1], found.missing, value)
            else:
                yield replace_value(found, value)
        # Where a mapping and its last value both grow at the same offset, the inner one comes first.
        for found, new in sorted(additions.values(), key=lambda pair: -pair[0].node.start):
            yield insert_into(found, new, after)
        for keys, value in values.items():
            put(expected, keys, value)

    return _verified(document, plan)


def append_item(document: Document, keys: Sequence[str], item: Any) -> tuple[Edit, ...]:
    """Add an item to a list, creating the list and the mappings above it."""

    def plan(expected: Any) -> Iterable[Splice]:
        found = look_up(document, keys)
        if found.missing and nearest(found.missing[0], found.node.entries):
            raise UnsafeEdit  # the key exists with a typo, which a second key would hide
        yield insert_into(found, nested(found.missing, [item]))
        put(expected, keys, [*(old.plain() for old in document.top.items_at(*keys)), item])

    return _verified(document, plan)


def remove_key(document: Document, keys: Sequence[str]) -> tuple[Edit, ...]:
    """Remove a key and its value. The comments in and around them stay."""
    return remove_keys(document, [tuple(keys)])


def remove_keys(document: Document, places: Collection[Keys]) -> tuple[Edit, ...]:
    """`remove_key` for many places in one pass. No place may be inside another."""

    def plan(expected: Any) -> Iterable[Splice]:
        removed: dict[Node, tuple[Source, set[Node]]] = {}
        for keys in places:
            if (found := look_up(document, keys)).missing:
                raise UnsafeEdit
            removed.setdefault(found.parent, (found.source, set()))[1].add(found.node)
            del put(expected, keys, None)[keys[-1]]
        for parent, (source, nodes) in removed.items():
            yield from remove_from(source.text, parent, nodes)

    return _verified(document, plan)


def _verified(document: Document, plan: Callable[[Any], Iterable[Splice]]) -> tuple[Edit, ...]:
    """Run `plan`, which yields changes to the text and makes the same changes to the value."""
    source, root = document.source, document.root
    if source is None or root is None or document.errors:
        return ()
    expected = {} if root.value is None else root.plain()
    try:
        splices = list(plan(expected))
    except UnsafeEdit:
        return ()
    if not splices:
        return ()
    text = spliced(source.text, splices)
    if root.origin is source:  # a file with directives or templates is not plain YAML
        result, problems = read_yaml(edited := Source(source.path, text))
        if result is None or Document(source.path, edited, result, list(problems)).errors:
            return ()
        found = {} if result.value is None else result.plain()
        if found != expected and _as_text(found) != _as_text(expected):  # NaN is equal only as text
            return ()
    start, end = min(splice[0] for splice in splices), max(splice[1] for splice in splices)
    return (Edit(source.path, start, end, text[start : len(text) - len(source.text) + end]),)


def _as_text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)
