"""The rule for text that a model reads, but that a person who reviews the skill does not see."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import FLAG, INVISIBLE_RUN, TAGS
from lzcres_cli.core.source import Source, Span
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import (
    FileSubject,
    SkillSubject,
)
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.runtime import SKILLS

HIDDEN_TEXT = Rule(
    "skill-hidden-text",
    "warning",
    N_("A skill has invisible text, or a character that reverses how text is shown."),
    N_(
        "A model reads what a person who reviews the skill does not see, so it can hide instructions. "
        "Emoji, joiners and ordinary right-to-left text are not reported."
    ),
    N_("The Unicode Standard: tag characters have no glyphs, and an override reorders the text after it."),
    bad=ex.skill('name: todo-assistant\ndescription: "Sort the tasks.\\U000E0068\\U000E0069"\n'),
    good=ex.skill(),
)

_SUSPECT = (
    rf"(?P<flag>{FLAG})|(?P<invisible>{TAGS}|{INVISIBLE_RUN})|[\u202d\u202e]|(?P<embedding>[\u202b\u2067])"
)
# A character that a match of `_SUSPECT` can start with. Searching for one is many times faster.
_START = r"[\u200b-\u200d\u202b\u202d\u202e\u2060-\u2067\ufe00-\ufe0f\ufeff\U0001f3f4\U000e0000-\U000e01ef]"
_ASCII = bytes(range(128))
_NEARBY = 200  # characters


@check
def check_skill_text(subject: SkillSubject) -> Iterator[Finding]:
    source = subject.skill.source
    description = subject.skill.field("description")
    if source and any(_hidden(source.text)):
        yield from _hidden_lines(source)
    elif description:  # YAML can spell such characters as escapes
        for match in islice(_hidden(description.raw), 1):
            yield _finding(description, match)


@check
def check_file_text(file: FileSubject) -> Iterator[Finding]:
    if file.source and file.is_text and file.folder.resource.kind == SKILLS:
        yield from _hidden_lines(file.source)


def _hidden_lines(source: Source) -> Iterator[Finding]:
    """One finding for each line that has hidden text."""
    reported_line = 0
    for match in _hidden(source.text):
        span = source.span(*match.span())
        if span.line != reported_line:
            reported_line = span.line
            yield _finding(span, match)


def _hidden(text: str) -> Iterator[re.Match[str]]:
    if text.isascii():
        return
    starts = re.compile(_START)  # not at start-up: large character classes are slow to compile
    # Most text is nearly all ASCII, which is faster to remove than to search.
    if not starts.search(text.encode(errors="ignore").translate(None, _ASCII).decode()):
        return
    suspects = re.compile(_SUSPECT)
    offset = 0
    while start := starts.search(text, offset):
        match = suspects.match(text, start.start())
        offset = match.end() if match else start.end()
        if match is None or match["flag"]:
            continue
        if not (match["embedding"] and _is_right_to_left(text, match.start())):
            yield match


def _is_right_to_left(text: str, offset: int) -> bool:
    nearby = text[max(0, offset - _NEARBY) : offset + _NEARBY]
    return any(unicodedata.bidirectional(char) in ("R", "AL") for char in nearby)


def _finding(where: Node | Span, match: re.Match[str]) -> Finding:
    code = f"U+{ord(match[0][0]):04X}"
    if match["invisible"]:
        message = _(
            "Invisible characters start here, with {code!s}. A model can read them as text.", code=code
        )
    else:
        message = _(
            "{code!s} makes an editor show this text in another order than a model reads it.", code=code
        )
    hint = _("Remove the hidden characters. If you did not write this skill, check where it came from.")
    return HIDDEN_TEXT.at(where, message, hint)
