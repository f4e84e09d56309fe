"""Finds the subjects in a project or a resource, and runs their checks."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.source import Source
from lzcres_cli.lint.collector import Collector
from lzcres_cli.lint.parallel import parallel_map
from lzcres_cli.lint.rules.policy import Policy
from lzcres_cli.lint.rules.resource.exposure import is_private, should_scan
from lzcres_cli.lint.rules.resource.junk import without_junk
from lzcres_cli.lint.rules.rule import run_checks
from lzcres_cli.lint.rules.skill.name import MISMATCH
from lzcres_cli.lint.rules.subjects import (
    AppSubject,
    FileSubject,
    FolderSubject,
    NamesakeSubject,
    ProjectSubject,
    ProviderSubject,
    ServerFileSubject,
    SkillSubject,
    TestsSubject,
    ToolUseSubject,
)
from lzcres_cli.lint.settings import LintSettings
from lzcres_cli.project.project import Project, Resource
from lzcres_cli.project.provider import read_provider
from lzcres_cli.project.reading import MAX_FILE_BYTES, read_document
from lzcres_cli.project.runtime import ENTRY_FILES, PROVIDERS, SKILL_FILE, SKILLS, entry_file
from lzcres_cli.project.server_file import SERVERS_FOLDER, SUFFIX
from lzcres_cli.project.skill import TEXT_FILES, read_skill
from lzcres_cli.project.tree import FolderTree, Tree, join

if TYPE_CHECKING:
    from lzcres_cli.project.server_file.file import ServerFile


def walk_project(subject: ProjectSubject, settings: LintSettings) -> list[Finding]:
    """Check everything in a project except its resources."""
    project = subject.project
    collector = Collector(settings, on_disk=isinstance(project.tree, FolderTree))
    collector.read_comments(*project.sources)
    server_files = []
    with collector.reporting_errors():
        server_files = _server_files(project)
    for file in server_files:
        collector.read_comments(file.document.source)
        collector.check(ServerFileSubject(file))
    with collector.reporting_errors():
        has_tests = "tests" in project.tree.listing("")
        if has_tests:
            from lzcres_cli.project.tests import scenario_files  # slow to import

            scenarios = [read_document(project.tree, path) for path in scenario_files(project.tree)]
            collector.read_comments(*(scenario.source for scenario in scenarios))
            collector.check(TestsSubject(project, scenarios))
        if has_tests or server_files:
            collector.check(ToolUseSubject(project))
    if project.manifest and project.manifest.document.root:
        from lzcres_cli.project.content import opened_content  # slow to import, and only an app needs it

        with opened_content(project, subject.building) as content:
            collector.check(AppSubject(project, project.manifest, subject.building, content))
    collector.check(subject)
    return collector.result()


def walk_server_file(tree: Tree, path: str, settings: LintSettings) -> list[Finding]:
    """Check a server file that is in no project."""
    from lzcres_cli.project.server_file.kinds import server_file  # slow to import

    file = server_file(read_document(tree, path))
    collector = Collector(settings, on_disk=True)
    collector.read_comments(file.document.source)
    collector.check(ServerFileSubject(file))
    return collector.result()


def _server_files(project: Project) -> "list[ServerFile]":
    folders = [folder for folder in (SERVERS_FOLDER, project.build.path("contentdir")) if folder is not None]
    names = [name for folder in folders for name in project.tree.listing(folder)]
    if not project.packed and not any(name.endswith(SUFFIX) for name in names):
        return []
    from lzcres_cli.project.server_file.finding import find_server_files  # slow to import

    return find_server_files(project)


class _Walked(NamedTuple):
    findings: list[Finding]
    skill_name: str | None


class ResourceWalker(NamedTuple):
    """Checks the resources of one project, or skills and providers that stand alone."""

    tree: Tree
    project: Project | None
    policy: Policy
    building: bool
    settings: LintSettings

    def walk(self, resources: list[Resource]) -> Iterator[tuple[Resource, list[Finding]]]:
        # An archive is read through one file, which processes cannot share.
        map_resources = parallel_map if isinstance(self.tree, FolderTree) else map
        first_named: dict[tuple[str, str], str] = {}  # by parent folder and skill name
        for resource, walked in zip(resources, map_resources(self._walk_one, resources), strict=True):
            findings = walked.findings
            if walked.skill_name:
                parent = resource.folder.rpartition("/")[0]
                first = first_named.setdefault((parent, walked.skill_name), resource.id)
                if first != resource.id:
                    findings = self._with_repeat(resource, first, findings)
            if any(finding.unsafe_edits for finding in findings) and self._is_linked(resource):
                findings = [replace(finding, unsafe_edits=()) for finding in findings]
            yield resource, findings

    def _collector(self) -> Collector:
        return Collector(self.settings, on_disk=isinstance(self.tree, FolderTree))

    def _walk_one(self, resource: Resource) -> _Walked:
        collector = self._collector()
        skill_name = None
        with collector.reporting_errors():
            folder = self._folder(resource)
            # The files come first, because their comments can suppress any later finding.
            for path in _other_files(folder):
                with collector.reporting_errors():
                    file = _read_file(folder, path)
                    collector.read_comments(file.source)
                    collector.check(file)
            if folder.entry and resource.kind == SKILLS:
                skill = read_skill(self.tree, resource.folder, folder.entry)
                skill_name = skill.name if skill.source else None
                collector.read_comments(skill.source)
                collector.check(SkillSubject(folder, skill))
            elif folder.entry and resource.kind == PROVIDERS:
                provider = read_provider(self.tree, resource.folder, folder.entry)
                collector.read_comments(provider.document.source)
                if self.project:
                    collector.read_comments(*self.project.sources)
                collector.check(ProviderSubject(folder, provider))
            collector.check(folder)
        return _Walked(collector.result(), skill_name)

    def _with_repeat(self, resource: Resource, first: str, findings: list[Finding]) -> list[Finding]:
        """Add the finding for a repeated name, which one process alone could not see."""
        entry = entry_file(self.tree, resource.folder, SKILL_FILE) or SKILL_FILE
        skill = read_skill(self.tree, resource.folder, entry)
        repeats = run_checks(NamesakeSubject(skill, first, self.policy))
        if not repeats:
            return findings
        collector = self._collector()
        # One cause gives one finding: a copied name also differs from its folder's.
        collector.add(finding for finding in findings if finding.rule != MISMATCH.name)
        collector.read_comments(skill.source)
        collector.add(repeats)
        return collector.result()

    def _folder(self, resource: Resource) -> FolderSubject:
        # Private folders are not entered, nor the dependencies of a resource that stands alone.
        names = () if self.project else (SKILLS, "node_modules", ".venv")
        skipped = [join(resource.folder, name) for name in names]
        contents = list(self.tree.walk(resource.folder, lambda path: path in skipped or is_private(path)))
        wanted = ENTRY_FILES.get(resource.kind)
        return FolderSubject(
            self.tree,
            resource,
            self.project,
            self.policy,
            self.building,
            contents,
            own_contents=list(without_junk(contents)),
            entry=entry_file(self.tree, resource.folder, wanted) if wanted else None,
        )

    def _is_linked(self, resource: Resource) -> bool:
        """Whether a skill is a symlink. A fix that suits it here could be wrong where it really is."""
        paths = (resource.folder, join(resource.folder, SKILL_FILE))
        return any(os.path.islink(self.tree.label(path)) for path in paths)


def _other_files(folder: FolderSubject) -> Iterator[str]:
    """The files of a skill or a provider that are worth reading, besides its SKILL.md or mcp.yml."""
    resource = folder.resource
    if resource.kind not in ENTRY_FILES:
        return
    entry = join(resource.folder, folder.entry or "")
    for path, kind in folder.own_contents:
        if kind != "file" or path == entry or is_private(path):
            continue
        if path.lower().endswith(TEXT_FILES) or should_scan(path.removeprefix(resource.folder)):
            yield path


def _read_file(folder: FolderSubject, path: str) -> FileSubject:
    data = folder.tree.read(path, MAX_FILE_BYTES)
    is_binary = b"\0" in data[:1024]
    source = None if is_binary else Source(folder.tree.label(path), data.decode("utf-8-sig", "replace"))
    return FileSubject(folder, path, source, truncated=len(data) > MAX_FILE_BYTES)
