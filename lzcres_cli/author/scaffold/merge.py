"""Updates a generated file from a newer document, keeping the author's edits.

The file records a short hash of each value that was generated. A value that no longer has its hash was
edited, and is left alone. A tool that is recorded but absent was deleted, and stays deleted.
An update may turn a tool off, but never on.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lzcres_cli.author.openapi.document import mapping
from lzcres_cli.author.openapi.identity import ID_MARK, key_of, read_record
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.source import Edit, Source
from lzcres_cli.formats.values import Keys, Place
from lzcres_cli.formats.yaml.edit import (
    append_items,
    can_edit,
    remove_key,
    remove_keys,
    set_value,
    set_values,
)
from lzcres_cli.formats.yaml.emit import Commented
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.formats.yaml.reader import parse_document
from lzcres_cli.mcp.protocol.names import fingerprint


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


def _values(tool: JsonObject) -> dict[str, Any]:
    """The parts of a tool that are merged separately. An argument's key starts with a dot."""
    own = {key: value for key, value in tool.items() if key not in ("arguments", "method")}
    return own | {f".{name}": value for name, value in mapping(tool.get("arguments")).items()}


def _keys(part: str) -> Keys:
    return ("arguments", part[1:]) if part.startswith(".") else (part,)


def _hashes(tool: JsonObject) -> dict[str, str]:
    return {part: fingerprint(value) for part, value in _values(tool).items()}


def tool_record(tool: JsonObject) -> str:
    return " ".join(f"{part}={value}" for part, value in _hashes(tool).items())


def with_reasons(tools: list[JsonObject], reasons: Mapping[str, str]) -> list[JsonObject]:
    """The tools to write. One that is off has the reason as a comment."""
    return [
        tool | {"enabled": Commented(False, reasons[key_of(tool)])} if "enabled" in tool else tool
        for tool in tools
    ]


class Merge:
    """Applies newly generated tools to a file. `records` has the `tool_record` of the old ones."""

    def __init__(self, document: Document, update: Update, records: JsonObject) -> None:
        self._document = document
        self._update = update
        self._records = records
        self._generated = {key_of(tool): tool for tool in update.tools}
        self._present: set[str] = set()
        self._values: dict[Place, Any] = {}
        self._switches: dict[Place, Commented] = {}
        self._removals: list[Place] = []
        self.changes = ToolChanges()

    def result(self) -> Source:
        """The new text of the file. This also fills in `changes`."""
        source = self._document.source
        assert source is not None
        for index, item in enumerate(self._document.top.items_at("tools")):
            self._merge_item(("tools", index), mapping(item.plain()))
        new = self._new_tools()
        if self._values:
            source = applied(source, set_values(self._document, self._values))
        if self._switches:
            source = applied(source, set_values(parse_document(source), self._switches, after="path"))
        if new:
            source = applied(source, append_items(parse_document(source), ("tools",), new))
        if self._removals:  # last, since it changes the indexes
            source = applied(source, remove_keys(parse_document(source), self._removals))
        return source

    def _merge_item(self, place: Place, current: JsonObject) -> None:
        key = self._update.moves.get(key_of(current), key_of(current))
        name = str(current.get("name"))
        is_own = key in self._present or key not in self._records  # written by the author
        self._present.add(key)
        hashes = {} if is_own else read_record(self._records[key])
        hashes.pop(ID_MARK, None)
        if not is_own and key in self._generated:
            self._merge_tool(place, current, self._generated[key], hashes)
        elif hashes == _hashes(current):
            self._removals.append(place)
            self.changes.removed.append(name)
            return
        elif not is_own:
            self.changes.orphans.append(name)
        reason = self._update.filtered.get(key)
        # The author has decided if they wrote `enabled`, or deleted the one that we wrote.
        if not (reason or is_own or "enabled" in current or "enabled" in hashes):
            reason = self._update.reasons.get(key)
        if reason and current.get("enabled") is not False:
            self._switches[*place, "enabled"] = Commented(False, reason)
            self.changes.turned_off.append((name, reason))

    def _merge_tool(
        self, place: Place, current: JsonObject, tool: JsonObject, hashes: dict[str, str]
    ) -> None:
        name = str(current.get("name"))
        has_changed = current.get("method") != tool["method"]  # the operation has moved
        if has_changed:
            self._values[*place, "method"] = tool["method"]
        in_file = _hashes(current)
        in_document = _hashes(tool)
        for part in in_document | hashes:
            if part in ("name", "enabled") or in_document.get(part) in (hashes.get(part), in_file.get(part)):
                continue
            target = (*place, *_keys(part))
            if in_file.get(part) != hashes.get(part) or not can_edit(self._document, target):
                self.changes.conflicts.append(f"{name}: {'.'.join(_keys(part))}")
                continue
            has_changed = True
            if part in in_document:
                self._values[target] = _values(tool)[part]
            else:
                self._removals.append(target)
        if has_changed:
            self.changes.updated.append(name)

    def _new_tools(self) -> list[JsonObject]:
        known = self._present | self._records.keys()
        reasons = self._update.reasons
        new = [tool for key, tool in self._generated.items() if key not in known]
        self.changes.added = [tool["name"] for tool in new]
        self.changes.turned_off += [
            (tool["name"], reasons[key_of(tool)]) for tool in new if "enabled" in tool
        ]
        return with_reasons(new, reasons)


def applied(source: Source, edits: tuple[Edit, ...]) -> Source:
    """Apply edits that must be possible."""
    if not edits:
        message = _("Cannot edit {path:.200}. No files were changed.", path=source.path)
        hint = _("Write that part of the file without anchors, includes or conditions, and try again.")
        raise UsageError(message, hint)
    return source.edited(edits)


def set_top(source: Source, key: str, value: object, after: str | None = "version") -> Source:
    """Set a top-level key, or remove it if `value` is None."""
    document = parse_document(source)
    entries = document.top.entries
    old = entries[key].plain() if key in entries else None
    if old == value:
        return source
    if value is None:
        return applied(source, remove_key(document, (key,)))
    return applied(source, set_value(document, (key,), value, after if after in entries else None))
