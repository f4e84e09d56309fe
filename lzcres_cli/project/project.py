"""A project folder or a built package, read as the official builder reads it."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.project.buildfile import (
    BUILD_FILE,
    DEFAULT_MANIFEST,
    LOCAL_IP,
    PARAMETERS_FILE,
    Build,
    project_path,
    read_build,
    script_text,
)
from lzcres_cli.project.manifest.parameters import Parameter, read_parameters
from lzcres_cli.project.provider import ProviderFile, read_provider
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.runtime import ENTRY_FILES, PROVIDERS, SKILLS, subfolders
from lzcres_cli.project.skill import SkillFile, read_skill
from lzcres_cli.project.tree import Tree, join

if TYPE_CHECKING:
    from lzcres_cli.project.manifest.manifest import Manifest
    from lzcres_cli.project.manifest.services import Service

PACKAGE_FILE = "package.yml"
PACKED_MANIFEST = "manifest.yml"
PACKED_EXPORTS = "exports"
MAX_KINDS = 100
# The metadata keys that a legacy project (one without package.yml) has in its manifest.
STATIC_FIELDS = (
    "package", "version", "name", "description", "author", "license", "homepage",
    "min_os_version", "unsupported_platforms", "locales",
)  # fmt: skip


def is_project(tree: Tree, folder: str = "", build_file: str | None = None) -> bool:
    """Whether `folder` has a file that marks a project. `build_file` is the name given with `-f`."""
    markers = {BUILD_FILE, DEFAULT_MANIFEST, "lzc-build.yaml"}  # a misnamed file gets its own finding
    if not folder:
        markers.add(PACKAGE_FILE)  # only in the folder that the user named, as other tools also have one
    if not markers.isdisjoint(tree.listing(folder)):
        return True
    return build_file is not None and not os.path.isabs(build_file) and tree.is_file(join(folder, build_file))


class Export(NamedTuple):
    kind: str
    source: str  # the folder whose subfolders are the resources
    node: Node | None = None  # its entry in `resource_exports`; a built package has none


class Resource(NamedTuple):
    kind: str
    id: str
    folder: str


class Project:
    """A project's files, parsed on demand. Problems are stored in each document, never raised."""

    packed = False

    def __init__(
        self, tree: Tree, build_file: str = BUILD_FILE, environ: Mapping[str, str] | None = None
    ) -> None:
        self.tree = tree
        self.build_file = build_file
        self.environ = os.environ if environ is None else environ

    @property
    def exists(self) -> bool:
        """Whether the tree is a project at all. It may still be invalid."""
        return is_project(self.tree, "", self.build_file) or self.manifest is not None

    @cached_property
    def package_file(self) -> Document | None:
        return read_document(self.tree, PACKAGE_FILE) if self.tree.exists(PACKAGE_FILE) else None

    @cached_property
    def build(self) -> Build:
        bare = read_build(self.tree, self.build_file)
        if not any(document.source and "${" in document.source.text for document in bare.documents):
            return bare
        return read_build(self.tree, self.build_file, self.variables)

    @cached_property
    def variables(self) -> dict[str, str]:
        """The values for `${NAME}` in the build file. Some come from the files that it refers to."""
        bare = read_build(self.tree, self.build_file)
        variables = {LOCAL_IP: "", **self.environ}
        manifest = self._read_manifest(bare.manifest_path, bare)
        for file in (manifest, self.package_file):
            entries = file.top.entries if file else {}
            variables.update({key: node.text for key, node in entries.items() if node.text is not None})
        envs = read_build(self.tree, self.build_file, variables).envs or bare.envs
        return variables | envs

    @property
    def manifest_path(self) -> str:
        return self.build.manifest_path

    @cached_property
    def manifest(self) -> "Manifest | None":
        return self._read_manifest(self.manifest_path, self.build)

    def _read_manifest(self, path: str, build: Build) -> "Manifest | None":
        if not self.tree.exists(path):
            return None
        # The reader is slow to import, and skills and resource-only packages do not need it.
        from lzcres_cli.project.manifest.manifest import read_manifest

        return read_manifest(self.tree, path, build.profile, build.envs)

    @cached_property
    def services(self) -> "dict[str, Service]":
        return self.manifest.containers(self.package or "") if self.manifest else {}

    @property
    def parameters_path(self) -> str:
        return self.build.path("deploy_params") or PARAMETERS_FILE

    @cached_property
    def parameters_file(self) -> Document | None:
        path = self.parameters_path
        return read_document(self.tree, path) if self.tree.exists(path) else None

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return read_parameters(self.parameters_file.top) if self.parameters_file else {}

    @cached_property
    def metadata(self) -> Node:
        """The final package metadata: package.yml or the legacy manifest fields, plus overrides."""
        if self.package_file:
            top = self.package_file.top
            entries = dict(top.entries)
        else:
            top = self.manifest.top if self.manifest else Document(self.tree.label(PACKAGE_FILE)).top
            entries = {key: node for key, node in top.entries.items() if key in STATIC_FIELDS}
        for old, key in (("pkg_id", "package"), ("pkg_name", "name")):
            if node := self.build.top.get(old):
                entries[key] = node
        for key, node in self.build.top.entries_at("package_override").items():
            if node.value is None:
                entries.pop(key, None)
            else:
                entries[key] = node
        if not self.packed and (version := self.environ.get("LZC_VERSION")):
            entries["version"] = Node(version, Source("LZC_VERSION", version), 0, len(version), "*", version)
        return Node(entries, top.origin, top.start, top.end)

    @property
    def package(self) -> str | None:
        """The package id as written, which may be invalid."""
        return self.metadata.text_at("package")

    @property
    def version(self) -> str | None:
        return self.metadata.text_at("version")

    @property
    def permissions(self) -> list[Node]:
        """The required permissions, followed by the optional ones."""
        required = self.metadata.items_at("permissions", "required")
        optional = self.metadata.items_at("permissions", "optional")
        return [node for node in required + optional if node.string]

    @property
    def imports(self) -> list[Node]:
        """The `kind` of each entry of `import_resources`."""
        kinds = (item.get("kind") for item in self.metadata.items_at("import_resources"))
        return [node for node in kinds if node and node.string]

    @cached_property
    def exports(self) -> list[Export]:
        """The `resource_exports` entries that have a kind and a source. Duplicate kinds are dropped."""
        found: dict[str, Export] = {}
        for node in self.build.top.items_at("resource_exports"):
            kind = node.text_at("kind")
            source = node.text_at("source")
            if kind and source:
                found.setdefault(kind, Export(kind, project_path(source), node))
        return list(found.values())[: MAX_KINDS + 1]  # one extra is enough to detect too many

    @property
    def sources(self) -> list[Source]:
        """The text of every configuration file."""
        manifest = self.manifest.document if self.manifest else None
        documents = [self.package_file, *self.build.documents, manifest, self.parameters_file]
        included = self.manifest.included if self.manifest else []
        return [document.source for document in documents if document and document.source] + included

    @property
    def compose_services(self) -> list[str]:
        """The services that the Compose override defines or extends."""
        return list(self.build.top.entries_at("compose_override", "services"))

    @property
    def images(self) -> dict[str, Node]:
        """The embedded images by alias."""
        return self.build.top.entries_at("images")

    @cached_property
    def _script_text(self) -> str:
        return script_text(self.tree, self.build.script or "")

    def script_mentions(self, folder: str) -> bool:
        """Whether the buildscript appears to use `folder`. Only its text is searched; it is not run."""
        parent = folder.rpartition("/")[0]
        return folder in self._script_text or ("/" in parent and parent in self._script_text)

    @property
    def resource_only(self) -> bool:
        return self.manifest is None and bool(self.exports)

    def resources(self, kind: str | None = None) -> Iterator[Resource]:
        for export in self.exports:
            if kind in (None, export.kind):
                for name in subfolders(self.tree, export.source):
                    yield Resource(export.kind, name, join(export.source, name))

    def _with_entry_file(self, kind: str) -> Iterator[Resource]:
        for resource in self.resources(kind):
            if ENTRY_FILES[kind] in self.tree.listing(resource.folder):
                yield resource

    @cached_property
    def providers(self) -> list[ProviderFile]:
        return [read_provider(self.tree, resource.folder) for resource in self._with_entry_file(PROVIDERS)]

    def skills(self) -> Iterator[SkillFile]:
        """Yield the skills one at a time. They are not cached, because there may be thousands."""
        return (read_skill(self.tree, resource.folder) for resource in self._with_entry_file(SKILLS))


class PackedProject(Project):
    """A built package, read through the same interface as a project folder."""

    packed = True

    @cached_property
    def build(self) -> Build:
        return Build([], "release", Node({}, Source(self.tree.label(""), ""), 0, 0))

    @property
    def manifest_path(self) -> str:
        return PACKED_MANIFEST

    @property
    def parameters_path(self) -> str:
        return "deploy_params.yml"

    @property
    def compose_services(self) -> list[str]:
        return list(read_document(self.tree, "compose.override.yml").top.entries_at("services"))

    @property
    def images(self) -> dict[str, Node]:
        return read_document(self.tree, "images.lock").top.entries_at("images")

    @cached_property
    def exports(self) -> list[Export]:
        return [Export(kind, f"{PACKED_EXPORTS}/{kind}") for kind in subfolders(self.tree, PACKED_EXPORTS)]
