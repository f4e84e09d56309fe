"""From a package id and the TARGET flags to one address for each provider. Nothing here connects."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.mcp.client.connection import Connection, split_address
from lzcres_cli.project.address import DEFAULT_ENDPOINT, GATEWAY_IP, endpoint_problem, is_package_id, lzcx_url
from lzcres_cli.project.runtime import DEFAULT_ROOT, PROVIDER_FILE, PROVIDERS, resource_path, subfolders

if TYPE_CHECKING:  # reading YAML would delay the greeting of `bridge --all`
    from lzcres_cli.project.project import Project
    from lzcres_cli.project.provider import ProviderFile

__all__ = [
    "Connection", "Target", "TargetOptions", "Unusable", "current_project", "find_targets",
    "make_target", "on_a_box", "resolve_target",
]  # fmt: skip

DEFAULT_ID = "default"
# `transport.resolve_route` turns `auto` into `lzcx` or `gateway`.
Via = Literal["auto", "lzcx", "gateway", "external", "url", "proxy"]
EndpointSource = Literal["option", "project", "root", "guess", "url"]


@dataclass(frozen=True, slots=True)
class TargetOptions:
    """All the TARGET flags. `root` is None for the box's own."""

    provider: str | None = None
    endpoint: str | None = None
    root: Path | None = None
    connection: Connection = field(default_factory=Connection)


@dataclass(frozen=True, slots=True)
class Target:
    """One provider, and the way to it."""

    package: str  # empty if only `--url` was given
    id: str
    endpoint: str
    source: EndpointSource  # where the endpoint came from
    url: str  # the logical address, which gives `Host`
    via: Via
    socket: tuple[str, int] | None  # where to connect, if not to the URL's own host
    connection: Connection

    @property
    def name(self) -> str:
        return f"{self.package}/{self.id}" if self.package else urlsplit(self.url).netloc or self.id

    @property
    def host(self) -> str:
        """The Host header that is sent."""
        return self.connection.header("Host") or urlsplit(self.url).netloc

    @property
    def peer(self) -> tuple[str, int]:
        """The host and port that the socket goes to: the gateway, the proxy or the URL's own."""
        parts = urlsplit(self.connection.proxy or self.url)
        return self.socket or (parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80))

    @property
    def is_local(self) -> bool:
        """Whether the socket goes straight to this machine."""
        return self.peer[0] in ("127.0.0.1", "localhost", "0.0.0.0", "::1") and not self.connection.proxy

    @property
    def peer_text(self) -> str:
        host, port = self.peer
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Unusable(CheckFailed):
    """A provider whose mcp.yml gives no endpoint that may be joined to a host."""

    def __init__(self, package: str, provider: "ProviderFile") -> None:
        super().__init__(
            _("{path:.200} has no usable endpoint.", path=provider.document.path),
            _("Run `lzcres validate` on that file for details, or pass `--endpoint PATH`."),
        )
        self.package, self.id, self.name = package, provider.id, f"{package}/{provider.id}"


def on_a_box() -> bool:
    if ".localhost:" in os.environ.get("LAZYCAT_APP_DOMAIN", ""):
        return False  # a server under `lzcres dev`, which also sets LAZYCAT_APP_ID
    return bool(os.environ.get("LAZYCAT_APP_ID")) or (os.name != "nt" and os.path.isdir("/lzcapp"))


def make_target(
    package: str,
    id: str,
    endpoint: str,
    connection: Connection | None = None,
    source: EndpointSource = "option",
) -> Target:
    """The target for a known endpoint. Raises UsageError for a package or endpoint that is none."""
    connection = connection or Connection()
    outside = connection.via in ("auto", "external")
    if connection.url and outside:
        url = connection.url.partition("#")[0]
        return Target(package, id, _endpoint_of(url), "url", url, "url", None, connection)
    _check_package(package)
    if endpoint_problem(endpoint) or len(endpoint) > 8000:
        raise UsageError(
            _("The endpoint {endpoint} is not a path.", endpoint=endpoint),
            _("Write it like `/mcp`. For a full URL, use `--url`."),
        )
    url, socket = lzcx_url(package, endpoint), None
    via: Via = "lzcx" if connection.via == "lzcx" else "auto"
    if connection.domain and outside:
        host, port = split_address(connection.domain, "--domain")
        url, via = f"https://{host}{f':{port}' if port else ''}{endpoint}", "external"
    elif connection.proxy:
        via = "proxy"
    elif connection.via == "gateway" or (connection.via == "auto" and connection.gateway):
        host, port = split_address(connection.gateway or GATEWAY_IP)
        via, socket = "gateway", (host.strip("[]"), port or 80)
    return Target(package, id, endpoint, source, url, via, socket, connection)


