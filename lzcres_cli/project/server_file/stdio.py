"""A server file with `command`: an MCP server that speaks over stdio."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.project.server_file import values
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.placeholders import Template, placeholders_in
from lzcres_cli.project.server_file.rules import INVALID

_NPM_SPEC = re.compile(
    r"(?P<name>(?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*)(?:@(?P<version>[\w.+^~-]+))?", re.ASCII
)


class Npx(NamedTuple):
    """A command such as `npx -y PACKAGE@VERSION`."""

    name: str
    version: str
    words: int  # those up to the package; the rest are the server's arguments

    def __str__(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name


def read_npx(command: list[str]) -> Npx | None:
    if command[:1] != ["npx"]:
        return None
    index = 1
    while command[index : index + 1] in (["-y"], ["--yes"], ["-q"], ["--quiet"], ["--"]):
        index += 1
    spec = _NPM_SPEC.fullmatch("".join(command[index : index + 1]))
    return Npx(spec["name"], spec["version"] or "", index + 1) if spec else None


class StdioFile(ServerFile):
    key = "command"
    settings = ("env", "with", "idle", "max_processes")
    default_timeout = 300

    @property
    def command(self) -> list[str]:
        return values.texts(self.top, "command")

    @property
    def env(self) -> dict[str, str]:
        return values.text_entries(self.top, "env")

    @property
    def requirements(self) -> list[str]:
        return values.texts(self.top, "with")

    @property
    def npx(self) -> Npx | None:
        return read_npx(self.command)

    @property
    def idle(self) -> float:
        return values.number(self.top, "idle", 600)

    @property
    def max_processes(self) -> int:
        return max(1, int(values.number(self.top, "max_processes", 8)))

    @property
    def templates(self) -> list[Template]:
        variables = values.entries(self.top, "env")
        return [Template(name, values.as_written(node), node) for name, node in variables.items()]

    def check(self) -> Iterator[Finding]:
        if not self.command or not self.command[0]:
            hint = _("Use this format: {example}.", example="command: [mcp-server-time]")
            yield INVALID.at(self.top.entries["command"], _("The command is empty."), hint)
        for node in self.top.items_at("command"):
            if placeholders_in(node.raw):
                message = _("Placeholders are not replaced in `command`, which other processes can read.")
                yield INVALID.at(node, message, _("Pass the value in `env`."))
        for name, node in values.entries(self.top, "env").items():
            if not re.fullmatch(r"[^=\s\0]+", name):
                message = _("{name} is not a valid variable name.", name=name)
                yield INVALID.at(node.key_span, message, _("Write each variable as `NAME: value`."))
        yield from self.check_positive("idle")
        yield from self.check_positive("max_processes")
