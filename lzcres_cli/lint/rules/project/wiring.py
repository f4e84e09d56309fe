"""Checks that have yet to move beside their rules."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.lint.rules.project.build import check_build, misnamed_files
from lzcres_cli.lint.rules.project.exports import check_exports
from lzcres_cli.lint.rules.project.manifest import check_manifest
from lzcres_cli.lint.rules.project.near_names import check_near_names
from lzcres_cli.lint.rules.project.os_version import check_os_version
from lzcres_cli.lint.rules.project.package import check_package
from lzcres_cli.lint.rules.project.store import check_store
from lzcres_cli.lint.rules.rule import check
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project.rules.files import NOT_CHECKED, after_build


@check
def _a(subject: ProjectSubject) -> Iterator[Finding]:
    project = subject.project
    yield from misnamed_files(project)
    yield from check_near_names(project)
    yield from check_package(project)
    yield from check_build(project, subject.building)


@check
def _b(subject: ProjectSubject) -> Iterator[Finding]:
    yield from check_exports(subject.project, subject.building)


@check
def _c(subject: ProjectSubject) -> Iterator[Finding]:
    project = subject.project
    yield from check_os_version(project)
    if subject.store:
        yield from check_store(project)
    if project.manifest:
        yield from check_manifest(project.manifest)
        return
    node = project.build.top.get("manifest")
    expected = (node or not project.exports) and not subject.building
    if expected and (script := project.build.top.get("buildscript")):
        message = _(
            "The manifest {path} does not exist yet, so the app was not checked.", path=project.manifest_path
        )
        yield NOT_CHECKED.at(node or script, message, after_build())
