"""Selects the checks to run on each resource."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Source
from lzcres_cli.lint.collector import FindingCollector
from lzcres_cli.lint.rules.files import NOT_CHECKED
from lzcres_cli.lint.rules.policy import Policy
from lzcres_cli.lint.rules.provider.endpoint import check_endpoint
from lzcres_cli.lint.rules.provider.file import check_provider
from lzcres_cli.lint.rules.resource import exposure, junk
from lzcres_cli.lint.rules.resource.folder import Contents, check_entry_name, check_resource
from lzcres_cli.lint.rules.resource.names import check_file_names
from lzcres_cli.lint.rules.skill import links
from lzcres_cli.lint.rules.skill.body import check_body
from lzcres_cli.lint.rules.skill.fields import check_fields
from lzcres_cli.lint.rules.skill.file import check_skill_file
from lzcres_cli.lint.rules.skill.hidden_text import check_hidden_text
from lzcres_cli.lint.rules.skill.name import MISMATCH, check_repeat
from lzcres_cli.lint.rules.skill.scripts import check_scripts
from lzcres_cli.lint.rules.skill.visibility import check_visibility
from lzcres_cli.lint.settings import LintSettings
from lzcres_cli.project.project import Project, Resource
from lzcres_cli.project.provider import read_provider
from lzcres_cli.project.reading import MAX_FILE_BYTES
from lzcres_cli.project.runtime import ENTRY_FILES, PROVIDER_FILE, SKILL_FILE, SKILLS, entry_file
from lzcres_cli.project.skill import TEXT_FILES, read_skill
from lzcres_cli.project.tree import FolderTree, Kind, Tree, join


@dataclass
class ResourceChecker:
    """Checks the resources of one project, or standalone skills and providers."""

    tree: Tree
    policy: Policy
    settings: LintSettings
    project: Project | None = None
    building: bool = False
    names: dict[str, dict[str, str]] = field(default_factory=dict)

    def sibling_names(self, resource: Resource) -> dict[str, str]:
        """The skill names seen so far in the same parent folder, mapped to their folders."""
        return self.names.setdefault(resource.folder.rpartition("/")[0], {})

    def check(self, resource: Resource) -> FindingCollector:
        collector = FindingCollector(self.settings, isinstance(self.tree, FolderTree))
        try:
            self._check(resource, collector)
        except OSError as error:
            collector.unreadable(error)
        if any(finding.unsafe_edits for finding in collector.findings) and self._is_linked(resource):
            collector.findings = [replace(finding, unsafe_edits=()) for finding in collector.findings]
        return collector

    def _is_linked(self, resource: Resource) -> bool:
        """Whether a skill is a symlink. A fix that suits it here could be wrong where it really is."""
        paths = (resource.folder, join(resource.folder, SKILL_FILE))
        return any(os.path.islink(self.tree.label(path)) for path in paths)

    def _check(self, resource: Resource, collector: FindingCollector) -> None:
        tree, contents = self.tree, list(self._contents(resource.folder))
        private = list(exposure.check_private_files(tree, resource.folder)) if self.project else []
        if self.project:
            collector.add(check_resource(self.project, resource, contents, self.building))
            collector.add(private)
            collector.add(junk.check_junk(tree, contents, dependencies=resource.kind == SKILLS))
        contents = list(junk.without_junk(contents))
        collector.add(check_file_names(tree, [resource.folder, *(path for path, _kind in contents)]))
        if (wanted := ENTRY_FILES.get(resource.kind)) is None:
            return
        found = entry_file(tree, resource.folder, wanted)
        entry, inside = join(resource.folder, found or ""), len(resource.folder)
        for path, kind in contents:  # first, because their comments can suppress any later finding
            if kind == "file" and path != entry and not exposure.is_private(path):
                is_reported = any(finding.path == tree.label(path) for finding in private)
                secrets = not is_reported and exposure.should_scan(path[inside:])
                if secrets or path.lower().endswith(TEXT_FILES):
                    collector.add(self._other_file(resource, path, secrets, collector))
        if found:
            collector.add(check_entry_name(tree, resource.folder, found, wanted, self.policy))
        if found and wanted == SKILL_FILE:
            collector.add(self._skill(resource, found, contents, collector))
        elif found and wanted == PROVIDER_FILE:
            collector.add(self._provider(resource, found, collector))

    def _contents(self, folder: str) -> Iterator[tuple[str, Kind]]:
        """List a resource. Private folders are not entered, nor dependencies of a standalone resource."""
        skipped = () if self.project else [join(folder, name) for name in (SKILLS, "node_modules", ".venv")]
        return self.tree.walk(folder, lambda path: path in skipped or exposure.is_private(path))

    def _skill(
        self, resource: Resource, file: str, contents: Contents, collector: FindingCollector
    ) -> Iterator[Finding]:
        skill, project = read_skill(self.tree, resource.folder, file), self.project
        if skill.source:
            collector.read_comments(skill.source)
        yield from check_skill_file(skill, contents, self.policy, exported=project is not None)
        if skill.source is None:
            return
        collector.skill_name = skill.name
        repeats = list(check_repeat(skill, self.sibling_names(resource), self.policy))
        yield from repeats
        yield from (f for f in check_fields(skill, self.policy) if not (repeats and f.rule == MISMATCH.name))
        yield from check_visibility(skill, self.policy, on_box=project is not None)
        generated = project is not None and not self.building and project.script_mentions(resource.folder)
        yield from links.check_links(skill, contents, generated)
        yield from check_body(skill, self.policy)
        yield from check_scripts(skill, contents, generated)
        yield from exposure.check_secrets(skill.source)
        yield from check_hidden_text(skill.source, skill.field("description"))
        if project:
            yield from links.check_against_package(skill, project)
            yield from exposure.check_private_hosts(skill.source)

    def _provider(self, resource: Resource, file: str, collector: FindingCollector) -> Iterator[Finding]:
        provider = read_provider(self.tree, resource.folder, file)
        if source := provider.document.source:
            collector.read_comments(source)
        yield from check_provider(provider)
        if source:
            yield from exposure.check_secrets(source)
            if self.project:
                collector.read_comments(*self.project.sources)
                yield from check_endpoint(self.project, provider)

    def _other_file(
        self, resource: Resource, path: str, secrets: bool, collector: FindingCollector
    ) -> Iterator[Finding]:
        data = self.tree.read(path, MAX_FILE_BYTES)
        if b"\0" in data[:1024]:
            if path.lower().endswith(TEXT_FILES):
                message = _("This file is not UTF-8 text, so it was not checked.")
                yield NOT_CHECKED.at(self.tree.place(path), message, _("Save the file as UTF-8."))
            return
        source = Source(self.tree.label(path), data.decode("utf-8-sig", "replace"))
        collector.read_comments(source)
        if secrets:
            yield from exposure.check_secrets(source)
        # The bytes of a PDF or another binary file can spell anything.
        is_text = path.lower().endswith(TEXT_FILES) or "\ufffd" not in source.text[:1024]
        if is_text and resource.kind == SKILLS:
            yield from check_hidden_text(source)
        if is_text and len(data) > MAX_FILE_BYTES:
            message = _("Only the first 1 MiB of this file was checked.")
            yield NOT_CHECKED.at(self.tree.place(path), message, _("Review the rest, or split the file."))
