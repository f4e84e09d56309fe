"""Keeps one provider connected: once for a toolbox, or for as long as a server runs."""

from collections.abc import Callable

import anyio

from lzcres_cli.box.discovery.resources import Problem, Provider
from lzcres_cli.box.toolbox.provider import Offer, ProviderClient, problem_of, provider_target
from lzcres_cli.core.errors import CheckFailed, LzcresError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.opening import open_wire
from lzcres_cli.mcp.server.source import ToolCall

FIRST_RETRY = 0.5
LAST_RETRY = 8.0
RELIST = 60.0  # many providers cannot announce a change
_MIN_PAUSE = 0.1  # a provider may announce a change after every list


class Link:
    """Lists the tools once, so that a call runs the tool that the user was asked about."""

    def __init__(self, provider: Provider, connection: Connection, offer: Offer) -> None:
        self.provider = provider
        self.client: ProviderClient | None = None  # the last one that listed its tools
        self.problem: Problem | None = None
        self.settled = anyio.Event()  # the current attempt has succeeded or failed
        self._connection = connection
        self._offer = offer
        self._connected = False
        self._scope = anyio.CancelScope()

    async def run(self) -> None:
        """Stay connected until `close` is called, or the task is cancelled."""
        try:
            with self._scope:
                await self._connect()
        finally:
            self.settled.set()

    def close(self) -> None:
        self.problem = None
        self._scope.cancel()

    async def call(self, call: ToolCall, timeout: float) -> JsonObject:
        if self._connected and self.client:
            return await self.client.call(call, timeout)
        if self.problem:
            raise CheckFailed(self.problem.message, self.problem.hint)
        raise app_removed()

    async def _connect(self) -> None:
        try:
            async with open_wire(provider_target(self.provider, self._connection)) as wire:
                client = ProviderClient(self.provider, wire, self._offer)
                await client.load()
                try:
                    await self._hold(client)
                finally:
                    self._connected = False
        except Exception as error:  # one provider must never stop the others
            self._fail(error)

    async def _hold(self, client: ProviderClient) -> None:
        """The wire stays open until this returns."""
        self._succeed(client)
        await anyio.sleep_forever()

    def _succeed(self, client: ProviderClient) -> None:
        self.client = client
        self.problem = None
        self._connected = True
        self.settled.set()

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, LzcresError):  # its text could contain the ticket
            error = LzcresError(_("lzcres hit a bug: {error!s}", error=type(error).__name__))
        self.problem = problem_of(self.provider, error, self._connection)
        self._connected = False


class LiveLink(Link):
    """Reconnects, and keeps the list of tools current.

    A provider that goes down keeps its tools: many agents list only once, and a call gives the cause.
    """

    def __init__(
        self,
        provider: Provider,
        connection: Connection,
        offer: Offer,
        on_change: Callable[[], None],
        log: Callable[[Problem], None],
    ) -> None:
        super().__init__(provider, connection, offer)
        self._on_change = on_change
        self._log = log
        self._shown: list[
            tuple[JsonObject, bool, str]
        ] = []  # what a model would have seen at the last change
        self._wake = anyio.Event()
        self._running_calls = 0
        self._pause = FIRST_RETRY

    @property
    def denied(self) -> bool:
        return self.problem is not None and self.problem.cause in ("unauthorized", "login-required")

    def reload(self) -> None:
        """List the tools again now."""
        if self.settled.is_set():
            self.settled = anyio.Event()
        self._wake.set()

    def close(self) -> None:
        super().close()
        if self._shown:
            self._on_change()

    async def call(self, call: ToolCall, timeout: float) -> JsonObject:
        if not self._connected:
            self.reload()
            await self.settled.wait()
        self._running_calls += 1
        try:
            return await super().call(call, timeout)
        except Failure:
            self.reload()  # it may be down, or have been upgraded
            raise
        finally:
            self._running_calls -= 1

    async def _connect(self) -> None:
        while True:
            await super()._connect()
            await self._sleep(self._pause)
            self._pause = min(self._pause * 2, LAST_RETRY)

    async def _hold(self, client: ProviderClient) -> None:
        assert client.session
        client.session.on_message = self._on_message
        client.session.listen()
        self._succeed(client)
        while True:
            await self._sleep(RELIST if self._connected else FIRST_RETRY)
            try:
                await client.load()
                self._succeed(client)
            except LzcresError as error:
                if not self._running_calls:  # or closing the wire would abort them
                    raise
                self._fail(error)

    async def _sleep(self, seconds: float) -> None:
        await anyio.sleep(_MIN_PAUSE)
        with anyio.move_on_after(seconds):
            await self._wake.wait()
        self._wake = anyio.Event()

    def _on_message(self, message: JsonObject) -> None:
        if message["method"] == "notifications/tools/list_changed":
            self._wake.set()

    def _succeed(self, client: ProviderClient) -> None:
        super()._succeed(client)
        self._pause = FIRST_RETRY
        shown = [(tool.definition, tool.unlisted, client.instructions) for tool in client.tools.values()]
        if shown != self._shown:
            self._shown = shown
            self._on_change()

    def _fail(self, error: Exception) -> None:
        previous = self.problem
        super()._fail(error)
        assert self.problem
        if previous is None or previous.cause != self.problem.cause:
            self._log(self.problem)
        # If the ticket was renewed during this attempt, the next one decides.
        if not (self.denied and self._wake.is_set()):
            self.settled.set()


def app_removed() -> CheckFailed:
    return CheckFailed(_("The app was removed."))
