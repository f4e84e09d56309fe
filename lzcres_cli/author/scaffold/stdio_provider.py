"""`add mcp --stdio`: a server file for the MCP server that a command starts."""

import re
import shlex

from lzcres_cli.author.openapi.document import sequence
from lzcres_cli.author.scaffold.provider import ServerAddition
from lzcres_cli.author.scaffold.skill_text import Subject
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.protocol.names import fingerprint
from lzcres_cli.project.server_file.stdio import StdioFile, read_npx

_REQUIREMENT = re.compile(r"[A-Za-z0-9][\w.-]*(\[[\w., -]*\])? *([<>=!~][\w.*+!<>=~, -]*)?", re.ASCII)
_NOT_IN_DEFAULT_IMAGE = ("npm", "bunx", "docker")
_SHELL_OPERATORS = ("|", "&&", "||", ";", ">", "<")


class StdioAddition(ServerAddition[StdioFile]):
    kind = StdioFile

    def from_command(self, command: str, requirements: list[str], has_image: bool) -> None:
        words, implied = _split_command(command)
        requirements = list(dict.fromkeys(implied + requirements))
        _check_requirements(requirements)
        program = words[0]
        if program == "npx" and not read_npx(words):
            raise UsageError(
                _("Cannot tell which package `npx` would run."), _("Write it as `npx -y PACKAGE@VERSION`.")
            )
        if self.exists:
            self._update_command(words)
            self._update_requirements(requirements)
        elif program in _NOT_IN_DEFAULT_IMAGE and not has_image:
            message = _("The default image does not have {program}.", program=program)
            hint = _("Pass `--image` with an image that has both it and Python 3.11 or later.")
            raise UsageError(message, hint)
        else:
            self.record |= {"command": fingerprint(words), "with": requirements}
            self.create({"command": words, "with": requirements, "access": "admins"})
        if not (
            requirements
            or self.old.requirements
            or has_image
            or program.startswith(("python", "npx", "node"))
        ):
            message = _(
                "{program} must be in the image. If it is a Python package, add it with `--with`.",
                program=program,
            )
            self.addition.notices.append(message)

    def skill_subject(self, file: StdioFile) -> Subject:
        return Subject(file.name)

    def why_admins_only(self, file: StdioFile) -> str:
        return _("All users' processes share the same files, so only administrators may use this provider.")

    def _update_command(self, words: list[str]) -> None:
        """Apply `--stdio`, unless that would undo an edit, which may be a restriction."""
        if words == self.old.command or fingerprint(self.old.command) == self.record.get("command"):
            self.set("command", words)
            self.record["command"] = fingerprint(words)
        else:
            message = _(
                "Kept `command` in {path!s}, which differs from `--stdio`. To change it, edit the file.",
                path=self.path,
            )
            self.warnings.append(message)

    def _update_requirements(self, given: list[str]) -> None:
        """Apply to the file's `with` what has changed on the command line since the last run."""
        current = self.old.requirements
        last = [str(each) for each in sequence(self.record.get("with"))]
        bare_names = {_package(each) for each in current}  # these do not lift a version that the file pins
        new = [each for each in given if each not in last and each not in bare_names]
        replaced = {_package(each) for each in new}
        dropped = [each for each in last if each not in given] if given else []
        kept = [each for each in current if _package(each) not in replaced and each not in dropped]
        self.set("with", kept + new or None)
        self.record["with"] = given or last


def _package(requirement: str) -> str:
    return re.split(r"[\[<>=!~ ]", requirement)[0]


def _check_requirements(requirements: list[str]) -> None:
    for requirement in requirements:
        if not _REQUIREMENT.fullmatch(requirement):
            message = _("Invalid requirement {requirement}.", requirement=requirement)
            raise UsageError(message, _("Name a package on PyPI, such as `mcp-server-time==2025.9.25`."))


def _split_command(command: str) -> tuple[list[str], list[str]]:
    """Return the words of a command and the packages it implies. `uvx NAME` becomes `NAME`."""
    try:
        words = shlex.split(command)
    except ValueError:
        raise UsageError(_("The command has an unclosed quote.")) from None
    if not words or not words[0]:
        raise UsageError(_("The command is empty."))
    for word in words:
        if word in _SHELL_OPERATORS:
            message = _("The command contains {operator}, but no shell runs it.", operator=word)
            raise UsageError(message, _("Run it with `sh -c`, or move it to a script."))
    if words[0] != "uvx":
        return words, []
    if len(words) == 1 or words[1].startswith("-"):
        hint = _("Pass the program itself, and its package with `--with`.")
        raise UsageError(_("The sidecar does not have `uvx`."), hint)
    requirement = words[1].removesuffix("@latest").replace("@", "==")
    return [_package(requirement), *words[2:]], [requirement]
