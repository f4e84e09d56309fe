"""Runs the emulator: starts its components, waits for the run to end, and stops them."""

import math
import shutil
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import anyio

from lzcres_cli.author.dev.apps import GUEST, OWNER, App, check_not_packed, load_apps
from lzcres_cli.author.dev.backends import assign_backends, require_app
from lzcres_cli.author.dev.environment import command_environment, parse_overrides, search_path
from lzcres_cli.author.dev.events import DevEvent, Emit, Notice, Ready, RequestLog, ServerOutput
from lzcres_cli.author.dev.gateway import Gateway, TunnelProtocol
from lzcres_cli.author.dev.ingress import Ingress, browser_host
from lzcres_cli.author.dev.instances import Box, Component, Instances
from lzcres_cli.author.dev.params import parse_params
from lzcres_cli.author.dev.shell import is_secret_name
from lzcres_cli.author.dev.trace import tracing
from lzcres_cli.author.dev.view import ResourceView
from lzcres_cli.author.dev.watch import Watcher
from lzcres_cli.author.dev.writes import Activity, ContentGuard
from lzcres_cli.core.errors import UsageError, innermost
from lzcres_cli.core.i18n import _
from lzcres_cli.core.net import reaches_this_machine
from lzcres_cli.core.processes import at_terminal, open_process, temporary_folder, wait_for_exit
from lzcres_cli.core.secrets import mask, without_secret_values
from lzcres_cli.core.signals import on_stop_signal, run_until_stopped
from lzcres_cli.mcp.client.wire import background
from lzcres_cli.mcp.proxy.listener import listen, serving
from lzcres_cli.project.address import lzcx_url


@dataclass(frozen=True, slots=True)
class DevOptions:
    paths: Sequence[Path]
    backends: Sequence[str] = ()
    runs: Sequence[str] = ()
    port: int = 0
    caller: str | None = None
    command: Sequence[str] = ()
    params: Sequence[str] = ()
    ticket_ttl: float | None = None
    variables: Sequence[str] = ()
    data: Path | None = None
    trace: Path | None = None


def run_session(options: DevOptions, emit: Emit) -> int:
    """Run the emulator. Returns the command's exit code, or 128 plus the signal that stopped it."""
    session = _Emulator(options, emit)
    hint = _("Choose another `--port`, or omit it to use a free port.")
    with (
        listen(options.port, hint=hint) as listener,
        temporary_folder("lzcres-dev-") as folder,
        tracing(options.trace) as trace,
    ):
        return run_until_stopped(lambda: session.run(listener, folder, trace))


