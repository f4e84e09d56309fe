"""Converts OpenAPI schemas to JSON Schemas that model APIs accept.

The result has no `$ref`, and may allow more than the original: documents are often wrong, and the API
validates each request anyway.
"""

import re
from typing import Any

from lzcres_cli.author.openapi.document import (
    ApiDocument,
    MissingTarget,
    is_true,
    mapping,
    prose,
    sequence,
    string,
)
from lzcres_cli.core import jsontext
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.patterns import is_portable

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,),
    "array": (), "object": (),
}  # fmt: skip
_ALIASES = {
    "int": "integer", "long": "integer", "int32": "integer", "int64": "integer", "float": "number",
    "double": "number", "bool": "boolean", "str": "string", "file": "string",
    "list": "array", "dict": "object",
}  # fmt: skip
_FORMATS = ("date", "date-time", "time", "duration", "email", "uri", "uuid")
_BOUNDS = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
}
_MAX_ENUM = 60
_MAX_PARTS = 50
_MAX_DESCRIPTION = 240


class TooLarge(Exception):
    """The nested schemas exceed the converter's budget."""


def any_value() -> JsonObject:
    """A schema for any value. Some model APIs reject a schema without a type."""
    branches: list[JsonObject] = [{"type": name} for name in ("string", "number", "boolean", "object")]
    return {"anyOf": [*branches, {"type": "array", "items": {}}]}


def flatten(document: ApiDocument, value: object) -> JsonObject:
    """Resolve a schema and merge its `allOf` parts, and a choice that has only one real branch."""
    merged: JsonObject = {}
    properties: JsonObject = {}
    required: list[Any] = []
    pending = [value]
    for _part in range(_MAX_PARTS):  # also ends a cycle
        if not pending:
            break
        try:
            part = dict(document.resolve(pending.pop(0)))
        except MissingTarget:
            continue
        pending += sequence(part.pop("allOf", None))
        choices = sequence(part.pop("oneOf", None)) + sequence(part.pop("anyOf", None))
        real = [choice for choice in choices if mapping(choice).get("type", "") not in ("null", None)]
        if len(real) < len(choices) or "null" in sequence(part.get("type")) or part.get("x-nullable"):
            part["nullable"] = True
        if len(real) == 1:
            pending += real
        elif real:
            part["anyOf"] = real
        properties |= {k: v for k, v in mapping(part.get("properties")).items() if k not in properties}
        required += sequence(part.get("required"))
        merged = part | merged
    # Swagger authors often write `required: true` on the property itself.
    required += [name for name, field in properties.items() if is_true(mapping(field).get("required"))]
    return merged | {"properties": properties, "required": required}


def infer_types(schema: JsonObject) -> list[str]:
    """The types of a flattened schema, inferred from its other keywords if it names none."""
    written = [string(name).lower() for name in sequence(schema.get("type")) or [schema.get("type")]]
    if named := [kind for name in written if (kind := _ALIASES.get(name, name)) in _TYPES]:
        return list(dict.fromkeys(named))
    if schema["properties"] or "additionalProperties" in schema:
        return ["object"]
    if "items" in schema:
        return ["array"]
    values = sequence(schema.get("enum")) or [schema.get("const")]
    types = {float if isinstance(each, float) else type(each) for each in values}
    return [kind for kind, classes in _TYPES.items() if types <= set(classes)][:1]


def is_file(document: ApiDocument, schema: JsonObject) -> bool:
    """Whether a flattened schema is a file or a list of files."""
    return any(
        each.get("type") == "file"
        or each.get("format") in ("binary", "file")
        or (_is_binary(string(each.get("contentMediaType"))) and "contentEncoding" not in each)
        for each in (schema, flatten(document, schema.get("items")))
    )


def _is_binary(media_type: str) -> bool:
    return bool(media_type) and not re.search("^text/|json|xml|yaml|jwt", media_type)


def is_open(schema: JsonObject) -> bool:
    """Whether a flattened schema says that an object may have more fields than it lists."""
    has_subtypes = "discriminator" in schema or "anyOf" in schema
    return has_subtypes or schema.get("additionalProperties", False) is not False


def writable_fields(document: ApiDocument, schema: JsonObject) -> dict[str, JsonObject]:
    """The flattened properties of a flattened schema, without those that only responses have."""
    fields = {name: flatten(document, field) for name, field in schema["properties"].items()}
    return {name: field for name, field in fields.items() if field.get("readOnly") is not True}


