"""Decides which findings the user has suppressed, in `.lzcres.yml` or with comments."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Source, Span
from lzcres_cli.lint.rules.catalog import all_rules, similar_rule, unknown_rule_hint
from lzcres_cli.lint.settings import LintSettings, find_settings
from lzcres_cli.project.markdown import Fences
from lzcres_cli.project.rules.files import UNKNOWN_RULE

_COMMENT = r"(?:#|<!--|//)[ \t]{0,10}lzcres:[ \t]{0,10}ignore(-file)?\[([^\]\n]{0,500})\]"
_MAX_UNKNOWN = 20  # in one file


class Ignores:
    """The settings, and the suppression comments of the files that have been read."""

    def __init__(self, settings: LintSettings) -> None:
        self._settings = settings
        self._suppressed: set[tuple[str, int | None, str]] = set()

    def read(self, source: Source) -> list[Finding]:
        """Record a file's comments, and return a finding for each rule name that does not exist."""
        names = list(_comments(source))
        self._suppressed.update((source.path, line, name.text) for name, line in names)
        unknown = [name for name, _line in names if name.text not in all_rules()]
        return [_unknown_rule(name) for name in unknown[:_MAX_UNKNOWN]]

    def hides(self, finding: Finding) -> bool:
        keys = ((finding.path, line, finding.rule) for line in (finding.line, None))
        return not self._suppressed.isdisjoint(keys) or self._settings.ignores(finding)


def drop_ignored(
    findings: Iterable[Finding], folder: Path, sources: Iterable[Source] = (), provider: Source | None = None
) -> list[Finding]:
    """Drop what the settings of `folder` or the comments in `sources` suppress.

    A finding about a running server has no line. It counts as being in `provider`, the server's
    mcp.yml, and any comment in that file suppresses it.
    """
    ignores = Ignores(find_settings(folder))
    for source in sources:
        ignores.read(source)
    named = {name.text for name, _line in _comments(provider)} if provider else set()

    def hidden(finding: Finding) -> bool:
        if provider and finding.place is None:
            return finding.rule in named or ignores.hides(replace(finding, path=provider.path))
        return ignores.hides(finding)

    return [finding for finding in findings if not hidden(finding)]


def _comments(source: Source) -> Iterator[tuple[Span, int | None]]:
    """Yield each rule name in a comment, and the line that it applies to (None for the whole file)."""
    text = source.text
    if "lzcres:" not in text:
        return
    fences = Fences(text)
    for match in re.finditer(_COMMENT, text):
        before = re.split(r"[\r\n]", text[max(0, match.start() - 200) : match.start()])[-1]
        if before.endswith("`") or fences.block_at(match.start()):
            continue  # the comment is an example inside Markdown code
        line = source.position(match.start())[0] + (0 if before.strip() else 1)
        for name in re.compile(r"[^,，\s]+").finditer(text, *match.span(2)):
            yield source.span(*name.span()), None if match[1] else line


def _unknown_rule(name: Span) -> Finding:
    message = _("Unknown rule {name}, so this comment has no effect.", name=name.text)
    close = similar_rule(name.text)
    edits = (name.replace(close),) if close else ()
    return UNKNOWN_RULE.at(name, message, unknown_rule_hint(name.text), unsafe_edits=edits)
