"""Converts a tool's input schema to function parameters that model APIs accept.

One unsupported schema makes an API reject the whole request. The result may allow more than the
original, which is safe because the server still validates the arguments.
"""

import json
from typing import Any

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.json_schema import (
    COMBINATORS,
    Resolver,
    implied_type,
    invalid_keywords,
    properties_of,
    subschemas,
    types_of,
    value_schemas,
    walk,
)
from lzcres_cli.mcp.protocol.names import argument_names
from lzcres_cli.mcp.protocol.patterns import is_portable


def parameters(schema: JsonObject) -> JsonObject:
    """Return a copy with invalid keywords removed and every argument listed under `properties`."""
    root = json.loads(json.dumps(schema))  # unlike deepcopy, this also separates shared objects
    for _path, each in walk(root):
        _repair(each)
    for _path, each in value_schemas(root):
        # Only listed values prove a type: `minLength` alone still allows a number.
        if each.keys() & {"enum", "const"} and (implied := implied_type(each)):
            each.setdefault("type", implied)
        if each is not root and types_of(each) and "object" not in types_of(each):
            each.pop("properties", None)
            each.pop("required", None)
    for _path, each in walk(root):
        if "array" in types_of(each):
            each.setdefault("items", {})
    own = properties_of(root)
    variants: dict[str, list[Any]] = {}
    for branch in Resolver(root).branches(root):
        for name, variant in properties_of(branch).items():
            if name not in own and variant not in variants.setdefault(name, []):
                variants[name].append(variant)
    merged = {name: {"anyOf": found} if len(found) > 1 else found[0] for name, found in variants.items()}
    rest = {key: value for key, value in root.items() if key not in (*COMBINATORS, "$ref", "enum", "not")}
    return {**rest, "type": "object", "properties": own | merged}


def _repair(schema: JsonObject) -> None:
    # Removing a keyword inside `not` or `if` could make the schema stricter, so remove the whole condition.
    for condition in ("not", "if"):
        if any(_unusable_keywords(each) for _path, each in walk(schema.get(condition))):
            del schema[condition]
    for keyword, value in schema.items():
        for key, child in subschemas(keyword, value):
            if not isinstance(child, dict | bool):
                value[key] = {}
    for keyword in _unusable_keywords(schema):
        del schema[keyword]


def _unusable_keywords(schema: JsonObject) -> list[str]:
    """Return the keywords with a value that an API rejects, such as the `"required": null` of Go servers."""
    invalid = invalid_keywords(schema)
    if isinstance(schema.get("items"), list):
        del invalid["items"]  # valid in draft 7
    if isinstance(pattern := schema.get("pattern"), str) and not is_portable(pattern):
        invalid["pattern"] = ""
    if isinstance(values := schema.get("enum"), list) and (not values or "" in values):
        invalid["enum"] = ""
    return [key for key, value in schema.items() if key in invalid or not _is_json(key, value)]


def _is_json(keyword: str, value: object) -> bool:
    """Return False for data that contains `Infinity` or `NaN`, which cannot be sent as JSON."""
    if any(path for path, _schema in walk({keyword: value})):
        return True  # it contains subschemas, which are checked separately
    try:
        json.dumps(value, allow_nan=False)
    except ValueError:
        return False
    return True


def with_legal_names(schema: JsonObject) -> tuple[JsonObject, dict[str, str]]:
    """Rename the arguments in a result of `parameters` whose names model APIs reject.

    Also returns the original of each name, with which to restore the arguments of a call.
    """
    names = argument_names(properties_of(schema))
    renamed = schema | {"properties": {names[name]: each for name, each in properties_of(schema).items()}}
    if "required" in schema:
        renamed["required"] = [names.get(name, name) for name in schema["required"]]
    return renamed, {legal: name for name, legal in names.items()}
