"""Runs the rules on a project, and drops the findings that the user has suppressed."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from lzcres_cli.core.findings import Finding, in_order
from lzcres_cli.lint.rules.policy import Policy
from lzcres_cli.lint.rules.project.exports import is_misplaced
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.lint.settings import SETTINGS_FILES, LintSettings, find_settings
from lzcres_cli.lint.walk import ResourceWalker, walk_project
from lzcres_cli.project.project import Project, Resource
from lzcres_cli.project.tree import FolderTree, Tree


class LintOptions(NamedTuple):
    host: str | None = None
    store: bool = False
    ignore: frozenset[str] = frozenset()
    building: bool = False  # the buildscript has run, so what is still missing is an error
    # Called with the kind and label of each thing that is checked, possibly more than once.
    progress: Callable[[str, str], None] = lambda _kind, _label: None
    settings: LintSettings = LintSettings()

    def with_settings(self, folder: Path) -> "LintOptions":
        """Merge in the settings file that applies to a folder. These options take priority."""
        settings = find_settings(folder)
        return self._replace(host=self.host or settings.host, settings=settings)

    @property
    def merged_settings(self) -> LintSettings:
        return self.settings._replace(ignore=self.settings.ignore | self.ignore)


def lint_project(project: Project, options: LintOptions) -> list[Finding]:
    findings = lint_configuration(project, options)
    findings += lint_resources(project.tree, exported(project), options, project)
    return in_order(findings)


def exported(project: Project) -> Iterator[Resource]:
    """The resources to check. A source folder that is itself invalid is skipped, to avoid noise."""
    tree = project.tree
    for export in project.exports:
        try:
            if is_misplaced(tree, export) or tree.escapes(export.source):
                continue
            for resource in project.resources(export.kind):
                if tree.listing(export.source)[resource.id] == "dir":
                    yield resource
        except PermissionError:
            continue  # reported by the configuration checks


def lint_configuration(project: Project, options: LintOptions) -> list[Finding]:
    options = _with_settings(project.tree, options)
    return walk_project(ProjectSubject(project, options.building, options.store), options.merged_settings)


def lint_resources(
    tree: Tree, resources: Iterable[Resource], options: LintOptions, project: Project | None = None
) -> list[Finding]:
    return _lint_resources(tree, resources, _with_settings(tree, options), project)


def lint_standalone(tree: FolderTree, resources: Iterable[Resource], options: LintOptions) -> list[Finding]:
    """Check resources outside any project, each with the settings file that is nearest to it."""
    groups: dict[str, list[Resource]] = {}
    for resource in resources:
        folder = resource.folder
        while folder and tree.listing(folder).keys().isdisjoint(SETTINGS_FILES):
            folder = folder.rpartition("/")[0]
        groups.setdefault(folder, []).append(resource)
    findings = []
    for folder, group in groups.items():
        findings += _lint_resources(tree, group, options.with_settings(tree.root / folder))
    return findings


def _lint_resources(
    tree: Tree, resources: Iterable[Resource], options: LintOptions, project: Project | None = None
) -> list[Finding]:
    walker = ResourceWalker(tree, project, Policy(options.host), options.building, options.merged_settings)
    resources = [each for each in resources if not options.settings.excludes(tree.label(each.folder))]
    findings = []
    for resource, found in walker.walk(resources):
        findings += found
        options.progress(resource.kind, tree.label(resource.folder))
    return findings


def _with_settings(tree: Tree, options: LintOptions) -> LintOptions:
    return options.with_settings(tree.root) if isinstance(tree, FolderTree) else options
