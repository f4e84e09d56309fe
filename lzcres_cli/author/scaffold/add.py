"""Adds a skill, a provider or an import to an existing project."""

import os
from collections.abc import Sequence
from pathlib import Path

from lzcres_cli.author.scaffold.changes import PendingChanges, invalid_file
from lzcres_cli.author.scaffold.editors import schema_files, schema_for, with_schema
from lzcres_cli.author.scaffold.instructions import USUAL_FOLDER, add_instructions
from lzcres_cli.author.scaffold.legacy import is_conditional, split_manifest
from lzcres_cli.author.scaffold.skills import choose_source, take_skills
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.filenames import windows_problem
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _, did_you_mean, listed
from lzcres_cli.core.source import Source
from lzcres_cli.core.templates import render
from lzcres_cli.formats.yaml.edit import set_value
from lzcres_cli.formats.yaml.scalars import yaml_string
from lzcres_cli.lint.project import LintOptions, lint_project
from lzcres_cli.lint.rules.project.exports import is_misplaced
from lzcres_cli.lint.rules.project.kinds import meant_kind
from lzcres_cli.lint.rules.project.os_version import RESOURCES_SINCE, parse_version
from lzcres_cli.lint.rules.provider.file import endpoint_wording
from lzcres_cli.lint.rules.skill.name import is_well_formed
from lzcres_cli.project.address import DEFAULT_ENDPOINT, endpoint_problem, is_resource_name, lzcx_host
from lzcres_cli.project.buildfile import BUILD_FILE, DEV_BUILD_FILE
from lzcres_cli.project.hosts.spec import MAX_DESCRIPTION, MAX_NAME
from lzcres_cli.project.project import PACKAGE_FILE, Export, Project
from lzcres_cli.project.provider import read_provider
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.runtime import (
    ENTRY_FILES,
    PROVIDER_FILE,
    PROVIDERS,
    SKILLS,
    USER_DELEGATE,
    entry_file,
    subfolders,
)
from lzcres_cli.project.tree import FolderTree, join

OUTPUT_FOLDERS = ("dist", "build", "out", "target")


