"""Turns an operation in a server file into an MCP tool."""

from collections.abc import Mapping

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.json_schema import walk
from lzcres_cli.mcp.protocol.files import FILE_SCHEMA
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.project.server_file import FIELDS_ARGUMENT
from lzcres_cli.project.server_file.argument import Argument
from lzcres_cli.project.server_file.operation import Operation, definition_name
from lzcres_cli.project.server_file.rest import RestFile

# What a method does, for documents that do not say.
_VERBS = {"GET": "get list", "POST": "create", "PUT": "update", "PATCH": "update", "DELETE": "delete"}


_FIELDS_SCHEMA = {
    "type": "array",
    "items": {"type": "string"},
    "description": 'The result has only its main fields. Name others as dotted paths, or pass ["*"] for all.',
}


def served_tool(operation: Operation, definitions: Mapping[str, JsonObject]) -> ServedTool:
    definition = {
        "name": operation.name,
        "description": operation.description or f"{operation.method} {operation.path}",
        "inputSchema": _input_schema(operation, definitions),
        "annotations": {"readOnlyHint": operation.read_only, "destructiveHint": operation.destructive},
    }
    return ServedTool(definition, operation.group, _keywords(operation), operation.pinned)


def absent_operations(file: RestFile) -> list[ServedTool]:
    """What a search needs to know about the operations that are off, or that `add mcp` skipped."""
    absent = []
    for each in file.operations:
        if not each.enabled:
            hints = {"readOnlyHint": each.read_only}
            definition = {"name": each.name, "description": each.description, "annotations": hints}
            absent.append(ServedTool(definition, each.group, _keywords(each), absence="off"))
    for name, description in file.skipped.items():
        absent.append(ServedTool({"name": name, "description": description}, absence="skipped"))
    return absent


def _keywords(operation: Operation) -> str:
    """Search reads the verb and the route from the end."""
    return " ".join([*operation.keywords, _VERBS.get(operation.method, ""), operation.path])


def _input_schema(operation: Operation, definitions: Mapping[str, JsonObject]) -> JsonObject:
    properties = {name: _offered(argument) for name, argument in operation.arguments.items()}
    if operation.fields:
        properties[FIELDS_ARGUMENT] = _FIELDS_SCHEMA
    schema: JsonObject = {"type": "object", "properties": properties}
    if required := [name for name in operation.required if not _has_implied_value(operation, name)]:
        schema["required"] = required
    if operation.open_body:
        schema["additionalProperties"] = True
    if definitions and (used := _used_definitions(schema, definitions)):
        schema["$defs"] = used
    return schema


def _has_implied_value(operation: Operation, name: str) -> bool:
    return name in operation.arguments and operation.arguments[name].implied is not None


def _offered(argument: Argument) -> JsonObject:
    if not argument.takes_files:
        return argument.schema
    schema = {"type": "array", "items": FILE_SCHEMA} if "items" in argument.schema else FILE_SCHEMA
    return schema | {"description": argument.schema.get("description") or "A file."}


def _used_definitions(schema: JsonObject, definitions: Mapping[str, JsonObject]) -> dict[str, JsonObject]:
    used: dict[str, JsonObject] = {}
    pending = [schema]
    while pending:
        for _path, each in walk(pending.pop()):
            name = definition_name(each["$ref"]) if "$ref" in each else None
            if name is not None and name not in used:
                used[name] = definitions[name]
                pending.append(used[name])
    return used
