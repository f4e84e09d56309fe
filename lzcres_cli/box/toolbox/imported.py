"""The tools of all imported providers as one source, which follows the resource root and the ticket."""

import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import anyio
import anyio.to_thread

from lzcres_cli.box.discovery.resources import Problem, Provider, Resources, discover, missing_import
from lzcres_cli.box.discovery.updates import changes
from lzcres_cli.box.toolbox.extras import Extras
from lzcres_cli.box.toolbox.link import LiveLink
from lzcres_cli.box.toolbox.links import Links
from lzcres_cli.box.toolbox.provider import Offer, ProviderClient
from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.wire import background
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import ToolCall, ToolSource
from lzcres_cli.project.runtime import PROVIDERS

FIRST_WAIT = 1.8  # leaves time to send the list within two seconds
POLL = 1.0
_ANNOUNCE_DELAY = 0.05  # providers often change together
_INTRODUCTION = (
    "These tools belong to the apps on the user's Lazycat Microserver, and are named <app>__<tool>. "
    "If an app has instructions, they follow here or end the description of its first tool."
)


class ImportedTools(ToolSource):
    """One user's tools. Use it inside `running`.

    Nothing connects before the first request, or while there is no ticket to read. A connection with
    neither a ticket function nor a ticket file does not wait for one. `log` gets each problem once.
    """

    changing = True
    offers = ("prompts", "resources")
    same_user = False  # if set, a new ticket cannot change the tools of a provider that works

    def __init__(
        self,
        connection: Connection,
        root: Path | None,
        policy: Policy,
        log: Callable[[Problem], None],
    ) -> None:
        super().__init__()
        self.resources: Resources | None = None
        self._connection = connection
        self._root = root
        self._offer = Offer(policy)
        self._log = log
        self._requested = anyio.Event()
        self._scanned = anyio.Event()
        self._awaited: list[LiveLink] = []  # those that a list waits for, until the deadline
        self._deadline = 0.0
        self._ticket: str | None = None
        self._ticket_problem: Problem | None = None
        self._connecting = False
        self._logged: set[Problem] = set()
        self._tools: list[ServedTool] | None = None
        self._listed = False
        self._unannounced = False
        self._extras = Extras(self._offering)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with background() as tasks:
            self._tasks = tasks
            self._links = Links[LiveLink](tasks)
            tasks.start_soon(self._watch)
            yield

    async def instructions(self, user: str) -> str:
        """Those known so far. They also travel with the tools, since the greeting does not wait."""
        self._requested.set()
        return f"{_INTRODUCTION}\n\n{self._links.instructions}".strip()

    async def tools(self, user: str) -> Sequence[ServedTool]:
        await self.refresh()
        if self._tools is None:
            self._tools = [
                replace(tool, instructions=client.instructions)
                for client in self._links.clients
                for tool in client.tools.values()
            ]
            self.groups = self._links.groups
            self.absent = self._links.absent
        self._listed = True
        return self._tools

    async def call(self, call: ToolCall) -> JsonObject:
        result = await self._links.call(call)
        self._extras.learn_links(call.tool.group, result)
        return result

    async def request(self, method: str, params: JsonObject, user: str) -> JsonObject | None:
        await self.refresh()
        return await self._extras.request(method, params)

    def _offering(self) -> list[ProviderClient]:
        """Those whose prompts and resources pass. A filter that hides all of an app's tools hides it."""
        is_filtered = self._offer.policy != Policy()
        return [client for client in self._links.clients if client.tools or not is_filtered]

    async def refresh(self) -> None:
        """Notice a new ticket now, wait briefly for the providers that it opens, and announce their tools."""
        self._requested.set()
        latest = time.monotonic() + FIRST_WAIT
        await self._scanned.wait()
        self._follow_ticket()
        self._deadline = min(self._deadline, latest)
        awaited = self._awaited
        with anyio.move_on_after(self._deadline - time.monotonic()):
            for link in tuple(awaited):
                await link.settled.wait()
        awaited.clear()
        self._announce()

    async def _watch(self) -> None:
        await self._requested.wait()
        while True:
            started = time.monotonic()
            self.resources = await anyio.to_thread.run_sync(self._scan)
            self._follow_ticket()
            self._log_problems(self.resources)
            if self._connecting:
                self._follow_root(self.resources)
            self._scanned.set()
            # A root without digests is read in full each time.
            pause = max(POLL, 20 * (time.monotonic() - started))
            await anyio.sleep(min(pause, 5 * POLL))

    def _scan(self) -> Resources:
        return changes(self.resources).resources if self.resources else discover(self._root)

    def _log_problems(self, resources: Resources) -> None:
        problems = [*map(missing_import, resources.missing), *resources.problems]
        if self._ticket_problem:
            problems.append(self._ticket_problem)
        for problem in problems:
            if problem.kind == PROVIDERS and problem not in self._logged:
                self._log(problem)
        self._logged = set(problems)

    def _follow_ticket(self) -> None:
        try:
            ticket = self._connection.current_ticket()
        except LzcresError as error:
            self._ticket_problem = Problem(PROVIDERS, None, None, error.message, error.hint)
            return
        self._ticket_problem = None
        if self.resources is None or (ticket is None and callable(self._connection.ticket)):
            return
        if not self._connecting:
            self._connecting = True
            self._follow_root(self.resources)
            self._wait_for(list(self._links))
        elif ticket != self._ticket:
            if denied := [link for link in self._links if link.denied]:
                self._wait_for([*self._awaited, *denied])
            for link in self._links:
                if not self.same_user or link.problem or not link.settled.is_set():
                    link.reload()
        self._ticket = ticket

    def _wait_for(self, links: list[LiveLink]) -> None:
        self._awaited = links
        self._deadline = time.monotonic() + FIRST_WAIT

    def _follow_root(self, resources: Resources) -> None:
        known = {_identity(link.provider): link for link in self._links}
        links = []
        for provider in resources.providers:
            link = known.get(_identity(provider))
            if link is None:
                link = LiveLink(provider, self._connection, self._offer, self._changed, self._log)
            elif link.provider != provider:  # the app was upgraded
                link.provider = provider
                link.reload()
            links.append(link)
        self._links.keep(links)

    def _changed(self) -> None:
        self._tools = None
        if self._listed and not self._unannounced:
            self._unannounced = True
            self._tasks.start_soon(self._announce_soon)

    async def _announce_soon(self) -> None:
        await anyio.sleep(_ANNOUNCE_DELAY)
        self._announce()

    def _announce(self) -> None:
        if self._unannounced:
            self._unannounced = False
            self.on_change(None)


def _identity(provider: Provider) -> tuple[str, str]:
    """What must stay the same for a connection to be kept."""
    return provider.server, provider.url
