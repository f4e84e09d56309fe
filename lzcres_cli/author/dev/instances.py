"""Starts an app's servers and sidecars: once, or once for each user under `multi_instance`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lzcres_cli.author.dev import sidecars
from lzcres_cli.author.dev.apps import GUEST, OWNER, App, open_project
from lzcres_cli.author.dev.backends import ServerCommand
from lzcres_cli.author.dev.environment import Folders, server_environment, service_environment
from lzcres_cli.author.dev.events import Emit, Notice
from lzcres_cli.author.dev.gateway import NO_BACKEND_PATH
from lzcres_cli.author.dev.ingress import browser_host
from lzcres_cli.author.dev.process import Launch, ServerProcess
from lzcres_cli.author.dev.shell import make_home
from lzcres_cli.author.dev.view import ResourceView
from lzcres_cli.author.dev.writes import ContentGuard
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.secrets import mask
from lzcres_cli.mcp.protocol.names import short_hash
from lzcres_cli.mcp.proxy.listener import LOOPBACK
from lzcres_cli.project.manifest import UNKNOWN
from lzcres_cli.project.manifest.render import Value

# Calls its argument when it is ready, then runs until cancelled.
Component = Callable[[Callable[[], None]], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Box:
    """What the emulator provides to the apps."""

    port: int
    folder: Path
    view: ResourceView
    emit: Emit
    start: Callable[[Sequence[Component]], Awaitable[None]]  # returns when all are ready
    overrides: Mapping[str, str]  # from `--env`

    def variables(self, app: App | None) -> dict[str, str]:
        root = self.view.root(app.package if app else None)
        return {"LZCRES_GATEWAY": f"{LOOPBACK}:{self.port}", "LZCRES_ROOT": str(root)}


class Instances:
    def __init__(self, app: App, runs: Sequence[ServerCommand], box: Box, content: ContentGuard) -> None:
        self._app = app
        self._runs = [run for run in runs if run.app is app]
        self._box = box
        self._content = content.folder
        self._guard = content
        self._sidecars: list[sidecars.LocalSidecar] = []
        named = {run.service.lower() for run in self._runs} | app.backends.keys()
        self._wanted = [each for each in app.config.sidecars if each.service.lower() not in named]
        services = [run.service for run in self._runs if run.service]
        services += [sidecar.service for sidecar in self._wanted]
        # Built now, so that a missing parameter is reported before anything starts.
        self._environments = {user: self._read_environments(user, services) for user in app.instance_users}

    async def run(self, on_ready: Callable[[], None]) -> None:
        """Start the instances. `on_ready` is called when those that do not start on demand are ready."""
        app = self._app
        self._sidecars = [
            await sidecars.prepare(app, each, self._content, self._box.emit) for each in self._wanted
        ]
        await self._start(OWNER)
        for sidecar in self._sidecars:
            if sidecar.api_host is not None and not app.backend(sidecar.api_host, OWNER):
                message = _(
                    "{service} calls {host}, which has no backend, so its tools will fail. "
                    "Pass `--run` or `--backend`.",
                    service=sidecar.service,
                    host=sidecar.api_host,
                )
                self._box.emit(Notice(message))
        if app.multi_instance:
            # A plain `--run` has no folders of its own, so it may not be able to run twice.
            if any(not run.service and not run.origin for run in self._runs):
                on_ready()
                await app.guest_wanted.wait()
            await self._start(GUEST)
        app.guest_ready.set()
        on_ready()

    async def _start(self, user: str) -> None:
        # A server with a fixed port can run only once, so the users share it.
        runs = [run for run in self._runs if user == OWNER or not run.origin]
        await self._launch([self._server(user, run) for run in runs])
        # After the servers, whose addresses are not known until they listen.
        await self._launch([self._sidecar(user, sidecar) for sidecar in self._sidecars])

    async def _launch(self, processes: Sequence[ServerProcess]) -> None:
        if processes:
            with self._guard.starting():
                await self._box.start([process.run for process in processes])

    def _server(self, user: str, run: ServerCommand) -> ServerProcess:
        launch = Launch(
            command=run.command,
            name=mask(run.command, self._app.params.secrets),
            label=self._label(user, run.service),
            folder=self._app.folder,
            variables=self._environments[user][run.service],
            origin=run.origin,
            hint=run.hint,
        )
        return self._process(user, run.service, launch)

    def _sidecar(self, user: str, sidecar: sidecars.LocalSidecar) -> ServerProcess:
        api = self._app.backend(sidecar.api_host or "", user)
        no_backend = f"http://{LOOPBACK}:{self._box.port}{NO_BACKEND_PATH}"
        option = f"--run {sidecar.service}=COMMAND"
        launch = Launch(
            command=sidecar.command(api or no_backend, self._folders(user)),
            name=f"lzcres serve {sidecar.file.name}",
            label=self._label(user, sidecar.service),
            folder=Path(),
            variables=self._environments[user][sidecar.service] | sidecar.variables,
            origin=None,
            hint=_("To run this service yourself, pass {option}.", option=option),
        )
        return self._process(user, sidecar.service, launch)

    def _process(self, user: str, service: str, launch: Launch) -> ServerProcess:
        def on_origin(origin: str) -> None:
            self._app.started[user][service.lower()] = origin

        return ServerProcess(launch, on_origin, self._box.emit)

    def _label(self, user: str, service: str) -> str:
        label = f"{self._app.label}/{service}" if service else self._app.label
        return f"{label} ({user})" if self._app.multi_instance else label

    def _folders(self, user: str) -> Folders:
        package = self._app.package
        box = self._box
        return Folders(box.folder / "data" / package / user, box.view.root(package), self._content)

    def _disk(self, user: str, service: str) -> Path:
        """The folder that stands in for a container's own disk. A service's name may not suit a folder."""
        return self._box.folder / "disks" / short_hash(self._app.package, user, service)

    def _environment(self, user: str, service: str, variables: dict[str, str]) -> dict[str, str]:
        home = Path(variables.get("HOME") or self._disk(user, service) / "root")
        if home.is_relative_to(self._box.folder) and ".." not in home.parts:
            make_home(home)
        return server_environment(home) | variables

    def _read_environments(self, user: str, services: Sequence[str]) -> dict[str, dict[str, str]]:
        """The variables for each of these services, and under "" for a plain `--run`."""
        app = self._app
        box = self._box
        domain = browser_host(app, box.port, user)
        uid = user if app.multi_instance else ""
        common = box.variables(app) | {"LAZYCAT_APP_ID": app.package, "LAZYCAT_APP_DOMAIN": domain}
        common |= {"LAZYCAT_APP_DEPLOY_UID": uid}
        found = {"": self._environment(user, "", common | dict(box.overrides))}
        if not services:
            return found
        system: dict[str, Value] = {"AppDomain": domain, "DeployUID": uid, "IsMultiInstance": bool(uid)}
        with open_project(app.path) as project:
            containers = app.params.fill(project, system).containers(app.package)
        for name in services:
            own = {}
            if name in containers:
                own = service_environment(
                    containers[name], common, self._folders(user), self._disk(user, name)
                )
            own = {key: value for key, value in own.items() if key not in box.overrides}
            app.params.require(name, own)
            unknown = [key for key, value in own.items() if UNKNOWN in key + value or "\0" in key + value]
            if unknown and user == OWNER:
                message = _(
                    "{service} starts without {names!s}: only a box can compute the values.",
                    service=name,
                    names=listed(unknown),
                )
                box.emit(Notice(message))
            known = {key: value for key, value in own.items() if key not in unknown}
            found[name] = self._environment(user, name, known | common | dict(box.overrides))
        return found
