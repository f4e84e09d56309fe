"""Reads the frontmatter of a SKILL.md, checking its `---` fences as agents do."""

import re
from dataclasses import dataclass, field

from frontmatter.default_handlers import BaseHandler

from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Edit, Patchwork, Source, Span, line_bounds
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.reader import read_yaml

_FENCE = re.compile(r"(?<![^\r\n])---[ \t]*(?=[\r\n]|\Z)")
_NEAR_FENCE = re.compile(r"(?:[-\u2010-\u2015\u2212\uff0d]{2,}|\+\+\+|---[a-z]+)[ \t]*(?=[\r\n]|\Z)")
_BLANK = " \t\r\n\xa0\u3000\u200b\u2060\ufeff"
_PROSE = r"\n[ \t\r]*\n(?:#+ |(?![\w-]+ *[:：])[^\s#-])"
_UNFENCED = re.compile(r"^(?:name|description)[ \t]*[:：]", re.MULTILINE)


class _Splitter(BaseHandler):
    """Splits at exactly `---`. The library's default also accepts `----` and drops blank lines."""

    FM_BOUNDARY = _FENCE
    START_DELIMITER = END_DELIMITER = "---"


@dataclass(slots=True)
class Frontmatter:
    root: Node | None = None  # None if it is missing or does not parse
    start: int = 0  # of the YAML between the fences
    end: int = 0
    body_start: int = 0
    problems: list[ReadProblem] = field(default_factory=list)


def read_frontmatter(source: Source) -> Frontmatter:
    text = source.text
    front = Frontmatter()
    if source.bom:
        message = _("The file starts with a byte order mark (BOM), which hides the opening `---`.")
        fix = Edit(source.path, 0, 0, "", drop_bom=True)
        hint = _("Save the file as UTF-8 without a BOM.")
        front.problems.append(ReadProblem("bom", _line(source, 0), message, hint, (fix,)))
    first = len(text) - len(text.lstrip(_BLANK))
    rest = text[first:]
    opening = _FENCE.match(rest)
    if not opening:
        front.problems.append(_no_fence(source, first))
        return front
    if first:
        blank = source.span(0, first)
        message = _("The opening `---` is not at the very start of the file.")
        hint = _("Remove the whitespace or invisible character before it.")
        front.problems.append(ReadProblem("fence", blank, message, hint, (blank.replace(""),)))
    try:
        block, body = _Splitter().split(rest)
    except ValueError:
        front.problems.append(_unclosed(source, first))
        return front
    front.start = first + opening.end()
    front.end = front.start + len(block)
    front.body_start = len(text) - len(body)
    front.root, problems = read_yaml(Patchwork(source, [(source, front.start, front.end, None)]), prose=True)
    if front.root is None and re.search(_PROSE, block):  # the `---` is a horizontal rule in the body
        return Frontmatter(problems=[*front.problems, _unclosed(source, first)])
    front.problems += problems
    return front


def set_key(source: Source, front: Frontmatter, key: str, value: str) -> tuple[Edit, ...]:
    """The edit that sets a top-level key to a value that is already YAML. A new `name` goes first."""
    root = front.root
    if root is None or root.style:
        return ()
    if node := root.entries.get(key):
        return node.rewrite(value if node.start < node.end else f" {value}")
    at = front.end
    indent = ""
    if root.entries:
        indent = " " * (source.position(root.span.start)[1] - 1)
        if key == "name":
            at = line_bounds(source.text, root.span.start)[0]
    return (Edit(source.path, at, at, f"{indent}{key}: {value}{source.newline}"),)


def _unclosed(source: Source, first: int) -> ReadProblem:
    message = _("The frontmatter that starts here is never closed.")
    hint = _("Add a line containing only `---` after the last key.")
    return ReadProblem("fence", _line(source, first), message, hint)


def _line(source: Source, offset: int) -> Span:
    return source.span(*line_bounds(source.text, offset))


def _no_fence(source: Source, first: int) -> ReadProblem:
    text = source.text
    if near := _NEAR_FENCE.match(text, first):
        message = _("The frontmatter starts with {fence} instead of `---`.", fence=near[0].strip())
        hint = _("Write the frontmatter as YAML between two lines that contain only `---`.")
        return ReadProblem("fence", _line(source, first), message, hint)
    if key := _UNFENCED.search(text, 0, first + 300):
        message = _(
            "`name:` and `description:` are not in a frontmatter block, so they are treated as plain text."
        )
        hint = _("Move them to the top of the file, between two lines that contain only `---`.")
        return ReadProblem("no-frontmatter", _line(source, key.start()), message, hint)
    message = _("The file has no frontmatter.") if text.strip() else _("The file is empty.")
    hint = _("Start the file with these four lines: `---`, `name: ...`, `description: ...`, `---`.")
    return ReadProblem("no-frontmatter", _line(source, 0), message, hint)
