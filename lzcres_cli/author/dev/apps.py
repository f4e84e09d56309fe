"""The projects that are installed in the emulator."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from lzcres_cli.author.dev.params import Params, check_known, read_params
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import shell_word
from lzcres_cli.project.address import is_package_id, is_resource_name
from lzcres_cli.project.lpk.archive import open_lpk
from lzcres_cli.project.manifest import APP_SERVICE
from lzcres_cli.project.manifest.routing import Routing
from lzcres_cli.project.manifest.services import CONTENT_MOUNT
from lzcres_cli.project.project import PACKAGE_FILE, PackedProject, Project
from lzcres_cli.project.sidecar import Sidecar, sidecars
from lzcres_cli.project.tree import FolderTree, display_path

OWNER = "owner"
GUEST = "guest"
_HOST_NETWORK = "host.lzcapp"


@dataclass(frozen=True, slots=True)
class AppConfig:
    """A project's configuration, from the last readable version of its files."""

    package: str
    subdomain: str
    routing: Routing | None  # None if there is no readable manifest
    services: frozenset[str]  # everything that `--backend` can name
    containers: frozenset[str]  # the services that `--run` can name
    on_host_network: tuple[str, ...]
    sidecars: tuple[Sidecar, ...]
    own_service: str  # the only other service that runs packed files, which a plain `--run` stands for
    multi_instance: bool
    not_emulated: tuple[str, ...]  # settings that change what a request gets on a box
    permissions: frozenset[str]
    imports: frozenset[str]
    endpoints: tuple[str, ...]


@dataclass(slots=True)
class App:
    path: Path
    config: AppConfig
    label: str  # its name under `.localhost`
    params: Params
    multi_instance: bool  # as it was at the start, because servers are not restarted
    # Origins by service, where "" is the default: from `--backend`, and of each user's processes.
    backends: dict[str, str] = field(default_factory=dict)
    started: dict[str, dict[str, str]] = field(default_factory=lambda: {OWNER: {}, GUEST: {}})
    wrong_ports: dict[tuple[str, str], str] = field(default_factory=dict)  # reasons, by host and port
    guest_wanted: anyio.Event = field(default_factory=anyio.Event)
    guest_ready: anyio.Event = field(default_factory=anyio.Event)

    def backend(self, service: str, user: str) -> str | None:
        """The origin that gets a user's requests for a service: its own backend, or else the default."""
        origins = self.backends | self.started[user if self.multi_instance else OWNER]
        aliases = self.config.on_host_network if service == _HOST_NETWORK else ()
        return next((origins[name] for name in (service, *aliases, "") if name in origins), None)

    async def wait_for_instance(self, user: str) -> None:
        """Start the user's instance if it starts on demand, and wait until it is ready."""
        if self.multi_instance and user == GUEST:
            self.guest_wanted.set()
            await self.guest_ready.wait()

    @property
    def instance_users(self) -> tuple[str, ...]:
        return (OWNER, GUEST) if self.multi_instance else (OWNER,)

    @property
    def has_backend(self) -> bool:
        return bool(self.backends or self.started[OWNER])

    @property
    def package(self) -> str:
        return self.config.package

    @property
    def folder(self) -> Path:
        """The working directory for its server."""
        return self.path if self.path.is_dir() else Path()


@contextmanager
def open_project(path: Path) -> Iterator[Project]:
    if path.is_dir():
        yield Project(FolderTree(path))
    else:
        with open_lpk(path) as tree:
            yield PackedProject(tree)


