"""Edits a YAML file as text, keeping its comments, indentation and line endings. JSON stays JSON.

Each function returns no edits if the change cannot be made safely: the file has errors, a value has another
type or is shared through an anchor, or parsing the result shows that another value changed.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Edit, Source, Splice, line_bounds, spliced
from lzcres_cli.formats.splice import as_edit
from lzcres_cli.formats.values import Place, Uneditable, delete, nested, put, reads_as
from lzcres_cli.formats.yaml import splices
from lzcres_cli.formats.yaml.emit import block, uncommented
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.formats.yaml.reader import parse_document
from lzcres_cli.formats.yaml.scalars import double_quoted, typed

_BARE = re.compile(r"[\w./][\w./=@:-]*(?<!:)")


def can_edit(document: Document, place: Sequence[str | int]) -> bool:
    """Whether the file has no errors, and no value on the way to this place is shared through an anchor."""
    return _look_up(document, place) is not None


def set_value(
    document: Document, place: Sequence[str | int], value: Any, after: str | None = None
) -> tuple[Edit, ...]:
    """Add or replace a value, creating the mappings above it. A new key goes last, or `after` a sibling."""
    return set_values(document, {tuple(place): value}, after)


def set_values(document: Document, values: Mapping[Place, Any], after: str | None = None) -> tuple[Edit, ...]:
    """`set_value` for many places in one pass. No place may be inside another."""
    if not _is_sound(document):
        return ()
    try:
        changes = splices.setting(document, values.items(), after)
    except Uneditable:
        return ()
    expected = document.plain()
    for place, value in values.items():
        put(expected, place, uncommented(value))
    return _proved(document, changes, expected)


def append_item(document: Document, place: Sequence[str | int], item: Any) -> tuple[Edit, ...]:
    """Add an item to a list, creating the list and the mappings above it."""
    return append_items(document, place, [item])


def append_items(document: Document, place: Sequence[str | int], items: list[Any]) -> tuple[Edit, ...]:
    found = _look_up(document, place)
    if found is None or not items:
        return ()
    if found.missing and nearest(found.missing[0], found.node.entries):
        return ()  # the key exists with a typo, which a second key would hide
    try:
        change = splices.inserting(found, nested(found.missing, items))
    except Uneditable:
        return ()
    old = [] if found.missing else [item.plain() for item in found.node.items]
    expected = document.plain()
    put(expected, place, old + uncommented(items))
    return _proved(document, [change], expected)


def remove_key(document: Document, place: Sequence[str | int]) -> tuple[Edit, ...]:
    """Remove a key and its value, or a list item. The comments in and around it stay."""
    return remove_keys(document, [tuple(place)])


def remove_keys(document: Document, places: Collection[Place]) -> tuple[Edit, ...]:
    """`remove_key` for many places in one pass. No place may be inside another."""
    if not _is_sound(document):
        return ()
    try:
        changes = splices.removing(document, places)
    except Uneditable:
        return ()
    expected = document.plain()
    for place in sorted(set(places), reverse=True):  # from the end, so that the indexes stay right
        delete(expected, place)
    return _proved(document, changes, expected)


def _is_sound(document: Document) -> bool:
    return document.source is not None and document.root is not None and not document.errors


def _look_up(document: Document, place: Sequence[str | int]) -> splices.Lookup | None:
    try:
        return splices.look_up(document, place) if _is_sound(document) else None
    except Uneditable:
        return None


def _proved(document: Document, changes: list[Splice], expected: Any) -> tuple[Edit, ...]:
    source = document.source
    if source is None or not changes:
        return ()
    is_plain = document.top.origin is source  # with directives or templates, the text alone is not YAML
    if is_plain and not reads_as(spliced(source.text, changes), expected, _value_of):
        return ()
    return (as_edit(source, changes),)


def _value_of(text: str) -> Any:
    document = parse_document(Source("", text))
    if not _is_sound(document):
        raise Uneditable
    return document.plain()


# The edits below are for one node, which may be in a template or a frontmatter. They are not parsed again.


def set_text(node: Node, text: str | None) -> tuple[Edit, ...]:
    """Replace a scalar with `text`, in quotes if it had them or needs them."""
    if not text:
        return ()
    is_bare = not node.style and _BARE.fullmatch(text) and isinstance(typed(text), str)
    return node.rewrite(text if is_bare else double_quoted(text))


def replace_part(node: Node, old: str, new: str) -> tuple[Edit, ...]:
    """Replace text that appears once in a scalar. `new` must not need quotes."""
    span = node.span
    if node.style == "*" or span.text.count(old) != 1 or not _BARE.fullmatch(new.lstrip(":")):
        return ()
    start = span.start + span.text.index(old)
    return (span.source.span(start, start + len(old)).replace(new),)


def rename_key(parent: Node, child: Node, name: str) -> tuple[Edit, ...]:
    return child.key.rewrite(name) if child.key and name not in parent.entries else ()


def insert_first(node: Node, new: dict[str, Any] | list[Any]) -> tuple[Edit, ...]:
    """Add entries or items at the start of a block, in the file that has the block's key."""
    children = list(node.entries.values()) if isinstance(new, dict) else node.items
    if not children or node.key is None or node.style:
        return ()
    key = node.key_span
    source = key.source
    first = children[0].key_span
    if first.source is source:
        line = source.text[line_bounds(source.text, first.start)[0] : first.start]
        margin = len(line) - len(line.lstrip(" "))
    else:
        margin = source.position(key.start)[1] + 1
    at = line_bounds(source.text, key.end)[1]
    return (Edit(source.path, at, at, "".join(source.newline + line for line in block(new, margin))),)


def surround_lines(node: Node, before: Sequence[str], after: Sequence[str]) -> tuple[Edit, ...]:
    """Add lines at the start and at the end of a `|` scalar."""
    span = node.span
    source = span.source
    start = line_bounds(source.text, span.start)[1]
    end = span.start + len(span.text.rstrip())
    first_line = re.search(r"[\r\n]( *)\S", source.text[start:end])
    if node.style != "|" or first_line is None:
        return ()
    lead = source.newline + first_line[1]
    opening = "".join(lead + line for line in before)
    closing = "".join(lead + line for line in after)
    return (as_edit(source, [(start, start, opening), (end, end, closing)]),)
