"""Finds a package's providers in the current project, or among the imported resources."""

from pathlib import Path

from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.mcp.client.connection import option_clash
from lzcres_cli.mcp.client.target import (
    DEFAULT_ID,
    EndpointSource,
    Target,
    TargetOptions,
    check_package,
    endpoint_of,
    make_target,
)
from lzcres_cli.project.address import DEFAULT_ENDPOINT
from lzcres_cli.project.buildfile import BUILD_FILE, DEV_BUILD_FILE
from lzcres_cli.project.project import Project
from lzcres_cli.project.provider import ProviderFile, read_provider
from lzcres_cli.project.runtime import DEFAULT_ROOT, PROVIDER_FILE, PROVIDERS, resource_path, subfolders
from lzcres_cli.project.tree import FolderTree


class Unusable(CheckFailed):
    """A provider whose mcp.yml gives no endpoint that may be joined to a host."""

    def __init__(self, package: str, provider: ProviderFile) -> None:
        super().__init__(
            _("{path:.200} has no usable endpoint.", path=provider.document.path),
            _("Run `lzcres validate` on that file for details, or pass `--endpoint PATH`."),
        )
        self.package = package
        self.id = provider.id
        self.name = f"{package}/{provider.id}"


def current_project(package: str | None = None) -> Project | None:
    """The project in the current folder, if there is one and it is that package."""
    tree = FolderTree(Path())
    build_files = [BUILD_FILE]
    if tree.exists(DEV_BUILD_FILE):  # it may have a package id of its own
        build_files.append(DEV_BUILD_FILE)
    for build_file in build_files:
        project = Project(tree, build_file)
        if project.exists and project.package and package in (None, project.package):
            return project
    return None


def find_targets(package: str | None, options: TargetOptions) -> list[Target | Unusable]:
    """Every provider of a package, or of the current project. Never empty: `/mcp` is the last resort."""
    connection = options.connection
    url = connection.url if connection.via in ("auto", "external") else None
    if url and options.endpoint is not None:
        raise option_clash("--url", "--endpoint")
    project = current_project(package)
    if package is None and project:
        package = project.package
    if package is not None:
        check_package(package)
    elif url:
        package = ""
    else:
        raise UsageError(
            _("No package was given, and the current folder is not a project."),
            _("Pass a package id such as `cloud.lazycat.app.demo`, or an address with `--url`."),
        )
    if project and not project.providers:
        project = None
    providers = project.providers if project else _installed(package, options.root)
    endpoint = endpoint_of(url) if url else options.endpoint
    if endpoint is not None:
        return [make_target(package, options.provider or _id_at(endpoint, providers), endpoint, connection)]
    if not providers:
        return [make_target(package, options.provider or DEFAULT_ID, DEFAULT_ENDPOINT, connection, "guess")]
    source: EndpointSource = "project" if project else "root"
    return [
        make_target(package, each.id, each.endpoint, connection, source, project)
        if each.endpoint
        else Unusable(package, each)
        for each in _chosen(package, providers, options.provider)
    ]


def resolve_target(package: str | None, options: TargetOptions) -> Target:
    """The one provider that is meant: the one named, the only one, or `default`."""
    targets = find_targets(package, options)
    target = next((each for each in targets if len(targets) == 1 or each.id == DEFAULT_ID), None)
    if target is None:
        message = _(
            "{package!s} has several providers: {ids!s}.",
            package=targets[0].package,
            ids=listed(each.id for each in targets),
        )
        raise UsageError(message, _("Choose one with `--provider ID`."))
    if isinstance(target, Unusable):
        raise target
    return target


def _id_at(endpoint: str, providers: list[ProviderFile]) -> str:
    """The id of the only provider, or of the one at this endpoint."""
    return next(
        (each.id for each in providers if len(providers) == 1 or each.endpoint == endpoint), DEFAULT_ID
    )


def _chosen(package: str, providers: list[ProviderFile], wanted: str | None) -> list[ProviderFile]:
    if chosen := [provider for provider in providers if wanted in (None, provider.id)]:
        return chosen
    raise UsageError(
        _("{package!s} has no provider {id}.", package=package, id=wanted),
        _("Available: {ids!s}.", ids=listed(provider.id for provider in providers)),
    )


def _installed(package: str, root: Path | None) -> list[ProviderFile]:

    if root and not root.is_dir():
        raise UsageError(_("The resource root {path:.200} is not a folder.", path=root))
    if not package:
        return []
    tree = FolderTree(root or Path(DEFAULT_ROOT))
    folders = (resource_path(PROVIDERS, package, id) for id in subfolders(tree, f"{PROVIDERS}/{package}"))
    return [read_provider(tree, folder) for folder in folders if PROVIDER_FILE in tree.listing(folder)]
