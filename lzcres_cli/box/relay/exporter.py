"""Keeps the agent's skills and its one MCP entry current."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import anyio
import anyio.to_thread

from lzcres_cli.box.discovery.resources import Resources
from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.install import export_for_relay
from lzcres_cli.box.export.report import ExportReport
from lzcres_cli.box.relay.tools import RelayTools
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.project.hosts.base import Approval, Host

RETRY_SECONDS = 10.0


@dataclass(slots=True)
class Exporter:
    host: Host
    home: Home
    url: str
    approve: Approval | None
    tools: RelayTools
    on_export: Callable[[Resources, ExportReport], None]
    _lock: anyio.Lock = field(default_factory=anyio.Lock)
    _exported: object = None
    _retry_at: float | None = None

    async def update(self) -> None:
        """Export if anything has changed. Raises UsageError if the agent cannot be given the entry."""
        async with self._lock:
            read_only = await self.tools.read_only_names() if self.approve == "read-only" else []
            if self.tools.resources:
                await anyio.to_thread.run_sync(self._update, self.tools.resources, read_only)

    def _update(self, resources: Resources, read_only: list[str]) -> None:
        state = resources.skills, resources.problems, resources.missing, read_only, list(_stamps(resources))
        if state == self._exported and (self._retry_at is None or time.monotonic() < self._retry_at):
            return
        self._exported = state
        self._retry_at = time.monotonic() + RETRY_SECONDS
        try:
            report = export_for_relay(self.host, resources, self.home, self.url, self.approve, read_only)
        except OSError as error:
            message = _(
                "Cannot update the files of {host!s}: {path:.200}: {reason!s}.",
                host=self.host.title,
                path=error.filename or "",
                reason=os_reason(error),
            )
            raise UsageError(message) from None
        if report.servers.failure:
            raise report.servers.failure
        if not report.failures:
            self._retry_at = None
        self.on_export(resources, report)


def _stamps(resources: Resources) -> Iterator[tuple[str, int, int]]:
    """The size and time of each file of the skills that have no digest, as in a root made by hand."""
    for skill in resources.skills:
        if skill.digest is not None:
            continue
        for folder, _folders, names in os.walk(skill.path.parent):
            for name in names:
                path = os.path.join(folder, name)
                with suppress(OSError):
                    status = os.stat(path)
                    yield path, status.st_size, status.st_mtime_ns
