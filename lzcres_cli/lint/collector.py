"""Runs checks, and collects the findings that the user has not suppressed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.core.source import Source
from lzcres_cli.lint.ignores import Ignores
from lzcres_cli.lint.rules.rule import Subject, checks_for
from lzcres_cli.lint.settings import LintSettings
from lzcres_cli.project.rules import files

# Limits for one check in one file.
MAX_ERRORS = 300
MAX_FINDINGS = 10_000  # including those that are ignored


class Collector:
    """The findings of one resource, or of a project's configuration."""

    def __init__(self, settings: LintSettings, on_disk: bool) -> None:
        self._findings: list[Finding] = []
        self._ignores = Ignores(settings)
        self._on_disk = on_disk
        self._commented: set[str] = set()  # the files whose comments have been read
        self._garbled: set[str] = set()

    def check(self, subject: Subject) -> None:
        """Run every check that takes this kind of subject."""
        for check in checks_for(type(subject)):
            try:
                self.add(check(subject))
            except OSError as error:
                self._unreadable(error)

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Turn a failure to read a file into a finding."""
        try:
            yield
        except OSError as error:
            self._unreadable(error)

    def read_comments(self, *sources: Source | None) -> None:
        """Read the suppression comments of files. Those of a file that a finding is in are always read."""
        for source in sources:
            if source and source.text and source.path not in self._commented:
                self._commented.add(source.path)
                unknown_rules = self._ignores.read(source)
                if self._on_disk:  # a package may have been built with another version's rules
                    self.add(unknown_rules)

    def result(self) -> list[Finding]:
        """The findings. Fixes are written as UTF-8, so a file in another encoding has none."""
        return [
            finding
            if self._on_disk and finding.path not in self._garbled
            else replace(finding, edits=(), unsafe_edits=())
            for finding in self._findings
        ]

    def add(self, findings: Iterable[Finding]) -> None:
        found: dict[str, int] = {}
        errors: dict[str, int] = {}
        for finding in findings:
            path = finding.path
            found[path] = found.get(path, 0) + 1
            if self._keep(finding) and finding.severity == "error":
                errors[path] = errors.get(path, 0) + 1
            if found[path] == MAX_FINDINGS or errors.get(path) == MAX_ERRORS:
                message = _("Stopped checking this file after {count:d} findings.", count=found[path])
                self._keep(files.LIMIT.at(path, message, _("Fix these findings, then run lzcres again.")))
                break

    def _unreadable(self, error: OSError) -> None:
        message = _("Cannot read the file: {reason!s}.", reason=os_reason(error))
        hint = _("Check the file's permissions, or remove it.")
        self._keep(files.UNREADABLE.at(str(error.filename), message, hint))

    def _keep(self, finding: Finding) -> bool:
        self.read_comments(finding.source)
        if finding.rule == files.ENCODING.name:
            self._garbled.add(finding.path)
        if self._ignores.hides(finding):
            return False
        self._findings.append(replace(finding, source=None))  # the text of a file need not stay in memory
        return True
