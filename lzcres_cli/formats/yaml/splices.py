"""Works out the text to replace for a YAML edit, in block or flow style. The caller proves the result.

Each function raises Uneditable if a value has another type, or is shared through an anchor.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lzcres_cli.core.source import Source, Splice, line_bounds
from lzcres_cli.formats.splice import hash_comments
from lzcres_cli.formats.values import Place, Uneditable, put
from lzcres_cli.formats.yaml.emit import block, flow, inline, uncommented
from lzcres_cli.formats.yaml.nodes import Document, Node

_BREAK = re.compile(r"\r\n?|\n|\Z")
_ANCHOR = re.compile(r"&([^\s,\[\]{}]+)")
_COMMA = re.compile(r"((?:\s|#[^\r\n]*+)*+),[ \t]*")
_DASH = re.compile(r" *(-)(?:\s|\Z)")
_LOOSE_LINES = re.compile(r"(?:[ \t]*+(?:#[^\r\n]*+)?(?:\r\n?|\n|\Z))*+")
_END_MARKER = re.compile(r"^\.\.\.\s*\Z", re.MULTILINE)
_JSON_START = re.compile(r'\{\s*["}]')


class Lookup(NamedTuple):
    source: Source
    parent: Node  # the root is its own parent
    node: Node  # the deepest value that exists
    missing: tuple[str, ...]  # the keys below it
    in_flow: bool
    as_json: bool


def look_up(document: Document, place: Sequence[str | int]) -> Lookup:
    assert document.source is not None
    text = document.source.text
    node = document.top
    parent = node
    in_flow = False
    while place and (child := node.child(place[0])):
        anchor = _ANCHOR.match(text, child.span.start)
        if (anchor and "*" + anchor[1] in text) or child.style == "*" or not _is_inside(child, node):
            raise Uneditable
        in_flow = in_flow or node.is_flow
        parent = node
        node = child
        place = place[1:]
    if any(isinstance(key, int) for key in place):
        raise Uneditable  # a list has no such item
    as_json = bool(_JSON_START.match(text, document.top.span.start))
    return Lookup(document.source, parent, node, tuple(map(str, place)), in_flow, as_json)


def setting(
    document: Document, values: Iterable[tuple[Place, Any]], after: str | None = None
) -> list[Splice]:
    """Add or replace values. A new key goes last, or `after` a sibling."""
    splices = []
    additions: dict[Node, tuple[Lookup, dict[str, Any]]] = {}
    for place, value in values:
        found = look_up(document, place)
        if found.missing:
            _found, new = additions.setdefault(found.node, (found, {}))
            put(new, found.missing, value)
        else:
            splices.append(_replace(found, value))
    # Where a mapping and its last value both grow at the same offset, the inner one comes first.
    for node in sorted(additions, key=lambda node: -node.start):
        found, new = additions[node]
        splices.append(inserting(found, new, after))
    return splices


def _replace(found: Lookup, value: Any) -> Splice:
    text = found.source.text
    node = found.node
    start = node.span.start
    end = node.span.end
    line_end = line_bounds(text, start)[1]
    is_inline = end <= line_end and not node.is_block_scalar and (node.style or not _children(node))
    needs_block = not is_inline or (isinstance(value, dict) and value)
    if needs_block and not found.in_flow:
        return _replace_block(found, value)
    if found.in_flow:
        new = flow(value, found.as_json)
    else:
        has_comment = bool(text[end:line_end].strip())
        new = inline(uncommented(value) if has_comment else value)
    if start == end and not text[:start].rstrip().endswith(":"):
        raise Uneditable  # a key without a colon, as in `{key}`
    if start == end and text[start - 1] == ":":
        new = " " + new
    return start, end, new


def _replace_block(found: Lookup, value: Any) -> Splice:
    source = found.source
    node = found.node
    start, mark, end = _bounds(source.text, node)
    column = mark - start
    lines = block({node.key.raw: value} if node.key else [value], column)
    new = "".join(line + source.newline for line in lines)
    comments = hash_comments(source.text[start:end] + source.newline, column)
    lead = source.text[start:mark]  # it has a dash if this is the first key of a list item
    return start, end, comments + lead + new[column:]


def inserting(found: Lookup, new: Any, after: str | None = None) -> Splice:
    """Add the entries of a mapping, or the items of a list, to a value of the same type or to null."""
    node = found.node
    if node.value is not None and not isinstance(node.value, type(new)):
        raise Uneditable
    if (after is not None and after not in node.entries) or (node.value and not _children(node)):
        raise Uneditable
    if found.in_flow and node.value is None:
        return _replace(found, new)
    previous = node.entries[after] if after else None
    becomes_block = node.value == {} and node.key and not found.in_flow
    if node.is_flow and not becomes_block:
        return _insert_flow(found, new, previous)
    return _insert_block(found, new, previous)


def _insert_flow(found: Lookup, new: Any, after: Node | None) -> Splice:
    text = found.source.text
    node = found.node
    children = _children(node)
    added = flow(new, found.as_json)[1:-1]
    if not children:
        at = text.index(node.style, node.span.start) + 1
        return at, at, added
    previous = after or children[-1]
    start = previous.key_span.start
    lead = text[line_bounds(text, start)[0] : start]
    gap = " " if lead.strip() else found.source.newline + lead
    return previous.span.end, previous.span.end, f",{gap}{added}"


def _insert_block(found: Lookup, new: Any, after: Node | None) -> Splice:
    text = found.source.text
    newline = found.source.newline
    node = found.node
    span = node.span
    children = _children(node)
    at = _next_line(text, (after or node).span.end)
    if node is found.parent and after is None:  # past trailing comments, which may close a `#@build` block
        last = _after_last_line(text)
        at = max(at, last) if children else last
    if children:
        margin = _column(children[-1])
    elif node.key:
        margin = _column(node) + 2
    else:
        margin = 0
    lines = newline.join(block(new, margin))
    if at < len(text) or text[-1:] in "\r\n":
        added = lines + newline
    elif node.entries and span.end == at and _ends_in_block_scalar(node):
        # For PyYAML, a line break added here would become part of that scalar. The new key goes before it.
        at = _bounds(text, children[-1])[0]
        added = lines + newline
    else:
        added = newline + lines
    if not children and span.text:  # a written `null` or `{}` is replaced
        return len(text[: span.start].rstrip(" \t")), at, text[span.end : at] + added
    return at, at, added


def _after_last_line(text: str) -> int:
    marker = _END_MARKER.search(text)
    body = text[: marker.start()] if marker else text
    return _next_line(text, len(body.rstrip()))


def removing(document: Document, places: Iterable[Place]) -> list[Splice]:
    """Remove keys with their values, and list items. Their comments stay."""
    removed: dict[Node, set[Node]] = {}
    for place in places:
        found = look_up(document, place)
        if found.missing:
            raise Uneditable
        removed.setdefault(found.parent, set()).add(found.node)
    assert document.source is not None
    splices: list[Splice] = []
    for parent, nodes in removed.items():
        remove = _remove_flow if parent.is_flow else _remove_block
        splices += remove(document.source.text, parent, nodes)
    return splices


def _remove_flow(text: str, parent: Node, nodes: Collection[Node]) -> Iterator[Splice]:
    for node in nodes:
        start = node.key_span.start
        end = node.span.end
        last_line = max(start, line_bounds(text, end)[0])
        comments = hash_comments(text[start:last_line])
        if comma := _COMMA.match(text, end):
            end = comma.end()
            if "#" in comma[1]:
                comments += comma[1]
        yield start, end, " " + comments if comments else ""
    children = _children(parent)
    kept = [child for child in children if child not in nodes]
    has_trailing_comma = _COMMA.match(text, children[-1].span.end)
    if kept and not has_trailing_comma and (comma := _COMMA.match(text, kept[-1].span.end)):
        yield comma.end(1), comma.end(), " " if text.startswith("#", comma.end()) else ""


def _remove_block(text: str, parent: Node, nodes: Collection[Node]) -> Iterator[Splice]:
    if parent.key and len(nodes) == len(parent.items or parent.entries):  # it must not become null
        colon = text.index(":", parent.key_span.end) + 1
        yield colon, colon, " []" if parent.items else " {}"
    scalar_is_open = False
    for node in _children(parent):
        if node not in nodes:
            scalar_is_open = _ends_in_block_scalar(node)
            continue
        start, mark, end = _bounds(text, node)
        if scalar_is_open and (loose := _LOOSE_LINES.match(text, end)):
            end = loose.end()  # blank lines and indented comments would become part of that scalar
        kept = hash_comments(text[start:end], mark - start)
        if dash := text[start:mark].rstrip():  # this is the first key of a list item
            kept += dash + node.span.source.newline
        yield start, end, kept


def _is_inside(child: Node, parent: Node) -> bool:
    """False for a value that is merged in with `<<`."""
    return parent.start <= child.start <= parent.end


def _children(node: Node) -> list[Node]:
    """The values written inside a node, in file order."""
    own = (child for child in node.items or node.entries.values() if _is_inside(child, node))
    return sorted(own, key=lambda child: child.start)


def _ends_in_block_scalar(node: Node) -> bool:
    children = _children(node)
    return _ends_in_block_scalar(children[-1]) if children else node.is_block_scalar


def _bounds(text: str, node: Node) -> tuple[int, int, int]:
    """For a value in a block: the start of its first line, its key or dash, and the end of its last line."""
    mark = node.key_span.start if node.key else _dash(text, node)
    return line_bounds(text, mark)[0], mark, _next_line(text, node.span.end)


def _column(node: Node) -> int:
    source = node.key_span.source  # it may be an included file
    start, mark, _end = _bounds(source.text, node)
    return mark - start


def _dash(text: str, item: Node) -> int:
    start = line_bounds(text, item.span.start)[0]
    while not (dash := _DASH.match(text, start)):
        if start == 0:
            raise Uneditable
        start = line_bounds(text, start - 1)[0]
    return dash.start(1)


def _next_line(text: str, end: int) -> int:
    """The start of the line after a value. A block scalar already ends there."""
    if end == 0 or text[end - 1] in "\r\n":
        return end
    return next(_BREAK.finditer(text, end)).end()