def read_config(project: Project, params: Params | None = None) -> AppConfig:
    """Read the configuration. Raises CheckFailed if a file does not parse or the package id is invalid."""
    hint = _("Run `lzcres validate {path!s}` for details.", path=shell_word(project.tree.label("")))
    manifest = project.manifest
    for document in (*project.build.documents, project.package_file, manifest and manifest.document):
        if document and document.root is None and document.errors:
            reason = document.errors[0].message
            raise CheckFailed(_("Cannot read {path!s}. {reason!s}", path=document.path, reason=reason), hint)
    package = project.package or ""
    if not is_package_id(package):
        path = project.tree.label(PACKAGE_FILE if project.package_file else project.manifest_path)
        raise CheckFailed(_("{path!s} has no valid package id.", path=path), hint)
    if manifest and params and params.given:
        manifest = params.fill(project)
    if manifest and manifest.document.root is None and manifest.templated:
        manifest = None  # the template may still be valid when the box renders it
    routes = manifest.routing.routes if manifest else ()
    targets = {route.service(package) or route.host for route in routes if route.host}
    services = manifest.services if manifest else {}
    containers = frozenset({APP_SERVICE, *services, *project.compose_services} if manifest else ())
    on_host = [name.lower() for name, node in services.items() if node.text_at("network_mode") == "host"]
    skipped = {
        "injects": manifest and manifest.top.items_at("application", "injects"),
        "admin_only": project.metadata.text_at("admin_only") == "true",
    }
    return AppConfig(
        package=package,
        subdomain=(manifest and manifest.top.text_at("application", "subdomain")) or "",
        routing=manifest.routing if manifest else None,
        services=frozenset({APP_SERVICE, *targets, *containers}),
        containers=containers,
        on_host_network=tuple(on_host),
        sidecars=tuple(sidecars(project)),
        own_service=_own_service(project),
        multi_instance=bool(manifest and manifest.top.text_at("application", "multi_instance") == "true"),
        not_emulated=tuple(key for key, used in skipped.items() if used),
        permissions=frozenset(node.raw for node in project.permissions),
        imports=frozenset(node.raw for node in project.imports if is_resource_name(node.raw)),
        endpoints=tuple(provider.endpoint for provider in project.providers if provider.endpoint),
    )


def _own_service(project: Project) -> str:
    ours = {each.service for each in sidecars(project)}
    names = [
        name
        for name, service in project.services.items()
        if name not in ours and service.routes and any(CONTENT_MOUNT in word for word in service.command)
    ]
    return names[0] if len(names) == 1 else ""


def load_apps(paths: Sequence[Path], given: Mapping[str, str]) -> list[App]:
    """Load the projects. Each gets the `given` deploy parameters that it declares."""
    apps: list[App] = []
    declared: set[str] = set()
    for path in paths:
        with _open_existing(path) as project:
            params = read_params(project.parameters, given, OWNER)
            config = read_config(project, params)
            declared.update(project.parameters)
        if other := next((app for app in apps if app.package == config.package), None):
            message = _(
                "{first} and {second} have the same package id, {package}.",
                first=display_path(other.path),
                second=display_path(path),
                package=config.package,
            )
            raise UsageError(message, _("Set a different `package` in each package.yml."))
        label = _free_label(config, {app.label for app in apps})
        apps.append(App(path, config, label, params, config.multi_instance))
    check_known(given, sorted(declared))
    return apps


@contextmanager
def _open_existing(path: Path) -> Iterator[Project]:
    hint = _("Pass a project folder or an LPK file. To run a command, put it after `--`.")
    if not path.exists():
        raise UsageError(_("{path} does not exist.", path=display_path(path)), hint)
    with open_project(path) as project:
        if not project.exists:
            message = _("No Lazycat project found in {path}.", path=display_path(path))
            raise UsageError(message, _("Run `lzcres init --template server` to create one."))
        yield project


def _free_label(config: AppConfig, taken: set[str]) -> str:
    """The app's subdomain, with a number appended if another app already uses it."""
    wanted = config.subdomain.lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,59}", wanted):
        wanted = config.package.rpartition(".")[2]
    label = wanted
    number = 1
    while label in taken:
        number += 1
        label = f"{wanted}{number}"
    return label


def check_not_packed(apps: Sequence[App], flag: str, path: Path) -> None:
    """Reject a place for test data that a build would put in the package."""
    for app in (each for each in apps if each.path.is_dir()):
        project = Project(FolderTree(app.path))
        folders = [project.build.path("contentdir"), *(export.source for export in project.exports)]
        for folder in (app.path / each for each in folders if each is not None):
            if path.resolve().is_relative_to(folder.resolve()):
                message = _(
                    "{flag} is inside {folder:.200}, which is packed.", flag=flag, folder=display_path(folder)
                )
                raise UsageError(message, _("Choose a place outside it."))


def find_app(apps: Sequence[App], name: str) -> App | None:
    """Find an app by package id or by path."""
    by_path = (app for app in apps if name and os.path.abspath(name) == os.path.abspath(app.path))
    return next((app for app in apps if app.package == name), None) or next(by_path, None)
