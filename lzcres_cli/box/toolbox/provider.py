"""One provider's tools, named and filtered for a model. Nothing that leaves here contains a ticket."""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

import anyio

from lzcres_cli.box.discovery.resources import Problem, Provider
from lzcres_cli.box.toolbox.definitions import portable
from lzcres_cli.box.toolbox.functions import truncate
from lzcres_cli.box.toolbox.gate import Gate, Route, full_name
from lzcres_cli.core.errors import CheckFailed, LzcresError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.secrets import map_strings, reject_mask
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.handshake import discover
from lzcres_cli.mcp.client.listing import Listing
from lzcres_cli.mcp.client.opening import start_session
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.target import Target, make_target
from lzcres_cli.mcp.client.wire import Wire
from lzcres_cli.mcp.protocol.fronts import FRONT_TOOLS, Call, is_search_front
from lzcres_cli.mcp.protocol.messages import MODERN_VERSION, at, capability_for
from lzcres_cli.mcp.protocol.names import function_names
from lzcres_cli.mcp.protocol.policy import Policy, is_destructive, is_read_only
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import ToolCall
from lzcres_cli.project.runtime import PROVIDERS

MAX_INSTRUCTIONS = 4000
_READ_SECONDS = 120
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Offer:
    """Which tools a model is offered. They are named `<prefix><server>__<tool>`."""

    policy: Policy
    prefix: str = ""  # an MCP client adds one of its own

    def name(self, function: str) -> str:
        """The offered name of `mcp__<server>__<tool>`."""
        return self.prefix + function.removeprefix("mcp__")


@dataclass(frozen=True, slots=True)
class ToolUse:
    """What a model's call would run, seen through every `call_tool`."""

    function: str  # as in `mcp__todo__add_task`
    tool: str  # as in `add_task`
    arguments: dict[str, Any]
    read_only: bool
    destructive: bool  # it may delete or overwrite data


