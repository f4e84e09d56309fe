"""Deploy parameters: the values that the box asks for when it installs an app."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from lzcres_cli.formats.yaml.nodes import Node

Value = str | bool | None  # None is a parameter with no value, which the box prints as `<no value>`
RANDOM = re.compile(r"\$random\(\s*len\s*=\s*([0-9]{1,4})\s*\)")


class Parameter(NamedTuple):
    id: str
    type: str  # bool, lzc_uid, string or secret
    optional: bool
    default: str | None
    node: Node


def read_parameters(top: Node) -> dict[str, Parameter]:
    """The parameters in lzc-deploy-params.yml by id. The first of two with the same id is kept."""
    found: dict[str, Parameter] = {}
    for node in top.items_at("params"):
        if name := node.text_at("id"):
            kind, optional = node.text_at("type") or "string", node.text_at("optional") == "true"
            found.setdefault(name, Parameter(name, kind, optional, node.text_at("default_value"), node))
    return found


def parameter_values(parameters: Mapping[str, Parameter], given: Mapping[str, str]) -> dict[str, Value]:
    """The value of each parameter: the given one, or else its default, or else None."""
    import secrets

    values: dict[str, Value] = {}
    for name, parameter in parameters.items():
        text = given.get(name, parameter.default)
        if text and name not in given:
            text = RANDOM.sub(lambda match: secrets.token_hex(int(match[1]))[: int(match[1])], text)
        values[name] = text.lower() == "true" if text is not None and parameter.type == "bool" else text
    return values
