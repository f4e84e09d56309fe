"""Builds nodes from libyaml's events, checking depth, aliases and keys along the way."""

import re
from dataclasses import dataclass, replace
from typing import Any

import yaml

from lzcres_cli.core.findings import ProblemKind, ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Text, line_bounds
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.respell import NAME, Respeller
from lzcres_cli.formats.yaml.scalars import Scalar, Timestamp, js_string, typed

MAX_DEPTH = 100
MAX_NODES = 100_000
_RESPELL_BUDGET = 400_000  # characters parsed again
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CORE = "tag:yaml.org,2002:"
_TAGGED: dict[str, tuple[type, ...]] = {
    "int": (int, float),
    "float": (int, float),
    "bool": (bool,),
    "null": (type(None),),
    "timestamp": (Timestamp,),
}
_TAG_MISMATCH = {"int": re.compile(r"[-+]?[0-9]*[.eE]"), "float": re.compile(r"[-+]?0[box]")}
_LINE_BREAK = re.compile(r"[\r\n]")
_BLOCK_HEADER = re.compile(r"(?:[&!]\S*+\s++)*+([|>])[-+0-9]*(#?)")
_COLLECTION_TAGS = (None, "!", *(_CORE + name for name in ("map", "seq", "set", "omap", "pairs")))


