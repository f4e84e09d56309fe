"""The placeholders that `serve` fills in: the app's secrets, and the caller."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from lzcres_cli.formats.yaml.nodes import Node

TOKEN = "token"
USERNAME = "username"
PASSWORD = "password"
BASIC = "basic"  # the Base64 of `username:password`
SESSION = "session"  # what the login gave
USER = "user"  # the caller's id on the box
# Where `serve` reads each secret that a user enters.
SECRET_VARIABLES = {name: f"LZCRES_API_{name.upper()}" for name in (TOKEN, USERNAME, PASSWORD)}
PLACEHOLDERS = (*SECRET_VARIABLES, BASIC, SESSION, USER)
_KNOWN = re.compile(r"\{(" + "|".join(PLACEHOLDERS) + r")\}")


class Template(NamedTuple):
    """A named value of the file that may have placeholders, such as a header or a variable."""

    name: str
    text: str
    node: Node


def templates_below(node: Node | None, name: str = "") -> list[Template]:
    """Each text in a value, at any depth."""
    if node is None:
        return []
    if node.string is not None:
        return [Template(name, node.string, node)]
    children = [*node.entries.items(), *((name, item) for item in node.items)]
    return [template for key, child in children for template in templates_below(child, key)]


def parameter_id(server_id: str, secret: str) -> str:
    """The deploy parameter in which a user enters a secret."""
    if server_id == "default":
        return f"mcp_{secret}"
    return f"mcp_{re.sub(r'[^a-z0-9]', '_', server_id)}_{secret}"


def placeholders_in(text: str) -> set[str]:
    return set(_KNOWN.findall(text))


def secrets_in(text: str) -> set[str]:
    """The secrets that a user has to enter for this text."""
    found = placeholders_in(text)
    if BASIC in found:
        found |= {USERNAME, PASSWORD}
    return found & SECRET_VARIABLES.keys()


def unknown_placeholders(text: str) -> list[str]:
    """What only looks like a placeholder, such as `{key}` or `$TOKEN`."""
    found = re.findall(r"\$?\{[^{}]*\}|\$[A-Z_]+", text)
    return [each for each in found if not _KNOWN.fullmatch(each)]


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace the placeholders in one pass, so that a user's id cannot ask for a secret."""
    return _KNOWN.sub(lambda match: values.get(match[1], ""), text)
