"""A tool of a REST API: one item of `tools`."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.schema import load_schema
from lzcres_cli.project.server_file import values
from lzcres_cli.project.server_file.argument import Argument, read_argument
from lzcres_cli.project.server_file.meaning.effects import is_destructive, only_reads
from lzcres_cli.project.server_file.meaning.wording import Call
from lzcres_cli.project.server_file.send import arguments_in

RESERVED_NAMES = ("search_tools", "call_read_tool", "call_tool")
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_SWITCH = re.compile(r"(?i)(?:en|dis)abled?")


class Route(NamedTuple):
    method: str
    path: str

    @classmethod
    def parse(cls, text: str) -> Self:
        method, _space, path = text.partition(" ")
        return cls(method, path)

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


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
    base: str | None = None  # replaces the path of `api`
    send: Any = None
    ok: Any = None
    fields: tuple[str, ...] = ()
    open_body: bool = False  # arguments that it does not declare are fields of the body

    @property
    def route(self) -> Route:
        return Route(self.method, self.path)

    @property
    def wording(self) -> Call:
        return _wording(self.route, self.name, self.description, self.arguments)


def read_operation(node: Node, excluded: Collection[Route], default_ok: Node | None) -> Operation:
    route = Route(values.text(node, "method"), values.text(node, "path"))
    name = values.text(node, "name")
    description = values.text(node, "description").strip()
    arguments = _arguments(node, route)
    in_path = [each.name for each in arguments.values() if each.place == "path"]
    read_only, destructive = _effects(node, _wording(route, name, description, arguments))
    send = node.get("send")
    ok = node.get("ok") or default_ok
    return Operation(
        name=name,
        method=route.method,
        path=route.path,
        description=description,
        group=values.text(node, "group"),
        keywords=values.texts(node, "keywords"),
        pinned=values.flag(node, "pinned", False),
        enabled=is_switched_on(node) and not unclear_keys(node) and route not in excluded,
        read_only=read_only,
        destructive=destructive,
        media_type=values.text(node, "body") or _usual_media_type(arguments),
        arguments=arguments,
        required=list(dict.fromkeys(in_path + values.texts(node, "required"))),
        base=node.text_at("base"),
        send=send.plain() if send else None,
        ok=ok.plain() if ok else None,
        fields=tuple(values.texts(node, "fields")),
        open_body=values.flag(node, "open_body", False),
    )


def _usual_media_type(arguments: dict[str, Argument]) -> str:
    places = {each.place for each in arguments.values() if each.takes_files}
    if "whole-body" in places:
        return "application/octet-stream"
    return "multipart/form-data" if "body" in places else "application/json"


def is_switched_on(tool: Node) -> bool:
    return values.flag(tool, "enabled", True)


def unclear_keys(tool: Node) -> list[Node]:
    """The values in a tool that are not understood. Any of them could be meant to turn it off."""
    known = tool_keys()
    found = [child for key, child in tool.entries.items() if key not in known and not key.startswith("x-")]
    if "enabled" in tool.entries and not tool.get("enabled"):
        found.append(tool.entries["enabled"])
    for argument in values.entries(tool, "arguments").values():  # a line that is indented too far
        found += [child for key, child in argument.entries.items() if _SWITCH.fullmatch(key)]
    return found


def tool_keys() -> list[str]:
    return list(load_schema("server")["properties"]["tools"]["items"]["properties"])


def definition_name(ref: str) -> str | None:
    """The entry of `$defs` that a `$ref` points to, or into."""
    match = re.match(r"#/\$defs/([^/]+)", unquote(ref))
    return match[1].replace("~1", "/").replace("~0", "~") if match else None


def _arguments(node: Node, route: Route) -> dict[str, Argument]:
    """The declared arguments, and one for each placeholder of the path that none of them fills."""
    placeholders = PLACEHOLDER.findall(route.path)
    sent = arguments_in(node.get("send"))
    declared = {
        name: read_argument(name, child, route.method, placeholders, sent)
        for name, child in values.entries(node, "arguments").items()
    }
    filled = {argument.key for argument in declared.values() if argument.place == "path"}
    implied = {
        key: Argument(key, "path", key, {"type": "string"}) for key in placeholders if key not in filled
    }
    return implied | declared


def _wording(route: Route, name: str, description: str, arguments: dict[str, Argument]) -> Call:
    schemas = {argument.key: argument.schema for argument in arguments.values()}
    return Call(route.method, route.path, name, description, schemas)


def _effects(node: Node, call: Call) -> tuple[bool, bool]:
    """Whether a tool is read-only, and whether it is destructive. Its words decide what it does not state."""
    looks_like_a_read = only_reads(call)
    says_destructive = values.flag(node, "destructive", False)
    if values.flag(node, "read_only", looks_like_a_read and not says_destructive):
        return True, False
    if node.get("destructive"):
        return False, says_destructive
    # If it writes although it looks like a read, nothing says what it writes.
    return False, looks_like_a_read or is_destructive(call)
