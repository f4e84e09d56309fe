"""Selects the checks for what an app runs. Each module is imported only if the project needs it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.lint.rules.files import NOT_CHECKED, after_build
from lzcres_cli.project.project import Project

if TYPE_CHECKING:
    from lzcres_cli.project.manifest.manifest import Manifest


def check_app(project: Project, building: bool) -> Iterator[Finding]:
    """Check the manifest, the deploy parameters and the content."""
    if (manifest := project.manifest) is None:
        yield from _generated_manifest(project, building)
        return
    from lzcres_cli.lint.rules.project.manifest import check_manifest

    yield from check_manifest(manifest)
    if project.parameters_file:
        from lzcres_cli.lint.rules.app.parameters import check_parameters

        yield from check_parameters(project, project.parameters_file)
    if manifest.document.root is None:
        return
    if manifest.template or project.parameters:
        from lzcres_cli.lint.rules.app.template import check_template

        yield from check_template(project, manifest.template)
    if manifest.unchecked:
        message = _("The lines that this template action gives were not checked.")
        yield NOT_CHECKED.at(manifest.unchecked, message, _("Review them, or try them with `lzcres dev`."))
    yield from _check_containers(project, manifest, building)


def _generated_manifest(project: Project, building: bool) -> Iterator[Finding]:
    node = project.build.top.get("manifest")
    expected = (node or not project.exports) and not building
    if expected and (script := project.build.top.get("buildscript")):
        message = _(
            "The manifest {path} does not exist yet, so the app was not checked.", path=project.manifest_path
        )
        yield NOT_CHECKED.at(node or script, message, after_build())


def _check_containers(project: Project, manifest: "Manifest", building: bool) -> Iterator[Finding]:
    from lzcres_cli.lint.rules.app import commands, content, network, placeholders, programs, services
    from lzcres_cli.project.manifest.mentions import Script

    yield from services.check_services(project, manifest)
    yield from placeholders.check_placeholders(project)
    scripts: list[Script] = []
    yield from content.check_content(project, manifest, building, scripts)
    yield from commands.check_commands(project, manifest, scripts)
    yield from programs.check_programs(project, scripts)
    yield from network.check_network(project, manifest, scripts)
    if (
        manifest.top.get("application", "injects")
        or "entries" in manifest.text
        or project.metadata.get("locales")
    ):
        from lzcres_cli.lint.rules.app import injects

        yield from injects.check_injects(manifest)
        yield from injects.check_entries(project, manifest)
