"""Stops a build that would ship a secret. Only ignoring the rule by name lets one through."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.lint.checks import ResourceChecker
from lzcres_cli.lint.collector import FindingCollector
from lzcres_cli.lint.project import exported
from lzcres_cli.lint.rules.app import private
from lzcres_cli.lint.rules.policy import Policy
from lzcres_cli.lint.rules.resource import exposure
from lzcres_cli.lint.settings import find_settings
from lzcres_cli.project.project import Project

_RULES = (private.SECRET.name, exposure.PRIVATE_FILE.name, exposure.SECRET.name)


def excluded_secrets(project: Project, folder: Path) -> list[Finding]:
    """The secrets that `exclude` hides from validation. Excluded paths are packed all the same."""
    settings = find_settings(folder)
    if not settings.exclude:
        return []
    settings = settings._replace(exclude=())
    collector = FindingCollector(settings, on_disk=True)
    collector.add_reading(partial(private.check_packed_folders, project))
    findings = collector.result()
    checker = ResourceChecker(project.tree, Policy(settings.host), settings, project)
    for resource in exported(project):
        findings += checker.check(resource).result()
    return _secrets(findings)


def reject_secrets(findings: Iterable[Finding]) -> None:
    if _secrets(findings):
        raise CheckFailed(
            _("No package was built, because it would share the secrets above."),
            _("Fix these errors, or ignore their rule for a file that is public. `--force` does not apply."),
        )


def _secrets(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.rule in _RULES and finding.severity == "error"]
