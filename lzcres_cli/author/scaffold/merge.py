"""Updates a generated file from a newer document, keeping the author's edits.

The file records a short hash of each value that was generated. A value that no longer has its hash was
edited, and is left alone. A tool that is recorded but absent was deleted, and stays deleted.
An update may turn a tool off, but never on.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from lzcres_cli.author.openapi.document import mapping
from lzcres_cli.author.openapi.identity import ID_MARK, fingerprint, key_of, read_record
from lzcres_cli.author.scaffold.changes import invalid_file
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.source import Edit, Source, line_bounds
from lzcres_cli.formats.splice import hash_comments
from lzcres_cli.formats.values import Keys
from lzcres_cli.formats.yaml.edit import remove_key, set_value
from lzcres_cli.formats.yaml.emit import block
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.formats.yaml.reader import read_yaml


@dataclass(slots=True)
class ToolChanges:
    """What an update did, by tool name."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)  # changed by both the author and the document
    orphans: list[str] = field(default_factory=list)  # edited, and no longer generated
    turned_off: list[tuple[str, str]] = field(default_factory=list)  # each with the reason


@dataclass(slots=True)
class Update:
    """What a run generated. Tools are identified by `key_of`."""

    tools: list[JsonObject]
    reasons: Mapping[str, str]  # why a tool should be off, unless its author has said otherwise
    filtered: Mapping[str, str]  # why a tool must be off, whatever its author has said
    moves: Mapping[str, str]  # the new key, by the old one


def parse(source: Source) -> Document:
    return Document(source.path, source, *read_yaml(source))


def _values(tool: JsonObject) -> dict[str, Any]:
    """The parts of a tool that are merged separately. An argument's key starts with a dot."""
    own = {key: value for key, value in tool.items() if key not in ("arguments", "method")}
    return own | {f".{name}": value for name, value in mapping(tool.get("arguments")).items()}


def _keys(part: str) -> Keys:
    return ("arguments", part[1:]) if part.startswith(".") else (part,)


def tool_record(tool: JsonObject) -> str:
    return " ".join(f"{part}={fingerprint(value)}" for part, value in _values(tool).items())


def tool_lines(tools: list[JsonObject], reasons: Mapping[str, str], margin: int) -> Iterator[str]:
    """The lines of new list items. A tool that is off has the reason as a comment."""
    off = " " * (margin + 2) + "enabled: false"
    for tool in tools:
        for line in block([tool], margin):
            yield f"{line}  # {reasons[key_of(tool)]}" if line == off else line


def merge_tools(document: Document, update: Update, records: JsonObject) -> tuple[Source, ToolChanges]:
    """Apply the newly generated tools to the file. `records` has the `tool_record` of the old ones."""
    source, node = document.source, document.top.entries.get("tools")
    if source is None or node is None or not node.items or node.style:
        message = _(
            "Cannot edit {key} in {path}: it is not a plain list. No files were changed.",
            key="tools",
            path=document.path,
        )
        raise UsageError(
            message,
            _("Delete the file to start again."),
        )
    generated = {key_of(tool): tool for tool in update.tools}
    changes = ToolChanges()
    edits = []
    present = set()
    for item in node.items:
        current = mapping(item.plain())
        key = update.moves.get(key_of(current), key_of(current))
        name = str(current.get("name"))
        is_own = key in present or key not in records  # written by the author
        present.add(key)
        hashes = {} if is_own else read_record(records[key])
        hashes.pop(ID_MARK, None)
        start, end = item_lines(source, item)
        text = source.text[start:end]
        if not is_own and key in generated:
            text = _merge_tool(text, current, generated[key], hashes, changes)
        elif hashes == {part: fingerprint(value) for part, value in _values(current).items()}:
            edits.append(Edit(source.path, start, end, hash_comments(text)))
            changes.removed.append(name)
            continue
        elif not is_own:
            changes.orphans.append(name)
        # The author has decided if they wrote `enabled`, or deleted the one that we wrote.
        is_decided = is_own or "enabled" in current or "enabled" in hashes
        reason = update.filtered.get(key) or (None if is_decided else update.reasons.get(key))
        if reason and current.get("enabled") is not False:
            text = _turn_off(text, reason, source.path)
            changes.turned_off.append((name, reason))
        edits.append(Edit(source.path, start, end, text))
    new = {key: tool for key, tool in generated.items() if key not in present and key not in records}
    changes.added = [tool["name"] for tool in new.values()]
    changes.turned_off += [(new[key]["name"], update.reasons[key]) for key in new if "enabled" in new[key]]
    start, end = item_lines(source, node.items[-1])
    margin = source.text.index("-", start) - start
    lines = "".join(line + source.newline for line in tool_lines(list(new.values()), update.reasons, margin))
    if lines and source.text[end - 1] not in "\r\n":
        lines = source.newline + lines
    parts, done = [], 0
    for edit in edits:  # not `Source.edited`, which drops edits that touch
        parts += [source.text[done : edit.start], edit.text]
        done = edit.end
    parts += [source.text[done:end], lines, source.text[end:]]
    return Source(source.path, "".join(parts), source.bom), changes


