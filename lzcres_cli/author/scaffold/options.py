"""Checks the values of `--auth`, `--stdio` and `--with`."""

import re
import shlex

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _

_REQUIREMENT = re.compile(r"[A-Za-z0-9][\w.-]*(\[[\w., -]*\])? *([<>=!~][\w.*+!<>=~, -]*)?", re.ASCII)


def check_auth(auth: str) -> None:
    """Reject an `--auth` that is malformed or may contain a real token, without printing it."""
    hint = _("Write it as `Authorization: Bearer {token}` or `?key={token}`. The box fills in the token.")
    if not re.fullmatch(r"(?:[\w.-]+: *|\?[\w.-]+=)\S.*", auth) or not auth.isprintable():
        raise UsageError(_("`--auth` is not a header or a query parameter."), hint)
    if "{token}" not in auth and "{user}" not in auth:
        raise UsageError(_("`--auth` must contain `{token}` or `{user}`, not a real token."), hint)


def read_command(command: str, requirements: list[str]) -> tuple[list[str], list[str]]:
    """Return the words of a stdio server's command, and all of its requirements."""
    words, implied = _split_command(command)
    requirements = list(dict.fromkeys(implied + requirements))
    if (bad := next((each for each in requirements if not _REQUIREMENT.fullmatch(each)), None)) is not None:
        message = _("Invalid requirement {requirement}.", requirement=bad)
        raise UsageError(message, _("Name a package on PyPI, such as `mcp-server-time==2025.9.25`."))
    return words, requirements


def merge_requirements(current: list[str], given: list[str], last: list[str]) -> list[str]:
    """Apply to the file's `with` what has changed on the command line since the `last` run."""
    present = {_package(each) for each in current}
    # A bare name does not lift the version that the file pins.
    new = [each for each in given if each not in last and not (each in present and each == _package(each))]
    replaced = {_package(each) for each in new}
    dropped = [each for each in last if each not in given] if given else []
    return [each for each in current if _package(each) not in replaced and each not in dropped] + new


def _package(requirement: str) -> str:
    return re.split(r"[\[<>=!~ ]", requirement)[0]


def _split_command(command: str) -> tuple[list[str], list[str]]:
    """Return the words of a command and the packages it implies. `uvx NAME` becomes `NAME`."""
    try:
        words = shlex.split(command)
    except ValueError:
        raise UsageError(_("The command has an unclosed quote.")) from None
    if not words or not words[0]:
        raise UsageError(_("The command is empty."))
    if operator := next((word for word in words if word in ("|", "&&", "||", ";", ">", "<")), None):
        message = _("The command contains {operator}, but no shell runs it.", operator=operator)
        raise UsageError(message, _("Run it with `sh -c`, or move it to a script."))
    if words[0] != "uvx":
        return words, []
    if len(words) == 1 or words[1].startswith("-"):
        raise UsageError(
            _("The sidecar does not have `uvx`."),
            _("Pass the program itself, and its package with `--with`."),
        )
    requirement = words[1].removesuffix("@latest").replace("@", "==")
    return [_package(requirement), *words[2:]], [requirement]
