"""What every kind of server file has."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.project.server_file import values
from lzcres_cli.project.server_file.placeholders import (
    SECRET_VARIABLES,
    Template,
    placeholders_in,
    secrets_in,
)
from lzcres_cli.project.server_file.rules import INVALID, not_valid


class ServerFile(ABC):
    """The values of a file, with their defaults. Reading one never raises: the checks report it."""

    key: ClassVar[str]  # the top-level key that selects this kind
    settings: ClassVar[tuple[str, ...]]  # its other keys, apart from those that every kind has
    default_timeout: ClassVar[float]

    def __init__(self, document: Document) -> None:
        self.document = document
        self.top = document.top

    @property
    def name(self) -> str:
        return values.text(self.top, "name")

    @property
    def instructions(self) -> str:
        return values.text(self.top, "instructions")

    @property
    def timeout(self) -> float:
        return values.number(self.top, "timeout", self.default_timeout)

    @property
    def admins_only(self) -> bool:
        access = values.text(self.top, "access")
        return access != "users" if access else not self.separates_users

    @property
    def separates_users(self) -> bool:
        """Whether each caller reaches only their own data, so that every user may call by default."""
        return False

    @property
    def requirements(self) -> list[str]:
        """The Python packages to pack for it."""
        return []

    @property
    @abstractmethod
    def templates(self) -> list[Template]:
        """The values in which placeholders are filled in."""

    def uses(self, placeholder: str) -> bool:
        return any(placeholder in placeholders_in(each.text) for each in self.templates)

    @property
    def secrets(self) -> list[str]:
        """Those that a user has to enter."""
        used = {name for each in self.templates for name in secrets_in(each.text)}
        return [name for name in SECRET_VARIABLES if name in used]

    @abstractmethod
    def check(self) -> Iterator[Finding]:
        """Check the keys of this kind. The file has the schema's shape."""

    def check_positive(self, key: str) -> Iterator[Finding]:
        node = self.top.get(key)
        if node and not 0 < values.number(self.top, key, 0) < 1e9:
            yield INVALID.at(node, not_valid(node, key), _("Use a positive number."))
