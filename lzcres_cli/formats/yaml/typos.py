"""Finds the typos behind most YAML errors, which parsers report unclearly and often a line late."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from lzcres_cli.core.findings import ProblemKind, ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Splice, Text, line_bounds
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.scalars import double_quoted

_LEAD = r" *(?:- +)*"
_KEY = r"[A-Za-z_][A-Za-z0-9_.-]{0,80}"
_WIDE_COLON = rf"{_LEAD}({_KEY})( *[：﹕][ \u3000]*)"
# `- db:5432` is a valid list item, so after a dash only keys known to start an item are matched.
_ITEM_LEAD = r" *(?:- +(?=(?:kind|source|location|backend|id|protocol):))?"
_TIGHT_COLON = rf"{_ITEM_LEAD}({_KEY})(:[\u3000\xa0]+ *|:(?=[^\s:])(?!//))"
_WIDE_INDENT = r" *(?:-(?=[\u3000\xa0]))?([\u3000\xa0][ \u3000\xa0]*)(?=\S)"
_TAB_INDENT = r"(?<![^\r\n])(?: *-)? *(\t[ \t]*+)(?=\S)"
_VALUE = rf"(?:{_LEAD}({_KEY}):[ \t]+| *- +)(?=\S)"
_NESTED_KEY = r"[a-z_][a-z0-9_-]*:(?:\s|$)"
_COMMENT = re.compile(r"[ \t]#(?:[ \t]|$)")
_OUR_COMMENT = re.compile(r"[ \t]#[ \t]*lzcres:")
_CLOSED_QUOTE = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'""")


class Typo(NamedTuple):
    problem: ReadProblem
    changes: list[Splice]  # the edits that let parsing continue


def find_typo(text: Text, offsets: Iterable[int], prose: bool) -> Typo | ReadProblem | None:
    """Find a typo on the lines at these offsets. With `prose`, ` # ` in a value is part of the value."""
    lines = [line_bounds(text.text, offset) for offset in offsets]
    for start, end in lines:
        if typo := _tab(text, start, end) or punctuation(text, start, end):
            return typo
    for start, end in lines:
        if typo := _unquoted(text, start, end, prose):
            return typo
    return None


def earlier_typo(last: Node | None, error_line: int, prose: bool) -> Typo | ReadProblem | None:
    """Find a typo in a plain value that starts above the line where the parser failed."""
    if last is None or last.style or last.start >= error_line or not last.raw:
        return None
    text = last.origin
    start, end = line_bounds(text.text, last.start)
    continues = last.end > error_line
    if re.fullmatch(_LEAD, text.text[start : last.start]):
        return punctuation(text, start, end) if continues else None  # it was meant to be a key
    truncated = text.text[last.end : end].lstrip().startswith("#")
    return _unquoted(text, start, end, prose) if prose and (continues or truncated) else None


def _typo(kind: ProblemKind, text: Text, change: Splice, message: str, hint: str) -> Typo:
    start, end, new = change
    span = text.span(start, end)
    edits = (span.replace(new),) if span.text == text.text[start:end] else ()
    return Typo(ReadProblem(kind, span, message, hint, edits), [change])


def _tab(text: Text, start: int, end: int) -> ReadProblem | None:
    """Report a tab in the indentation. There is no fix, because the tab's width changes the meaning."""
    if not (match := _match(_TAB_INDENT, text, start, end)):
        return None
    message = _("This line is indented with a tab, which YAML does not allow.")
    return ReadProblem("tab", text.span(*match.span(1)), message, _("Indent with spaces."))


def punctuation(text: Text, start: int, end: int) -> Typo | None:
    """Find a full-width colon or space, or a colon with no space after it."""
    if match := _match(_WIDE_INDENT, text, start, end):
        spaces = match[1].replace("\u3000", "  ").replace("\xa0", " ")
        message = _("This line is indented with a full-width or no-break space, which YAML reads as text.")
        return _typo("punctuation", text, (*match.span(1), spaces), message, _("Indent with spaces."))
    if match := _match(_WIDE_COLON, text, start, end):
        message = _(
            "{key} is followed by a full-width colon, so YAML does not read it as a key.", key=match[1]
        )
    elif match := _match(_TIGHT_COLON, text, start, end):
        message = _(
            "The colon after {key} must be followed by an ordinary space, or YAML does not read it as a key.",
            key=match[1],
        )
    else:
        return None
    hint = _("Write {fix}, with an ASCII colon and a space.", fix=match[1] + ": ")
    change = (*match.span(2), ":" if match.end() == end else ": ")
    return _typo("punctuation", text, change, message, hint)


