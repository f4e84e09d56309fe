"""Finds the scripts that a skill's Markdown tells the agent to run."""

import re
from itertools import chain
from typing import NamedTuple

from lzcres_cli.core.source import Source, Span, line_bounds
from lzcres_cli.project.markdown import Fences

_MAX_MENTIONS = 500
_SHELL_FENCES = ("sh", "bash", "zsh", "shell", "console", "!")
_SUFFIX = re.compile(r"\.(?:sh|bash|zsh|py|[mc]?js|ts|rb|pl|php)(?![\w/-]|\.\w)")
_NO_SUFFIX = re.compile(r"/(?:(?<=scripts/)|(?<=bin/))[\w-]++(?![/.]\w|/)")
_PATH_END = re.compile(r"[\w./~${}<>*-]*+")  # matched against reversed text
# The names that agents and authors use for the skill's own folder.
_SKILL_FOLDER = (
    r"(?i)(?:\$?\{{0,2}|<)(?:(?:claude_|hermes_)?skill[_-]?(?:dir|root|path|folder)|basedir)(?:\}{0,2}|>)/"
)
_INTERPRETER = (
    r"(?:^|[\s;&|(/])(?:python[\d.]*|(?:ba|z)?sh|source|node|ruby|perl|php|tsx|bun|(?:uv|bun|deno) run)"
    r"(?: +-[\w=-]+)* +[\"']?$"
)
_COMMAND_START = r"(?:^\s*(?:\$ )?|(?:&&|\|\|?|;|\$\()\s*)(?:[A-Z_]+=\S* +|sudo +)*[\"']?$"
_ARGUMENT = r"[\"']? (?:--?\w|[\"'<$])"


class ScriptRun(NamedTuple):
    span: Span  # the path as it is written
    path: str  # without the prefix that stands for the skill's folder
    prefix: str
    direct: bool  # no interpreter is named


class Scripts(NamedTuple):
    runs: list[ScriptRun]
    unread: Span | None  # where reading stopped, in a text that names too many scripts


def find_scripts(source: Source, start: int, skill_id: str) -> Scripts:
    """Find each script that a code block or a code span runs.

    A path that is only mentioned is skipped, and so is a repeat of an earlier command.
    """
    text = source.text
    fences = Fences(text, start)
    runs: list[ScriptRun] = []
    seen = set()
    for count, ending in enumerate(chain(_SUFFIX.finditer(text, start), _NO_SUFFIX.finditer(text, start))):
        if count == _MAX_MENTIONS:
            return Scripts(runs, source.span(*ending.span()))
        line = text[max(start, ending.start() - 300) : ending.start()].rpartition("\n")[2] + ending[0]
        if line in seen:
            continue
        reversed_path = _PATH_END.match(line[::-1])
        length = reversed_path.end() if reversed_path else 0
        span = source.span(ending.end() - length, ending.end())
        before = line[:-length]
        command = before.rpartition("`")[2]
        direct = not re.search(_INTERPRETER, command)
        if direct and not ("/" in span.text and re.search(_COMMAND_START, command)):
            continue
        block = fences.block_at(span.start)
        in_code = block is not None or before.count("`") % 2 == 1
        if not in_code or (direct and not _is_command(span, block.language if block else "")):
            continue
        seen.add(line)
        prefix = _prefix(span.text, skill_id)
        runs.append(ScriptRun(span, span.text.removeprefix(prefix), prefix, direct))
    return Scripts(runs, None)


def _prefix(path: str, skill_id: str) -> str:
    """The start of a path that stands for the skill's folder."""
    if variable := re.match(_SKILL_FOLDER, path):
        return variable[0]
    above, folder, _rest = f"/{path}".partition(f"/skills/{skill_id}/")
    if folder:
        return (above + folder)[1:]
    return "./" if path.startswith("./") else ""


def _is_command(path: Span, language: str) -> bool:
    """Whether a path at the start of a line or a code span is a command, and not a name in a list."""
    text = path.source.text
    line_start = line_bounds(text, path.start)[0]
    if text[max(0, line_start - 3) : line_start].rstrip().endswith("\\"):
        return False  # an argument of the line above
    if language in _SHELL_FENCES:
        return True
    return not language and (
        path.text.startswith("./") or bool(re.match(_ARGUMENT, text[path.end : path.end + 10]))
    )
