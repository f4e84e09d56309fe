"""Validate YAML nodes against the JSON Schemas in `schemas/`."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from lzcres_cli.core.assets import asset_folder
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.manifest import UNKNOWN

MAX_VIOLATIONS = 200
_TYPE_NAMES = {
    str: "string", dict: "object", list: "array", bool: "boolean",
    int: "number", float: "number", type(None): "null",
}  # fmt: skip


class Violation(NamedTuple):
    node: Node
    path: tuple[str | int, ...]
    keyword: str
    schema: JsonObject
    missing: str = ""  # the missing key, if the keyword is `required`

    @property
    def key(self) -> str:
        """The last key in the path to the value."""
        return next((part for part in reversed(self.path) if isinstance(part, str)), "")


@cache
def load_schema(name: str) -> JsonObject:
    schema: JsonObject = json.loads((asset_folder("schemas") / f"{name}.schema.json").read_bytes())
    return schema


def allowed_types(schema: JsonObject) -> list[str]:
    types = schema.get("type", [])
    return [types] if isinstance(types, str) else types


def children(node: Node, schema: JsonObject) -> Iterator[tuple[str, Node, JsonObject | None]]:
    """Yield each child's key (empty in a list), its node, and its schema if it has one."""
    for key, child in node.entries.items():
        rules = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
        yield key, child, rules if isinstance(rules, dict) else None
    for child in node.items:
        yield "", child, schema.get("items")


def mappings(node: Node, schema: JsonObject, path: str = "") -> Iterator[tuple[str, Node, JsonObject]]:
    """Yield the dotted path, node and schema of each mapping whose keys the schema lists."""
    if node.entries and "properties" in schema:
        yield path, node, schema
    for key, child, child_schema in children(node, schema):
        if child_schema:
            yield from mappings(child, child_schema, f"{path}.{key}".strip("."))


_QUICK_CHECKS: dict[str, Callable[[Node, Any], bool]] = {
    "type": lambda node, types: (
        _TYPE_NAMES.get(type(node.value), "?") in types or (type(node.value) is int and "integer" in types)
    ),
    "required": lambda node, keys: node.value is None or all(node.get(key) for key in keys),
    "pattern": lambda node, pattern: node.string is None or bool(re.search(pattern, node.string)),
    "enum": lambda node, values: isinstance(node.value, str | bool | None) and node.value in values,
    "minLength": lambda node, least: node.string is None or len(node.string) >= least,
    "maxLength": lambda node, most: len(node.string or "") <= most,
    "minimum": lambda node, least: not isinstance(node.value, int | float) or node.value >= least,
    "maximum": lambda node, most: not isinstance(node.value, int | float) or node.value <= most,
    "minItems": lambda node, least: not isinstance(node.value, list) or len(node.items) >= least,
    "maxItems": lambda node, most: len(node.items) <= most,
}
_NOT_ASSERTIONS = {
    "$schema", "$defs", "title", "description", "examples", "deprecated",
    "properties", "additionalProperties", "items",
}  # fmt: skip


def plainly_valid(node: Node, schema: JsonObject) -> bool:
    """Whether `node` is certainly valid. Importing jsonschema would double the run time.

    Returns False when in doubt, such as for an unknown keyword, and jsonschema then decides.
    """
    if UNKNOWN in node.raw:
        return True  # only the box knows the value
    if schema.get("additionalProperties") is False:
        return False
    for keyword, value in schema.items():
        if keyword in _NOT_ASSERTIONS:
            continue
        if keyword not in _QUICK_CHECKS or not _QUICK_CHECKS[keyword](node, value):
            return False
    return all(plainly_valid(child, rules) for _key, child, rules in children(node, schema) if rules)


def instance(node: Node) -> Any:
    """Convert a node to plain data for jsonschema. A key with a null value counts as missing."""
    if isinstance(node.value, dict):
        return {key: instance(child) for key, child in node.value.items() if child.value is not None}
    return [instance(child) for child in node.value] if isinstance(node.value, list) else node.value


def violations(root: Node, schema: JsonObject) -> Iterator[Violation]:
    if plainly_valid(root, schema):
        return
    from jsonschema import Draft202012Validator  # slow to import

    seen: set[tuple[str | int, ...]] = set()
    for error in Draft202012Validator(schema).iter_errors(instance(root)):
        path = tuple(error.absolute_path)
        if path in seen or not isinstance(error.schema, dict):
            continue  # report each value once; the schemas list `type` first
        seen.add(path)
        node = root
        for part in path:
            node = node.items[part] if isinstance(part, int) else node.entries[part]
        keyword = str(error.validator)
        if keyword == "required":
            for key in error.schema["required"]:
                if not node.get(key):
                    yield Violation(node, path, keyword, error.schema, missing=key)
        else:
            yield Violation(node, path, keyword, error.schema)
        if len(seen) == MAX_VIOLATIONS:
            return
