"""Compares two versions of a JSON Schema, and says which differences can break a caller.

Arguments break when the new schema accepts less, and results when it allows more.
"""

import json
import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from lzcres_cli.core.i18n import N_, _, listed
from lzcres_cli.core.jsontext import ExactNumber, JsonObject
from lzcres_cli.core.safe import quoted
from lzcres_cli.formats.json_schema import (
    TYPES,
    Resolver,
    is_number,
    properties_of,
    subschemas,
    types_of,
    walk,
)

MAX_VARIANTS = 128
MAX_REFERENCES = 16
MAX_DIFFERENCES = 200
# Each bound's keywords, the sign that makes a larger value tighter, and the value that means no bound.
_BOUNDS = [
    (("minimum", "exclusiveMinimum"), 1, -math.inf),
    (("maximum", "exclusiveMaximum"), -1, math.inf),
    *((("min" + size,), 1, 0) for size in ("Length", "Items", "Properties")),
    *((("max" + size,), -1, math.inf) for size in ("Length", "Items", "Properties")),
]
_EXCLUSIVE = (("exclusiveMinimum", "minimum", 1), ("exclusiveMaximum", "maximum", -1))
_SIGNS = {keyword: sign for keywords, sign, _none in _BOUNDS for keyword in keywords}
_CONSTRAINTS = (
    "pattern", "format", "multipleOf", "uniqueItems", "contains", "propertyNames", "patternProperties",
    "dependentRequired", "dependentSchemas", "not", "if", "then", "else", "dependencies", "minContains",
    "maxContains", "unevaluatedItems", "unevaluatedProperties",
)  # fmt: skip
_CHANGED = N_("{subject}: {keyword} changed from {old} to {new}.")


class _TooComplex(Exception):
    """A value has more forms, or a longer chain of references, than are compared."""


class SchemaChange(NamedTuple):
    breaking: bool
    template: str  # its `{subject}` is the argument or result field at `path`
    fields: dict[str, str] = {}  # noqa: RUF012 - never modified
    path: tuple[str, ...] = ()


