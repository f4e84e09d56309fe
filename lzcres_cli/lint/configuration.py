"""Selects the checks to run on a project's configuration."""

from functools import partial

from lzcres_cli.lint.collector import FindingCollector
from lzcres_cli.lint.rules.app.private import check_packed_folders
from lzcres_cli.lint.rules.app.written import check_test_data
from lzcres_cli.lint.rules.project.build import check_build, misnamed_files
from lzcres_cli.lint.rules.project.checks import check_app
from lzcres_cli.lint.rules.project.exports import check_exports
from lzcres_cli.lint.rules.project.near_names import check_near_names
from lzcres_cli.lint.rules.project.os_version import check_os_version
from lzcres_cli.lint.rules.project.package import check_package
from lzcres_cli.lint.rules.resource.copies import check_copies
from lzcres_cli.lint.rules.sidecar.content import check_server_files
from lzcres_cli.lint.settings import LintSettings
from lzcres_cli.project.project import Project
from lzcres_cli.project.tree import FolderTree


def check_configuration(
    project: Project, settings: LintSettings, building: bool, store: bool
) -> FindingCollector:
    """Check everything in a project except its resources."""
    collector = FindingCollector(settings, isinstance(project.tree, FolderTree))
    collector.read_comments(*project.sources)
    collector.add(misnamed_files(project))
    collector.add(check_near_names(project))
    collector.add(check_package(project))
    collector.add(check_build(project, building))
    if any("${" in source.text for source in project.sources):
        from lzcres_cli.lint.rules.app.variables import check_variables

        collector.add(check_variables(project, building))
    collector.add(check_exports(project, building))
    collector.add(check_copies(project))
    collector.add(check_os_version(project))
    collector.add_reading(partial(check_server_files, project))  # first, for the comments in them
    collector.add(check_app(project, building))
    collector.add(check_test_data(project))
    collector.add_reading(partial(check_packed_folders, project))
    if "tests" in project.tree.listing(""):
        from lzcres_cli.lint.rules.provider.scenario import check_tests

        collector.add_reading(partial(check_tests, project))
    if project.providers:
        from lzcres_cli.lint.rules.skill.tool_use import check_tool_use

        collector.add_reading(partial(check_tool_use, project))
    if store:
        from lzcres_cli.lint.rules.project.store import check_store

        collector.add(check_store(project))
    return collector
