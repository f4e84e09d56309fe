"""Expands a JSON Schema into the forms that a value can take, so that two schemas can be compared."""

import math
from itertools import product

from lzcres_cli.core.jsontext import ExactNumber, JsonObject
from lzcres_cli.formats.json_schema import (
    TYPES,
    Resolver,
    is_number,
    properties_of,
    subschemas,
    types_of,
)

MAX_VARIANTS = 128
MAX_REFERENCES = 16
# Each bound's keywords, the sign that makes a larger value tighter, and the value that means no bound.
BOUNDS = [
    (("minimum", "exclusiveMinimum"), 1, -math.inf),
    (("maximum", "exclusiveMaximum"), -1, math.inf),
    *((("min" + size,), 1, 0) for size in ("Length", "Items", "Properties")),
    *((("max" + size,), -1, math.inf) for size in ("Length", "Items", "Properties")),
]
_EXCLUSIVE = (("exclusiveMinimum", "minimum", 1), ("exclusiveMaximum", "maximum", -1))
_SIGNS = {keyword: sign for keywords, sign, _none in BOUNDS for keyword in keywords}


class TooComplex(Exception):
    """A value has more forms, or a longer chain of references, than are compared."""


def variants(schema: object, resolver: Resolver, followed: frozenset[str] = frozenset()) -> list[JsonObject]:
    """The forms that a value can take, each as one schema without `$ref` or combinators at its top."""
    if schema is False:
        return []
    own = schema if isinstance(schema, dict) else {}
    parts = [[_normalised(own)]]
    reference = own.get("$ref")
    if isinstance(reference, str) and reference not in followed:
        if len(followed) >= MAX_REFERENCES:
            raise TooComplex
        parts.append(variants(resolver.resolve(reference), resolver, followed | {reference}))
    parts += [variants(each, resolver, followed) for _index, each in subschemas("allOf", own.get("allOf"))]
    for keyword in ("anyOf", "oneOf"):
        if members := subschemas(keyword, own.get(keyword)):
            parts.append(
                [variant for _index, each in members for variant in variants(each, resolver, followed)]
            )
    if math.prod(map(len, parts)) > MAX_VARIANTS:
        raise TooComplex
    return [_merged(combination) for combination in product(*parts)]


def _normalised(schema: JsonObject) -> JsonObject:
    kinds = set(types_of(schema) or TYPES)
    if "number" in kinds:
        kinds.add("integer")
    required = schema.get("required")
    result = schema | {"required": set(map(str, required)) if isinstance(required, list) else set()}
    if isinstance(schema.get("items"), list):  # a tuple, as draft 7 writes it
        result |= {"prefixItems": schema["items"], "items": schema.get("additionalItems", True)}
    if kinds - {"null"} == {"integer"}:
        for keyword, inclusive, step in _EXCLUSIVE:
            if kind_of(schema.get(keyword)) == "integer" and inclusive not in schema:
                result[inclusive] = schema[keyword] + step
                del result[keyword]
    values = [schema["const"]] if "const" in schema else result.pop("enum", None)
    if isinstance(values, list):
        result["enum"] = values
        kinds &= set(map(kind_of, values))
    if schema.get("nullable") is True:
        kinds.add("null")
    return result | {"type": kinds}


def _merged(parts: tuple[JsonObject, ...]) -> JsonObject:
    """One schema that requires all the parts."""
    merged = dict(parts[0])
    for part in parts[1:]:
        for key, value in part.items():
            known = merged.setdefault(key, value)
            if key == "type":
                merged[key] = known & value
            elif key == "required":
                merged[key] = known | value
            elif key == "enum":
                merged[key] = [each for each in known if each in value]
            elif key == "properties" and known is not value:
                ours = properties_of(merged)
                theirs = properties_of(part)
                both = {name: {"allOf": [ours[name], theirs[name]]} for name in ours if name in theirs}
                merged[key] = ours | theirs | both
            elif key in _SIGNS and is_number(known) and is_number(value):
                merged[key] = max(known, value, key=lambda bound: bound * _SIGNS[key])
    return merged


def of_type(kind: str, forms: list[JsonObject]) -> list[JsonObject]:
    found = [variant for variant in forms if kind in variant["type"]]
    if len(found) > 1 and all("enum" in variant for variant in found):  # an enum written as a union
        return [found[0] | {"enum": [value for variant in found for value in variant["enum"]]}]
    return found


def kind_of(value: object) -> str:
    kinds = {
        type(None): "null",
        bool: "boolean",
        int: "integer",
        float: "number",
        ExactNumber: "number",
        str: "string",
        list: "array",
    }
    return kinds.get(type(value), "object")
