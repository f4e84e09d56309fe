"""The tools of all imported providers as one source, which follows the resource root and the ticket.

The client and the YAML reader are imported only after the greeting, because agents do not wait for it.
"""

import asyncio
import importlib
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lzcres_cli.box.toolbox.offer import Offer, join_instructions
from lzcres_cli.core.errors import CheckFailed, LzcresError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import ToolCall, ToolSource

if TYPE_CHECKING:
    from lzcres_cli.box.discovery.resources import Problem, Resources
    from lzcres_cli.box.toolbox.link import Link

FIRST_WAIT = 1.8  # leaves time to send the list within two seconds
POLL = 1.0
_ANNOUNCE_DELAY = 0.05  # providers often change together
_INTRODUCTION = (
    "These tools belong to the apps on the user's Lazycat Microserver, and are named <app>__<tool>. "
    "If an app has instructions, they follow here or end the description of its first tool."
)


class ImportedTools(ToolSource):
    """One user's tools. Nothing connects before the first request, or while there is no ticket to read.

    A connection with neither a ticket function nor a ticket file does not wait for a ticket.
    `log` gets each problem once, when it appears.
    """

    changing = True
    same_user = False  # if set, a new ticket cannot change the tools of a provider that works

    def __init__(
        self,
        connection: Connection,
        root: Path | None = None,
        allow: Sequence[str] = (),
        deny: Sequence[str] = (),
        log: Callable[["Problem"], None] = lambda _problem: None,
    ) -> None:
        super().__init__()
        self.resources: Resources | None = None
        self._connection, self._root, self._log = connection, root, log
        self._offer = Offer(Policy(allow, deny))
        self._links: dict[str, Link] = {}  # by server name
        self._tasks: set[asyncio.Task[None]] = set()
        self._scanned = asyncio.Event()
        self._awaited: list[Link] = []  # those that a list waits for, until the deadline
        self._deadline = 0.0
        self._ticket: str | None = None
        self._ticket_problem: Problem | None = None
        self._connecting = False
        self._problems: set[Problem] = set()
        self._tools: list[ServedTool] | None = None
        self._listed = False
        self._announcement: asyncio.TimerHandle | None = None

    async def close(self) -> None:
        if self._announcement:
            self._announcement.cancel()
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def instructions(self, user: str) -> str:
        """Those known so far. They also travel with the tools, since the greeting does not wait."""
        self._begin()
        clients = (link.client for link in self._links.values() if link.client)
        return f"{_INTRODUCTION}\n\n{join_instructions(clients)}".strip()

    async def tools(self, user: str) -> Sequence[ServedTool]:
        await self.refresh()
        if self._tools is None:
            self._tools = [tool for link in self._links.values() for tool in link.tools]
            self.groups = {name: link.client.about for name, link in self._links.items() if link.client}
        self._listed = True
        return self._tools

    async def call(self, call: ToolCall) -> JsonObject:
        if call.tool.group not in self._links:
            raise CheckFailed(_("The app was removed."))
        return await self._links[call.tool.group].call(call)

    async def refresh(self) -> None:
        """Notice a new ticket now, wait briefly for the providers that it opens, and announce their tools."""
        self._begin()
        latest = time.monotonic() + FIRST_WAIT
        await self._scanned.wait()
        self._follow_ticket()
        self._deadline = min(self._deadline, latest)
        awaited = self._awaited
        with suppress(TimeoutError):
            async with asyncio.timeout(self._deadline - time.monotonic()):
                for link in tuple(awaited):
                    await link.settled.wait()
        awaited.clear()
        if self._announcement:
            self._announce()

    def _begin(self) -> None:
        if not self._tasks:
            self._keep(asyncio.create_task(self._watch()))

    def _keep(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _watch(self) -> None:
        try:
            await asyncio.to_thread(importlib.import_module, "lzcres_cli.box.toolbox.link")
            while True:
                started = time.monotonic()
                self.resources = await asyncio.to_thread(self._scan)
                self._follow_ticket()
                self._follow_root(self.resources)
                self._scanned.set()
                # A root without digests is read in full each time.
                await asyncio.sleep(min(max(POLL, 20 * (time.monotonic() - started)), 5 * POLL))
        finally:
            self._scanned.set()

    def _scan(self) -> "Resources":
        from lzcres_cli.box.discovery.resources import discover
        from lzcres_cli.box.discovery.updates import changes

        return changes(self.resources).resources if self.resources else discover(self._root)

    def _follow_ticket(self) -> None:
        from lzcres_cli.box.discovery.resources import Problem
        from lzcres_cli.project.runtime import PROVIDERS

        try:
            ticket, self._ticket_problem = self._connection.current_ticket(), None
        except LzcresError as error:
            self._ticket_problem = Problem(PROVIDERS, None, None, error.message, error.hint, "invalid")
            return
        if self.resources is None or (ticket is None and callable(self._connection.ticket)):
            return
        if not self._connecting:
            self._connecting = True
            self._follow_root(self.resources)
            self._wait_for(list(self._links.values()))
        elif ticket != self._ticket:
            if denied := [link for link in self._links.values() if link.denied]:
                self._wait_for([*self._awaited, *denied])
            for link in self._links.values():
                if not self.same_user or link.problem or not link.settled.is_set():
                    link.reload()
        self._ticket = ticket

    def _wait_for(self, links: list["Link"]) -> None:
        self._awaited, self._deadline = links, time.monotonic() + FIRST_WAIT

    def _follow_root(self, resources: "Resources") -> None:
        from lzcres_cli.box.discovery.resources import missing_import
        from lzcres_cli.box.toolbox.link import Link
        from lzcres_cli.project.runtime import PROVIDERS

        found = (*map(missing_import, resources.missing), *resources.problems, self._ticket_problem)
        problems = [problem for problem in found if problem and problem.kind == PROVIDERS]
        for problem in problems:
            if problem not in self._problems:
                self._log(problem)
        self._problems = set(problems)
        if not self._connecting:
            return
        old, self._links = self._links, {}
        for provider in resources.providers:
            link = old.get(provider.server)
            if link and link.provider.url == provider.url:
                del old[provider.server]
                if link.provider != provider:  # the app was upgraded
                    link.provider = provider
                    link.reload()
            else:
                link = Link(provider, self._connection, self._offer, self._changed, self._log)
                self._keep(link.task)
            self._links[provider.server] = link
        for link in old.values():
            link.task.cancel()
            if link.tools:
                self._changed()

    def _changed(self) -> None:
        self._tools = None
        if self._listed and not self._announcement:
            self._announcement = asyncio.get_running_loop().call_later(_ANNOUNCE_DELAY, self._announce)

    def _announce(self) -> None:
        if self._announcement:
            self._announcement.cancel()
        self._announcement = None
        self.on_change(None)
