"""Compares two versions of a JSON Schema, and says which differences can break a caller.

Arguments break when the new schema accepts less, and results when it allows more.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from lzcres_cli.author.scenarios.variants import BOUNDS, TooComplex, kind_of, of_type, variants
from lzcres_cli.core.i18n import N_, _, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import quoted
from lzcres_cli.formats.json_schema import (
    TYPES,
    Resolver,
    is_number,
    properties_of,
    subschemas,
    walk,
)

MAX_DIFFERENCES = 200
_CONSTRAINTS = (
    "pattern", "format", "multipleOf", "uniqueItems", "contains", "propertyNames", "patternProperties",
    "dependentRequired", "dependentSchemas", "not", "if", "then", "else", "dependencies", "minContains",
    "maxContains", "unevaluatedItems", "unevaluatedProperties",
)  # fmt: skip
_CHANGED = N_("{subject!s}: {keyword} changed from {old!s} to {new!s}.")


class SchemaChange(NamedTuple):
    breaking: bool
    template: str  # its subject is the argument or result field at `path`
    fields: dict[str, str] = {}  # noqa: RUF012 - never modified
    path: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return ".".join(self.path).replace(".[", "[")


class SchemaDiff:
    def __init__(self, old: JsonObject, new: JsonObject, is_input: bool) -> None:
        self._old = Resolver(old)
        self._new = Resolver(new)
        self._is_input = is_input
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
            olds = variants(old, self._old)
            news = variants(new, self._new)
        except TooComplex:
            if old != new or _referenced(old, self._old) != _referenced(new, self._new):
                template = N_(
                    "{subject!s} changed, and has too many forms to compare, so it was not checked."
                )
                yield SchemaChange(True, template)
        else:
            yield from self._compare_variants(olds, news)

    def _compare_variants(self, old: list[JsonObject], new: list[JsonObject]) -> Iterator[SchemaChange]:
        before = {kind for variant in old for kind in variant["type"]}
        after = {kind for variant in new for kind in variant["type"]}
        if before != after:
            breaking = self._breaks(bool(before - after), bool(after - before))
            yield _changed(breaking, "type", _type_names(before), _type_names(after))
        for kind in sorted(before & after):
            olds = of_type(kind, old)
            news = of_type(kind, new)
            # Each form that a caller sends must still be accepted; each form that it gets must be known.
            rows = [[list(self._compare_keywords(kind, a, b)) for b in news] for a in olds]
            if not self._is_input:
                rows = [list(column) for column in zip(*rows, strict=True)]
            for options in rows:
                yield from min(options, key=lambda found: (sum(d.breaking for d in found), len(found)))

    def _compare_keywords(self, kind: str, old: JsonObject, new: JsonObject) -> Iterator[SchemaChange]:
        yield from self._compare_enums(kind, old, new)
        if kind in ("null", "boolean"):
            return
        yield from self._compare_bounds(old, new)
        yield from self._compare_constraints(old, new)
        if kind == "object":
            yield from self._compare_properties(old, new)
        if kind == "array":
            yield from self._compare_items(old, new)

    def _compare_bounds(self, old: JsonObject, new: JsonObject) -> Iterator[SchemaChange]:
        for keywords, sign, none in BOUNDS:
            before, shown_before = _bound(old, keywords, sign, none)
            after, shown_after = _bound(new, keywords, sign, none)
            if before != after:
                keyword = next(key for side in (new, old) for key in keywords if key in side)
                yield _changed(
                    self._breaks(after > before, after < before), keyword, shown_before, shown_after
                )

    def _compare_constraints(self, old: JsonObject, new: JsonObject) -> Iterator[SchemaChange]:
        for keyword in (*_CONSTRAINTS, "default", "description"):
            was = old.get(keyword)
            now = new.get(keyword)
            if was == now and keyword in _CONSTRAINTS and self._targets_differ({keyword: was}):
                template = N_("{subject!s}: a definition under {keyword} changed, which was not checked.")
                yield SchemaChange(True, template, {"keyword": keyword})
            elif was != now and keyword == "description":
                yield SchemaChange(False, N_("{subject!s} has a new description."))
            elif was != now:
                breaking = keyword != "default" and self._breaks(_limits(keyword, now), _limits(keyword, was))
                yield _changed(breaking, keyword, was, now)

    def _compare_items(self, old: JsonObject, new: JsonObject) -> Iterator[SchemaChange]:
        yield from self._inside("[]", old.get("items", True), new.get("items", True))
        before = dict(subschemas("prefixItems", old.get("prefixItems")))
        after = dict(subschemas("prefixItems", new.get("prefixItems")))
        for index in range(max(len(before), len(after))):
            yield from self._inside(f"[{index}]", before.get(index), after.get(index))

    def _targets_differ(self, schema: JsonObject) -> bool:
        return _referenced(schema, self._old) != _referenced(schema, self._new)

    def _compare_enums(self, kind: str, old: JsonObject, new: JsonObject) -> Iterator[SchemaChange]:
        before = _values(kind, old)
        after = _values(kind, new)
        if before is None or after is None:
            if before != after:
                yield _changed(
                    self._breaks(before is None, after is None), "enum", old.get("enum"), new.get("enum")
                )
            return
        if gone := sorted(before - after):
            yield SchemaChange(
                self._is_input, N_("{subject!s} can no longer be {values!s}."), {"values": listed(gone[:20])}
            )
        if added := sorted(after - before):
            yield SchemaChange(
                not self._is_input, N_("{subject!s} can now be {values!s}."), {"values": listed(added[:20])}
            )

    def _compare_properties(self, old: JsonObject, new: JsonObject) -> Iterator[SchemaChange]:
        before = properties_of(old)
        after = properties_of(new)
        for name in sorted({*before, *after, *old["required"], *new["required"]}):
            was_required = name in old["required"]
            required = name in new["required"]
            path = (name,)
            if name in before and name not in after:
                yield SchemaChange(True, N_("{subject!s} was removed."), path=path)
            elif name in after and name not in before and required and self._is_input:
                yield SchemaChange(not was_required, N_("{subject!s} was added and is required."), path=path)
            elif name in after and name not in before:
                yield SchemaChange(False, N_("{subject!s} was added."), path=path)
            else:
                if required != was_required:
                    template = (
                        N_("{subject!s} is now required.") if required else N_("{subject!s} is now optional.")
                    )
                    yield SchemaChange(self._breaks(required, was_required), template, path=path)
                yield from self._inside(name, before.get(name), after.get(name))
        was = old.get("additionalProperties", True)
        now = new.get("additionalProperties", True)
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
    while queue:
        for _path, part in walk(queue.pop()):
            reference = part.get("$ref")
            if isinstance(reference, str) and reference not in found:
                found[reference] = resolver.resolve(reference)
                queue.append(found[reference])
    return found


def _values(kind: str, schema: JsonObject) -> set[str] | None:
    """The allowed values of one type, as JSON, or None if there are infinitely many."""
    finite: dict[str, list[object]] = {"null": [None], "boolean": [False, True]}
    values = schema.get("enum", finite.get(kind))
    return None if values is None else {_json(value) for value in values if kind_of(value) == kind}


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
    def shown(value: object) -> str:
        if value is None:
            return _("none")
        return quoted(value if keyword == "type" else _json(value))

    return SchemaChange(breaking, _CHANGED, {"keyword": keyword, "old": shown(old), "new": shown(new)})
