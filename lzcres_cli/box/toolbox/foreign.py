"""Reads the search front of a provider that does not give its whole list."""

import re
import unicodedata

from lzcres_cli.core import jsontext
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.json_schema import properties_of
from lzcres_cli.mcp.protocol.fronts import CALL_TOOL, FRONT_TOOLS, SEARCH_TOOL, Call, role, scope
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.mcp.server.toolset import DEFAULT_MATCHES, MAX_MATCHES, search_definitions

_OURS = dict(zip(FRONT_TOOLS, search_definitions(None, ""), strict=True))
_LIST_KEYS = ("tools", "results", "result", "matches")


def honest(definition: JsonObject) -> JsonObject:
    """A front's definition, without a claim to be harmless that we cannot hold it to."""
    if role(definition["name"]) == CALL_TOOL or not _is_understood(definition):
        return definition | {"annotations": _OURS[CALL_TOOL]["annotations"]}
    return definition


def _is_understood(definition: JsonObject) -> bool:
    properties = at(definition, "inputSchema", "properties")
    names_a_tool = not isinstance(properties, dict) or not properties or "name" in properties
    return role(definition["name"]) == SEARCH_TOOL or names_a_tool


def restricted(definition: JsonObject) -> JsonObject | None:
    """A front's definition in our words, since its own may list tools. None if we cannot check its calls."""
    if not _is_understood(definition):
        return None
    kind = str(role(definition["name"]))
    ours = _OURS[kind]
    given = definition.get("inputSchema")
    schema = given if isinstance(given, dict) else {}
    properties = properties_of(schema)
    if kind == SEARCH_TOOL:
        kept = {name: _without_prose(each) for name, each in properties.items()}
        schema = {"type": "object", "properties": kept, "required": schema.get("required") or []}
    else:
        schema = ours["inputSchema"]
        if at(properties, "arguments", "type") == "string":
            encoded = {"arguments": {"type": "string", "description": "The arguments, as JSON."}}
            schema = schema | {"properties": schema["properties"] | encoded}
    return {
        "name": definition["name"],
        "description": ours["description"].strip(),
        "inputSchema": schema,
        "annotations": honest(definition).get("annotations") or {},
    }


def _without_prose(schema: object) -> JsonObject:
    keys = ("type", "minimum", "maximum", "default")
    return {key: at(schema, key) for key in keys if at(schema, key) is not None}


def is_plain(name: str) -> bool:
    return bool(re.fullmatch(r"[\w-]+([.:][\w-]+)*", name))


def spellings(name: str) -> set[str]:
    """The names that a lenient server might take this one for."""
    own = unicodedata.normalize("NFKC", name.removeprefix(scope(name)))
    snake_case = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", own)
    return {form.lower().replace("-", "_") for form in (name, own, snake_case)}


def widened(search: Call, definition: JsonObject) -> tuple[Call, int | None]:
    """A search for more tools, since some will be hidden, and the number that the model asked for."""
    declared = at(definition, "inputSchema", "properties", "limit")
    wanted = search.arguments.get("limit", at(declared, "default") or DEFAULT_MATCHES)
    most = at(declared, "maximum") or MAX_MATCHES
    if declared is None or not isinstance(wanted, int) or not isinstance(most, int) or not 0 < wanted < most:
        return search, None
    return Call(search.name, search.arguments | {"limit": most}), wanted


def found_tools(result: JsonObject) -> list[JsonObject] | None:
    """The tools in a search result, or None if it has any other form."""
    if result.get("isError"):
        return None
    tools = _tools_in(result.get("structuredContent"))
    content = result.get("content")
    if tools is None and isinstance(content, list) and len(content) == 1:
        try:
            return _tools_in(jsontext.loads(str(at(content[0], "text"))))
        except ValueError:
            return None
    return tools


def _tools_in(value: object) -> list[JsonObject] | None:
    for each in (value, *(at(value, key) for key in _LIST_KEYS)):
        if isinstance(each, list) and all(isinstance(at(tool, "name"), str) for tool in each):
            return each
    return None