class ComposeError(Exception):
    """The text is valid for libyaml, but the builder rejects it or it exceeds a limit."""

    def __init__(self, kind: ProblemKind, start: int, end: int, message: str, hint: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.start = start
        self.end = end
        self.message = message
        self.hint = hint


@dataclass(slots=True)
class _OpenCollection:
    node: Node
    anchor: str | None
    count_before: int
    depth: int = 1
    column: int = 0  # of the key that is waiting for its value
    key: Node | None = None
    merged: set[str] | None = None  # keys merged with `<<`, which an explicit key may override


class Composer:
    def __init__(self, origin: Text, restore: dict[int, str]) -> None:
        self.origin = origin
        self.restore = restore
        self._reset([])

    def _reset(self, problems: list[ReadProblem]) -> None:
        self.root: Node | None = None
        self.last: Node | None = None  # the latest scalar, which a parser error often follows
        self.problems = problems
        self.suspects: list[Node] = []  # plain keys that may contain a full-width colon or space
        self._open: list[_OpenCollection] = []
        self._anchors: dict[str, tuple[Node, int, int] | None] = {}  # node, size, depth; None while open
        self._count = 0
        self._suspect_line_end = 0

    def compose(self, text: str) -> None:
        # js-yaml adds a final newline, which changes a block scalar at the end of the file.
        self._spelling = Respeller(self.origin, text if text.endswith(("\n", "\r")) else text + "\n")
        for _attempt in range(max(4, _RESPELL_BUDGET // max(len(text), 2000))):
            try:
                if self._parse(respell=True):
                    return
            except yaml.MarkedYAMLError as error:
                if not self._spelling.after(error):
                    raise
            self._reset(self._spelling.problems[:20])
        self._parse(respell=False)

    def _parse(self, respell: bool) -> bool:
        """False if the text was respelled on the way, and must be parsed again."""
        parser: Any = _LOADER(self._spelling.text)
        while (event := parser.get_event()) is not None:
            kind = type(event)
            if respell and getattr(event, "anchor", None) and self._misread_name(event):
                return False
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                self._begin(event, kind is yaml.MappingStartEvent)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._finish(event)
            elif kind is yaml.AliasEvent:
                self._alias(event)
            elif kind is yaml.DocumentStartEvent and self.root is not None:
                message = _("`---` starts a second YAML document, but the file must contain only one.")
                raise _error("syntax", event, message, _("Remove this line, or merge the two documents."))
        return True

    def _misread_name(self, event: Any) -> bool:
        """Respell a name that libyaml silently ends at `:` or `?`, where the builder reads on."""
        match = NAME.match(self._spelling.text, event.start_mark.index)
        if not match or match[2] == event.anchor:
            return False
        event.anchor = match[2]
        return self._spelling.name_at(match.start())

    def _grow(self, event: Any, size: int, depth: int) -> None:
        self._count += size
        if self._count > MAX_NODES:
            message = _(
                "The file contains more than {limit!s} values after its aliases are expanded.",
                limit=f"{MAX_NODES:,}",
            )
            hint = _("Use fewer values or fewer nested aliases.")
            raise _error("limit", event, message, hint)
        if len(self._open) + depth > MAX_DEPTH:
            raise _error("limit", event, *too_deep())

    def _scalar(self, event: Any) -> None:
        self._grow(event, 1, 0)
        raw = event.value.translate(self.restore) if self.restore else event.value
        style = event.style or ""
        if style in ("|", ">"):
            self._check_block_header(event)
        if event.tag:
            value = _tagged(event, raw)
        elif style:
            value = raw
        else:
            value = typed(raw)
        end = min(event.end_mark.index, len(self.origin.text))
        node = Node(value, self.origin, min(event.start_mark.index, end), end, style, raw)
        self.last = node
        if event.anchor:
            self._anchors[event.anchor] = (node, 1, 0)
        if self._open and self._open[-1].key is None:
            self._open[-1].column = event.start_mark.column
        self._attach(replace(node) if event.anchor else node, 0)

    def _check_block_header(self, event: Any) -> None:
        """Reject two mistakes in a block scalar's header that libyaml accepts and the builder does not."""
        if not (header := _BLOCK_HEADER.match(self._spelling.text, event.start_mark.index)):
            return
        at = header.start(1)
        column = at - line_bounds(header.string, at)[0]
        if header[2]:
            message = _("A comment needs a space before its `#`.")
            hint = _("Add a space before `#`.")
        elif self._open and self._open[-1].key and column <= self._open[-1].column:
            message = _("This value must be indented more than its key.")
            hint = _("Move it to the same line as its key.")
        else:
            return
        raise ComposeError("syntax", at, at + 1, message, hint)

    def _begin(self, event: Any, mapping: bool) -> None:
        self._grow(event, 1, 1)
        if event.tag not in _COLLECTION_TAGS:
            raise _unknown_tag(event)
        bracket = "{" if mapping else "["
        style = bracket if event.flow_style else ""
        node = Node({} if mapping else [], self.origin, event.start_mark.index, event.end_mark.index, style)
        self._open.append(_OpenCollection(node, event.anchor, self._count - 1))
        if event.anchor:
            self._anchors[event.anchor] = None

    def _finish(self, event: Any) -> None:
        done = self._open.pop()
        if done.node.style:
            done.node.end = max(done.node.end, event.end_mark.index)
        if done.anchor:
            self._anchors[done.anchor] = (done.node, self._count - done.count_before, done.depth)
        self._attach(done.node, done.depth)

    def _alias(self, event: Any) -> None:
        name = "*" + self._spelling.original(event.anchor)
        if event.anchor not in self._anchors:
            message = _("YAML reads {alias} as an alias, but there is no anchor with that name.", alias=name)
            raise _error("unquoted", event, message, _("If the value is text, put it in quotes."))
        if (target := self._anchors[event.anchor]) is None:
            message = _(
                "The alias {alias} is circular: it is inside the value that it refers to.", alias=name
            )
            raise _error("limit", event, message, _("Replace the alias with an explicit value."))
        node, size, depth = target
        self._grow(event, size, depth)
        self._attach(replace(node, start=event.start_mark.index, end=event.end_mark.index, style="*"), depth)

    def _attach(self, node: Node, depth: int) -> None:
        if not self._open:
            self.root = node
            return
        parent = self._open[-1]
        parent.node.end = max(parent.node.end, node.end)
        parent.depth = max(parent.depth, depth + 1)
        if isinstance(parent.node.value, list):
            node.key = None
            parent.node.value.append(node)
        elif parent.key is None:
            parent.key = node
            if not node.style and not node.raw.isascii() and self._on_a_new_line(node):
                self.suspects.append(node)
        else:
            node.key = parent.key
            parent.key = None
            self._store(parent, node.key, node)

    def _on_a_new_line(self, key: Node) -> bool:
        """Whether this is the first suspect on its line. Checking a suspect scans the whole line."""
        if key.start < self._suspect_line_end:
            return False
        found = _LINE_BREAK.search(self.origin.text, key.start)
        self._suspect_line_end = found.start() if found else len(self.origin.text)
        return True

    def _store(self, parent: _OpenCollection, key: Node, node: Node) -> None:
        entries = parent.node.entries
        if key.raw == "<<" and not key.style:
            self._merge(parent, node)
            return
        name = "[object Object]" if isinstance(key.value, list | dict) else js_string(key.value)
        if parent.merged and name in parent.merged:
            parent.merged.remove(name)
        elif name in entries and len(self.problems) < 20:
            line = entries[name].key_span.line
            message = _("Duplicate key {key}: it is already defined on line {line:d}.", key=name, line=line)
            self.problems.append(ReadProblem("duplicate-key", key.span, message, _("Remove one of the two.")))
        entries[name] = node

    def _merge(self, parent: _OpenCollection, node: Node) -> None:
        entries = parent.node.entries
        taken = parent.merged or set()
        parts = node.value if isinstance(node.value, list) else [node]
        for part in parts:
            if not isinstance(part.value, dict):
                message = _("`<<` can only merge mappings, but this value is not a mapping.")
                hint = _("Use an alias that refers to a mapping.")
                raise ComposeError("syntax", part.start, part.end, message, hint)
            fresh = {name: child for name, child in part.value.items() if name not in entries}
            entries.update(fresh)
            taken.update(fresh)
        parent.merged = taken


def _tagged(event: Any, raw: str) -> Scalar | list[Node] | dict[str, Node]:
    name = event.tag.removeprefix(_CORE)
    empty_values: dict[str, list[Node] | dict[str, Node] | None] = {"!": None, "seq": [], "map": {}}
    if not raw and not event.style and name in empty_values:
        return empty_values[name]
    if event.tag == "!" or name in ("str", "binary"):
        return raw
    if name not in _TAGGED:
        raise _unknown_tag(event)
    value = typed(raw)
    if type(value) not in _TAGGED[name] or (name in _TAG_MISMATCH and _TAG_MISMATCH[name].match(raw)):
        message = _("{value} is not a valid value for the tag {tag}.", value=raw, tag="!!" + name)
        raise _error("syntax", event, message, _("Remove the tag, or fix the value."))
    return value


def too_deep() -> tuple[str, str]:
    message = _("Values are nested more than {limit:d} levels deep.", limit=MAX_DEPTH)
    return message, _("Reduce the nesting. The builder has the same limit.")


def _unknown_tag(event: Any) -> ComposeError:
    message = _("YAML reads {tag} as a tag, but there is no such tag.", tag=event.tag)
    return _error("unquoted", event, message, _("If the value is text, put it in quotes."))


def _error(kind: ProblemKind, event: Any, message: str, hint: str) -> ComposeError:
    return ComposeError(kind, event.start_mark.index, event.end_mark.index, message, hint)
