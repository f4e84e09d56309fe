"""The tools of all providers, for one user's request to a model."""

import os
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from copy import deepcopy
from typing import TYPE_CHECKING, Any, get_args

import anyio

from lzcres_cli.box.discovery.resources import Problem, Provider
from lzcres_cli.box.toolbox import functions
from lzcres_cli.box.toolbox.offer import Offer, join_instructions
from lzcres_cli.box.toolbox.provider import ProviderClient, problem_of, provider_target
from lzcres_cli.core.errors import CheckFailed, LzcresError, UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.connection import DEFAULT_TIMEOUT, Connection
from lzcres_cli.mcp.client.wire import Wire, background
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.mcp.server.source import ToolCall, text_result
from lzcres_cli.mcp.server.toolset import Budget, Toolset

if TYPE_CHECKING:
    from mcp import Client

CALL_TIMEOUT = 120.0


class Toolbox:
    """What `open_toolbox` yields. It belongs to the user whose ticket opened it."""

    definitions: list[dict[str, Any]]
    """For the `tools` of a chat completion."""
    annotations: dict[str, dict[str, Any]]
    """The MCP annotations of each function, including those that are left out for the budget."""
    instructions: str
    """The providers' instructions, for the system prompt."""
    problems: list[Problem]
    """One for each provider whose tools are absent."""

    def __init__(
        self,
        connection: Connection,
        clients: Sequence[ProviderClient],
        problems: list[Problem],
        max_tools: int | None,
    ) -> None:
        self._clients: dict[str, ProviderClient] = {}
        for client in clients:
            for name in client.tools:
                self._clients.setdefault(name, client)
        self._toolset = Toolset(
            (client.tools[name] for name, client in self._clients.items()),
            Budget(len(self._clients) if max_tools is None else max_tools),
            {client.provider.server: client.about for client in clients},
        )
        self._connection, self._closed, self.problems = connection, False, problems
        self.definitions = self.definitions_for("chat")
        self.instructions = join_instructions(clients)
        every = (*(tool.definition for tool in self._toolset.tools.values()), *self._toolset.listed)
        self.annotations = {tool["name"]: _annotations(tool) for tool in every}

    def definitions_for(self, api: functions.Api) -> list[dict[str, Any]]:
        """The `tools` for `"chat"` completions, OpenAI's `"responses"` or `"anthropic"` messages."""
        if api not in (known := get_args(functions.Api)):
            message = _("Unknown model API {api}.", api=api)
            raise UsageError(message, _("Available: {ids!s}.", ids=listed(known)))
        return [functions.definition(deepcopy(tool), api) for tool in self._toolset.listed]

    def destructive(self, tool_call: functions.ModelCall) -> tuple[str, dict[str, Any]] | None:
        """The function and the arguments that a call would run, if it may delete or overwrite data.

        It looks through every `call_tool`. As in MCP, a tool is destructive unless its annotations
        say otherwise.
        """
        with suppress(LzcresError):  # then nothing would run
            resolved = self._resolve(*functions.read_call(tool_call))
            if isinstance(resolved, ToolCall):
                found = self._clients[resolved.tool.name].destructive(resolved)
                return (found.name, found.arguments) if found else None
        return None

    async def run(
        self,
        tool_call: functions.ModelCall,
        *,
        limit: int = functions.MAX_RESULT,
        timeout: float = CALL_TIMEOUT,
    ) -> dict[str, Any]:
        """Run a model's tool call, and give the message that answers it, in the shape of the same API.

        The text has at most `limit` characters. A failure is not raised: it becomes text that
        starts with `Error: `, which the model can act on.
        """
        try:
            result = await self._call(*functions.read_call(tool_call), timeout)
        except LzcresError as error:
            result = text_result(error.message, error=True)
        text = functions.truncate(self._connection.mask_for_model(functions.result_text(result)), limit)
        return functions.answer(tool_call, text, bool(result.get("isError")))

    async def call(
        self, name: str, arguments: Mapping[str, Any] | None = None, *, timeout: float = CALL_TIMEOUT
    ) -> dict[str, Any]:
        """Run a function, and give its MCP result: `content`, and maybe `structuredContent` and `isError`.

        Raises LzcresError if the function is unknown or its provider fails.
        """
        return await self._call(name, arguments, timeout)

    async def _call(self, name: str, arguments: object, timeout: float) -> JsonObject:
        if self._closed:
            raise RuntimeError("The toolbox is closed: use it inside its `async with` block.")
        if isinstance(resolved := self._resolve(name, arguments), ToolCall):
            return await self._clients[resolved.tool.name].call(resolved, timeout)
        return resolved

    def _resolve(self, name: str, arguments: object) -> ToolCall | JsonObject:
        """The call to make, or the result if no provider is needed."""
        known = name in self.annotations
        resolved = self._toolset.resolve(name, functions.parse_arguments(arguments)) if known else None
        if resolved is None:
            raise CheckFailed(_("There is no tool named {name}.", name=name))
        return ToolCall(*resolved) if isinstance(resolved, tuple) else resolved