def item_lines(source: Source, item: Node) -> tuple[int, int]:
    """The start and end of the lines of a list item, from its dash."""
    text = source.text
    start = line_bounds(text, item.span.start)[0]
    while start and not re.compile(r" *-(\s|\Z)").match(text, start):
        start = line_bounds(text, len(text[:start].rstrip("\r\n")))[0]
    end = item.span.end
    if text[end - 1] not in "\r\n":
        end = min(line_bounds(text, end)[1] + len(source.newline), len(text))
    return start, end


def _merge_tool(
    text: str, current: JsonObject, tool: JsonObject, hashes: dict[str, str], changes: ToolChanges
) -> str:
    """Return the new text of a list item."""
    name = str(current.get("name"))
    source = before = _without_dash(text)
    mine, theirs = _values(current), _values(tool)
    if current.get("method") != tool["method"]:  # the operation has moved
        source = source.edited(set_value(parse(source), ("method",), tool["method"]))
    for part in dict.fromkeys([*theirs, *hashes]):
        new, old = (fingerprint(side[part]) if part in side else None for side in (theirs, mine))
        if part in ("name", "enabled") or new in (hashes.get(part), old):
            continue
        document, keys = parse(source), _keys(part)
        edits = set_value(document, keys, theirs[part]) if new else remove_key(document, keys)
        if edits and old == hashes.get(part):
            source = source.edited(edits)
        else:
            changes.conflicts.append(f"{name}: {'.'.join(keys)}")
    if source is before:
        return text
    changes.updated.append(name)
    return _with_dash(source.text, text.index("-"))


def _turn_off(text: str, reason: str, path: str) -> str:
    source = _without_dash(text)
    edits = set_value(parse(source), ("enabled",), False, "path")
    if not edits:
        raise invalid_file(path)
    source = source.edited(edits)
    end = parse(source).top.entries["enabled"].span.end
    is_last_on_line = not source.text[end : line_bounds(source.text, end)[1]].strip()
    comment = f"  # {reason}" if is_last_on_line else ""
    return _with_dash(source.text[:end] + comment + source.text[end:], text.index("-"))


def _without_dash(text: str) -> Source:
    """A list item as a YAML document of its own."""
    return Source("", text.replace("-", " ", 1))


def _with_dash(text: str, column: int) -> str:
    return re.sub(rf"(?m)^( {{{column}}}) (?= *(?:[^\s#]|\r?$))", r"\1-", text, count=1)


def set_top(source: Source, key: str, value: object) -> Source:
    """Set a top-level key, or remove it if `value` is None."""
    document = parse(source)
    node = document.top.entries.get(key)
    if (node.plain() if node else None) == value:
        return source
    if value is None:
        edits = remove_key(document, (key,))
    else:
        edits = set_value(document, (key,), value, "version" if "version" in document.top.entries else None)
    if not edits:
        raise invalid_file(source.path)
    return source.edited(edits)