class ProviderClient:
    """A session with a provider. Whoever made the wire closes it."""

    def __init__(self, provider: Provider, wire: Wire, offer: Offer) -> None:
        self.provider = provider
        self.wire = wire
        self._offer = offer
        self.pattern = f"{offer.prefix}{provider.server}__*"
        self.session: Session | None = None
        self.tools: dict[str, ServedTool] = {}
        self.absent: list[ServedTool] = []
        self.instructions = ""
        self.about = ""
        self._gate = Gate(provider.server, offer.policy, Listing())
        self._originals: dict[str, tuple[str, dict[str, str]]] = {}  # of each tool and renamed argument

    async def load(self) -> None:
        """Open the session if needed, and list the tools. Raises LzcresError."""
        deadline = anyio.current_time() + self.wire.target.connection.timeout
        if self.session and self.session.version == MODERN_VERSION:  # no lost session reveals an upgrade
            await self.wire.within(deadline - anyio.current_time(), discover(self.session))
        if self.session is None:
            self.session = await start_session(self.wire)
        session = self.session
        listing = Listing()
        if session.offers("tools"):
            listing = await self.wire.within(
                deadline - anyio.current_time(), session.tool_listing(whole=True)
            )
        self.instructions = truncate(self._safe(session.instructions).strip(), MAX_INSTRUCTIONS)
        texts = (at(session.server, key) for key in ("description", "title"))
        about = next((text for text in texts if text and isinstance(text, str)), self.instructions)
        self.about = self._safe(about)
        self._adopt(Gate(self.provider.server, self._offer.policy, listing))

    def _adopt(self, gate: Gate) -> None:
        server = self.provider.server
        offered = [
            ServedTool(each, front=gate.searched and each["name"] in FRONT_TOOLS) for each in gate.listed
        ]
        offered += gate.unlisted
        shown = self._safe([tool.definition for tool in offered])
        functions = function_names(server, (each["name"] for each in shown))
        tools = {}
        originals = {}
        for tool, safe in zip(offered, shown, strict=True):
            name = self._offer.name(functions[safe["name"]])
            if name in tools or tool.ui_only:
                continue
            # No API reads the schema of an unlisted tool: it reaches the model as the text of a search.
            definition, arguments = (safe, {}) if tool.unlisted else portable(safe)
            # The name may be shortened or have lost its Chinese, so search gets the original too.
            original = "" if name.endswith(f"__{safe['name']}") else safe["name"]
            keywords = " ".join(filter(None, [original, tool.group, tool.keywords]))
            tools[name] = replace(
                tool, definition=definition | {"name": name}, group=server, keywords=keywords
            )
            originals[name] = tool.name, arguments
        self.tools = tools
        self.absent = list(map(self._offer_absent, gate.absent))
        self._originals = originals
        self._gate = gate

    def _offer_absent(self, tool: ServedTool) -> ServedTool:
        server = self.provider.server
        safe = self._safe(tool.definition)
        name = self._offer.name(function_names(server, [safe["name"]])[safe["name"]])
        return replace(tool, definition=safe | {"name": name}, group=server)

    def use(self, call: ToolCall) -> ToolUse | None:
        """None if no tool of the provider would run."""
        route = self._resolve(call)
        if not isinstance(route, Route):
            return None
        function = call.tool.name
        arguments = call.arguments
        if len(route.calls) > 1 or call.tool.front:
            name = self._safe(full_name(route.calls))
            function = self._offer.name(function_names(self.provider.server, [name])[name])
            arguments = route.calls[-1].arguments
        read_only = route.must_read or is_read_only(route.definition)
        destructive = not read_only and is_destructive(route.definition)
        return ToolUse(function, self._safe(route.calls[-1].name), arguments, read_only, destructive)

    @property
    def own_names(self) -> set[str] | None:
        """The provider's names for its tools. None if some are known only to its search."""
        is_partial = not self._gate.searched and is_search_front(self._gate.listed)
        return None if is_partial else {name for name, _renamed in self._originals.values()}

    async def call(self, call: ToolCall, timeout: float) -> JsonObject:
        """The tool's result. Raises LzcresError if the provider fails."""

        def report(progress: float, total: float | None, text: str | None) -> None:
            if call.progress:
                call.progress(progress, total, self._safe(text))

        async def send(sent: Call) -> JsonObject:
            assert self.session
            progress = report if call.progress else None
            return await self.session.call_tool(*sent, timeout=timeout, on_progress=progress, meta=call.meta)

        reject_mask(call.arguments)
        route = self._resolve(call)
        result = await self._gate.run(route, send) if isinstance(route, Route) else route
        return self._safe(result)

    async def read_list(self, kind: str) -> list[Any]:
        """All `prompts`, `resources` or `resources/templates`. Raises LzcresError."""
        if self.session is None or not self.session.offers(capability_for(kind)):
            return []
        listing = await self.wire.within(self.wire.timeout, self.session.read_list(kind))
        return self._safe(listing.items)

    async def request(self, method: str, params: JsonObject) -> JsonObject:
        """Get a prompt or a resource. Raises LzcresError."""
        assert self.session
        return self._safe(await self.wire.within(_READ_SECONDS, self.session.request(method, params)))

    def _resolve(self, call: ToolCall) -> Route | JsonObject:
        current = self.tools.get(call.tool.name)
        route = None
        # The list may have changed since the call was checked against it.
        if current and (current.read_only or not call.tool.read_only):
            name, renamed = self._originals[current.name]
            arguments = {renamed.get(key, key): value for key, value in call.arguments.items()}
            route = self._gate.resolve(Call(name, arguments))
        if route is None:
            raise CheckFailed(_("There is no tool named {name}.", name=call.tool.name))
        return route

    def _safe(self, value: T) -> T:
        """Mask secrets, and replace lone surrogates, which cannot be encoded for a model's API."""
        masked = self.wire.target.connection.mask_for_model(value)
        return map_strings(
            masked, lambda text: text if text.isascii() else text.encode(errors="replace").decode()
        )


def provider_target(provider: Provider, connection: Connection) -> Target:
    return make_target(provider.package, provider.id, provider.endpoint, connection)


def problem_of(provider: Provider, error: LzcresError, connection: Connection) -> Problem:
    message, hint = connection.mask([error.message, error.hint])
    cause = error.cause if isinstance(error, Failure) else "invalid"
    return Problem(PROVIDERS, provider.package, provider.id, message, hint, cause)
