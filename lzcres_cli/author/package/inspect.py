"""Collects a package's metadata, resources, files and signature for `lzcres inspect`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.findings import Finding, in_order
from lzcres_cli.core.progress import Progress, no_progress
from lzcres_cli.core.safe import printable, shorten
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.package import archive
from lzcres_cli.lint.rules.rule import run_checks
from lzcres_cli.lint.rules.subjects import PackageSubject
from lzcres_cli.project.address import is_package_id, lzcx_url
from lzcres_cli.project.lpk.archive import LpkFormat, LpkTree, open_lpk
from lzcres_cli.project.lpk.signature import Signature, read_signature
from lzcres_cli.project.manifest import UNKNOWN
from lzcres_cli.project.project import PACKED_MANIFEST, PackedProject, Resource
from lzcres_cli.project.provider import read_provider
from lzcres_cli.project.runtime import DEFAULT_ROOT, ENTRY_FILES, PROVIDERS, SKILLS, resource_path
from lzcres_cli.project.skill import read_skill

FIELDS = ("package", "version", "name", "description", "author", "license", "homepage", "min_os_version")
_MAX_TEXT = 4096
_MAX_ID = 200


@dataclass(frozen=True, slots=True)
class PackedFile:
    path: str
    size: int
    executable: bool


@dataclass(slots=True)
class ExportedResource:
    kind: str
    id: str
    runtime_path: str | None  # None without a valid package id
    size: int
    files: list[PackedFile]
    name: str | None = None  # `name` and `description` are set for skills
    description: str | None = None
    endpoint: str | None = None  # `endpoint` and `url` are set for providers
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Inspection:
    path: str
    format: LpkFormat
    size: int
    metadata: dict[str, str | None]
    resource_only: bool
    subdomain: str | None
    permissions: dict[str, list[str]]
    imports: list[str]
    files: list[PackedFile]  # files that are not part of a resource
    exports: list[ExportedResource]
    signature: Signature | None
    findings: list[Finding]  # about the archive itself; `validate` checks its contents


def inspect_lpk(path: Path, progress: Progress = no_progress) -> Inspection:
    with open_lpk(path, progress) as tree:
        if layout := archive.check_layout(tree):
            raise CheckFailed(f"{printable(layout.path)}: {layout.message}", layout.hint)
        project = PackedProject(tree)
        signature = read_signature(tree, progress)
        metadata = project.metadata
        resources = list(project.resources())
        package = _valid_id(project.package)
        folders = {resource.folder for resource in resources}
        return Inspection(
            path=tree.label(""),
            format=tree.format,
            size=tree.size,
            metadata={key: _text(metadata.text_at(key)) for key in FIELDS},
            resource_only=not tree.exists(PACKED_MANIFEST),
            subdomain=_subdomain(project),
            permissions={
                need: _ids(metadata.items_at("permissions", need)) for need in ("required", "optional")
            },
            imports=_ids(project.imports),
            files=[file for file in _files(tree, "") if "/".join(file.path.split("/")[:3]) not in folders],
            exports=[_describe(tree, package, resource) for resource in resources],
            signature=signature,
            findings=in_order(run_checks(PackageSubject(tree, signature))),
        )


def _valid_id(package: str | None) -> str | None:
    return package if package and len(package) <= _MAX_ID and is_package_id(package) else None


def _text(text: str | None) -> str | None:
    return shorten(text, _MAX_TEXT) if text else None


def _ids(nodes: Iterable[Node]) -> list[str]:
    return list(dict.fromkeys(shorten(node.string, _MAX_ID) for node in nodes if node.string))


def _subdomain(project: PackedProject) -> str | None:
    text = project.manifest.top.text_at("application", "subdomain") if project.manifest else None
    return _text(text and text.replace(UNKNOWN, "{{...}}"))


def _files(tree: LpkTree, folder: str) -> list[PackedFile]:
    start = len(folder) + 1 if folder else 0
    found = ((path, tree.entries[path]) for path, kind in tree.walk(folder) if kind == "file")
    return [PackedFile(path[start:], entry.size, bool(entry.mode & 0o111)) for path, entry in found]


def _describe(tree: LpkTree, package: str | None, resource: Resource) -> ExportedResource:
    files = _files(tree, resource.folder)
    runtime_path = package and f"{DEFAULT_ROOT}/{resource_path(resource.kind, package, resource.id)}"
    exported = ExportedResource(
        resource.kind, resource.id, runtime_path, sum(file.size for file in files), files
    )
    if resource.kind == SKILLS and tree.is_file(f"{resource.folder}/{ENTRY_FILES[SKILLS]}"):
        skill = read_skill(tree, resource.folder)
        exported.name = _text(skill.name)
        exported.description = _text(skill.description)
    elif resource.kind == PROVIDERS:
        exported.endpoint = _text(read_provider(tree, resource.folder).endpoint)
        exported.url = package and exported.endpoint and lzcx_url(package, exported.endpoint)
    return exported
