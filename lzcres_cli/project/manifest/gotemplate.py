"""Mask the Go template actions in a manifest, so that the rest can be checked as YAML."""

import re
from dataclasses import dataclass, field

from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Patchwork, Span, Text

UNKNOWN = "\ue000"  # placeholder for text that is only known on the box
# As in Go, an unclosed comment or quote is an error. Treating it as text would take quadratic time.
_COMMENT = r"-?\s*+/\*(?>(?s:.*?)\*/)\s*+-?"
_LITERAL = r'"(?:[^"\\\n]|\\.)*+"|`[^`]*+`|' + r"'\\?[\"`}]'"
ACTION = re.compile(r"\{\{(?:" + _COMMENT + r"|(?!-?\s*+/\*)(?:" + _LITERAL + r'|[^}"`]|\}(?!\}))*+)\}\}')
_SETTING = re.compile(r"\n[ \t]*+[^\s#{]")
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n]|\Z)")
_WORD = re.compile(
    r"\{\{-?\s*(if|range|with|define|block|else|end|break|continue)\b|\{\{-?\s*(/\*|\$\w* *:?=)"
)


@dataclass(slots=True)
class MaskedTemplate:
    text: Text
    skipped_text: str = ""  # the branches that were skipped
    generates_lines: bool = False  # an action outputs whole lines, which could contain any keys
    unchecked: Span | None = None  # the first action whose lines are left out
    problems: list[ReadProblem] = field(default_factory=list)


def mask_template(origin: Text) -> MaskedTemplate:
    """Keep the first branch of each `if`, and replace each template value with UNKNOWN."""
    text, result = origin.text, MaskedTemplate(origin)
    changes: list[tuple[int, int, str]] = []
    blocks: list[tuple[int, int]] = []
    skip: tuple[int, int] | None = None  # the start and nesting depth of the branch being skipped
    at = 0
    while (start := text.find("{{", at)) >= 0:
        if not (action := ACTION.match(text, start)):
            result.problems.append(_problem(origin, start, start + 2, _("This `{{` has no matching `}}`.")))
            break
        at = action.end()
        found = _WORD.match(action[0])
        word = (found[1] or "silent") if found else None
        if word in ("else", "end") and not blocks:
            result.problems.append(
                _problem(
                    origin, start, at, _("This template action has no matching `if`, `range` or `with`.")
                )
            )
            break
        if word in ("if", "range", "with", "define", "block"):
            blocks.append((start, at))
        elif word == "else" and skip is None:
            skip = (start, len(blocks))
        elif word == "end":
            blocks.pop()
            if skip and len(blocks) < skip[1]:
                start, skip = skip[0], None
                result.skipped_text += text[start:at]
                if not result.unchecked and _SETTING.search(text, start, at):
                    result.unchecked = origin.span(start, text.index("}}", start) + 2)
        if skip is None:
            silent = word is not None or _is_whole_line(text, start, at)
            result.generates_lines |= silent and word is None
            if result.generates_lines and not result.unchecked:
                result.unchecked = origin.span(start, at)
            changes.append((start, at, "\n" * text.count("\n", start, at) if silent else UNKNOWN))
    if blocks and not result.problems:
        result.problems.append(
            _problem(origin, *blocks[-1], _("This template action has no matching `end`."))
        )
    result.text = Patchwork.replacing(origin, changes)
    return result


def _is_whole_line(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 200) : start].rstrip(" \t")
    return before[-1:] in ("", "\n") and bool(_LINE_END.match(text, end))


def _problem(origin: Text, start: int, end: int, message: str) -> ReadProblem:
    hint = _("The box renders the whole manifest as a Go template, including comments, and would fail here.")
    return ReadProblem("template", origin.span(start, end), message, hint)
