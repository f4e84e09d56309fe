"""Checks a built package: first the archive, then its contents as if they were a project."""

from pathlib import Path

from lzcres_cli.core.findings import Finding, in_order
from lzcres_cli.core.progress import Progress, no_progress
from lzcres_cli.lint.project import LintOptions, lint_project
from lzcres_cli.lint.rules.package import archive
from lzcres_cli.lint.rules.rule import run_checks
from lzcres_cli.lint.rules.subjects import PackageSubject
from lzcres_cli.project.lpk.archive import open_lpk
from lzcres_cli.project.lpk.member import ArchiveError
from lzcres_cli.project.lpk.signature import read_signature
from lzcres_cli.project.project import PackedProject
from lzcres_cli.project.tree import display_path


def lint_lpk(path: Path, options: LintOptions, progress: Progress = no_progress) -> list[Finding]:
    settings = options.merged_settings
    findings = _findings(path, options, progress)
    return in_order(finding for finding in findings if not settings.ignores(finding))


def _findings(path: Path, options: LintOptions, progress: Progress) -> list[Finding]:
    try:
        tree = open_lpk(path, progress)
    except ArchiveError as error:
        return [archive.unreadable(display_path(path), error)]
    with tree:
        if layout := archive.check_layout(tree):
            findings = run_checks(PackageSubject(tree, signature=None))
            return findings if tree.unsafe else [*findings, layout]
        findings = run_checks(PackageSubject(tree, read_signature(tree, progress)))
        # Links were already reported above.
        links = {tree.label(each) for each in archive.irregular(tree)}
        inner = lint_project(PackedProject(tree), options)
        return findings + [finding for finding in inner if finding.path not in links]
