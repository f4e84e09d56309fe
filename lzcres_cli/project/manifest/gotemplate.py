"""Find the Go template actions in a manifest, and mask them so that the rest can be checked as YAML."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Patchwork, Span, Text
from lzcres_cli.project.manifest import UNKNOWN

_BLOCK_KEYWORDS = ("if", "range", "with", "define", "block")
# As in Go, an unclosed comment or quote is an error. Treating it as text would take quadratic time.
_COMMENT = r"-?\s*+/\*(?>(?s:.*?)\*/)\s*+-?"
_LITERAL = r'"(?:[^"\\\n]|\\.)*+"|`[^`]*+`|' + r"'\\?[\"`}]'"
_ACTION = re.compile(r"\{\{(?:" + _COMMENT + r"|(?!-?\s*+/\*)(?:" + _LITERAL + r'|[^}"`]|\}(?!\}))*+)\}\}')
_KEYWORD = r"(?:if|range|with|define|block|else|end|break|continue)\b"
_COMMENT_OR_ASSIGNMENT = re.compile(r"/\*|\$\w* *:?=")
_SETTING = re.compile(r"\n[ \t]*+[^\s#{]")
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n]|\Z)")


class Action(NamedTuple):
    """One `{{ ... }}`."""

    start: int
    end: int
    keyword: str  # empty if the action does not start with one
    pipeline: str  # what follows the keyword
    trims_before: bool  # `{{- `
    trims_after: bool  # ` -}}`

    @property
    def opens_block(self) -> bool:
        return self.keyword in _BLOCK_KEYWORDS

    @property
    def has_output(self) -> bool:
        return not self.keyword and not _COMMENT_OR_ASSIGNMENT.match(self.pipeline)


def actions(text: str) -> Iterator[Action]:
    """Yield the actions in `text`, up to the first `{{` that is not closed."""
    start = text.find("{{")
    while start >= 0 and (match := _ACTION.match(text, start)):
        body = match[0][2:-2]
        trims_before = body.startswith("-") and body[1:2].isspace()
        trims_after = body.endswith("-") and body[-2:-1].isspace()
        if trims_before:
            body = body[1:]
        if trims_after:
            body = body[:-1]
        body = body.strip()
        found = re.match(_KEYWORD, body)
        keyword = found[0] if found else ""
        yield Action(start, match.end(), keyword, body[len(keyword) :].lstrip(), trims_before, trims_after)
        start = text.find("{{", match.end())


class MaskedTemplate(NamedTuple):
    text: Text
    skipped_text: str  # the branches that were skipped
    generates_lines: bool  # an action outputs whole lines, which could contain any keys
    unchecked: Span | None  # the first action whose lines are left out
    problems: list[ReadProblem]


def mask_template(origin: Text) -> MaskedTemplate:
    """Keep the first branch of each `if`, and replace each template value with UNKNOWN."""
    text = origin.text
    found = list(actions(text))
    changes: list[tuple[int, int, str]] = []
    skipped: list[str] = []
    unchecked: list[Action] = []
    generates_lines = False
    for first, last in _join_other_branches(found):
        start = first.start
        end = last.end
        replacement = "\n" * text.count("\n", start, end)
        if first.keyword == "else":
            skipped.append(text[start:end])
            if _SETTING.search(text, start, end):
                unchecked.append(first)
        elif first.has_output and _is_whole_line(text, start, end):
            generates_lines = True
            unchecked.append(first)
        elif first.has_output:
            replacement = UNKNOWN
        changes.append((start, end, replacement))
    problem = _syntax_problem(origin, found)
    return MaskedTemplate(
        text=Patchwork.replacing(origin, changes) if changes else origin,
        skipped_text="".join(skipped),
        generates_lines=generates_lines,
        unchecked=origin.span(unchecked[0].start, unchecked[0].end) if unchecked else None,
        problems=[problem] if problem else [],
    )


def _join_other_branches(found: list[Action]) -> Iterator[tuple[Action, Action]]:
    """Yield the first and last action of each thing to mask: one action, or an `else` up to its `end`."""
    remaining = iter(found)
    for first in remaining:
        if first.keyword != "else":
            yield first, first
            continue
        depth = 1
        for action in remaining:
            if action.opens_block:
                depth += 1
            elif action.keyword == "end":
                depth -= 1
            if depth == 0:
                yield first, action
                break


def _is_whole_line(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 200) : start].rstrip(" \t")
    return before[-1:] in ("", "\n") and bool(_LINE_END.match(text, end))


def _syntax_problem(origin: Text, found: list[Action]) -> ReadProblem | None:
    blocks: list[Action] = []
    for action in found:
        if action.keyword in ("else", "end") and not blocks:
            message = _("This template action has no matching `if`, `range` or `with`.")
            return _problem(origin.span(action.start, action.end), message)
        if action.opens_block:
            blocks.append(action)
        elif action.keyword == "end":
            blocks.pop()
    unclosed = origin.text.find("{{", found[-1].end if found else 0)
    if unclosed >= 0:
        return _problem(origin.span(unclosed, unclosed + 2), _("This `{{` has no matching `}}`."))
    if blocks:
        message = _("This template action has no matching `end`.")
        return _problem(origin.span(blocks[-1].start, blocks[-1].end), message)
    return None


def _problem(span: Span, message: str) -> ReadProblem:
    hint = _("The box renders the whole manifest as a Go template, including comments, and would fail here.")
    return ReadProblem("template", span, message, hint)
