"""Starts an app's servers and sidecars: once, or once for each user under `multi_instance`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio
from anyio.abc import TaskStatus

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
from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.secrets import mask
from lzcres_cli.core.watch import changes_async
from lzcres_cli.mcp.client.wire import background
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
    data: Path  # has a folder for each app and user, in place of /lzcapp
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
        services = [run.service for run in self._runs if run.service or app.config.own_service]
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
        on_ready()
        if app.multi_instance:  # as on a box, a user's instance starts when the user first comes
            await app.guest_wanted.wait()
            await self._start(GUEST)
        app.guest_ready.set()

    async def _start(self, user: str) -> None:
        # A server with a fixed port can run only once, so the users share it.
        runs = [run for run in self._runs if user == OWNER or not run.origin]
        await self._launch([self._server(user, run).run for run in runs])
        # After the servers, whose addresses are not known until they listen.
        await self._launch([partial(self._keep_sidecar, user, each) for each in self._sidecars])

    async def _launch(self, components: Sequence[Component]) -> None:
        if components:
            with self._guard.starting():
                await self._box.start(components)

    async def _keep_sidecar(
        self, user: str, sidecar: sidecars.LocalSidecar, on_ready: Callable[[], None]
    ) -> None:
        """Run a sidecar, and replace it whenever its file is saved. A file with errors leaves it running."""
        async with background() as tasks, aclosing(changes_async(lambda: [sidecar.file])) as saves:
            await anext(saves)
            text = sidecar.file.read_bytes()
            running: anyio.CancelScope = await tasks.start(self._run_sidecar, user, sidecar)
            on_ready()
            async for _paths in saves:
                try:
                    if sidecar.file.read_bytes() == text:
                        continue
                    text = sidecar.file.read_bytes()
                    fresh = await sidecars.prepare(self._app, sidecar.declared, self._content, self._box.emit)
                    replacement = await tasks.start(self._run_sidecar, user, fresh)
                except (LzcresError, OSError) as error:
                    message = _(
                        "{package!s} was not reloaded: {reason!s}", package=sidecar.file.name, reason=error
                    )
                else:
                    running.cancel()
                    running = replacement
                    message = _("Reloaded {name!s}.", name=sidecar.file.name)
                self._box.emit(Notice(message))

    async def _run_sidecar(
        self, user: str, sidecar: sidecars.LocalSidecar, *, task_status: TaskStatus[anyio.CancelScope]
    ) -> None:
        origins: list[str] = []
        process = ServerProcess(await self._sidecar(user, sidecar), origins.append, self._box.emit)

        def on_ready() -> None:
            self._app.started[user][sidecar.service.lower()] = origins[-1]
            task_status.started(scope)

        with anyio.CancelScope() as scope:
            await process.run(on_ready)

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

        def on_origin(origin: str) -> None:
            self._app.started[user][run.service.lower()] = origin

        return ServerProcess(launch, on_origin, self._box.emit)

    async def _sidecar(self, user: str, sidecar: sidecars.LocalSidecar) -> Launch:
        api = self._app.backend(sidecar.api_host or "", user)
        no_backend = f"http://{LOOPBACK}:{self._box.port}{NO_BACKEND_PATH}"
        option = f"--run {sidecar.service}=COMMAND"
        variables = self._environments[user][sidecar.service] | sidecar.variables
        return Launch(
            command=await sidecar.command(api or no_backend, self._folders(user), Path(variables["HOME"])),
            name=f"lzcres serve {sidecar.file.name}",
            label=self._label(user, sidecar.service),
            folder=Path(),
            variables=variables,
            origin=None,
            hint=_("To run this service yourself, pass {option}.", option=option),
        )

    def _label(self, user: str, service: str) -> str:
        label = f"{self._app.label}/{service}" if service else self._app.label
        return f"{label} ({user})" if self._app.multi_instance else label

    def _folders(self, user: str) -> Folders:
        package = self._app.package
        box = self._box
        return Folders(box.data / package / user, box.view.root(package), self._content)

    def _disk(self, user: str, service: str) -> Path:
        """The folder that stands in for a container's own disk. A service's name may not suit a folder."""
        return self._box.folder / "disks" / short_hash(self._app.package, user, service)

    def _environment(self, user: str, service: str, variables: dict[str, str]) -> dict[str, str]:
        home = Path(variables.get("HOME") or self._disk(user, service) / "root")
        is_ours = home.is_relative_to(self._box.folder) or home.is_relative_to(self._box.data)
        if is_ours and ".." not in home.parts:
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
            if service := containers.get(name or app.config.own_service):
                own = service_environment(service, common, self._folders(user), self._disk(user, name))
            if not name:  # it may well run without the parameters, or get them from `--env`
                own = {key: value for key, value in own.items() if not app.params.missing_in(value)}
            own = {key: value for key, value in own.items() if key not in box.overrides}
            app.params.require(name, own)
            unknown = [key for key, value in own.items() if UNKNOWN in key + value or "\0" in key + value]
            if unknown and user == OWNER:
                message = _(
                    "{service} starts without {names!s}: only a box can compute the values.",
                    service=name or app.config.own_service,
                    names=listed(unknown),
                )
                box.emit(Notice(message))
            known = {key: value for key, value in own.items() if key not in unknown}
            found[name] = self._environment(user, name, known | common | dict(box.overrides))
        return found
