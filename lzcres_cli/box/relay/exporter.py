"""Keeps the agent's skills and its one MCP entry current."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from lzcres_cli.box.discovery.resources import Resources
from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.install import export_for_relay
from lzcres_cli.box.export.report import ExportReport
from lzcres_cli.box.relay.tools import RelayTools
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.core.safe import quoted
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
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _exported: object = None
    _retry_at: float | None = None

    async def update(self) -> None:
        """Export if anything has changed. Raises UsageError if the agent cannot be given the entry."""
        async with self._lock:
            read_only = await self.tools.read_only_names() if self.approve == "read-only" else []
            if self.tools.resources:
                await asyncio.to_thread(self._update, self.tools.resources, read_only)

    def _update(self, resources: Resources, read_only: list[str]) -> None:
        state = resources.skills, resources.problems, resources.missing, read_only, list(_stamps(resources))
        if state == self._exported and (self._retry_at is None or time.monotonic() < self._retry_at):
            return
        self._exported, self._retry_at = state, time.monotonic() + RETRY_SECONDS
        try:
            report = export_for_relay(self.host, resources, self.home, self.url, self.approve, read_only)
        except OSError as error:
            message = _("Cannot update the files of {host}: {path}: {reason}.")
            path = quoted(error.filename or "", 200)
            raise UsageError(
                message.format(host=self.host.title, path=path, reason=os_reason(error))
            ) from None
        if report.servers.failure:
            raise report.servers.failure
        if not report.failures:
            self._retry_at = None
        self.on_export(resources, report)


def _stamps(resources: Resources) -> Iterator[tuple[str, int, int]]:
    """The size and time of each file of the skills that have no digest, as in a root made by hand."""
    for skill in resources.skills:
        for folder, _folders, names in os.walk(skill.path.parent) if skill.digest is None else ():
            for path in (os.path.join(folder, name) for name in names):
                with suppress(OSError):
                    status = os.stat(path)
                    yield path, status.st_size, status.st_mtime_ns
