"""Walks a JSON Schema, resolves its references and checks its keywords.

The jsonschema library is not used here because it is too slow to import on every probe.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from lzcres_cli.core.jsontext import JsonObject

SchemaPath = tuple[str, ...]

TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
COMBINATORS = ("anyOf", "oneOf", "allOf")
# Keywords whose value is a schema, a list of schemas, or a mapping from names to schemas.
_SINGLE = (
    "items", "additionalProperties", "contains", "propertyNames", "not", "if", "then", "else",
    "unevaluatedItems", "unevaluatedProperties", "contentSchema",
)  # fmt: skip
_LISTS = (*COMBINATORS, "prefixItems")
_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_CONDITIONS = ("not", "if", "then", "else", "contains", "propertyNames", "dependentSchemas")
_TYPE_KEYWORDS = {
    "object": {"properties", "additionalProperties"},
    "array": {"items", "prefixItems"},
    "string": {"pattern", "minLength", "maxLength"},
    "number": {"minimum", "maximum"},
}


def walk(schema: object, path: SchemaPath = ()) -> Iterator[tuple[SchemaPath, JsonObject]]:
    """Yield a schema and all its subschemas, parents first. References are not followed.

    Defaults and examples are data, so they are skipped. The caller may edit a yielded schema in place.
    """
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword, value in schema.items():
        if members := subschemas(keyword, value):
            for key, child in members:
                yield from walk(child, (*path, keyword, str(key)))
        elif keyword in _SINGLE:
            yield from walk(value, (*path, keyword))


def subschemas(keyword: str, value: object) -> list[tuple[Any, object]]:
    """Return each subschema with its name or index, if the keyword takes several."""
    if keyword in _MAPS and isinstance(value, dict):
        return list(value.items())
    if (keyword in _LISTS or keyword == "items") and isinstance(value, list):  # draft 7 allows a list
        return list(enumerate(value))
    return []


def properties_of(schema: JsonObject) -> dict[str, Any]:
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def property_names(schema: object) -> frozenset[str]:
    """Return the names of the properties at any depth."""
    return frozenset(name for _path, each in walk(schema) for name in properties_of(each))


def types_of(schema: JsonObject) -> list[str]:
    """Return the names in `type`, which may be one name or a list."""
    value = schema.get("type")
    names = value if isinstance(value, list) else [value]
    return [name for name in names if isinstance(name, str)]


def value_schemas(root: JsonObject, path: SchemaPath = ()) -> Iterator[tuple[SchemaPath, JsonObject]]:
    """Like `walk`, but without conditions such as `if` and `not`, which only add to another schema."""
    conditions: set[int] = set()
    for each_path, schema in walk(root, path):
        if id(schema) not in conditions:
            yield each_path, schema
            extra = {key: value for key, value in schema.items() if key in _CONDITIONS}
            conditions.update(id(child) for where, child in walk(extra) if where)


def patterns_of(schema: JsonObject) -> list[tuple[str, str]]:
    """Return each regular expression in one schema, with its keyword."""
    found = []
    if isinstance(schema.get("pattern"), str):
        found.append(("pattern", schema["pattern"]))
    if isinstance(schema.get("patternProperties"), dict):
        found += [("patternProperties", pattern) for pattern in schema["patternProperties"]]
    return found


def type_of_value(value: object) -> str:
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    names = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}
    return names.get(type(value), "null")


def implied_type(schema: JsonObject) -> str | None:
    """Return the one type that the other keywords of a schema suggest, if there is one."""
    values = [schema["const"]] if "const" in schema else schema.get("enum")
    if isinstance(values, list):
        found = set(map(type_of_value, values))
    else:
        found = {name for name, keywords in _TYPE_KEYWORDS.items() if schema.keys() & keywords}
    return found.pop() if len(found) == 1 else None


class Resolver:
    """Resolves `$ref` within one document. It never fetches anything."""

    def __init__(self, root: JsonObject) -> None:
        self.root = root

    def resolve(self, reference: str) -> object | None:
        """Return the target of a reference such as `#/$defs/Todo`, or None if there is none."""
        base, _hash, fragment = reference.partition("#")
        found: object = self._named.get(base) if base else self.root
        if found is not None and fragment and not fragment.startswith("/"):
            return self._named.get(fragment)
        for part in unquote(fragment).split("/")[1:]:
            name = part.replace("~1", "/").replace("~0", "~")
            if isinstance(found, list) and re.fullmatch(r"[0-9]{1,6}", name) and int(name) < len(found):
                found = found[int(name)]
            elif isinstance(found, dict) and name in found:
                found = found[name]
            else:
                return None
        return found

    def branches(self, *schemas: object) -> list[JsonObject]:
        """Return the schemas and all that they reach through `$ref` and combinators, each once.

        Together, these describe one value. Cycles are safe.
        """
        found: dict[int, JsonObject] = {}
        queue = list(schemas)
        for schema in queue:
            if isinstance(schema, dict) and id(schema) not in found:
                found[id(schema)] = schema
                if isinstance(reference := schema.get("$ref"), str):
                    queue.append(self.resolve(reference))
                queue += [child for key in COMBINATORS for _index, child in subschemas(key, schema.get(key))]
        return list(found.values())

    def dangling(self) -> Iterator[tuple[SchemaPath, str]]:
        """Yield each reference that has no target, with the path of the schema that contains it."""
        for path, schema in walk(self.root):
            if isinstance(reference := schema.get("$ref"), str) and self.resolve(reference) is None:
                yield path, reference

    @cached_property
    def _named(self) -> dict[str, JsonObject]:
        return {
            name.strip("#"): schema
            for _path, schema in walk(self.root)
            for name in (schema.get("$anchor"), schema.get("$id"))
            if isinstance(name, str)
        }


def _is_schema(value: object) -> bool:
    return isinstance(value, dict | bool)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_names(value: object) -> bool:
    return (
        isinstance(value, list) and all(isinstance(v, str) for v in value) and len(set(value)) == len(value)
    )


def _is_type(value: Any) -> bool:
    return value in TYPES or (_is_names(value) and bool(value) and set(value) <= set(TYPES))


# Keywords, a test for their value, and an example of a valid value.
_VALUES: list[tuple[tuple[str, ...], Callable[[Any], bool], str]] = [
    (("type",), _is_type, '"string"'),
    (("required",), _is_names, '["title"]'),
    (_SINGLE, _is_schema, '{"type": "string"}'),
    (_LISTS, lambda v: isinstance(v, list) and bool(v) and all(map(_is_schema, v)), '[{"type": "string"}]'),
    (_MAPS, lambda v: isinstance(v, dict) and all(map(_is_schema, v.values())), '{"a": {"type": "string"}}'),
    (
        ("dependentRequired",),
        lambda v: isinstance(v, dict) and all(map(_is_names, v.values())),
        '{"a": ["b"]}',
    ),
    (("enum", "examples"), lambda v: isinstance(v, list), '["a", "b"]'),
    (("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), is_number, "1"),
    (("multipleOf",), lambda v: is_number(v) and v > 0, "1"),
    (
        tuple(end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")),
        lambda v: is_number(v) and v >= 0 and v % 1 == 0,
        "1",
    ),
    (("uniqueItems", "deprecated", "readOnly", "writeOnly"), lambda v: isinstance(v, bool), "true"),
    (
        ("title", "description", "pattern", "format", "$ref", "$schema", "$id", "$comment"),
        lambda v: isinstance(v, str),
        '"..."',
    ),
]
KEYWORDS = {keyword: (test, example) for keywords, test, example in _VALUES for keyword in keywords}


def invalid_keywords(schema: JsonObject) -> dict[str, str]:
    """Map each keyword whose value is invalid in JSON Schema 2020-12 to an example of a valid value."""
    return {
        keyword: KEYWORDS[keyword][1]
        for keyword, value in schema.items()
        if keyword in KEYWORDS and not KEYWORDS[keyword][0](value)
    }
