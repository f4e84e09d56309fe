"""Keeps one provider connected, and its list of tools current."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

import anyio

from lzcres_cli.box.discovery.resources import Problem, Provider
from lzcres_cli.box.toolbox.offer import Offer
from lzcres_cli.box.toolbox.provider import ProviderClient, problem_of, provider_target
from lzcres_cli.core.errors import CheckFailed, LzcresError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.opening import open_wire
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import ToolCall

FIRST_RETRY, LAST_RETRY = 0.5, 8.0
RELIST = 60.0  # many providers cannot announce a change
_MIN_PAUSE = 0.1  # a provider may announce a change after every list


class Link:
    """A provider that goes down keeps its tools: many agents list only once, and a call gives the cause."""

    def __init__(
        self,
        provider: Provider,
        connection: Connection,
        offer: Offer,
        changed: Callable[[], None],
        log: Callable[[Problem], None],
    ) -> None:
        self.provider, self._connection, self._offer = provider, connection, offer
        self._changed, self._log = changed, log
        self.client: ProviderClient | None = None  # the last one that listed its tools
        self.tools: list[ServedTool] = []
        self.problem: Problem | None = None
        self.settled = asyncio.Event()  # the current attempt has succeeded or failed
        self._wake, self._connected, self._calls, self._pause = asyncio.Event(), False, 0, FIRST_RETRY
        self.task = asyncio.create_task(self._run())

    @property
    def denied(self) -> bool:
        return self.problem is not None and self.problem.cause in ("unauthorized", "login-required")

    def reload(self) -> None:
        """List the tools again now."""
        self.settled.clear()
        self._wake.set()

    async def call(self, call: ToolCall) -> JsonObject:
        if not self._connected:
            self.reload()
            await self.settled.wait()
        if not self._connected or not self.client:
            if self.problem:
                raise CheckFailed(self.problem.message, self.problem.hint)
            raise CheckFailed(_("The app was removed."))
        self._calls += 1
        try:
            return await self.client.call(call)
        except Failure:
            self.reload()  # it may be down, or have been upgraded
            raise
        finally:
            self._calls -= 1

    async def _run(self) -> None:
        try:
            while True:
                try:
                    await self._stay_connected()
                except Exception as error:  # one provider must never stop the others
                    self._fail(error)
                await self._sleep(self._pause)
                self._pause = min(self._pause * 2, LAST_RETRY)
        finally:
            self.problem = None
            self.settled.set()

    async def _stay_connected(self) -> None:
        async with open_wire(provider_target(self.provider, self._connection)) as wire:
            client = ProviderClient(self.provider, wire, self._offer)
            await client.load()
            assert client.session
            client.session.on_message = self._on_message
            client.session.listen()
            self._publish(client)
            try:
                while True:
                    await self._sleep(RELIST if self._connected else FIRST_RETRY)
                    try:
                        await client.load()
                        self._publish(client)
                    except LzcresError as error:
                        if not self._calls:  # or closing the wire would abort them
                            raise
                        self._fail(error)
            finally:
                self._connected = False

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(_MIN_PAUSE)
        with anyio.move_on_after(seconds):
            await self._wake.wait()
        self._wake.clear()

    def _on_message(self, message: JsonObject) -> None:
        if message["method"] == "notifications/tools/list_changed":
            self._wake.set()

    def _publish(self, client: ProviderClient) -> None:
        tools = [replace(tool, instructions=client.instructions) for tool in client.tools.values()]
        self.client, self.problem, self._connected, self._pause = client, None, True, FIRST_RETRY
        if _visible(tools) != _visible(self.tools):
            self.tools = tools
            self._changed()
        self.settled.set()

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, LzcresError):  # its text could contain the ticket
            error = LzcresError(_("lzcres hit a bug: {error!s}", error=type(error).__name__))
        problem = problem_of(self.provider, error, self._connection)
        if not self.problem or self.problem.cause != problem.cause:
            self._log(problem)
        self.problem, self._connected = problem, False
        # If the ticket was renewed during this attempt, the next one decides.
        if not (self.denied and self._wake.is_set()):
            self.settled.set()


def _visible(tools: list[ServedTool]) -> list[tuple[JsonObject, str, bool]]:
    return [(tool.definition, tool.instructions, tool.unlisted) for tool in tools]
