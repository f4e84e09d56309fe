"""The YAML reader used throughout lzcres, with size limits and clear errors."""

import re

import yaml

from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Patchwork, Source, Text, line_bounds
from lzcres_cli.formats.yaml.events import ComposeError, Composer, too_deep
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.formats.yaml.typos import Typo, earlier_typo, find_typo, punctuation

MAX_REPAIRS = 30
_REPAIR_BUDGET = 400_000  # characters to reparse, so that a huge broken file still fails quickly
# libyaml breaks lines at the first three and skips the last; js-yaml treats them all as text.
_PLACEHOLDERS = {0x85: "\U0010fff0", 0x2028: "\U0010fff1", 0x2029: "\U0010fff2", 0xFEFF: "\U0010fff3"}
_RESTORE = {ord(placeholder): chr(code) for code, placeholder in _PLACEHOLDERS.items()}
_SPECIAL = re.compile("[\x85\u2028\u2029\ufeff]")
_TAB_ONLY = re.compile(r"(?<![^\r\n]) *\t[ \t]*+(?=[\r\n#]|\Z)")
_SURROGATES = re.compile(r"\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})")


def parse_document(source: Source) -> Document:
    root, problems = read_yaml(source)
    return Document(source.path, source, root, problems)


def read_yaml(text: Text, prose: bool = False) -> tuple[Node | None, list[ReadProblem]]:
    """Parse YAML into its root (None if parsing fails) and a list of problems.

    After a typo with a known fix, parsing continues as if it had been fixed.
    """
    problems: list[ReadProblem] = []
    for attempt in range(1, MAX_REPAIRS + 1):
        has_special = _SPECIAL.search(text.text)
        content = text.text.translate(_PLACEHOLDERS) if has_special else text.text
        composer = Composer(text, _RESTORE if has_special else {})
        outcome = _compose(composer, content, prose)
        if outcome is None:
            return composer.root or Node(None, text, 0, 0), problems + composer.problems
        if isinstance(outcome, ReadProblem):
            return None, [*problems, *composer.problems, outcome]
        problems.append(outcome.problem)
        if attempt * len(text.text) > _REPAIR_BUDGET and outcome.problem.kind != "portability":
            break
        text = Patchwork.replacing(text, outcome.changes)
    return None, problems


def _compose(composer: Composer, content: str, prose: bool) -> Typo | ReadProblem | None:
    text = composer.origin
    try:
        composer.compose(content)
    except ComposeError as error:
        typo = find_typo(text, [error.start], prose) if error.kind == "unquoted" else None
        span = text.span(error.start, min(error.end, len(content)))
        return typo or ReadProblem(error.kind, span, error.message, error.hint)
    except yaml.MarkedYAMLError as error:
        return _silent_typo(composer) or _explain(composer, error, prose)
    except yaml.reader.ReaderError:
        bad = yaml.reader.Reader.NON_PRINTABLE.search(content)
        at = bad.start() if bad else 0
        message = _("YAML does not allow the control character {code!s}.", code=f"U+{ord(content[at]):04X}")
        # UTF-16 without a byte-order mark is full of U+0000.
        hint = _("Remove it, or save the file as UTF-8.") if content[at] == "\0" else _("Remove it.")
        return ReadProblem("syntax", text.span(at, at + 1), message, hint)
    return _silent_typo(composer)


def _silent_typo(composer: Composer) -> Typo | None:
    """Find a typo that parses without error: the file becomes one string, or the typo joins a key."""
    root = composer.root
    text = composer.origin
    suspects = composer.suspects
    if root and root.string and not root.style:
        suspects = [root, *suspects]
    for node in suspects:
        if typo := punctuation(text, *line_bounds(text.text, node.start)):
            return typo
    return None


def _explain(composer: Composer, error: yaml.MarkedYAMLError, prose: bool) -> Typo | ReadProblem:
    text = composer.origin
    content = text.text
    at = min(error.problem_mark.index if error.problem_mark else 0, len(content))
    context = min(error.context_mark.index, len(content)) if error.context_mark else at
    start, end = line_bounds(content, at)
    if portable := _portability(text, start, end, error.problem or ""):
        return portable
    reason = f"{error.context or ''} {error.problem or ''}"
    if content.startswith("```", at):
        message = _("This is a Markdown code fence, not YAML.")
        hint = _("Remove this line and the closing fence.")
        return ReadProblem("syntax", text.span(at, end), message, hint)
    if "depth" in reason:  # libyaml looks ahead in brackets, and reaches its own limit before ours
        return ReadProblem("limit", text.span(at, at), *too_deep())
    offsets = [context, at] if re.search("simple key|flow|quoted scalar", reason) else [at]
    if typo := earlier_typo(composer.last, start, prose) or find_typo(text, offsets, prose):
        return typo
    message, hint, at_context = _wording(reason)
    if at_context:
        at = context
    return ReadProblem("syntax", text.span(at, max(at, line_bounds(content, at)[1])), message, hint)


def _portability(text: Text, start: int, end: int, reason: str) -> Typo | None:
    """Find syntax that the builder accepts but libyaml, which many parsers use, rejects."""
    if blank := _TAB_ONLY.match(text.text, start, end):
        message = _("This blank line contains a tab. The builder accepts it, but other YAML parsers do not.")
        span = text.span(*blank.span())
        problem = ReadProblem("portability", span, message, _("Remove it."), (span.replace(""),))
        return Typo(problem, [(*blank.span(), "")])
    if "Unicode" in reason and (pair := _SURROGATES.search(text.text, start, end)):
        char = bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be")
        message = _(
            "This character is escaped as a surrogate pair. "
            "The builder accepts it, but other YAML parsers do not."
        )
        span = text.span(*pair.span())
        hint = _("Write the character without escaping it.")
        problem = ReadProblem("portability", span, message, hint, (span.replace(char),))
        return Typo(problem, [(*pair.span(), char)])
    return None


def _wording(reason: str) -> tuple[str, str, bool]:
    """A message and hint for a libyaml error, and whether to point at the start of the construct."""
    if "escape" in reason or "hexdecimal" in reason:
        hint = _("Double the backslash, or use single quotes. Windows paths are the usual cause.")
        return _("Invalid escape sequence: inside double quotes, a backslash starts an escape."), hint, False
    if "quoted scalar" in reason:
        return _("This quote is never closed."), _("Add the closing quote."), True
    if "flow" in reason:
        hint = _(
            "Close the brackets, separate the items with commas, and quote any item that contains "
            "punctuation."
        )
        return _("This bracketed list or mapping has a syntax error."), hint, True
    if "simple key" in reason:
        hint = _("Write it as `key: value`, or indent it if it continues the line above.")
        return _("Expected `key: value` on this line."), hint, True
    if "tab" in reason:
        return _("YAML does not allow a tab here."), _("Indent with spaces."), False
    if "cannot start any token" in reason:
        hint = _("If the value is text, put it in quotes.")
        return _("A YAML value cannot start with this character."), hint, False
    hint = _("Compare its indentation with the lines above, and quote any value that contains `: `.")
    return _("This line does not match the surrounding YAML structure."), hint, False
