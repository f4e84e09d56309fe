"""The rule for text that a model reads, but that a person who reviews the skill does not see."""

import re
import unicodedata
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import FLAG, INVISIBLE_RUN, TAGS
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.rules import examples as ex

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

_SUSPECT = re.compile(
    rf"(?P<flag>{FLAG})|(?P<invisible>{TAGS}|{INVISIBLE_RUN})|[\u202d\u202e]|(?P<embedding>[\u202b\u2067])"
)
_NEARBY = 200  # characters


def check_hidden_text(source: Source, description: Node | None = None) -> Iterator[Finding]:
    """Check a file, and its `description`, in which YAML can spell such characters as escapes."""
    by_line: dict[int, Finding] = {}
    for match in _hidden(source.text):
        span = source.span(*match.span())
        if span.line not in by_line:
            by_line[span.line] = HIDDEN_TEXT.at(span, *_wording(match))
            yield by_line[span.line]
    if description and not by_line and (escaped := next(_hidden(description.raw), None)):
        yield HIDDEN_TEXT.at(description, *_wording(escaped))


def _hidden(text: str) -> Iterator[re.Match[str]]:
    if text.isascii():
        return
    for match in _SUSPECT.finditer(text):
        if not match["flag"] and not (match["embedding"] and _is_right_to_left(text, match.start())):
            yield match


def _is_right_to_left(text: str, offset: int) -> bool:
    nearby = text[max(0, offset - _NEARBY) : offset + _NEARBY]
    return any(unicodedata.bidirectional(char) in ("R", "AL") for char in nearby)


def _wording(match: re.Match[str]) -> tuple[str, str]:
    if match["invisible"]:
        message = _("Invisible characters start here, with {code}. A model can read them as text.")
    else:
        message = _("{code} makes an editor show this text in another order than a model reads it.")
    hint = _("Remove the hidden characters. If you did not write this skill, check where it came from.")
    return message.format(code=f"U+{ord(match[0][0]):04X}"), hint
