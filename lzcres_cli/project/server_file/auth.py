"""How requests to an app are authenticated. Only this module knows how `auth` is written."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.net import HEADER_NAME
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.server_file.placeholders import (
    PLACEHOLDERS,
    Template,
    placeholders_in,
    unknown_placeholders,
)
from lzcres_cli.project.server_file.rules import INVALID
from lzcres_cli.project.server_file.values import as_written


class Credential(NamedTuple):
    """A header or a query parameter. Its value may have placeholders."""

    place: Literal["header", "query"]
    name: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `Name: value` or `?name=value`."""
        text = text.strip()
        if text.startswith("?"):
            name, _sign, value = text[1:].partition("=")
            return cls("query", name, value)
        name, _sign, value = text.partition(":")
        return cls("header", name.strip(), value.strip())

    def __str__(self) -> str:
        return f"?{self.name}={self.value}" if self.place == "query" else f"{self.name}: {self.value}"

    @property
    def is_well_formed(self) -> bool:
        return bool(HEADER_NAME.fullmatch(self.name) and re.fullmatch("[ -~]+", self.value))

    @property
    def parameter(self) -> str:
        """What an API document calls it. A cookie has a name of its own."""
        return self.value.partition("=")[0] if self.name.lower() == "cookie" else self.name


@dataclass(frozen=True, slots=True)
class Auth:
    """What every request carries. It is false if that is nothing."""

    credentials: tuple[Credential, ...] = ()

    @classmethod
    def parse(cls, texts: Iterable[str]) -> Self:
        return cls(tuple(map(Credential.parse, texts)))

    @classmethod
    def read(cls, node: Node | None) -> Self:
        return cls(tuple(credential for credential, _node in _written(node)))

    def __bool__(self) -> bool:
        return bool(self.credentials)

    def uses(self, placeholder: str) -> bool:
        return any(placeholder in placeholders_in(each.value) for each in self.credentials)

    def as_yaml(self) -> str | list[str]:
        """The value of `auth`."""
        texts = [str(each) for each in self.credentials]
        return texts[0] if len(texts) == 1 else texts


def auth_templates(node: Node | None) -> list[Template]:
    return [Template(credential.name, credential.value, each) for credential, each in _written(node)]


def check_auth(auth: Node | None, key: str = "auth") -> Iterator[Finding]:
    for credential, node in _written(auth):
        if not credential.is_well_formed:
            hint = _('Use a header such as `"Authorization: Bearer {token}"`, or `"?key={token}"`.')
            yield INVALID.at(node, _("{key} is not a valid header or query parameter.", key=key), hint)
        elif unknown := unknown_placeholders(credential.value):
            yield unknown_placeholder(node, min(unknown))


def unknown_placeholder(node: Node, text: str) -> Finding:
    choices = listed(f"{{{name}}}" for name in PLACEHOLDERS)
    hint = _("Use one of {choices!s}.", choices=choices)
    return INVALID.at(node, _("Unknown placeholder {name}.", name=text), hint)


def _written(auth: Node | None) -> list[tuple[Credential, Node]]:
    """Each credential with its node. The value is one text, a list of them, or a mapping of headers."""
    if auth is None:
        return []
    if auth.entries:
        return [(Credential("header", name, as_written(node)), node) for name, node in auth.entries.items()]
    return [(Credential.parse(node.string), node) for node in auth.items or [auth] if node.string]