def _unquoted(text: Text, start: int, end: int, prose: bool) -> Typo | ReadProblem | None:
    if not (match := _match(_VALUE, text, start, end)):
        return None
    key = match[1]
    begin = match.end()
    indent = (match.start(1) if key else text.text.index("-", start)) - start
    deeper_lines = re.compile(rf"(?:[ \t]*\r?\n {{{indent + 1},}}[^\s#][^\r\n]*)+").match(text.text, end)
    # They are either a list or a mapping, or the rest of a sentence.
    nested = deeper_lines and re.search(rf"\n *(?:- |{_NESTED_KEY})", deeper_lines[0])
    comment_start = _OUR_COMMENT if prose else _COMMENT
    if comment := comment_start.search(text.text, begin, end):
        end = comment.start()
    elif deeper_lines and not nested:
        end = deeper_lines.end()
    value = text.text[begin:end].rstrip(" \t")
    span = text.span(begin, begin + len(value))
    if key not in (None, "name", "description") and re.match(_NESTED_KEY, value):
        hint = _("Move the second key to its own indented line, or quote the value if it is text.")
        return ReadProblem("unquoted", span, _("This line has two keys."), hint)
    if _has_inner_quotes(value):
        hint = _("Write `''` for a quote inside single quotes, or `\\\"` inside double quotes.")
        message = _("An unescaped quote inside the value ends the value early.")
        return ReadProblem("unquoted", span, message, hint)
    if not (reason := _why_quotes(value, keyed=bool(key))):
        return None
    hint = _("Put the whole value in double quotes.")
    if nested:
        return ReadProblem("unquoted", span, reason, hint)
    return _typo("unquoted", text, (begin, begin + len(value), quote_lines(value)), reason, hint)


def _has_inner_quotes(value: str) -> bool:
    closed = _CLOSED_QUOTE.match(value)
    rest = value[closed.end() :] if closed else ""
    return bool(rest) and rest[-1] == value[0] and not re.match(r"\s*[:#,]", rest)


def quote_lines(value: str) -> str:
    """Put a plain value in double quotes, keeping how its line breaks fold."""
    parts = re.split(r"(\r?\n)", value)
    escaped = "".join(part if part.endswith("\n") else double_quoted(part)[1:-1] for part in parts)
    return f'"{escaped}"'


def _why_quotes(value: str, keyed: bool) -> str | None:
    first = value[:1]
    if not first or re.fullmatch(r"[|>][-+0-9]*|&\S+.*|!!.*", value):
        return None
    if first in "\"'":
        closed = _CLOSED_QUOTE.match(value)
        rest = value[closed.end() :].strip() if closed else ""
        if not rest or rest.startswith((":", "#", ",")):
            return None
        return _("The value continues after its closing quote.")
    if first in "[{" and sum(map(value.count, "[{")) != sum(map(value.count, "]}")):
        return None
    if first in "[{" and value[-1] in "]}" and not re.search(r"[\]}] *[^\s,\]}]", value):
        return None  # a list or mapping with a different error
    if first in "[{@`*%!|>,":
        return _("The value starts with {sign!s}, which is a special character in YAML.", sign=f"'{first}'")
    if keyed and re.search(r":(?:\s|$)", value):
        return _(
            "The value contains a colon followed by a space, which YAML reads as the start of another key."
        )
    if re.search(r"[ \t]#.*\n", value):
        return _("` #` starts a comment here, so the next line does not belong to any key.")
    return None


def _match(pattern: str, text: Text, start: int, end: int) -> re.Match[str] | None:
    return re.compile(pattern).match(text.text, start, end)
