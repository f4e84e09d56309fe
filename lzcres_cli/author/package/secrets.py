"""Stops a build that would ship a secret. Only ignoring the rule by name lets one through."""

from collections.abc import Iterable
from pathlib import Path

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.lint.project import exported
from lzcres_cli.lint.rules.policy import Policy
from lzcres_cli.lint.rules.project import private
from lzcres_cli.lint.rules.resource import exposure
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.lint.settings import find_settings
from lzcres_cli.lint.walk import ResourceWalker, walk_project
from lzcres_cli.project.project import Project

_RULES = (private.SECRET.name, exposure.PRIVATE_FILE.name, exposure.SECRET.name)


def excluded_secrets(project: Project, folder: Path) -> list[Finding]:
    """The secrets that `exclude` hides from validation. Excluded paths are packed all the same."""
    settings = find_settings(folder)
    if not settings.exclude:
        return []
    settings = settings._replace(exclude=())
    findings = walk_project(ProjectSubject(project, building=True, store=False), settings)
    walker = ResourceWalker(project.tree, project, Policy(settings.host), True, settings)
    for _resource, found in walker.walk(list(exported(project))):
        findings += found
    return _secrets(findings)


def reject_secrets(findings: Iterable[Finding]) -> None:
    if _secrets(findings):
        raise CheckFailed(
            _("No package was built, because it would share the secrets above."),
            _("Fix these errors, or ignore their rule for a file that is public. `--force` does not apply."),
        )


def _secrets(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.rule in _RULES and finding.severity == "error"]
