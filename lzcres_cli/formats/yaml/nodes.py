"""YAML values with their source positions."""

from dataclasses import dataclass, field
from typing import Any

from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.source import Edit, Source, Span, Text
from lzcres_cli.formats.values import Place
from lzcres_cli.formats.yaml.scalars import Scalar, js_string


@dataclass(slots=True, eq=False)
class Node:
    """A YAML value. Accessors return an empty result for other types, so rules need no type checks."""

    value: "Scalar | list[Node] | dict[str, Node]"
    origin: Text
    start: int
    end: int
    style: str = ""  # a quote, `|` or `>`; `[` or `{` for flow style; `*` for an alias; else empty
    raw: str = ""  # a scalar's text before it was typed
    key: "Node | None" = None

    @property
    def span(self) -> Span:
        return self.origin.span(self.start, self.end)

    @property
    def key_span(self) -> Span:
        return (self.key or self).span

    @property
    def entries(self) -> "dict[str, Node]":
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> "list[Node]":
        return self.value if isinstance(self.value, list) else []

    @property
    def string(self) -> str | None:
        return self.value if isinstance(self.value, str) else None

    @property
    def text(self) -> str | None:
        """A non-null scalar as the builder would print it, or None."""
        return None if self.value is None or isinstance(self.value, list | dict) else js_string(self.value)

    @property
    def is_flow(self) -> bool:
        return self.style in ("[", "{")

    @property
    def is_block_scalar(self) -> bool:
        return self.style in ("|", ">")

    def child(self, key: str | int) -> "Node | None":
        """An entry or an item, even if it is null."""
        if isinstance(key, str):
            return self.entries.get(key)
        return self.items[key] if 0 <= key < len(self.items) else None

    def place_of(self, node: "Node") -> Place | None:
        """The keys and indexes that lead from here to `node`."""
        if node is self:
            return ()
        children: list[tuple[str | int, Node]] = [*self.entries.items(), *enumerate(self.items)]
        for key, child in children:
            if (below := child.place_of(node)) is not None:
                return (key, *below)
        return None

    def get(self, *keys: str) -> "Node | None":
        """The value under these keys, unless it is absent or null."""
        node = self
        for key in keys:
            if (child := node.entries.get(key)) is None or child.value is None:
                return None
            node = child
        return node

    def text_at(self, *keys: str) -> str | None:
        node = self.get(*keys)
        return node.text if node else None

    def items_at(self, *keys: str) -> "list[Node]":
        node = self.get(*keys)
        return node.items if node else []

    def entries_at(self, *keys: str) -> "dict[str, Node]":
        node = self.get(*keys)
        return node.entries if node else {}

    def plain(self) -> Any:
        """The value as dicts, lists and scalars."""
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    @property
    def verbatim(self) -> bool:
        """Whether the value is written literally in the file, not through an alias, variable or template."""
        return self.style != "*" and self.span.text == self.origin.text[self.start : self.end]

    def rewrite(self, text: str) -> tuple[Edit, ...]:
        """The edit that replaces this value with `text`, if that is safe."""
        safe = self.verbatim and not self.is_block_scalar and not self.span.text.startswith(("&", "!"))
        return (self.span.replace(text),) if safe else ()


@dataclass(slots=True)
class Document:
    """A YAML file. If it has a typo with a known fix, `root` is parsed from the fixed text."""

    path: str
    source: Source | None = None
    root: Node | None = None
    problems: list[ReadProblem] = field(default_factory=list)

    @property
    def errors(self) -> list[ReadProblem]:
        """The problems that make the build fail."""
        return [problem for problem in self.problems if problem.kind not in ("portability", "template")]

    @property
    def top(self) -> Node:
        """The root, or an empty placeholder if the file did not parse."""
        return self.root or Node(None, self.source or Source(self.path, ""), 0, 0)

    def plain(self) -> Any:
        """The value as dicts, lists and scalars. An empty file is an empty mapping."""
        return {} if self.top.value is None else self.top.plain()
