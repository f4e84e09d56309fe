"""The placeholders that `serve` fills in: the app's secrets, and the caller."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from lzcres_cli.formats.yaml.nodes import Node

TOKEN = "token"
USER = "user"  # the caller's id on the box
TOKEN_VARIABLE = "LZCRES_API_TOKEN"
SECRET_VARIABLES = {TOKEN: TOKEN_VARIABLE}  # where `serve` reads each secret
_KNOWN = re.compile(r"\{(" + "|".join([*SECRET_VARIABLES, USER]) + r")\}")


class Template(NamedTuple):
    """A named value of the file that may have placeholders, such as a header or a variable."""

    name: str
    text: str
    node: Node


def placeholders_in(text: str) -> set[str]:
    return set(_KNOWN.findall(text))


def unknown_placeholders(text: str) -> list[str]:
    """What only looks like a placeholder, such as `{key}` or `$TOKEN`."""
    found = re.findall(r"\$?\{[^{}]*\}|\$[A-Z_]+", text)
    return [each for each in found if not _KNOWN.fullmatch(each)]


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace the placeholders in one pass, so that a user's id cannot ask for a secret."""
    return _KNOWN.sub(lambda match: values.get(match[1], ""), text)
