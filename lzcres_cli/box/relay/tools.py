"""The imported tools, for an agent that starts before its user has brought a ticket."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import anyio

from lzcres_cli.box.discovery.resources import Problem
from lzcres_cli.box.toolbox.imported import ImportedTools
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import shorten
from lzcres_cli.mcp.client.access import expired_ticket_hint
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.protocol.fronts import READ_TOOL, SEARCH_TOOL
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import ToolCall
from lzcres_cli.mcp.server.toolset import search_definitions

TICKET_WAIT = 3.0  # a box often starts the app because its user has just opened it
RELIST_WAIT = 1.0


class RelayTools(ImportedTools):
    """Until there is a ticket, the list is the three search tools.

    They keep working afterwards, so an agent that lists only once still reaches every tool.
    """

    same_user = True

    def __init__(
        self,
        connection: Connection,
        root: Path | None,
        policy: Policy,
        log: Callable[[Problem], None],
    ) -> None:
        self.ticket = connection.current_ticket()
        self.connection = replace(connection, ticket=lambda: self.ticket)
        super().__init__(self.connection, root, policy, log)
        self._ticket_arrived = anyio.Event()
        self._wait_until: float | None = None
        self._relisted: anyio.Event | None = None  # None unless the agent has the search tools only

    def renew(self, ticket: str) -> None:
        self.ticket = ticket
        self._ticket_arrived.set()

    async def tools(self, user: str) -> Sequence[ServedTool]:
        if self.ticket is None:
            self._wait_until = self._wait_until or time.monotonic() + TICKET_WAIT
            with anyio.move_on_after(self._wait_until - time.monotonic()):
                await self._ticket_arrived.wait()
        if self.ticket is None:
            self._relisted = self._relisted or anyio.Event()
            apps = ", ".join(each.server for each in self.resources.providers) if self.resources else ""
            contents = f"Groups: {shorten(apps, 2000)}" if apps else ""
            return [ServedTool(each) for each in search_definitions(None, contents)]
        tools = await super().tools(user)
        if self._relisted:
            self._relisted.set()
        return tools

    async def call(self, call: ToolCall) -> JsonObject:
        if not call.tool.group:
            raise CheckFailed(
                _("The relay has no ticket yet, so it cannot reach other apps."),
                _("Open this app in a browser. The app needs the `lzcapp.user_delegate` permission."),
            )
        try:
            return await super().call(call)
        except CheckFailed as error:
            if expired_ticket_hint() not in error.hint:
                raise
            hint = _(
                "The ticket has probably expired. Ask the user to open this app's page, which renews it."
            )
            raise CheckFailed(error.message, error.hint.replace(expired_ticket_hint(), hint)) from None

    async def announce_first_list(self) -> None:
        """If the agent has only the search tools, give it a moment to list the real ones."""
        if self._relisted:
            self.on_change(None)
            with anyio.move_on_after(RELIST_WAIT):
                await self._relisted.wait()
            self._relisted = None

    async def read_only_names(self) -> list[str]:
        tools = await super().tools("") if self.ticket else ()
        names = (tool.name for tool in tools if tool.read_only and not tool.unlisted)
        return sorted({SEARCH_TOOL, READ_TOOL, *names})