class SchemaDiff:
    def __init__(self, old: JsonObject, new: JsonObject, is_input: bool) -> None:
        self._old, self._new, self._is_input = Resolver(old), Resolver(new), is_input
        self._known: dict[str, list[SchemaChange]] = {}

    def differences(self) -> list[SchemaChange]:
        return self._compare(self._old.root, self._new.root)

    def _breaks(self, narrower: bool, wider: bool) -> bool:
        return narrower if self._is_input else wider

    def _compare(self, old: object, new: object) -> list[SchemaChange]:
        key = json.dumps([old, new], sort_keys=True)
        if key not in self._known:
            self._known[key] = []  # ends a cycle
            unique = {repr(difference): difference for difference in self._compare_forms(old, new)}
            self._known[key] = sorted(unique.values(), key=lambda each: not each.breaking)[:MAX_DIFFERENCES]
        return self._known[key]

    def _compare_forms(self, old: object, new: object) -> Iterator[SchemaChange]:
        try:
            olds = _variants(old, self._old)
            news = _variants(new, self._new)
        except _TooComplex:
            if old != new or _referenced(old, self._old) != _referenced(new, self._new):
                template = N_("{subject} changed, and has too many forms to compare, so it was not checked.")
                yield SchemaChange(True, template)
        else:
            yield from self._compare_variants(olds, news)

    def _compare_variants(self, old: list[JsonObject], new: list[JsonObject]) -> Iterator[SchemaChange]:
        before, after = ({kind for variant in side for kind in variant["type"]} for side in (old, new))
        if before != after:
            breaking = self._breaks(bool(before - after), bool(after - before))
            yield _changed(breaking, "type", _type_names(before), _type_names(after))
        for kind in sorted(before & after):
            olds, news = (_of_type(kind, side) for side in (old, new))
            # Each form that a caller sends must still be accepted; each form that it gets must be known.
            rows = [[list(self._compare_keywords(kind, a, b)) for b in news] for a in olds]
            for options in rows if self._is_input else zip(*rows, strict=True):
                yield from min(options, key=lambda found: (sum(d.breaking for d in found), len(found)))

    def _compare_keywords(self, kind: str, old: JsonObject, new: JsonObject) -> Iterator[SchemaChange]:
        yield from self._compare_enums(kind, old, new)
        if kind in ("null", "boolean"):
            return
        for keywords, sign, none in _BOUNDS:
            (before, shown_before), (after, shown_after) = (
                _bound(s, keywords, sign, none) for s in (old, new)
            )
            if before != after:
                keyword = next(key for side in (new, old) for key in keywords if key in side)
                yield _changed(
                    self._breaks(after > before, after < before), keyword, shown_before, shown_after
                )
        for keyword in (*_CONSTRAINTS, "default", "description"):
            was, now = old.get(keyword), new.get(keyword)
            if was == now and keyword in _CONSTRAINTS and self._targets_differ({keyword: was}):
                template = N_("{subject}: a definition under {keyword} changed, which was not checked.")
                yield SchemaChange(True, template, {"keyword": quoted(keyword)})
            elif was != now and keyword == "description":
                yield SchemaChange(False, N_("{subject} has a new description."))
            elif was != now:
                breaking = keyword != "default" and self._breaks(_limits(keyword, now), _limits(keyword, was))
                yield _changed(breaking, keyword, was, now)
        if kind == "object":
            yield from self._compare_properties(old, new)
        if kind == "array":
            yield from self._inside("[]", old.get("items", True), new.get("items", True))
            for index in range(max(len(subschemas("prefixItems", s.get("prefixItems"))) for s in (old, new))):
                items = (dict(subschemas("prefixItems", s.get("prefixItems"))).get(index) for s in (old, new))
                yield from self._inside(f"[{index}]", *items)

    def _targets_differ(self, schema: JsonObject) -> bool:
        return _referenced(schema, self._old) != _referenced(schema, self._new)

    def _compare_enums(self, kind: str, old: JsonObject, new: JsonObject) -> Iterator[SchemaChange]:
        before, after = _values(kind, old), _values(kind, new)
        if before is None or after is None:
            if before != after:
                yield _changed(
                    self._breaks(before is None, after is None), "enum", old.get("enum"), new.get("enum")
                )
            return
        if gone := sorted(before - after):
            yield SchemaChange(
                self._is_input, N_("{subject} can no longer be {values}."), {"values": listed(gone[:20])}
            )
        if added := sorted(after - before):
            yield SchemaChange(
                not self._is_input, N_("{subject} can now be {values}."), {"values": listed(added[:20])}
            )

    def _compare_properties(self, old: JsonObject, new: JsonObject) -> Iterator[SchemaChange]:
        before, after = properties_of(old), properties_of(new)
        for name in sorted({*before, *after, *old["required"], *new["required"]}):
            was_required, required, path = name in old["required"], name in new["required"], (name,)
            if name in before and name not in after:
                yield SchemaChange(True, N_("{subject} was removed."), path=path)
            elif name in after and name not in before and required and self._is_input:
                yield SchemaChange(not was_required, N_("{subject} was added and is required."), path=path)
            elif name in after and name not in before:
                yield SchemaChange(False, N_("{subject} was added."), path=path)
            else:
                if required != was_required:
                    template = (
                        N_("{subject} is now required.") if required else N_("{subject} is now optional.")
                    )
                    yield SchemaChange(self._breaks(required, was_required), template, path=path)
                yield from self._inside(name, before.get(name), after.get(name))
        was, now = old.get("additionalProperties", True), new.get("additionalProperties", True)
        if (was is False) != (now is False):
            # New result fields are safe, so only closing the arguments breaks.
            yield _changed(self._is_input and now is False, "additionalProperties", was, now)
        elif was is not False:
            yield from self._inside("*", was, now)

    def _inside(self, name: str, old: object, new: object) -> Iterator[SchemaChange]:
        return (found._replace(path=(name, *found.path)) for found in self._compare(old, new))


def _limits(keyword: str, value: object) -> bool:
    """Whether a constraint rejects anything. `not: {}` and `unevaluatedItems: false` do."""
    if keyword.startswith("unevaluated"):
        return value not in (None, True, {})
    return value is not None and (bool(value) or keyword in ("not", "maxContains"))


def _referenced(schema: object, resolver: Resolver) -> dict[str, object]:
    """The target of each reference that a schema reaches."""
    found: dict[str, object] = {}
    queue = [schema]
    for each in queue:
        for _path, part in walk(each):
            reference = part.get("$ref")
            if isinstance(reference, str) and reference not in found:
                found[reference] = resolver.resolve(reference)
                queue.append(found[reference])
    return found


