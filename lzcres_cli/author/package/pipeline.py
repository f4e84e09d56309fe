"""The steps of `lzcres build`: run the buildscript, validate the project, and pack it."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from lzcres_cli.author.package.destination import check_output
from lzcres_cli.author.package.package import BuiltPackage, pack, reject_images
from lzcres_cli.author.package.script import run_script
from lzcres_cli.author.package.secrets import excluded_secrets, reject_secrets
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.findings import Finding, fails, in_order
from lzcres_cli.core.i18n import _
from lzcres_cli.core.progress import Progress
from lzcres_cli.lint.locate import resolve_build_file
from lzcres_cli.lint.project import LintOptions, lint_project
from lzcres_cli.project.project import Project
from lzcres_cli.project.tree import FolderTree


def build_package(
    folder: Path,
    build_file: str | None,
    output: str | None,
    *,
    force: bool,
    on_script: Callable[[], None],
    on_findings: Callable[[list[Finding]], None],
    packing: Callable[[], AbstractContextManager[Progress]],
) -> BuiltPackage:
    """Build the project in `folder`. The callbacks let the caller report each step."""
    project = _open_project(folder, build_file)
    reject_images(project, output)
    check_output(output)
    # If the build file has YAML errors, the script that we read may not be what its author meant.
    readable = project.build.parsed and not any(document.errors for document in project.build.documents)
    if readable and (script := project.build.script):
        on_script()
        run_script(script, folder, {**os.environ, **project.build.envs})
        project = _open_project(folder, build_file)
    findings = lint_project(project, LintOptions(building=readable))
    findings = in_order([*findings, *excluded_secrets(project, folder)])
    on_findings(findings)
    reject_secrets(findings)
    if fails(findings):
        message = _("Validation failed. No package was built.")
        if not readable:
            raise CheckFailed(message, _("Fix the errors in the build file first."))
        if not force:
            raise CheckFailed(message, _("Fix the errors, or use `--force` to build anyway."))
    with packing() as progress:
        return pack(project, folder, output, progress)


def _open_project(folder: Path, build_file: str | None) -> Project:
    if not folder.is_dir():
        message = _("{path:.200} is not a folder.", path=folder)
        raise UsageError(message, _("Pass the project folder. To choose a build file, use `-f`."))
    tree = FolderTree(folder)
    if build_file is None:
        project = Project(tree)
        if project.exists:
            return project
        message = _("No project found in {path:.200}: `lzc-build.yml` is missing.", path=tree.root)
        raise UsageError(message, _("Run `lzcres init` to create a project."))
    if path := resolve_build_file(folder, build_file):
        return Project(tree, path)
    message = _("Build file {path:.200} not found.", path=build_file)
    raise UsageError(message, _("The path is relative to the project folder."))
