"""Checks that have yet to move beside their rules."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.lint.rules.app import commands, content, injects, network, placeholders, programs, services
from lzcres_cli.lint.rules.app.parameters import check_parameters
from lzcres_cli.lint.rules.app.private import check_packed_folders
from lzcres_cli.lint.rules.app.template import check_template
from lzcres_cli.lint.rules.app.variables import check_variables
from lzcres_cli.lint.rules.app.written import check_test_data
from lzcres_cli.lint.rules.rule import check
from lzcres_cli.lint.rules.subjects import AppSubject, ProjectSubject
from lzcres_cli.project.manifest.mentions import Script
from lzcres_cli.project.rules.files import NOT_CHECKED


@check
def _project(subject: ProjectSubject) -> Iterator[Finding]:
    project = subject.project
    yield from check_variables(project, subject.building)
    if project.manifest and project.parameters_file:
        yield from check_parameters(project, project.parameters_file)
    yield from check_test_data(project)


@check
def _private(subject: ProjectSubject) -> Iterator[Finding]:
    return check_packed_folders(subject.project, [])


@check
def _app(app: AppSubject) -> Iterator[Finding]:
    project = app.project
    manifest = app.manifest
    if manifest.template or project.parameters:
        yield from check_template(project, manifest.template)
    if manifest.unchecked:
        message = _("The lines that this template action gives were not checked.")
        yield NOT_CHECKED.at(manifest.unchecked, message, _("Review them, or try them with `lzcres dev`."))
    yield from services.check_services(project, manifest)
    yield from placeholders.check_placeholders(project)
    scripts: list[Script] = []
    yield from content.check_content(project, manifest, app.building, scripts)
    yield from commands.check_commands(project, manifest, scripts)
    yield from programs.check_programs(project, scripts)
    yield from network.check_network(project, manifest, scripts)
    yield from injects.check_injects(manifest)
    yield from injects.check_entries(project, manifest)
