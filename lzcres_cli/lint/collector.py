"""Collects the findings of several checks, within limits."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.core.source import Source
from lzcres_cli.lint.ignores import Ignores
from lzcres_cli.lint.rules import files
from lzcres_cli.lint.settings import LintSettings

MAX_ERRORS = 300
MAX_FINDINGS = 10_000  # including those that are ignored


class FindingCollector:
    """Collects the findings that the user has not suppressed."""

    def __init__(self, settings: LintSettings, on_disk: bool) -> None:
        self.findings: list[Finding] = []
        self.skill_name: str | None = None
        self._ignores = Ignores(settings)
        self._on_disk = on_disk
        self._garbled: set[str] = set()

    def read_comments(self, *sources: Source) -> None:
        """Read the suppression comments of files. Call this before adding the findings in them."""
        for source in sources:
            unknown = self._ignores.read(source)
            if self._on_disk:  # a package may have been built with another version's rules
                self.add(unknown)

    def add(self, findings: Iterable[Finding]) -> None:
        seen: dict[str, list[int]] = {}  # the numbers of findings and of reported errors, by file
        try:
            for finding in findings:
                counts = seen.setdefault(finding.path, [0, 0])
                counts[0] += 1
                if self._keep(finding) and finding.severity == "error":
                    counts[1] += 1
                if counts[0] == MAX_FINDINGS or counts[1] == MAX_ERRORS:
                    message = _("Stopped checking this file after {count:d} findings.", count=counts[0])
                    hint = _("Fix these findings, then run lzcres again.")
                    self._keep(files.LIMIT.at(finding.path, message, hint))
                    break
        except OSError as error:
            self.unreadable(error)

    def add_reading(self, check: Callable[[list[Source]], Iterable[Finding]]) -> None:
        """Run a check that reads more files, and appends each to the list before reporting on it."""
        sources: list[Source] = []

        def findings() -> Iterator[Finding]:
            for finding in check(sources):
                self.read_comments(*sources)
                sources.clear()
                yield finding
            self.read_comments(*sources)

        self.add(findings())

    def unreadable(self, error: OSError) -> None:
        message = _("Cannot read the file: {reason!s}.", reason=os_reason(error))
        hint = _("Check the file's permissions, or remove it.")
        self._keep(files.UNREADABLE.at(str(error.filename), message, hint))

    def _keep(self, finding: Finding) -> bool:
        if finding.rule == files.ENCODING.name:
            self._garbled.add(finding.path)
        if self._ignores.hides(finding):
            return False
        self.findings.append(finding)
        return True

    def result(self) -> list[Finding]:
        """The findings. Fixes are written as UTF-8, so a file whose encoding was guessed has none."""
        return [
            finding
            if self._on_disk and finding.path not in self._garbled
            else replace(finding, edits=(), unsafe_edits=())
            for finding in self.findings
        ]