class Addition:
    """One `lzcres add`. The methods collect `changes`, which the caller then saves."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        project = Project(FolderTree(folder), environ={})
        self.project = project
        self.changes = PendingChanges(folder, project)
        self.notices: list[str] = []
        self._new_sources: dict[str, str] = {}
        if not project.exists:
            message = _("No Lazycat project found in the current folder.")
            raise UsageError(message, _("Run this command in a project folder, or run `lzcres init` first."))
        metadata = project.package_file or (project.manifest and project.manifest.document)
        if not metadata:
            message = _("The project has neither package.yml nor a manifest.")
            raise UsageError(message, _("Create package.yml with the keys `package` and `version`."))
        for document in (metadata, *project.build.documents):
            if document and (document.errors or document.root is None):
                raise invalid_file(document.path)

    def skill(self, skill_id: str, description: str | None) -> str:
        name = skill_id.removesuffix(".skill")
        if not is_resource_name(skill_id) or not is_well_formed(name) or len(name) > MAX_NAME:
            hint = _("Use up to 64 lowercase letters, digits and single hyphens, such as `todo-assistant`.")
            raise UsageError(_("Invalid skill id {id}.", id=skill_id), hint)
        check_name(skill_id)
        text = " ".join((description or "").split())
        if len(text) > MAX_DESCRIPTION:
            raise UsageError(
                _("The description is too long: {count:d} characters (limit: 1024).", count=len(text))
            )
        source = self.export_source(SKILLS)
        existing = (each for each in (name, f"{name}.skill") if self._exists(SKILLS, join(source, each)))
        skill_id = next(existing, skill_id)
        folder = join(source, skill_id)
        if not self._exists(SKILLS, folder) and folder not in self.changes.copies:
            self._check_case(source, skill_id)
            app = self.project.metadata.text_at("name") or self.project.package or name
            text = text or _("Work with {app!s}. Use when the user asks about it.", app=app)
            fields = {
                "id": skill_id,
                "name_yaml": yaml_string(name),
                "description_yaml": yaml_string(text),
                "host": lzcx_host(self.project.package or "<package>"),
            }
            for path, content in render("skill", fields).items():
                self.changes.new[join(source, path)] = content
        return folder

    def existing_skills(self, skills: Sequence[Path]) -> None:
        is_first = all(export.kind != SKILLS for export in self.project.exports)
        self._new_sources[SKILLS] = choose_source(self.folder, skills)
        source = self.export_source(SKILLS)
        self.notices += take_skills(self.changes, self.folder, source, skills)
        others = sorted(set(subfolders(self.project.tree, source)) - {skill.name for skill in skills})
        if is_first and others:
            message = _(
                "The other skills in {path:.200} are now exported too: {names!s}.",
                path=source,
                names=listed(others),
            )
            self.notices.append(message)

    def _check_case(self, source: str, name: str) -> None:
        for other in self.project.tree.listing(source):
            if other != name and other.casefold() == name:
                message = _(
                    "{name} differs only in case from {path:.200}. No files were changed.",
                    name=name,
                    path=join(source, other),
                )
                raise UsageError(message)

    def provider(self, provider_id: str, endpoint: str | None) -> str:
        check_name(provider_id)
        if endpoint is not None and endpoint_problem(endpoint):
            message, suggestion = endpoint_wording(endpoint)
            raise UsageError(message, did_you_mean(suggestion))
        folder = join(self.export_source(PROVIDERS), provider_id)
        if not self._exists(PROVIDERS, folder):
            text = f"endpoint: {yaml_string(endpoint or DEFAULT_ENDPOINT)}\n"
            self.changes.new[join(folder, PROVIDER_FILE)] = text
            return folder
        provider = read_provider(self.project.tree, folder)
        if endpoint not in (None, provider.endpoint):
            message = _("The provider {id} already exists with a different endpoint.", id=provider_id)
            hint = _("Edit {path:.200}, or choose another id.", path=provider.document.path)
            raise UsageError(message, hint)
        return folder

    def import_(self, kind: str) -> None:
        if meant := meant_kind(kind):
            raise UsageError(_("Unknown resource kind {kind}.", kind=kind), did_you_mean(meant))
        check_name(kind)
        override = self.project.build.top.get("package_override")
        if override and {"import_resources", "permissions"} & override.entries.keys():
            message = _("Cannot add the import: `package_override` overrides this part of package.yml.")
            raise UsageError(message, _("Add the import to `package_override` manually."))
        if not self._use_package_file():
            message = _(
                "Imports require package.yml, but the manifest's fields cannot be moved automatically."
            )
            hint = _("Move `package`, `version` and the other package fields to package.yml manually.")
            raise UsageError(message, hint)
        if kind not in (node.raw for node in self.project.imports):
            self.changes.append(PACKAGE_FILE, ("import_resources",), {"kind": kind})
        if kind == PROVIDERS and USER_DELEGATE not in (node.raw for node in self.project.permissions):
            self.changes.append(PACKAGE_FILE, ("permissions", "required"), USER_DELEGATE)
        self._require_os_version(PACKAGE_FILE)

    def schemas(self) -> None:
        """Add or update the schemas, and name them in the project's YAML files."""
        project = self.project
        tree = project.tree
        for path, text in schema_files().items():
            old = read_source(tree, path)[0]
            if old is None or old.text.replace("\r\n", "\n") != text.replace("\r\n", "\n"):
                self.changes.edited[path] = Source(tree.label(path), text)
        folders = ["", "tests/mcp", project.build.path("contentdir") or ""]
        folders += [each.folder for each in project.resources() if each.kind == PROVIDERS]
        for path in sorted({join(folder, name) for folder in folders for name in tree.listing(folder)}):
            if not schema_for(path):
                continue
            old, problems = read_source(tree, path)
            if old is None or problems:
                continue
            text = with_schema(path, old.text)
            if text != old.text:
                self.changes.edited[path] = Source(old.path, text, old.bom)

    def instructions(self) -> list[str]:
        """Returns what to tell the user, even if no file changes."""
        project = self.project
        packed = {project.build.path("contentdir"), *(export.source for export in project.exports)}
        if "" in packed:
            message = _("The package takes in the whole project folder, so the instructions would ship too.")
            raise UsageError(
                message, _("Move what the app needs into a folder of its own, such as `content`.")
            )
        return add_instructions(self.changes, project.tree, USUAL_FOLDER in packed)

    def findings(self) -> list[Finding]:
        """Validate the project on disk."""
        return lint_project(Project(FolderTree(self.folder)), LintOptions())

    def _exists(self, kind: str, folder: str) -> bool:
        return entry_file(self.project.tree, folder, ENTRY_FILES[kind]) is not None

    def export_source(self, kind: str) -> str:
        """Return the source folder for a kind, adding it to `resource_exports` if needed."""
        project = self.project
        export = next((export for export in project.exports if export.kind == kind), None)
        source = export.source if export else self._new_sources.get(kind, f"resources/{kind}")
        if export:
            self._check_source(export)
        elif kind in (item.text_at("kind") for item in project.build.top.items_at("resource_exports")):
            raise invalid_file(project.tree.label(BUILD_FILE))
        for path in (BUILD_FILE, DEV_BUILD_FILE):
            top = self.changes.document(path).top
            # A list in the dev build file replaces the list in the main one.
            applies = path == BUILD_FILE or top.get("resource_exports")
            if applies and kind not in (item.text_at("kind") for item in top.items_at("resource_exports")):
                self.changes.append(path, ("resource_exports",), {"kind": kind, "source": f"./{source}"})
        self._require_os_version(PACKAGE_FILE if self._use_package_file() else project.manifest_path)
        return source

    def _check_source(self, export: Export) -> None:
        tree = self.project.tree
        source = export.source
        # git forgets a folder once its last resource is removed, but its parent is usually still there.
        was_emptied = tree.is_dir(source.rpartition("/")[0] or source) and not self.project.script_mentions(
            source
        )
        is_missing = not (tree.is_dir(source) or was_emptied)
        if self.project.build.script and (is_missing or source.split("/")[0] in OUTPUT_FOLDERS):
            message = _(
                "Cannot add a resource: {path} looks like buildscript output and would be overwritten.",
                path=source,
            )
            raise UsageError(message, _("Add the resource to the folder that the buildscript copies from."))
        if is_misplaced(tree, export) or tree.escapes(source) or os.path.isabs(source) or "$" in source:
            message = _("Cannot add a resource: {path} is not a valid export source.", path=source)
            raise UsageError(message, _("Run `lzcres validate` for details."))

    def _require_os_version(self, path: str) -> None:
        document = self.changes.document(path)
        version = ".".join(map(str, RESOURCES_SINCE))
        node = document.top.entries.get("min_os_version")
        if node is None:
            present = [key for key in ("version", "package") if document.top.get(key)]
            unconditional = (key for key in present if not is_conditional(document.top.entries[key].span))
            edits = set_value(document, ("min_os_version",), version, after=next(unconditional, ""))
        elif node.value is None or (parse_version(node.raw) or RESOURCES_SINCE) < RESOURCES_SINCE:
            edits = node.rewrite(version if node.span.text else " " + version)
        else:
            return
        if self.changes.edit(path, document, edits):
            message = _(
                "Set `min_os_version` to {version!s}, the first version that supports resources.",
                version=version,
            )
            self.notices.append(message)

    def _use_package_file(self) -> bool:
        """Move a legacy project's package fields to a new package.yml. Returns False if that is unsafe.

        All of them move, because once package.yml exists, those fields in the manifest are ignored.
        """
        path = self.project.manifest_path
        if self.project.package_file or PACKAGE_FILE in self.changes.edited:
            return True
        parts = split_manifest(self.changes.document(path))
        if parts is None:
            return False
        package_text, manifest = parts
        self.changes.edited[PACKAGE_FILE] = Source(self.project.tree.label(PACKAGE_FILE), package_text)
        self.changes.edited[path] = manifest
        self.notices.append(_("Moved the package fields from the manifest to package.yml."))
        return True


def check_name(name: str) -> None:
    if not is_resource_name(name) or name[0] in "_-":
        hint = _("Use only `a-z`, `0-9`, `.`, `_` and `-`, and start with a letter or digit.")
        raise UsageError(_("Invalid name {name}: the build would reject it.", name=name), hint)
    if problem := windows_problem(name):
        raise UsageError(
            problem, _("Choose another name, so that the project can be checked out on Windows.")
        )