class Converter:
    """Converts the schemas of one tool. Below `depth` levels, and in a cycle, an object has no fields."""

    def __init__(self, document: ApiDocument, depth: int, budget: int) -> None:
        self._document = document
        self._depth = depth
        self._budget = budget

    def convert(
        self, schema: JsonObject, keep_null: bool = False, parents: tuple[object, ...] = ()
    ) -> JsonObject:
        """Convert a flattened schema. Without `keep_null`, a nullable value is offered without null."""
        self._budget -= bool(parents)
        if self._depth and self._budget < 0:
            raise TooLarge
        fields = tuple(schema["properties"])
        expand = len(parents) < self._depth and not (fields and fields in parents)
        parents = (*parents, fields)
        branches = [self._typed(kind, schema, expand, parents) for kind in infer_types(schema)]
        if "anyOf" in schema and not fields:
            choices = [flatten(self._document, choice) for choice in schema["anyOf"][:_MAX_PARTS]]
            if expand and all(infer_types(choice) for choice in choices):
                branches = [self.convert(choice, parents=parents) for choice in choices]
            elif not branches and all(infer_types(choice) for choice in choices):
                branches = [_outline(kind) for choice in choices for kind in infer_types(choice)]
        branches = [each for index, each in enumerate(branches) if each not in branches[:index]]
        branches = branches or any_value()["anyOf"]
        if keep_null and schema.get("nullable") is True:
            branches.append({"type": "null"})
        result = branches[0] if len(branches) == 1 else {"anyOf": branches}
        if description := prose(schema.get("description"), _MAX_DESCRIPTION):
            result["description"] = description
        return result

    def _typed(self, kind: str, schema: JsonObject, expand: bool, parents: tuple[object, ...]) -> JsonObject:
        result = _outline(kind) | _constraints(kind, schema)
        if kind == "array":
            items = flatten(self._document, schema.get("items"))
            kinds = infer_types(items)
            if (expand and (kinds or "anyOf" in items)) or (len(kinds) == 1 and _TYPES[kinds[0]]):
                result["items"] = self.convert(items, parents=parents)
            elif len(kinds) == 1:
                result["items"] = _outline(kinds[0])
        elif kind == "object" and expand:
            fields = writable_fields(self._document, schema)
            required = [name for name in fields if name in schema["required"]]
            if fields:
                result["properties"] = {
                    name: self.convert(field, name in required, parents) for name, field in fields.items()
                }
            elif infer_types(values := flatten(self._document, schema.get("additionalProperties"))):
                result["additionalProperties"] = self.convert(values, parents=parents)
            if fields and is_open(schema):
                result["additionalProperties"] = True
            if required:
                result["required"] = required
        return result


def _outline(kind: str) -> JsonObject:
    return {"type": kind, "items": {}} if kind == "array" else {"type": kind}


def _as_kind(kind: str, value: Any) -> Any:
    """A scalar in the type that the schema states. Documents often quote numbers, and leave texts bare."""
    if kind == "string" and isinstance(value, bool | int | float):
        return jsontext.compact(value)
    if kind in ("integer", "number") and re.fullmatch(r"-?[0-9]{1,9}(\.0+)?", str(value)):
        return int(float(value))
    if kind == "boolean" and value in ("true", "false"):
        return value == "true"
    return float(value) if isinstance(value, float) else value


def _constraints(kind: str, schema: JsonObject) -> JsonObject:
    def fits(value: Any, classes: tuple[type, ...] = _TYPES[kind]) -> bool:
        if type(value) not in classes:
            return False
        if isinstance(value, str):
            return 0 < len(value) <= 100 and value.isprintable()
        return bool(abs(value) < 2**31 - 1)  # larger bounds only name the type

    result: JsonObject = {}
    written = sequence(schema.get("enum")) or [schema.get("const")]
    values = [_as_kind(kind, each) for each in written if each is not None]
    if 0 < len(values) <= _MAX_ENUM and all(map(fits, values)):
        result["enum"] = list(dict.fromkeys(values))
    if kind == "string" and schema.get("format") in _FORMATS:
        result["format"] = schema["format"]
    if kind == "string" and fits(pattern := schema.get("pattern")) and _is_usable(string(pattern)):
        result["pattern"] = pattern
    for bound in _BOUNDS.get(kind, ()):
        is_size = bound not in ("minimum", "maximum")
        value = _as_kind("integer" if is_size else kind, schema.get(bound))
        if (fits(value, (int,)) and value > 0) if is_size else fits(value):
            result[bound] = value
    default = _as_kind(kind, schema.get("default"))
    if fits(default) and default in result.get("enum", [default]):
        result["default"] = default
    return result


def _is_usable(pattern: str) -> bool:
    """Whether a pattern is portable, and has no repeated group, which could take exponential time."""
    return is_portable(pattern) and not re.search(r"\)[*+{]|^/", pattern)
