"""Works out the text to replace for one YAML edit, in block or flow style. `edit` verifies the result."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from lzcres_cli.core.source import Source, line_bounds
from lzcres_cli.formats.yaml.editing import Splice, hash_comments
from lzcres_cli.formats.yaml.emit import block, flow, inline
from lzcres_cli.formats.yaml.nodes import Document, Node

_BREAK = re.compile(r"\r\n?|\n|\Z")
_ANCHOR = re.compile(r"&([^\s,\[\]{}]+)")
_COMMA = re.compile(r"((?:\s|#[^\r\n]*+)*+),[ \t]*")
_LOOSE_LINES = re.compile(r"(?:[ \t]*+(?:#[^\r\n]*+)?(?:\r\n?|\n|\Z))*+")
_JSON_START = re.compile(r'\{\s*["}]')


class Lookup(NamedTuple):
    source: Source
    parent: Node
    node: Node  # the deepest value that exists
    missing: Sequence[str]  # the keys below it
    in_flow: bool
    as_json: bool


class UnsafeEdit(Exception):
    """The edit cannot be made."""


def look_up(document: Document, keys: Sequence[str]) -> Lookup:
    assert document.source is not None
    parent = node = document.top
    text, in_flow = document.source.text, False
    while keys and keys[0] in node.entries:
        in_flow = in_flow or node.style == "{"
        parent, node, keys = node, node.entries[keys[0]], keys[1:]
        anchor = _ANCHOR.match(text, node.span.start)
        if (anchor and "*" + anchor[1] in text) or node.style == "*" or not _is_inside(node, parent):
            raise UnsafeEdit
    as_json = bool(_JSON_START.match(text, document.top.span.start))
    return Lookup(document.source, parent, node, keys, in_flow, as_json)


def _is_inside(child: Node, parent: Node) -> bool:
    """False for a value that is merged in with `<<`."""
    return parent.start <= child.start <= parent.end


def _children(node: Node) -> list[Node]:
    """The values written inside a node, in file order."""
    own = (child for child in node.items or node.entries.values() if _is_inside(child, node))
    return sorted(own, key=lambda child: child.start)


def replace_value(found: Lookup, value: Any) -> Splice:
    source, node, span = found.source, found.node, found.node.span
    one_line = span.end <= line_bounds(source.text, span.start)[1]
    is_inline = one_line and node.style not in ("|", ">") and (node.style or not _children(node))
    if not found.in_flow and (not is_inline or (isinstance(value, dict) and value)):
        assert node.key is not None
        start, end = line_bounds(source.text, node.key_span.start)[0], _next_line(source.text, span.end)
        lines = "".join(line + source.newline for line in block({node.key.raw: value}, _column(node)))
        kept = hash_comments(source.text[start:end] + source.newline, _column(node))
        return start, end, kept + lines
    text = flow(value, found.as_json) if found.in_flow else inline(value)
    if not span.text and not source.text[: span.start].rstrip().endswith(":"):
        raise UnsafeEdit  # a key without a colon, as in `{key}`
    return span.start, span.end, " " + text if not span.text and source.text[span.start - 1] == ":" else text


def insert_into(found: Lookup, new: Any, after: str | None = None) -> Splice:
    """Add the entries of a mapping, or the items of a list, to a value of the same type or to null."""
    source, node, children = found.source, found.node, _children(found.node)
    if node.value is not None and not isinstance(node.value, type(new)):
        raise UnsafeEdit
    if (after is not None and after not in node.entries) or (node.value and not children):
        raise UnsafeEdit
    if found.in_flow and node.value is None:
        return replace_value(found, new)
    previous = node.entries[after] if after else None
    empty_mapping = node.value == {} and node.key and not found.in_flow
    if node.style not in ("[", "{") or empty_mapping:
        return _insert_block(source, node, new, previous)
    text = flow(new, found.as_json)[1:-1]
    if not children:
        at = source.text.index(node.style, node.span.start) + 1
        return at, at, text
    previous = previous or children[-1]
    before = source.text[line_bounds(source.text, previous.key_span.start)[0] : previous.key_span.start]
    gap = " " if before.strip() else source.newline + before
    return previous.span.end, previous.span.end, f",{gap}{text}"


def _insert_block(source: Source, node: Node, new: Any, after: Node | None) -> Splice:
    text, span, children = source.text, node.span, _children(node)
    at = _next_line(text, (after or node).span.end)
    if node.key is None and after is None:  # past trailing comments, which may close a `#@build` block
        end_marker = re.search(r"^\.\.\.\s*\Z", text, re.MULTILINE)
        last = _next_line(text, len(text[: end_marker.start() if end_marker else None].rstrip()))
        at = max(at, last) if children else last
    start, kept = at, ""
    if not children:
        margin = _column(node) + 2 if node.key else 0
        if span.text:  # a written `null` or `{}` is replaced
            start, kept = len(text[: span.start].rstrip(" \t")), text[span.end : at]
    elif node.entries:
        margin = _column(children[-1])
    elif dash := re.search(r"^[ \t]*(?=-(\s|$))", text[line_bounds(text, span.start)[0] : span.end], re.M):
        margin = len(dash[0])
    else:
        raise UnsafeEdit
    unterminated = at == len(text) and text[-1:] not in "\r\n"
    if unterminated and node.entries and span.end == at and _ends_in_block_scalar(node):
        # For PyYAML, a line break added here would become part of that scalar. The new key goes before it.
        start = at = line_bounds(text, children[-1].key_span.start)[0]
        unterminated = False
    lines = source.newline.join(block(new, margin))
    return start, at, kept + (source.newline + lines if unterminated else lines + source.newline)


def remove_from(text: str, parent: Node, nodes: Collection[Node]) -> Iterable[Splice]:
    """Remove entries from a mapping, and keep their comments."""
    return (_remove_flow if parent.style == "{" else _remove_block)(text, parent, nodes)


def _remove_flow(text: str, parent: Node, nodes: Collection[Node]) -> Iterable[Splice]:
    children = _children(parent)
    for node in nodes:
        start, end = node.key_span.start, node.span.end
        comments = hash_comments(text[start : max(start, line_bounds(text, end)[0])])
        comma = _COMMA.match(text, end)
        kept = comments + (comma[1] if comma and "#" in comma[1] else "")
        yield start, comma.end() if comma else end, kept and " " + kept
    last = next((child for child in reversed(children) if child not in nodes), None)
    if (
        last
        and not _COMMA.match(text, children[-1].span.end)
        and (comma := _COMMA.match(text, last.span.end))
    ):
        yield comma.end(1), comma.end(), " " if text.startswith("#", comma.end()) else ""


def _remove_block(text: str, parent: Node, nodes: Collection[Node]) -> Iterable[Splice]:
    if parent.key and len(nodes) == len(parent.entries):  # without `{}` the parent would become null
        colon = text.index(":", parent.key_span.end) + 1
        yield colon, colon, " {}"
    scalar_is_open = False
    for node in _children(parent):
        if node not in nodes:
            scalar_is_open = _ends_in_block_scalar(node)
            continue
        start, end = line_bounds(text, node.key_span.start)[0], _next_line(text, node.span.end)
        if scalar_is_open and (loose := _LOOSE_LINES.match(text, end)):
            end = loose.end()  # blank lines and indented comments would become part of that scalar
        yield start, end, hash_comments(text[start:end], _column(node))


def _ends_in_block_scalar(node: Node) -> bool:
    children = _children(node)
    return _ends_in_block_scalar(children[-1]) if children else node.style in ("|", ">")


def _column(node: Node) -> int:
    key = node.key_span
    return key.source.position(key.start)[1] - 1


def _next_line(text: str, end: int) -> int:
    """The start of the line after a value. A block scalar already ends there."""
    if end == 0 or text[end - 1] in "\r\n":
        return end
    return next(_BREAK.finditer(text, end)).end()
