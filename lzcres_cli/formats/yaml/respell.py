"""Replaces syntax that the builder accepts and libyaml rejects, keeping every offset.

Without this, an anchor such as `&通用` would be an error in a project that builds and runs.
"""

import re
import string
from itertools import product

import yaml

from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Text, line_bounds, spliced

# An anchor or an alias as js-yaml reads it, perhaps after a tag. libyaml stops at a dot or at Chinese.
NAME = re.compile(r"(?:![^ \t\r\n]*+[ \t\r\n]++)?([&*])([^ \t\r\n,\[\]{}]++)")
_EARLY_END = re.compile(r"(?<![^\s\[{,])&[A-Za-z0-9_-]{1,100}(?=[%@`?:])[^\s,\[\]{}]{0,100}\Z")
# Before a nested key or item, the tab would be indentation, which no parser accepts.
_DASH_AND_TAB = re.compile(
    r"(?: *+-(?=[ \t]))++ *+(\t[ \t]*+)(?!-\s|(?:[^\s\"'#]| (?!#))*?:\s|([\"']).*?\2 *:\s)"
)


class Respeller:
    """Only what the parser failed on is changed, since the same characters may be text elsewhere."""

    def __init__(self, origin: Text, text: str) -> None:
        self.origin = origin
        self.text = text
        self.problems: list[ReadProblem] = []
        self._placeholders: dict[str, str] = {}

    def original(self, name: str) -> str:
        return next((real for real, alias in self._placeholders.items() if alias == name), name)

    def after(self, error: yaml.MarkedYAMLError) -> bool:
        """Whether something was changed, so that parsing is worth another try."""
        if error.context_mark and error.context in ("while scanning an anchor", "while scanning an alias"):
            return self.name_at(error.context_mark.index)
        at = error.problem_mark.index if error.problem_mark else 0
        anchor = _EARLY_END.search(self.text, max(0, at - 200), at + 1)
        return self.name_at(anchor.start()) if anchor else self._tab_at(at)

    def name_at(self, offset: int) -> bool:
        match = NAME.match(self.text, offset)
        if not match or (match[1] == "*" and match[2] not in self._placeholders):
            return False
        name = match[2]
        if name not in self._placeholders:
            if (free := self._free_name(len(name))) is None:
                return False
            self._placeholders[name] = free
            message = _(
                "The builder accepts the anchor name {name}, but other YAML parsers do not.", name=name
            )
            hint = _("Use only ASCII letters, digits, `-` and `_` in it.")
            span = self.origin.span(match.start(1), match.end())
            self.problems.append(ReadProblem("portability", span, message, hint))
        self._swap(match.start(2), self._placeholders[name])
        return True

    def _free_name(self, length: int) -> str | None:
        for letters in product(string.ascii_letters, repeat=min(length, 2)):
            name = "".join(letters).ljust(length, "_")
            if "&" + name not in self.text:
                return name
        return None

    def _tab_at(self, offset: int) -> bool:
        match = _DASH_AND_TAB.match(self.text, line_bounds(self.text, offset)[0])
        if not match or match.start(1) != offset:
            return False
        message = _("A tab follows this `-`. The builder accepts that, but other YAML parsers do not.")
        span = self.origin.span(*match.span(1))
        spaces = " " * len(match[1])
        edits = (span.replace(spaces),) if span.text == match[1] else ()
        self.problems.append(ReadProblem("portability", span, message, _("Replace it with a space."), edits))
        self._swap(offset, spaces)
        return True

    def _swap(self, offset: int, new: str) -> None:
        self.text = spliced(self.text, [(offset, offset + len(new), new)])
