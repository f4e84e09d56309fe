"""Finds the scripts that a skill's Markdown tells the agent to run."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from lzcres_cli.core.source import Source, Span, line_bounds
from lzcres_cli.project.markdown import Fences

_MAX_MENTIONS = 500
_SHELL_FENCES = ("sh", "bash", "zsh", "shell", "console", "!")
_SUFFIX = re.compile(r"\.(?:sh|bash|zsh|py|[mc]?js|ts|rb|pl|php)(?![\w/-]|\.\w)")
_NO_SUFFIX = re.compile(r"/(?:(?<=scripts/)|(?<=bin/))[\w-]++(?![/.]\w|/)")
_PATH_END = re.compile(r"[\w./~${}<>*-]*+")  # matched against reversed text
# The names that agents and authors use for the skill's own folder.
_SKILL_FOLDER = re.compile(
    r"(?i)(?:\$?\{{0,2}|<)(?:(?:claude_|hermes_)?skill[_-]?(?:dir|root|path|folder)|basedir)(?:\}{0,2}|>)/"
)
_INTERPRETER = re.compile(
    r"(?:^|[\s;&|(/])(?:python[\d.]*|(?:ba|z)?sh|source|node|ruby|perl|php|tsx|bun|(?:uv|bun|deno) run)"
    r"(?: +-[\w=-]+)* +[\"']?$"
)
_COMMAND_START = re.compile(r"(?:^\s*(?:\$ )?|(?:&&|\|\|?|;|\$\()\s*)(?:[A-Z_]+=\S* +|sudo +)*[\"']?$")
_ARGUMENT = re.compile(r"[\"']? (?:--?\w|[\"'<$])")


class ScriptRun(NamedTuple):
    span: Span  # the path as it is written
    path: str  # without the prefix that stands for the skill's folder
    prefix: str
    direct: bool  # no interpreter is named


def script_runs(source: Source, start: int, skill_id: str) -> Iterator[ScriptRun]:
    """Yield each script that a code block or a code span runs.

    A path that is only mentioned is skipped, and so is a repeat of an earlier command.
    """
    text, fences, seen = source.text, None, set()
    for suffix in islice(_script_names(text, start), _MAX_MENTIONS):
        near = max(start, suffix.start() - 300)
        line = text[near : suffix.start()].rpartition("\n")[2]
        if (line, suffix[0]) in seen:
            continue
        stem = _PATH_END.match(line[::-1])
        before = line[: len(line) - (stem.end() if stem else 0)]
        span = source.span(suffix.start() - len(line) + len(before), suffix.end())
        in_span, command = before.count("`") % 2, before.rpartition("`")[2]
        direct = not _INTERPRETER.search(command)
        if direct and not ("/" in span.text and _COMMAND_START.search(command)):
            continue
        fences = fences or Fences(text, start)
        block = fences.block_at(span.start)
        language = block.language if block else None
        if (language is None and not in_span) or (direct and not _is_command(span, language)):
            continue
        seen.add((line, suffix[0]))
        prefix = _prefix(span.text, skill_id)
        yield ScriptRun(span, span.text[len(prefix) :], prefix, direct)


def first_unread_script(source: Source, start: int) -> Span | None:
    """Where `script_runs` stops, in a text that names too many scripts."""
    match = next(islice(_script_names(source.text, start), _MAX_MENTIONS, None), None)
    return source.span(*match.span()) if match else None


def _script_names(text: str, start: int) -> Iterator[re.Match[str]]:
    return chain(_SUFFIX.finditer(text, start), _NO_SUFFIX.finditer(text, start))


def _prefix(path: str, skill_id: str) -> str:
    """The start of a path that stands for the skill's folder."""
    if variable := _SKILL_FOLDER.match(path):
        return variable[0]
    above, folder, _rest = f"/{path}".partition(f"/skills/{skill_id}/")
    if folder:
        return (above + folder)[1:]
    return "./" if path.startswith("./") else ""


def _is_command(path: Span, language: str | None) -> bool:
    """Whether a path at the start of a line or a code span is a command, and not a name in a list."""
    text = path.source.text
    line_start = line_bounds(text, path.start)[0]
    if text[max(0, line_start - 3) : line_start].rstrip().endswith("\\"):
        return False  # an argument of the line above
    if language in _SHELL_FENCES:
        return True
    return not language and (path.text.startswith("./") or bool(_ARGUMENT.match(text, path.end)))