def _variants(schema: object, resolver: Resolver, followed: frozenset[str] = frozenset()) -> list[JsonObject]:
    """The forms that a value can take, each as one schema without `$ref` or combinators at its top."""
    if schema is False:
        return []
    own = schema if isinstance(schema, dict) else {}
    parts = [[_normalised(own)]]
    if isinstance(reference := own.get("$ref"), str) and reference not in followed:
        if len(followed) >= MAX_REFERENCES:
            raise _TooComplex
        parts.append(_variants(resolver.resolve(reference), resolver, followed | {reference}))
    parts += [_variants(each, resolver, followed) for _index, each in subschemas("allOf", own.get("allOf"))]
    for keyword in ("anyOf", "oneOf"):
        if members := subschemas(keyword, own.get(keyword)):
            parts.append(
                [variant for _index, each in members for variant in _variants(each, resolver, followed)]
            )
    if math.prod(map(len, parts)) > MAX_VARIANTS:
        raise _TooComplex
    return [_merged(combination) for combination in product(*parts)]


def _normalised(schema: JsonObject) -> JsonObject:
    kinds = set(types_of(schema) or TYPES)
    if "number" in kinds:
        kinds.add("integer")
    required = schema.get("required")
    result = schema | {"required": set(map(str, required)) if isinstance(required, list) else set()}
    if isinstance(schema.get("items"), list):  # a tuple, as draft 7 writes it
        result |= {"prefixItems": schema["items"], "items": schema.get("additionalItems", True)}
    for keyword, inclusive, step in _EXCLUSIVE if kinds - {"null"} == {"integer"} else ():
        if _kind(schema.get(keyword)) == "integer" and inclusive not in schema:
            result[inclusive] = schema[keyword] + step
            del result[keyword]
    values = [schema["const"]] if "const" in schema else result.pop("enum", None)
    if isinstance(values, list):
        result["enum"] = values
        kinds &= set(map(_kind, values))
    if schema.get("nullable") is True:
        kinds.add("null")
    return result | {"type": kinds}


def _merged(parts: tuple[JsonObject, ...]) -> JsonObject:
    """One schema that requires all the parts."""
    merged = dict(parts[0])
    for part in parts[1:]:
        for key, value in part.items():
            known = merged.setdefault(key, value)
            if key in ("type", "required"):
                merged[key] = known & value if key == "type" else known | value
            elif key == "enum":
                merged[key] = [each for each in known if each in value]
            elif key == "properties" and known is not value:
                ours, theirs = properties_of(merged), properties_of(part)
                both = {name: {"allOf": [ours[name], theirs[name]]} for name in ours if name in theirs}
                merged[key] = ours | theirs | both
            elif key in _SIGNS and is_number(known) and is_number(value):
                merged[key] = max(known, value, key=lambda bound: bound * _SIGNS[key])
    return merged


def _of_type(kind: str, variants: list[JsonObject]) -> list[JsonObject]:
    found = [variant for variant in variants if kind in variant["type"]]
    if len(found) > 1 and all("enum" in variant for variant in found):  # an enum written as a union
        return [found[0] | {"enum": [value for variant in found for value in variant["enum"]]}]
    return found


def _kind(value: object) -> str:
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


def _values(kind: str, schema: JsonObject) -> set[str] | None:
    """The allowed values of one type, as JSON, or None if there are infinitely many."""
    finite: dict[str, list[object]] = {"null": [None], "boolean": [False, True]}
    values = schema.get("enum", finite.get(kind))
    return None if values is None else {_json(value) for value in values if _kind(value) == kind}


def _bound(
    schema: JsonObject, keywords: tuple[str, ...], sign: int, none: float
) -> tuple[tuple[float, int], Any]:
    """How tight a bound is, and its value."""
    found = [
        ((schema[k] * sign, index), schema[k]) for index, k in enumerate(keywords) if is_number(schema.get(k))
    ]
    return max(found, default=((none * sign, 0), None))


def _type_names(kinds: set[str]) -> str:
    if kinds == set(TYPES):
        return "any"
    return " | ".join(sorted(kinds - {"integer"} if "number" in kinds else kinds)) or "never"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _changed(breaking: bool, keyword: str, old: object, new: object) -> SchemaChange:
    before, after = (
        _("none") if value is None else quoted(value if keyword == "type" else _json(value))
        for value in (old, new)
    )
    return SchemaChange(breaking, _CHANGED, {"keyword": quoted(keyword), "old": before, "new": after})
