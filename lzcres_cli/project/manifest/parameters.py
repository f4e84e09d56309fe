"""Deploy parameters: the values that the box asks for when it installs an app."""

import re
from typing import NamedTuple

from lzcres_cli.formats.yaml.nodes import Node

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
            kind = node.text_at("type") or "string"
            optional = node.text_at("optional") == "true"
            found.setdefault(name, Parameter(name, kind, optional, node.text_at("default_value"), node))
    return found
