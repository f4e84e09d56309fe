"""An argument of a REST tool, and its place in the request."""

import re
from typing import Literal, NamedTuple

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.server_file import values

BODY_METHODS = ("POST", "PUT", "PATCH", "QUERY")
# Headers that say who is calling, or that change how the request is framed or routed.
_RESERVED_HEADER = re.compile(
    r"host|authorization|cookie|content-(type|length)|transfer-encoding|connection|upgrade|te|expect"
    r"|forwarded|proxy-.*|x-hc-.*|x-forwarded-.*|x-(http-)?method(-override)?|x-(original|rewrite)-url"
)
_OUR_KEYS = ("in", "as", "separator", "slashes", "colons", "empty")  # the rest is the JSON Schema

Slashes = Literal["reject", "keep", "encode"]


class Argument(NamedTuple):
    name: str
    place: str  # a value of `in`, or `send`
    key: str  # its name in the request
    schema: JsonObject
    separator: str | None = None
    # These apply in a path.
    slashes: Slashes = "reject"
    colons: bool | None = None  # whether it may end in `:word`; None leaves that to its words
    empty: bool = False

    @property
    def in_body(self) -> bool:
        return self.place in ("body", "whole-body", "send")

    @property
    def implied(self) -> object:
        """What a required argument is if it is not given: its only choice, or its default. Else None."""
        choices = self.schema.get("enum")
        if isinstance(choices, list) and len(choices) == 1:
            return choices[0]
        return self.schema.get("const", self.schema.get("default"))

    @property
    def takes_files(self) -> bool:
        """Whether it is a file, or a list of them."""
        items = self.schema.get("items")
        return "binary" in (self.schema.get("format"), isinstance(items, dict) and items.get("format"))


def read_argument(name: str, node: Node, method: str, placeholders: list[str], sent: set[str]) -> Argument:
    key = values.text(node, "as") or name
    place = values.text(node, "in") or usual_place(method, key in placeholders)
    if name in sent and place != "path":
        place = "send"
    schema = {word: child.plain() for word, child in node.entries.items() if word not in _OUR_KEYS}
    if place == "path" and schema.keys() <= {"description"}:
        schema["type"] = "string"
    slashes = _slashes(node)
    return Argument(
        name=name,
        place=place,
        key=key,
        schema=schema,
        separator=node.text_at("separator"),
        slashes=slashes,
        colons=values.flag(node, "colons", False) if node.get("colons") else None,
        # An empty path is the root folder, which is harmless only to read.
        empty=values.flag(node, "empty", slashes == "keep" and method in ("GET", "HEAD")),
    )


def usual_place(method: str, has_placeholder: bool) -> str:
    """Where an argument without `in` goes."""
    if has_placeholder:
        return "path"
    return "body" if method in BODY_METHODS else "query"


def header_form(name: str) -> str:
    """The same for two spellings of a header. Many frameworks read `_` as `-`."""
    return name.lower().replace("_", "-")


def is_reserved_header(name: str) -> bool:
    """Whether an argument may not set this header."""
    return bool(_RESERVED_HEADER.fullmatch(header_form(name)))


def _slashes(node: Node) -> Slashes:
    if node.text_at("slashes") == "encode":
        return "encode"
    return "keep" if values.flag(node, "slashes", False) else "reject"
