"""Resolve a manifest's `#@build` directives, as the builder does before it parses the YAML."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Patchwork, Source, Span, Text
from lzcres_cli.project.reading import MAX_FILE_BYTES, read_source
from lzcres_cli.project.tree import Tree, join

_DIRECTIVE = re.compile(
    r"^(?P<indent>[ \t]*+)#@build(?![^\s])[^\S\n]*+(?P<word>\S*+)(?P<argument>[^\n]*)\n?", re.MULTILINE
)
_CONDITION = (
    r"(?:profile|env\.(?P<variable>[A-Za-z_][A-Za-z0-9_]*))(?:\s*(?P<operator>==|!=|=)\s*(?P<value>.*))?"
)
_MAX_PROBLEMS = 20


class Resolved(NamedTuple):
    text: Text
    included: list[Source]
    problems: list[ReadProblem]


def resolve_directives(
    tree: Tree, path: str, source: Source, profile: str, envs: Mapping[str, str]
) -> Resolved:
    preprocessor = _Preprocessor(tree, posixpath.dirname(path), profile, envs)
    text = preprocessor.run(source)
    return Resolved(text, preprocessor.included, preprocessor.problems)


@dataclass(slots=True)
class _Branch:
    span: Span
    active: bool
    outer_active: bool
    has_else: bool = False


class _Preprocessor:
    """Resolves the directives of one manifest, and collects its problems and included files."""

    def __init__(self, tree: Tree, folder: str, profile: str, envs: Mapping[str, str]) -> None:
        self.tree = tree
        self.folder = folder
        self.profile = profile
        self.envs = envs
        self.problems: list[ReadProblem] = []
        self.included: list[Source] = []
        self._pieces: list[tuple[Text, int, int, str | None]] = []
        self._open: list[_Branch] = []
        self._included_size = 0

    @property
    def _active(self) -> bool:
        return not self._open or self._open[-1].active

    def run(self, source: Source) -> Text:
        if "#@build" not in source.text:
            return source
        done = 0
        for match in _DIRECTIVE.finditer(source.text):
            if self._active:
                self._pieces.append((source, done, match.start(), None))
            done = match.end()
            self._directive(_span(source, match), match["word"], match["argument"].strip(), match["indent"])
        if self._active:
            self._pieces.append((source, done, len(source.text), None))
        for branch in self._open:
            message = _("This `#@build if` has no matching `#@build end`.")
            self._fail(branch.span, message, _("Add `#@build end`."))
        return Patchwork(source, self._pieces)

    def _fail(self, span: Span, message: str, hint: str) -> None:
        if len(self.problems) < _MAX_PROBLEMS:
            self.problems.append(ReadProblem("directive", span, message, hint))

    def _fail_too_large(self, span: Span) -> None:
        message = _("The included files are larger than 1 MiB in total.")
        self._fail(span, message, _("Include fewer or smaller files."))

    def _directive(self, span: Span, word: str, argument: str, indent: str) -> None:
        if word == "if":
            self._open.append(_Branch(span, self._evaluate(span, argument) and self._active, self._active))
        elif word == "include":
            if self._active:
                self._include(span, _unquote(argument), indent)
        elif word not in ("else", "end"):
            message = _("Unknown `#@build` directive {word}.", word=word)
            self._fail(span, message, _("Use `if`, `else`, `end` or `include`."))
        elif not self._open or (word == "else" and self._open[-1].has_else):
            message = _("This {word} has no matching `#@build if`.", word=word)
            self._fail(span, message, _("Remove it, or add the missing `#@build if`."))
        elif word == "end":
            self._open.pop()
        else:
            branch = self._open[-1]
            branch.has_else = True
            branch.active = branch.outer_active and not branch.active

    def _evaluate(self, span: Span, condition: str) -> bool:
        match = re.fullmatch(_CONDITION, condition)
        if not match or not (match["variable"] or match["operator"]):
            message = _("Invalid `#@build` condition {condition}.", condition=condition)
            hint = _("Use `profile=dev`, `profile=release` or `env.KEY=VALUE`.")
            self._fail(span, message, hint)
            return True
        value = self.envs.get(match["variable"]) if match["variable"] else self.profile
        if not match["operator"]:
            return bool(value and value.strip())
        is_equal = value == _unquote(match["value"])
        return not is_equal if match["operator"] == "!=" else is_equal

    def _include(self, span: Span, name: str, indent: str) -> None:
        path = join(self.folder, name)
        if join(name).split("/")[0] in ("..", "") or self.tree.escapes(path):
            message = _("Cannot include {file}: it is outside the manifest's folder.", file=name)
            self._fail(span, message, _("Include a file from that folder or one of its subfolders."))
            return
        if self._included_size > MAX_FILE_BYTES:
            self._fail_too_large(span)
            return
        source, problems = read_source(self.tree, path)
        if source is None:
            message = _("Cannot read the included file {file}.", file=name)
            self._fail(span, message, _("Check the path. It is relative to the manifest's folder."))
            return
        self.problems += problems
        self.included.append(source)
        self._included_size += len(source.text) + source.text.count("\n") * (len(indent) + 4) + 100
        if nested := _DIRECTIVE.search(source.text):
            message = _("`#@build` directives are not allowed in an included file.")
            self._fail(_span(source, nested), message, _("Move the directive to the manifest."))
        if self._included_size <= 4 * MAX_FILE_BYTES:
            self._insert(source, indent)
        else:
            self._fail_too_large(span)

    def _insert(self, source: Source, indent: str) -> None:
        for line in re.finditer(r"[^\n]*\n|[^\n]+", source.text):
            if line[0].strip():
                self._pieces.append((source, line.start(), line.start(), indent))
            self._pieces.append((source, *line.span(), None))
        if not source.text.endswith("\n"):
            self._pieces.append((source, len(source.text), len(source.text), "\n"))


def _span(source: Source, directive: re.Match[str]) -> Span:
    return source.span(directive.end("indent"), directive.start() + len(directive[0].rstrip()))


def _unquote(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
