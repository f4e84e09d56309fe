"""How requests to an app are authenticated. Only this module knows how `auth` is written."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.net import HEADER_NAME
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.server_file.placeholders import Template, placeholders_in, unknown_placeholders
from lzcres_cli.project.server_file.rules import INVALID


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
    def read(cls, top: Node) -> Self:
        return cls(tuple(credential for credential, _node in _written(top)))

    def __bool__(self) -> bool:
        return bool(self.credentials)

    def uses(self, placeholder: str) -> bool:
        return any(placeholder in placeholders_in(each.value) for each in self.credentials)

    def as_yaml(self) -> str | list[str]:
        """The value of `auth`."""
        texts = [str(each) for each in self.credentials]
        return texts[0] if len(texts) == 1 else texts


def auth_templates(top: Node) -> list[Template]:
    return [Template(credential.name, credential.value, node) for credential, node in _written(top)]


def check_auth(top: Node) -> Iterator[Finding]:
    for credential, node in _written(top):
        if not credential.is_well_formed:
            hint = _('Use a header such as `"Authorization: Bearer {token}"`, or `"?key={token}"`.')
            yield INVALID.at(node, _("`auth` is not a valid header or query parameter."), hint)
        elif unknown := unknown_placeholders(credential.value):
            message = _("Unknown placeholder {name}.", name=min(unknown))
            yield INVALID.at(node, message, _("Use `{token}` or `{user}`."))


def _written(top: Node) -> list[tuple[Credential, Node]]:
    """Each credential with its node. `auth` is one, or a list."""
    auth = top.get("auth")
    if auth is None:
        return []
    return [(Credential.parse(node.string), node) for node in auth.items or [auth] if node.string]
