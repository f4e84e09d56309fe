"""A tool's arguments, summarized from its schema."""

from collections.abc import Iterator
from typing import NamedTuple

from lzcres_cli.box.call.arguments import allowed_types, properties_in
from lzcres_cli.core import jsontext
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.json_schema import Resolver

_MAX_DEPTH = 2  # a schema may refer to itself
_MAX_SHOWN = 20  # fields of an object, or values of an enum


class ArgumentHelp(NamedTuple):
    name: str
    type: str
    required: bool
    default: str | None  # as JSON
    description: str


def arguments_of(schema: JsonObject) -> Iterator[ArgumentHelp]:
    resolver = Resolver(schema)
    branches = resolver.branches(schema)
    for name, own in properties_in(branches, resolver).items():
        default = next((_json(each["default"]) for each in own if "default" in each), None)
        description = next(
            (each["description"] for each in own if isinstance(each.get("description"), str)), ""
        )
        yield ArgumentHelp(name, _type(own, resolver), _is_required(name, branches), default, description)


def _is_required(name: str, branches: list[JsonObject]) -> bool:
    return any(isinstance(each.get("required"), list) and name in each["required"] for each in branches)


def _type(branches: list[JsonObject], resolver: Resolver, depth: int = 0) -> str:
    """For example `"low" | "high"`, `string[]` or `{name: string, age?: integer}`."""
    values = [value for each in branches if isinstance(each.get("enum"), list) for value in each["enum"]]
    values += [each["const"] for each in branches if "const" in each]
    names = _at_most([*dict.fromkeys(map(_json, values))])
    for kind in allowed_types([each for each in branches if not each.keys() & {"enum", "const"}]):
        if kind == "array" and depth < _MAX_DEPTH:
            item = _type(resolver.branches(*(each.get("items") for each in branches)), resolver, depth + 1)
            names.append(f"({item})[]" if " | " in item and not item.endswith("}") else f"{item}[]")
        elif kind == "object" and depth < _MAX_DEPTH and (fields := properties_in(branches, resolver)):
            shown = [
                f"{key}{'' if _is_required(key, branches) else '?'}: {_type(own, resolver, depth + 1)}"
                for key, own in list(fields.items())[: _MAX_SHOWN + 1]
            ]
            names.append("{" + ", ".join(_at_most(shown)) + "}")
        else:
            names.append(kind)
    return " | ".join(names) or "any"


def _at_most(texts: list[str]) -> list[str]:
    return texts if len(texts) <= _MAX_SHOWN else [*texts[:_MAX_SHOWN], "..."]


def _json(value: object) -> str:
    return jsontext.dumps(value, ensure_ascii=False)
