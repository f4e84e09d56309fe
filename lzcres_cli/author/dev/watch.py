"""Watches one app's files, and validates and reinstalls it after each change."""

import itertools
import os
from collections.abc import Callable
from contextlib import aclosing
from pathlib import Path

import anyio.from_thread
import anyio.to_thread

from lzcres_cli.author.dev.apps import App, AppConfig, open_project, read_config
from lzcres_cli.author.dev.events import Emit, Installed, InstallProgress, Notice
from lzcres_cli.author.dev.view import OnStep, ResourceView
from lzcres_cli.core.errors import CheckFailed, LzcresError
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.watch import changes_async
from lzcres_cli.lint.project import LintOptions, lint_project
from lzcres_cli.lint.rules.app.network import PORT_MISMATCH
from lzcres_cli.project.project import PACKAGE_FILE, Project


class Watcher:
    def __init__(self, app: App, view: ResourceView, emit: Emit) -> None:
        self._app = app
        self._view = view
        self._emit = emit
        self._path = Path(os.path.realpath(app.path))
        self._watched = [self._path]
        self._findings: list[Finding] | None = None
        self._error = ""

    async def run(self, on_ready: Callable[[], None]) -> None:
        """Install the app, then watch it until cancelled. Only the first installation can raise."""
        if self._path.is_dir():
            with open_project(self._app.path) as project:
                self._watched = self._paths_to_watch(project)
        async with aclosing(changes_async(lambda: self._watched)) as saves:
            await anext(saves)  # start watching before reading, so that no change is missed
            self._emit(await anyio.to_thread.run_sync(self._install))
            self._report_not_emulated()
            on_ready()
            async for _paths in saves:
                await self._refresh()

    async def _refresh(self) -> None:
        old_findings = self._findings
        old_config = self._app.config
        last_error = self._error
        self._error = ""
        try:
            result = await anyio.to_thread.run_sync(self._install)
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
        first = self._findings is None
        self._findings = findings
        self._app.config = config
        return Installed(config.package, findings, changed, first)

    def _stepper(self, project: Project) -> OnStep:
        """A callback that reports progress. A resource takes three steps: validate, read and copy."""
        total = 3 * sum(1 for _resource in project.resources())
        counter = itertools.count(1)

        def step() -> None:
            anyio.from_thread.check_cancelled()
            done = next(counter)
            if self._findings is None and done % 20 == 0:
                anyio.from_thread.run_sync(self._emit, InstallProgress(min(done, total), total))

        return step

    def _paths_to_watch(self, project: Project) -> list[Path]:
        """The rest of a project is ignored, because it can be huge (node_modules)."""
        names = (PACKAGE_FILE, project.build_file, project.manifest_path)
        included = project.manifest.included if project.manifest else []
        files = [*(self._path / name for name in names), *(Path(source.path) for source in included)]
        folders = [self._path / export.source for export in project.exports]
        return files + folders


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