class _Emulator:
    def __init__(self, options: DevOptions, emit: Emit) -> None:
        if options.ticket_ttl is not None and not 0 < options.ticket_ttl < math.inf:
            raise UsageError(_("`--ticket-ttl` must be a positive number of seconds."))
        self._apps = load_apps(options.paths, parse_params(options.params))
        self._secrets = {secret for app in self._apps for secret in app.params.secrets}
        self._overrides = parse_overrides(options.variables)
        self._secrets |= {value for name, value in self._overrides.items() if value and is_secret_name(name)}
        self._runs = assign_backends(self._apps, options.backends, options.runs)
        self._caller = require_app(self._apps, options.caller) if options.caller is not None else None
        self._command = _find_program(options.command)
        self._ingress = Ingress(self._apps, options.ticket_ttl)
        self._data = options.data and options.data.absolute()
        for flag, path in (("--data", options.data), ("--trace", options.trace)):
            if path:
                check_not_packed(self._apps, flag, path)
        self._reporter = emit
        self._activity = Activity()
        self._guards: list[ContentGuard] = []
        self._ended = anyio.Event()
        self._outcome: int | BaseException = 0

    async def run(self, listener: socket.socket, folder: Path, trace: Emit) -> int:
        self._trace = trace
        self._port: int = listener.getsockname()[1]
        self._check_for_loops()
        async with background() as tasks:
            tasks.start_soon(self._emulate, listener, folder)
            try:
                await self._ended.wait()
            finally:
                self._ended.set()  # a signal cancels the wait
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome or int(any(guard.written for guard in self._guards))

    async def _emulate(self, listener: socket.socket, folder: Path) -> None:
        """Run until the end, and stop in order: the gateway first, so that no stream delays a server."""
        gateway = self._activity.observe(Gateway(self._ingress, self._emit))
        with anyio.CancelScope(shield=True), ExitStack() as shutdown:
            async with background() as self._components:
                async with serving(gateway, listener, self._end, TunnelProtocol):
                    self._spawn(partial(self._start, folder))
                    await self._ended.wait()
                for guard in self._guards:  # now, so that an earlier change is not blamed on the shutdown
                    guard.check()
                shutdown.enter_context(self._activity.period())
        for guard in self._guards:
            guard.finish()

    async def _start(self, folder: Path) -> None:
        view = ResourceView(folder)
        for app in self._apps:  # one by one, so that their reports keep their order
            await self._start_and_wait([Watcher(app, view, self._emit).run])
        data = self._data or folder / "data"
        box = Box(self._port, folder, data, view, self._emit, self._start_and_wait, self._overrides)
        instances = []
        for app in self._apps:
            guard = ContentGuard(app, folder / "content" / app.package, self._activity, self._emit)
            self._guards.append(guard)
            self._spawn(guard.watch)
            instances.append(Instances(app, self._runs, box, guard))
        await self._start_and_wait([each.run for each in instances])
        variables = box.variables(self._caller) | {
            "LZCRES_TICKET": self._ingress.ticket(OWNER, self._caller),
            "LZCRES_GUEST_TICKET": self._ingress.ticket(GUEST, self._caller),
        }
        self._emit(Ready(variables, {app.package: self._addresses(app) for app in self._apps}))
        for app in self._apps:
            if message := _backend_notice(app):
                self._emit(Notice(message))
        if self._command:
            await self._run_command(variables)

    async def _run_command(self, variables: dict[str, str]) -> None:
        terminal = at_terminal()
        env = command_environment(variables)
        # In a terminal the command also gets Ctrl-C, and an interactive one may keep running.
        with on_stop_signal(lambda _number: None, ctrl_c=True) if terminal else nullcontext():
            async with open_process(self._command, terminal=terminal, env=env) as process:
                self._end(await wait_for_exit(process))
                await anyio.sleep_forever()  # processes that it left behind are stopped at shutdown

    async def _start_and_wait(self, components: Sequence[Component]) -> None:
        events = [anyio.Event() for _component in components]
        for component, ready in zip(components, events, strict=True):
            self._spawn(partial(component, ready.set))
        for ready in events:
            await ready.wait()

    def _spawn(self, job: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            try:
                await job()
            except Exception as error:
                self._end(innermost(error))

        self._components.start_soon(run)

    def _end(self, outcome: int | BaseException) -> None:
        """End the run with an exit code or an error. Only the first call has an effect."""
        if not self._ended.is_set():
            self._outcome = outcome
            self._ended.set()

    def _emit(self, event: DevEvent) -> None:
        try:
            event = _masked(event, self._secrets)
            self._reporter(event)
            self._trace(event)
        except Exception as error:  # such as a closed pipe, which must not interrupt the cleanup
            self._end(error)

    def _addresses(self, app: App) -> list[str]:
        providers = [lzcx_url(app.package, endpoint) for endpoint in app.config.endpoints]
        pages = [f"http://{browser_host(app, self._port, user)}/" for user in app.instance_users]
        return providers + pages if app.has_backend else providers

    def _check_for_loops(self) -> None:
        urls = [urlsplit(origin) for app in self._apps for origin in app.backends.values()]
        if any(url.port == self._port and reaches_this_machine(url.hostname or "") for url in urls):
            message = _("The gateway and a backend cannot both use port {port:d}.", port=self._port)
            raise UsageError(message, _("`--port` sets the gateway's port. Omit it to use a free port."))


def _masked(event: DevEvent, secrets: set[str]) -> DevEvent:
    """Hide secret parameters in the logs. Other output is left alone, so a short secret cannot garble it."""
    if isinstance(event, ServerOutput):
        lines = {line for secret in secrets for line in secret.splitlines() if line.strip()}
        return replace(event, line=mask(event.line, lines))
    if isinstance(event, RequestLog):
        path, route, sent, reason = mask([event.path, event.route, event.backend_path, event.reason], secrets)
        event = replace(event, path=path, route=route, backend_path=sent, reason=reason)
        if call := event.call:
            request, response = without_secret_values(mask([call.request, call.response], secrets))
            event.call = replace(call, request=request, response=response)
    return event


def _backend_notice(app: App) -> str | None:
    if app.config.endpoints and not app.has_backend:
        return _(
            "{package!s} has no backend, so requests will fail with 502. Pass `--run` or `--backend`.",
            package=app.package,
        )
    if app.has_backend and app.config.routing is None:
        return _(
            "{package!s} has no readable manifest, so requests go to the backend without routing.",
            package=app.package,
        )
    if app.multi_instance and app.backends:
        return _(
            "{package!s} sets `multi_instance`, but all users share each `--backend`.", package=app.package
        )
    return None


def _find_program(command: Sequence[str]) -> list[str]:
    """Resolve the program before anything starts. On Windows this also finds scripts like `npx.cmd`."""
    if not command:
        return []
    if program := shutil.which(command[0], path=search_path()):
        return [program, *command[1:]]
    raise UsageError(
        _("Command not found: {program}.", program=command[0]),
        _("Pass the program and its arguments as separate words after `--`. No shell is used."),
    )
