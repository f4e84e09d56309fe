"""Errors that always stop a build, even with `--force` or when their rule is ignored."""

from collections.abc import Iterable, Iterator

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.safe import printable
from lzcres_cli.lint.rules.project import build, exports, kinds, package
from lzcres_cli.lint.rules.resource import folder
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import files

_BLOCKING_RULES = {
    rule.name
    for rule in (
        build.PATH_ESCAPES,
        build.PATH_MISSING,
        exports.NOT_FOLDER,
        exports.SOURCE_MISSING,
        folder.EMPTY,
        kinds.NAME_INVALID,
        kinds.REPEATED,
        package.FILE_MISSING,
    )
}
# The official builder also packs a manifest that has YAML syntax errors.
_BLOCKING_MANIFEST_PROBLEMS = ("unreadable", "too-large", "encoding", "directive")


def require_packable(project: Project) -> None:
    """Raise CheckFailed unless the project's configuration can be packed."""
    problems = [problem for document in project.build.documents for problem in document.errors]
    if project.package_file:
        problems += project.package_file.errors
    if project.manifest:
        problems += (p for p in project.manifest.document.problems if p.kind in _BLOCKING_MANIFEST_PROBLEMS)
    if finding := next(files.report(problems), None):
        raise _error(finding)
    raise_if_blocking(_check_configuration(project))


def raise_if_blocking(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.severity == "error" and finding.rule in _BLOCKING_RULES:
            raise _error(finding)


def _check_configuration(project: Project) -> Iterator[Finding]:
    subject = ProjectSubject(project, building=True, store=False)
    if project.build.documents or not project.manifest:  # a manifest can be packed without a build file
        yield from build.check_build_file(subject)
        yield from build.check_paths(subject)
    if project.resource_only and not project.package_file:
        yield from package.check_package(subject)
    # The packer checks for stray files itself, because it must first skip earlier build output.
    yield from (f for f in exports.check_exports(subject) if f.rule != exports.NOT_FOLDER.name)
    for export in project.exports:  # the schema misses a kind that YAML reads as a number, such as 1e30
        yield from kinds.check_name(export.node or project.build_file, export.kind)


def _error(finding: Finding) -> CheckFailed:
    where = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return CheckFailed(f"{printable(where)}: {finding.message}", finding.hint)
