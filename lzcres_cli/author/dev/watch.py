"""Watches one app's files, and validates and reinstalls it after each change."""

import asyncio
import itertools
import math
import os
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import anyio.to_thread
from watchfiles import awatch

from lzcres_cli.author.dev.apps import App, AppConfig, open_project, read_config
from lzcres_cli.author.dev.events import Emit, Installed, InstallProgress, Notice
from lzcres_cli.author.dev.view import OnStep, ResourceView
from lzcres_cli.core.errors import CheckFailed, LzcresError
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.lint.project import LintOptions, lint_project
from lzcres_cli.lint.rules.app.network import PORT_MISMATCH
from lzcres_cli.project.project import PACKAGE_FILE, Project


class WatchedPaths(NamedTuple):
    """The paths to watch. The rest of a project is ignored, because it can be huge (node_modules)."""

    files: frozenset[Path]
    folders: frozenset[Path]


class Watcher:
    def __init__(self, app: App, view: ResourceView, emit: Emit) -> None:
        self._app = app
        self._view = view
        self._emit = emit
        self._path = Path(os.path.realpath(app.path))
        self._watched = WatchedPaths(frozenset({self._path}), frozenset())
        self._findings: list[Finding] | None = None
        self._error = ""
        self._cancelled = False

    async def run(self, on_ready: Callable[[], None]) -> None:
        """Install the app, then watch it until cancelled. Only the first installation can raise."""
        self._loop = asyncio.get_running_loop()
        # Each watch occupies a thread, and anyio's default limit is 40.
        anyio.to_thread.current_default_thread_limiter().total_tokens = math.inf
        try:
            await self._watch(on_ready)
        finally:
            self._cancelled = True  # the worker thread checks this, because it cannot be cancelled

    async def _watch(self, on_ready: Callable[[], None]) -> None:
        if self._path.is_dir():
            with open_project(self._app.path) as project:
                self._watched = self._paths_to_watch(project)
        while True:
            # Start watching before reading, so that no change is missed.
            async with _watching(watched := self._watched) as saved:
                if self._findings is None:
                    self._emit(await asyncio.to_thread(self._install))
                    self._report_not_emulated()
                    on_ready()
                else:
                    await self._refresh()
                if self._watched == watched:
                    await saved.wait()

    async def _refresh(self) -> None:
        old_findings, old_config = self._findings, self._app.config
        last_error, self._error = self._error, ""
        try:
            result = await asyncio.to_thread(self._install)
        except (LzcresError, OSError) as error:
            self._error = str(error)
            if self._error != last_error:
                message = _(
                    "{package!s} was not reloaded: {reason!s}", package=self._app.package, reason=self._error
                )
                self._emit(Notice(message))
            return
        rerouted = _routing_state(self._app.config) != _routing_state(old_config)
        if result.changed or last_error or rerouted or result.findings != old_findings:
            self._emit(result)
        if self._app.config.not_emulated != old_config.not_emulated:
            self._report_not_emulated()

    def _report_not_emulated(self) -> None:
        if keys := self._app.config.not_emulated:
            message = _(
                "{package!s} uses {keys!s}, which `dev` does not emulate. A box may respond differently.",
                package=self._app.package,
                keys=listed(keys),
            )
            self._emit(Notice(message))

    def _install(self) -> Installed:
        with open_project(self._app.path) as project:
            config = read_config(project, self._app.params)
            if not project.packed:
                self._watched = self._paths_to_watch(project)
            if config.package != self._app.package:
                message = _(
                    "The package id changed to {package}. Restart `lzcres dev` to apply it.",
                    package=config.package,
                )
                raise CheckFailed(message)
            step = self._stepper(project)
            options = LintOptions(progress=lambda _kind, _label: step())
            findings = [each for each in lint_project(project, options) if each.severity != "note"]
            changed = self._view.install(project, config, step)
            self._app.wrong_ports = _wrong_ports(project, findings)
        first, self._findings, self._app.config = self._findings is None, findings, config
        return Installed(config.package, findings, changed, first)

    def _stepper(self, project: Project) -> OnStep:
        """A callback that reports progress. A resource takes three steps: validate, read and copy."""
        total, counter = 3 * sum(1 for _resource in project.resources()), itertools.count(1)

        def step() -> None:
            if self._cancelled:
                raise asyncio.CancelledError
            if self._findings is None and (done := next(counter)) % 20 == 0:
                self._loop.call_soon_threadsafe(self._emit, InstallProgress(min(done, total), total))

        return step

    def _paths_to_watch(self, project: Project) -> WatchedPaths:
        names = (PACKAGE_FILE, project.build_file, project.manifest_path)
        included = project.manifest.included if project.manifest else []
        files = [*(self._path / name for name in names), *(Path(source.path) for source in included)]
        folders = [self._path / export.source for export in project.exports]
        return WatchedPaths(
            *(frozenset(Path(os.path.realpath(p)) for p in paths) for paths in (files, folders))
        )


def _wrong_ports(project: Project, findings: list[Finding]) -> dict[tuple[str, str], str]:
    """Why nothing would answer on a box, by the host and port of a route. A local backend would hide it."""
    routes = project.manifest.routing.routes if project.manifest else ()
    return {
        (route.host, route.port): finding.message
        for finding in findings
        if finding.rule == PORT_MISMATCH.name
        for route in routes
        if finding.where == PORT_MISMATCH.at(route.backend, "", "").where
    }


def _routing_state(config: AppConfig) -> object:
    """The configuration that the gateway uses, as plain values that can be compared."""
    routes = [route.node.plain() for route in config.routing.routes] if config.routing else None
    return routes, config.permissions, config.imports


@asynccontextmanager
async def _watching(watched: WatchedPaths) -> AsyncIterator[asyncio.Event]:
    """Yield an event that is set when one of the paths is changed, created or removed."""
    saved = asyncio.Event()
    paths = watched.files | watched.folders
    paths_and_parents = {*paths, *(parent for path in paths for parent in path.parents)}
    # Editors replace files and build scripts replace folders. Only a watch on the parent sees that.
    parents = {next(parent for parent in path.parents if parent.is_dir()) for path in paths if path.parents}

    def is_relevant(_change: object, path: str) -> bool:
        return Path(path) in paths_and_parents or not watched.folders.isdisjoint(Path(path).parents)

    async def watch(folders: set[Path], recursive: bool) -> None:
        for polling in (None, True):  # the system may have run out of watches
            with suppress(OSError, RuntimeError):
                changes = awatch(
                    *folders,
                    watch_filter=is_relevant,
                    stop_event=saved,
                    recursive=recursive,
                    force_polling=polling,
                    ignore_permission_denied=True,
                )
                async with aclosing(changes):
                    await anext(changes, None)
                break
        else:
            await asyncio.sleep(1)  # a folder was just removed; try again
        saved.set()

    groups = ((parents, False), ({folder for folder in watched.folders if folder.is_dir()}, True))
    tasks = [asyncio.create_task(watch(folders, recursive)) for folders, recursive in groups if folders]
    try:
        await asyncio.sleep(0)  # let each task set up its watches
        yield saved
    finally:
        saved.set()
        await asyncio.wait(tasks)