def current_project(package: str | None = None) -> "Project | None":
    """The project in the current folder, if there is one and it is that package."""
    from lzcres_cli.project.buildfile import BUILD_FILE, DEV_BUILD_FILE
    from lzcres_cli.project.project import Project
    from lzcres_cli.project.tree import FolderTree

    tree = FolderTree(Path())
    # The dev build may have a package id of its own.
    for build_file in (BUILD_FILE, DEV_BUILD_FILE) if tree.exists(DEV_BUILD_FILE) else (BUILD_FILE,):
        project = Project(tree, build_file)
        if project.exists and project.package and package in (None, project.package):
            return project
    return None


def find_targets(package: str | None, options: TargetOptions) -> list[Target | Unusable]:
    """Every provider of a package, or of the current project. Never empty: `/mcp` is the last resort."""
    connection = options.connection
    by_url = connection.url if connection.via in ("auto", "external") else None
    if by_url and options.endpoint is not None:
        flags = listed(("--url", "--endpoint"))
        raise UsageError(_("These options cannot be used together: {flags!s}.", flags=flags))
    project = current_project(package)
    if package is None:
        package = project.package if project else None
    if package is not None:
        _check_package(package)
    elif not by_url:
        raise UsageError(
            _("No package was given, and the current folder is not a project."),
            _("Pass a package id such as `cloud.lazycat.app.demo`, or an address with `--url`."),
        )
    package = package or ""
    source: EndpointSource = "project" if project and project.providers else "root"
    providers = project.providers if project and project.providers else _installed(package, options.root)
    given = _endpoint_of(by_url) if by_url else options.endpoint
    if given is not None:
        fitting = [p.id for p in providers if len(providers) == 1 or p.endpoint == given]
        return [make_target(package, options.provider or (*fitting, DEFAULT_ID)[0], given, connection)]
    if not providers:
        return [make_target(package, options.provider or DEFAULT_ID, DEFAULT_ENDPOINT, connection, "guess")]
    return [
        make_target(package, p.id, p.endpoint, connection, source) if p.endpoint else Unusable(package, p)
        for p in _chosen(package, providers, options.provider)
    ]


def resolve_target(package: str | None, options: TargetOptions) -> Target:
    """The one provider that is meant: the one named, the only one, or `default`."""
    targets = find_targets(package, options)
    fitting = [target for target in targets if len(targets) == 1 or target.id == DEFAULT_ID]
    if not fitting:
        message = _(
            "{package!s} has several providers: {ids!s}.",
            package=targets[0].package,
            ids=listed(target.id for target in targets),
        )
        raise UsageError(
            message,
            _("Choose one with `--provider ID`."),
        )
    return _usable(fitting[0])


def _usable(target: Target | Unusable) -> Target:
    if isinstance(target, Unusable):
        raise target
    return target


def _chosen(package: str, providers: list["ProviderFile"], wanted: str | None) -> list["ProviderFile"]:
    if chosen := [provider for provider in providers if wanted in (None, provider.id)]:
        return chosen
    raise UsageError(
        _("{package!s} has no provider {id}.", package=package, id=wanted),
        _("Available: {ids!s}.", ids=listed(provider.id for provider in providers)),
    )


def _installed(package: str, root: Path | None) -> list["ProviderFile"]:
    from lzcres_cli.project.provider import read_provider
    from lzcres_cli.project.tree import FolderTree

    if root and not root.is_dir():
        raise UsageError(_("The resource root {path:.200} is not a folder.", path=root))
    if not package:
        return []
    tree = FolderTree(root or Path(DEFAULT_ROOT))
    folders = (resource_path(PROVIDERS, package, id) for id in subfolders(tree, f"{PROVIDERS}/{package}"))
    return [read_provider(tree, folder) for folder in folders if PROVIDER_FILE in tree.listing(folder)]


def _endpoint_of(url: str) -> str:
    parts = urlsplit(url)
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "")


def _check_package(package: str) -> None:
    if not is_package_id(package) or any(len(label) > 63 for label in package.split(".")):
        hint = (
            _("For a full URL, use `--url`.")
            if "://" in package
            else _("A package id looks like `cloud.lazycat.app.demo`.")
        )
        raise UsageError(_("{package} is not a package id.", package=package), hint)
