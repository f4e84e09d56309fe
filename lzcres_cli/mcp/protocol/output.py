"""Checks whether the TypeScript SDK can compile a tool's `outputSchema`."""

import re
from collections.abc import Iterator
from typing import Any

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.json_schema import COMBINATORS, TYPES, Resolver, SchemaPath, types_of, walk
from lzcres_cli.mcp.protocol.javascript import javascript_error

_LIMITS = [end + what for end in ("min", "max") for what in ("imum", "Length", "Items", "Properties")]
_SCHEMAS = (
    "additionalProperties",
    "additionalItems",
    "contains",
    "propertyNames",
    "not",
    "if",
    "then",
    "else",
)
_MAPS = ("properties", "patternProperties", "dependencies")
# The JSON types that Ajv, the TypeScript SDK's validator, requires of each keyword. It reads draft 7.
_AJV_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys((*_LIMITS, "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), (int, float)),
    **dict.fromkeys(("pattern", "format", "$ref"), (str,)),
    **dict.fromkeys(("required", "enum", *COMBINATORS), (list,)),
    **dict.fromkeys(("uniqueItems", "nullable"), (bool,)),
    **dict.fromkeys(_MAPS, (dict,)),
    **dict.fromkeys(_SCHEMAS, (dict, bool)),
    "items": (dict, bool, list),
    "type": (str, list),
    "id": (),
}


def has_unknown_dialect(root: JsonObject) -> bool:
    """Return whether `$schema` names a draft that version 2 of the TypeScript SDK does not support."""
    known = r"https?://json-schema\.org/(draft-0[67]|draft/2019-09|draft/2020-12)/schema#?"
    dialect = root.get("$schema")
    return isinstance(dialect, str) and not re.fullmatch(known, dialect)


def compile_errors(root: JsonObject) -> Iterator[SchemaPath]:
    """Yield the path of each keyword that the TypeScript SDK cannot compile. It skips unused definitions."""
    resolver = Resolver(root)
    paths = {id(schema): path for path, schema in walk(root)}
    queue = [root]
    seen = {id(root)}
    for schema in queue:
        path = paths.get(id(schema), ())
        for keyword, value in schema.items():
            if not _compiles(schema, keyword, value):
                yield (*path, keyword)
        children = list(_compiled_children(schema))
        if isinstance(reference := schema.get("$ref"), str):
            target = resolver.resolve(reference)
            children.append(target)
            if target is None and "json-schema.org/draft-07/schema" not in reference:
                yield (*path, "$ref")
        for child in children:
            if isinstance(child, dict) and id(child) not in seen:
                seen.add(id(child))
                queue.append(child)


def _compiled_children(schema: JsonObject) -> Iterator[object]:
    unused = set() if isinstance(schema.get("items"), list) else {"additionalItems"}
    if "if" not in schema or not (schema.get("then") or schema.get("else")):
        unused |= {"if", "then", "else"}
    for keyword, value in schema.items():
        if keyword in _MAPS and isinstance(value, dict):
            yield from value.values()
        elif keyword in (*COMBINATORS, *_SCHEMAS, "items") and keyword not in unused:
            yield from _as_list(value)


def _compiles(schema: JsonObject, keyword: str, value: Any) -> bool:
    kind = float if isinstance(value, float) else type(value)  # also for an exact number
    if keyword in _AJV_TYPES and kind not in _AJV_TYPES[keyword]:
        return False
    match keyword:
        case "type":
            return not value or all(name in TYPES for name in _as_list(value))
        case "enum":
            return bool(value)
        case "nullable":
            return bool(types_of(schema)) and (value or "null" not in types_of(schema))
        case "pattern":
            return not javascript_error(value)
        case "patternProperties" if any(value.values()) and any(map(javascript_error, value)):
            return False
    if keyword in _MAPS:
        return None not in value.values()
    return not (keyword in (*COMBINATORS, "items") and isinstance(value, list) and None in value)


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
