"""Expands `~` and wildcards in paths on Windows, where the shell leaves that to the program.

typer can expand every argument, but that would also change patterns such as `--deny *`.
"""

import glob
import os
import re
from collections.abc import Callable
from typing import Any

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _

_PATH_METAVAR = re.compile(r"FILE|DIR|FOLDER")


def expand_path_parameters(command: Any) -> None:
    """Make the parameters of a command expand their values, if their type or metavar says they are paths."""
    for parameter in command.params:
        has_path_type = parameter.type.name in ("path", "file", "directory")
        if has_path_type or _PATH_METAVAR.search(parameter.metavar or ""):
            parameter.type_cast_value = _expanding(parameter, parameter.type_cast_value)
    for subcommand in getattr(command, "commands", {}).values():
        expand_path_parameters(subcommand)


def _expanding(parameter: Any, convert: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def expand_and_convert(context: Any, value: Any) -> Any:
        if isinstance(value, list | tuple):
            value = [path for word in value for path in expand(str(word))]
        elif isinstance(value, str):
            value = _only_match(value)
        return convert(context, value)

    return expand_and_convert


def _only_match(pattern: str) -> str:
    paths = expand(pattern)
    if len(paths) > 1:
        message = _(
            "{pattern} matches {count:d} paths, but only one is allowed here.",
            pattern=pattern,
            count=len(paths),
        )
        raise UsageError(message, _("Pass one of them, such as {path:.200}.", path=paths[0]))
    return paths[0]


def expand(word: str) -> list[str]:
    """Return the paths that a word matches, or the word itself if there are none."""
    if word.endswith('"'):  # how Windows reads "my app\", which tab completion in PowerShell writes
        word = word[:-1] + os.sep
    if re.match(r"~(?:[/\\]|\Z)", word):
        word = os.path.expanduser(word)
    if "://" in word or not re.search(r"[*?]", word):
        return [word]
    return sorted(glob.glob(word.replace("[", "[[]"), recursive=True)) or [word]
