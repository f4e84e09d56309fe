"""A server file, `ID.server.yml`: the REST API or stdio server that `lzcres serve` offers as tools."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.project import effects
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.schema import load_schema
from lzcres_cli.project.tree import FolderTree, Tree
from lzcres_cli.project.wording import Call

SUFFIX = ".server.yml"
# Holds the server files if the buildscript generates the content folder. The build copies them there.
SERVERS_FOLDER = "mcp-servers"
TOKEN_VARIABLE = "LZCRES_API_TOKEN"
RESERVED_NAMES = ("search_tools", "call_read_tool", "call_tool")
READ_METHODS = ("GET", "HEAD", "OPTIONS", "QUERY")
BODY_METHODS = ("POST", "PUT", "PATCH", "QUERY")
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
# Headers that say who is calling, or that change how the request is framed or routed.
_RESERVED_HEADER = re.compile(
    r"host|authorization|cookie|content-(type|length)|transfer-encoding|connection|upgrade|te|expect"
    r"|forwarded|proxy-.*|x-hc-.*|x-forwarded-.*|x-(http-)?method(-override)?|x-(original|rewrite)-url"
)
_SWITCH = re.compile(r"(?i)(?:en|dis)abled?")
_RECORDED_ROUTE = re.compile(r"(?:([A-Za-z*]+) )?(/.*)")
_OUR_KEYS = ("in", "as", "separator", "slashes", "empty")


class Credential(NamedTuple):
    """One entry of `auth`. Its value may contain `{token}` and `{user}`."""

    place: str  # `header` or `query`
    name: str
    value: str
    node: Node


class Argument(NamedTuple):
    name: str
    place: str  # a value of `in`
    key: str  # its name in the request
    schema: dict[str, Any]
    separator: str | None = None
    slashes: Literal["reject", "keep", "encode"] = "reject"  # in a path argument
    empty: bool = False  # whether a path argument may be empty


class Route(NamedTuple):
    method: str
    path: str


class Operation(NamedTuple):
    """A tool: one request to the API."""

    name: str
    method: str
    path: str
    description: str
    group: str
    keywords: list[str]
    pinned: bool
    enabled: bool
    read_only: bool
    destructive: bool
    media_type: str
    arguments: dict[str, Argument]
    required: list[str]


@dataclass
class ServerFile:
    """The values of a file, with defaults. It never raises: `rules.server` reports what is invalid."""

    document: Document

    @property
    def top(self) -> Node:
        return self.document.top

    def text(self, key: str) -> str:
        return _text(self.top.get(key))

    def number(self, key: str, default: float) -> float:
        node = self.top.get(key)
        return node.value if node and isinstance(node.value, int | float) else default

    def mapping(self, key: str) -> dict[str, str]:
        return {name: _text(node) for name, node in entries(self.top, key).items()}

    @property
    def command(self) -> list[str]:
        return _texts(self.top, "command")

    @property
    def requirements(self) -> list[str]:
        return _texts(self.top, "with")

    @property
    def credentials(self) -> list[Credential]:
        auth = self.top.get("auth")
        return [_credential(node) for node in (auth.items or [auth] if auth else []) if node.string]

    def uses(self, placeholder: str) -> bool:
        """Whether `auth` or `env` contains `{token}`, or `{user}`."""
        values = [*(each.value for each in self.credentials), *self.mapping("env").values()]
        return any(placeholder in value for value in values)

    @property
    def admins_only(self) -> bool:
        personal = not self.command and self.uses("{user}")
        return (self.text("access") or ("users" if personal else "admins")) != "users"

    @cached_property
    def operations(self) -> list[Operation]:
        """One for each item of `tools`, including those that are disabled."""
        excluded = set(self.excluded)
        return [_operation(node, excluded) for node in self.top.items_at("tools")]

    @property
    def excluded(self) -> list[Route]:
        """Routes of the API that are not tools, and that no argument may reach."""
        parts = (text.partition(" ") for text in _texts(self.top, "excluded"))
        return [Route(method, path) for method, _space, path in parts]

    @property
    def recorded_routes(self) -> list[Route]:
        """What `add mcp` recorded: the routes of tools that were since deleted, and `--exclude` patterns."""
        record = self.top.get("x-generated")
        texts = [*entries(record, "tools"), *_texts(record, "exclude")] if record else []
        matches = filter(None, map(_RECORDED_ROUTE.fullmatch, texts))
        tools = {(each.method, PLACEHOLDER.sub("{}", each.path)) for each in self.operations}
        routes = (Route((match[1] or "*").upper(), match[2]) for match in matches)
        return [route for route in routes if route not in tools]

    @property
    def charset(self) -> str:
        return self.text("charset") or "utf-8"

    @property
    def definitions(self) -> dict[str, Any]:
        return {name: node.plain() for name, node in entries(self.top, "$defs").items()}


def load(path: Path) -> ServerFile:
    return ServerFile(read_document(FolderTree(path.parent), path.name))


def server_files(tree: Tree, folder: str) -> Iterator[tuple[str, ServerFile]]:
    """Yield the id and content of each server file directly in a content folder."""
    for name in tree.listing(folder):
        if name.endswith(SUFFIX) and not name.startswith("."):
            path = f"{folder}/{name}" if folder else name
            yield name.removesuffix(SUFFIX), ServerFile(read_document(tree, path))


def is_switched_on(tool: Node) -> bool:
    return _flag(tool, "enabled", True)


def unclear_keys(tool: Node) -> list[Node]:
    """The values in a tool that are not understood. Any of them could be meant to turn it off."""
    known = tool_keys()
    found = [child for key, child in tool.entries.items() if key not in known and not key.startswith("x-")]
    if "enabled" in tool.entries and not tool.get("enabled"):
        found.append(tool.entries["enabled"])
    for argument in entries(tool, "arguments").values():  # a line that is indented too far
        found += [child for key, child in argument.entries.items() if _SWITCH.fullmatch(key)]
    return found


def tool_keys() -> Collection[str]:
    keys: dict[str, Any] = load_schema("server")["properties"]["tools"]["items"]["properties"]
    return keys


def is_charset(name: str) -> bool:
    try:
        b"a".decode(name, "ignore")  # also raises for a codec that is not for text, such as `zlib`
    except (LookupError, ValueError):
        return False
    return True


def is_reserved_header(name: str) -> bool:
    """Whether an argument may not set this header. Many frameworks read `_` as `-`."""
    return bool(_RESERVED_HEADER.fullmatch(name.lower().replace("_", "-")))


def definition_name(ref: str) -> str | None:
    """The entry of `$defs` that a `$ref` points to, or into."""
    match = re.match(r"#/\$defs/([^/]+)", unquote(ref))
    return match[1].replace("~1", "/").replace("~0", "~") if match else None


def entries(node: Node, key: str) -> dict[str, Node]:
    child = node.get(key)
    return child.entries if child else {}


def _text(node: Node | None) -> str:
    """A scalar as it was written, so that `1.10` stays `1.10`."""
    return "" if node is None or node.text is None else node.string or node.raw


def _texts(node: Node, key: str) -> list[str]:
    return [_text(item) for item in node.items_at(key)]


def _flag(node: Node, key: str, default: bool) -> bool:
    child = node.get(key)
    return child.value is True if child else default


def _credential(node: Node) -> Credential:
    text = _text(node).strip()
    if text.startswith("?"):
        name, _sign, value = text[1:].partition("=")
        return Credential("query", name, value, node)
    name, _sign, value = text.partition(":")
    return Credential("header", name.strip(), value.strip(), node)


def _operation(node: Node, excluded: set[Route]) -> Operation:
    method, path = _text(node.get("method")), _text(node.get("path"))
    placeholders = PLACEHOLDER.findall(path)
    declared = {
        name: _argument(name, child, method, placeholders)
        for name, child in entries(node, "arguments").items()
    }
    filled = {argument.key for argument in declared.values() if argument.place == "path"}
    implied = {
        key: Argument(key, "path", key, {"type": "string"}) for key in placeholders if key not in filled
    }
    arguments = implied | declared
    required = [name for name, argument in arguments.items() if argument.place == "path"]
    name = _text(node.get("name"))
    description = _text(node.get("description")).strip()
    schemas = {argument.key: argument.schema for argument in arguments.values()}
    read_only, destructive = _effects(node, Call(method, path, name, description, schemas))
    return Operation(
        name=name,
        method=method,
        path=path,
        description=description,
        group=_text(node.get("group")),
        keywords=_texts(node, "keywords"),
        pinned=_flag(node, "pinned", False),
        enabled=is_switched_on(node) and not unclear_keys(node) and (method, path) not in excluded,
        read_only=read_only,
        destructive=destructive,
        media_type=_text(node.get("body")) or "application/json",
        arguments=arguments,
        required=list(dict.fromkeys([*required, *_texts(node, "required")])),
    )


def _effects(node: Node, call: Call) -> tuple[bool, bool]:
    """Whether a tool is read-only, and whether it is destructive. Its words decide what it does not state."""
    looks_like_a_read = effects.only_reads(call)
    if _flag(node, "read_only", looks_like_a_read and not _flag(node, "destructive", False)):
        return True, False
    # If it writes although it looks like a read, nothing says what it writes.
    return False, _flag(node, "destructive", looks_like_a_read or effects.is_destructive(call))


def _argument(name: str, node: Node, method: str, placeholders: list[str]) -> Argument:
    key = _text(node.get("as")) or name
    usual = "path" if key in placeholders else "body" if method in BODY_METHODS else "query"
    schema = {word: child.plain() for word, child in node.entries.items() if word not in _OUR_KEYS}
    place = _text(node.get("in")) or usual
    if place == "path" and not schema.keys() - {"description"}:
        schema["type"] = "string"
    slashes = _slashes(node)
    # An empty path is the root folder, which is harmless only to read.
    empty = _flag(node, "empty", slashes == "keep" and method in ("GET", "HEAD"))
    return Argument(name, place, key, schema, node.text_at("separator"), slashes, empty)


def _slashes(node: Node) -> Literal["reject", "keep", "encode"]:
    if node.text_at("slashes") == "encode":
        return "encode"
    return "keep" if _flag(node, "slashes", False) else "reject"


def is_api_url(url: str) -> bool:
    """Whether this is an HTTP URL with a host, and without credentials, a query or a placeholder."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(valid) and "@" not in parts.netloc and url.isprintable() and not re.search(r"[ {}?#\\]", url)