def _annotations(definition: JsonObject) -> JsonObject:
    hints = definition.get("annotations")
    return dict(hints) if isinstance(hints, dict) else {}


@asynccontextmanager
async def toolbox_over(
    providers: Iterable[Provider],
    connection: Connection,
    allow: Sequence[str],
    deny: Sequence[str],
    max_tools: int | None = None,
) -> AsyncIterator[Toolbox]:
    offer, toolbox = Offer(Policy(allow, deny), prefix="mcp__"), None
    failures: dict[Provider, LzcresError] = {}

    async def load(client: ProviderClient) -> None:
        try:
            await client.load()
        except LzcresError as error:
            failures[client.provider] = error

    async with background() as tasks:
        clients = [
            ProviderClient(provider, Wire(provider_target(provider, connection), tasks), offer)
            for provider in dict.fromkeys(providers)
        ]
        try:
            async with anyio.create_task_group() as loading:
                for client in clients:
                    loading.start_soon(load, client)
            failed = (client.provider for client in clients if client.provider in failures)
            problems = [problem_of(provider, failures[provider], connection) for provider in failed]
            yield (toolbox := Toolbox(connection, clients, problems, max_tools))
        finally:
            if toolbox:
                toolbox._closed = True
            with anyio.CancelScope(shield=True):
                async with anyio.create_task_group() as closing:
                    for client in clients:
                        closing.start_soon(client.wire.close)


def open_toolbox(
    providers: Iterable[Provider],
    ticket: str | None,
    *,
    allow: Iterable[str] = (),
    deny: Iterable[str] = (),
    gateway: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    max_tools: int | None = None,
) -> AbstractAsyncContextManager[Toolbox]:
    """Connect to all the providers at once as one user, and list their tools. Use with `async with`.

    A provider that fails, or takes over `timeout` seconds, is named in `Toolbox.problems`.
    `allow` and `deny` are patterns such as `delete_*` or `mcp__todo__*`; deny wins.
    With more than `max_tools` tools, the model gets three that search and run them instead.
    """
    if max_tools is not None and max_tools < 0:
        raise UsageError(_("`max_tools` must not be negative."))
    connection = _connection(ticket, gateway, timeout)
    return toolbox_over(providers, connection, _patterns(allow), _patterns(deny), max_tools)


def connect(
    provider: Provider, ticket: str | None, *, gateway: str | None = None, timeout: float = DEFAULT_TIMEOUT
) -> AbstractAsyncContextManager["Client"]:
    """An `mcp.Client` for the provider, as the user whose ticket this is. Use with `async with`.

    Raises LzcresError, with the cause and a hint, if the provider cannot be used.
    """
    from lzcres_cli.box.toolbox import sdk  # the SDK is slow to import

    return sdk.connect(provider_target(provider, _connection(ticket, gateway, timeout)))


def _connection(ticket: str | None, gateway: str | None, timeout: float) -> Connection:
    # Not LZCRES_TICKET: a user without a ticket must never act as whoever that one belongs to.
    environment = {"LZCRES_GATEWAY": os.environ.get("LZCRES_GATEWAY", "")}
    return Connection(gateway=gateway, ticket=ticket, timeout=timeout).with_environment(environment)


def _patterns(given: Iterable[str]) -> tuple[str, ...]:
    """A lone string would otherwise be read letter by letter, and its `*` would match every tool."""
    return (given,) if isinstance(given, str) else tuple(given)
