"""The tools of all providers, for one user's request to a model."""

import os
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from copy import deepcopy
from typing import TYPE_CHECKING, Any, get_args

from lzcres_cli.box.discovery.resources import Problem, Provider
from lzcres_cli.box.toolbox import functions
from lzcres_cli.box.toolbox.link import Link
from lzcres_cli.box.toolbox.links import Links
from lzcres_cli.box.toolbox.provider import Offer, ToolUse, provider_target
from lzcres_cli.core.errors import CheckFailed, LzcresError, UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.connection import DEFAULT_TIMEOUT, Connection
from lzcres_cli.mcp.client.wire import background
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.mcp.protocol.tool import ServedTool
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

    def __init__(self, connection: Connection, links: Links[Link], max_tools: int | None) -> None:
        tools: dict[str, ServedTool] = {}
        for client in links.clients:
            for name, tool in client.tools.items():
                tools.setdefault(name, tool)
        budget = Budget(len(tools) if max_tools is None else max_tools)
        self._toolset = Toolset(tools.values(), budget, links.groups, links.absent)
        self._connection = connection
        self._links = links
        self._closed = False
        self.problems = links.problems
        self.definitions = self.definitions_for("chat")
        self.instructions = links.instructions
        every = (*(tool.definition for tool in self._toolset.tools.values()), *self._toolset.listed)
        self.annotations = {tool["name"]: _annotations(tool) for tool in every}

    def definitions_for(self, api: functions.Api) -> list[dict[str, Any]]:
        """The `tools` for `"chat"` completions, OpenAI's `"responses"` or `"anthropic"` messages."""
        known = get_args(functions.Api)
        if api not in known:
            message = _("Unknown model API {api}.", api=api)
            raise UsageError(message, _("Available: {ids!s}.", ids=listed(known)))
        return [functions.definition(deepcopy(tool), api) for tool in self._toolset.listed]

    def destructive(self, tool_call: functions.ModelCall) -> tuple[str, dict[str, Any]] | None:
        """The function and the arguments that a call would run, if it may delete or overwrite data.

        It looks through every `call_tool`. As in MCP, a tool is destructive unless its annotations
        say otherwise.
        """
        use = self.use(tool_call)
        return (use.function, use.arguments) if use and use.destructive else None

    def use(self, tool_call: functions.ModelCall) -> ToolUse | None:
        """What a call would run. None for a search, and for a call that can only fail."""
        with suppress(LzcresError):
            resolved = self._resolve(*functions.read_call(tool_call))
            if isinstance(resolved, ToolCall) and (client := self._links.owner(resolved.tool).client):
                return client.use(resolved)
        return None

    def may_have(self, tool: str) -> bool:
        """Whether a provider has a tool with this name of its own, as far as that can be known."""
        known = [client.own_names for client in self._links.clients]
        return tool in self.annotations or any(names is None or tool in names for names in known)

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
        return functions.answer(tool_call, *await self.text_of(tool_call, limit=limit, timeout=timeout))

    async def text_of(
        self,
        tool_call: functions.ModelCall,
        *,
        limit: int = functions.MAX_RESULT,
        timeout: float = CALL_TIMEOUT,
    ) -> tuple[str, bool]:
        """Like `run`, but gives only the text, and whether the call failed."""
        try:
            result = await self._call(*functions.read_call(tool_call), timeout)
        except LzcresError as error:
            result = text_result(error.message, error=True)
        text = functions.truncate(self._connection.mask_for_model(functions.result_text(result)), limit)
        return text, bool(result.get("isError"))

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
        resolved = self._resolve(name, arguments)
        if isinstance(resolved, ToolCall):
            return await self._links.call(resolved, timeout)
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
    providers: Iterable[Provider], connection: Connection, policy: Policy, max_tools: int | None = None
) -> AsyncIterator[Toolbox]:
    offer = Offer(policy, prefix="mcp__")
    async with background() as tasks:
        links = Links[Link](tasks)
        links.keep(Link(provider, connection, offer) for provider in dict.fromkeys(providers))
        for link in links:
            await link.settled.wait()
        toolbox = Toolbox(connection, links, max_tools)
        try:
            yield toolbox
        finally:
            toolbox._closed = True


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
    return toolbox_over(providers, connection, Policy(_patterns(allow), _patterns(deny)), max_tools)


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
