"""Keeps many providers open at once, and sends each call to its own."""

import math
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from anyio.abc import TaskGroup

from lzcres_cli.box.discovery.resources import Problem
from lzcres_cli.box.toolbox.link import Link, app_removed
from lzcres_cli.box.toolbox.provider import ProviderClient
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import ToolCall

L = TypeVar("L", bound=Link)


class Links(Generic[L]):
    """Each link runs in `tasks`, and ends its session when they are cancelled."""

    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        self._links: list[L] = []

    def __iter__(self) -> Iterator[L]:
        return iter(self._links)

    def keep(self, links: Iterable[L]) -> None:
        """Make these the open links: start the new ones, and close any other."""
        previous = set(self._links)
        self._links = list(links)
        for link in self._links:
            if link not in previous:
                self._tasks.start_soon(link.run)
        for link in previous.difference(self._links):
            link.close()

    @property
    def clients(self) -> list[ProviderClient]:
        """Those that have listed their tools."""
        return [link.client for link in self._links if link.client]

    @property
    def problems(self) -> list[Problem]:
        return [link.problem for link in self._links if link.problem]

    @property
    def groups(self) -> dict[str, str]:
        """A description of each provider, for the search tool."""
        return {client.provider.server: client.about for client in self.clients}

    @property
    def absent(self) -> list[ServedTool]:
        return [tool for client in self.clients for tool in client.absent]

    @property
    def instructions(self) -> str:
        """Those of each provider that offers a tool. Labels for a model are not translated."""
        return "\n\n".join(
            f"Instructions for the tools {client.pattern}:\n{client.instructions}"
            for client in self.clients
            if client.instructions and client.tools
        )

    def owner(self, tool: ServedTool) -> L:
        """The link that offers a tool, or else the one that did. Raises CheckFailed if it is gone."""
        named = [link for link in self._links if link.provider.server == tool.group]
        if not named:
            raise app_removed()
        return next((link for link in named if link.client and tool.name in link.client.tools), named[0])

    async def call(self, call: ToolCall, timeout: float = math.inf) -> JsonObject:
        """Raises LzcresError if the provider fails."""
        return await self.owner(call.tool).call(call, timeout)
