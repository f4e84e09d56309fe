"""Applies the policy to one provider: to what it lists, what its search finds, and what runs."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from lzcres_cli.box.toolbox import foreign
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject, compact
from lzcres_cli.core.safe import quoted
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.listing import Listing
from lzcres_cli.mcp.protocol import fronts
from lzcres_cli.mcp.protocol.fronts import CALL_TOOL, FRONT_TOOLS, READ_TOOL, RUNNERS, SEARCH_TOOL, Call, role
from lzcres_cli.mcp.protocol.messages import SEARCH_INDEX, at
from lzcres_cli.mcp.protocol.names import function_names
from lzcres_cli.mcp.protocol.policy import Policy, is_read_only
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import text_result
from lzcres_cli.mcp.server.toolset import (
    Budget,
    Toolset,
    absent_tools,
    malformed_call,
    not_read_only,
    search_result,
)

Send = Callable[[Call], Awaitable[JsonObject]]
_SendNested = Callable[[list[Call]], Awaitable[JsonObject]]


class Route(NamedTuple):
    """A call that the policy permits."""

    calls: list[Call]  # from the provider's listed tool to the tool that does the work
    definition: JsonObject  # of the last one; only its name, if no list or search has shown it
    runner: str = ""  # the tool of our own server to send it through

    @property
    def must_read(self) -> bool:
        """Whether it goes through a foreign `call_read_tool`, which may not check what it runs."""
        return any(role(call.name) == READ_TOOL for call in self.calls[:-1])


class Gate:
    """All names here are the provider's own.

    If the provider gave its whole list, its search is answered here, from the permitted tools. Any
    other search front is foreign: its calls are checked by name, and its search results are filtered.
    """

    def __init__(self, server: str, policy: Policy, listing: Listing) -> None:
        self._server = server
        self._policy = policy
        self._index = listing.meta.get(SEARCH_INDEX) if listing.whole else None
        definitions = [each for each in listing.items if isinstance(at(each, "name"), str)]
        self._known: dict[str, JsonObject] = {}
        for definition in definitions:
            self._known.setdefault(definition["name"], definition)
        self._functions = function_names(server, self._known)
        self._has_runner = any(role(name) in RUNNERS for name in self._known)
        self._found: dict[str, JsonObject] = {}  # what foreign searches have shown
        permitted = [tool for tool in map(self._offer, self._known.values()) if tool]
        self.tools = {tool.name: tool for tool in permitted}
        groups = at(self._index, "groups")
        about = {name: str(text) for name, text in groups.items()} if isinstance(groups, dict) else {}
        self.absent = [each for each in absent_tools(listing.meta) if self._permits(each.name, each.name)]
        self.toolset = Toolset(permitted, Budget(0 if self.searched else len(permitted)), about, self.absent)

    @property
    def searched(self) -> bool:
        """Whether the provider has too many tools to list, and gave us all of them."""
        return isinstance(self._index, dict)

    @property
    def listed(self) -> list[JsonObject]:
        """The definitions to show to the model."""
        if not self.searched:
            return [tool.definition for tool in self.tools.values()]
        return [each for each in self.toolset.listed if not self._policy.denies(self._server, each["name"])]

    @property
    def unlisted(self) -> list[ServedTool]:
        """The tools that the model has to search for."""
        if not self.searched:
            return []
        hidden = (tool for tool in self.tools.values() if not tool.pinned)
        return [replace(tool, unlisted=True) for tool in hidden if tool.name not in FRONT_TOOLS]

    def resolve(self, call: Call) -> Route | JsonObject | None:
        """The route of a call, or its finished result, or None if the model has no such tool."""
        if call.name in self.tools and not (self.searched and call.name in FRONT_TOOLS):
            tool = self.tools[call.name]
            arguments = call.arguments
        elif call.name in FRONT_TOOLS and self._answers(call.name):
            resolved = self.toolset.resolve(*call)
            if not isinstance(resolved, tuple):
                return resolved
            tool, arguments = resolved
        else:
            return None
        route = self._follow(tool, arguments)
        if isinstance(route, Route) and self.searched and (not tool.pinned or call.name in RUNNERS):
            # The provider checks again that the tool only reads, in case it has changed.
            reads = tool.read_only and call.name != CALL_TOOL
            return route._replace(runner=READ_TOOL if reads else CALL_TOOL)
        return route

    async def run(self, route: Route, send: Send) -> JsonObject:
        """The result of a call. Raises what `send` raises."""

        async def send_through(calls: list[Call]) -> JsonObject:
            if route.runner:
                calls = [Call(route.runner, {}), *calls]
            return await send(fronts.wrap(calls))

        last = route.calls[-1]
        if role(last.name) == SEARCH_TOOL and self._has_runner:
            return await self._search(route, send_through)
        if route.must_read and not is_read_only(await self._look_up(route.calls, send_through) or {}):
            return not_read_only(last.name)
        if not self._policy.restricts:
            return await send_through(route.calls)
        try:
            result = await send_through(route.calls)
        except Failure as failure:
            if failure.cause == "rpc-error" and await self._may_leak(route, failure.message, send_through):
                return _withheld(last.name)
            raise
        if result.get("isError") and await self._may_leak(route, compact(result), send_through):
            return _withheld(last.name)
        return result

    def _offer(self, definition: JsonObject) -> ServedTool | None:
        name = definition["name"]
        shown = self._shown(definition, name)
        if shown is None:
            return None
        if not self.searched:
            return ServedTool(shown)
        entry = at(self._index, "tools", name)
        pinned = at(entry, "pinned") is True and name not in FRONT_TOOLS
        runners = RUNNERS if is_read_only(definition) else (CALL_TOOL,)
        if not pinned and all(self._policy.denies(self._server, runner) for runner in runners):
            return None
        group = str(at(entry, "group") or "")
        return ServedTool(shown, group, str(at(entry, "keywords") or ""), pinned)

    def _shown(self, definition: JsonObject, scoped: str) -> JsonObject | None:
        """A definition as the model may see it, if it may."""
        name = definition["name"]
        if not self._permits(name, scoped):
            return None
        if not self._is_front(name):
            return definition
        return foreign.restricted(definition) if self._policy.restricts else foreign.honest(definition)

    def _is_front(self, name: str) -> bool:
        return self._has_runner and role(name) is not None

    def _answers(self, name: str) -> bool:
        """Whether one of the three tools is answered here. Our servers accept them even if unlisted."""
        ours = self.searched or name not in self._known
        return ours and self._policy.permits_front(self._server, name)

    def _permits(self, name: str, scoped: str) -> bool:
        """`scoped` adds the scope of the front that runs the tool, as in `notes__delete_note`."""
        server = self._server
        policy = self._policy
        if not policy.restricts:
            return True
        function = self._functions.get(scoped) or function_names(server, [scoped])[scoped]
        if any(policy.denies(server, each, function) for each in {name, scoped}):
            return False
        if self._is_front(name):
            return policy.permits_front(server, name)
        return any(policy.permits(server, each, function) for each in {name, scoped})

    def _follow(self, tool: ServedTool, arguments: JsonObject) -> Route | JsonObject:
        """Check each call inside a foreign `call_tool`."""
        calls = fronts.layers(tool.name, arguments)
        definition = tool.definition
        for depth in range(2, len(calls) + 1):
            name = calls[depth - 1].name
            scoped = full_name(calls[:depth])
            found = self._found.get(scoped)
            if not self._permits(name, scoped) or (found is None and not self._may_guess(name)):
                return _unknown(name)
            if role(name) == CALL_TOOL and any(role(each.name) == READ_TOOL for each in calls[:depth]):
                return not_read_only(name)
            definition = found or {"name": name}
        if role(calls[-1].name) not in RUNNERS:
            return Route(calls, definition)
        if self._policy.restricts or tool.read_only:
            return malformed_call()
        return Route(calls, {"name": calls[-1].name})  # it may run anything

    def _may_guess(self, name: str) -> bool:
        """Whether a name that no search has shown is safe to send. A server may accept other spellings."""
        if not self._policy.restricts:
            return True
        denied = any(self._policy.denies(self._server, each) for each in foreign.spellings(name))
        return foreign.is_plain(name) and not denied

    async def _search(self, route: Route, send: _SendNested) -> JsonObject:
        *outer, search = route.calls
        limit = None
        if self._policy.restricts:
            search, limit = foreign.widened(search, route.definition)
        result = await send([*outer, search])
        found = self._learn(route.calls, result)
        if not self._policy.restricts:
            return result
        if found is None:
            message = _("The result of this search is left out, because it may name a hidden tool.")
            return text_result(message, error=True)
        shown = (self._shown(each, scoped) for scoped, each in found.items())
        return search_result([each for each in shown if each][:limit])

    def _learn(self, search: list[Call], result: JsonObject) -> dict[str, JsonObject] | None:
        """Remember the tools in a search result. Returns them by full name, or None if it is unreadable."""
        tools = foreign.found_tools(result)
        if tools is None:
            return None
        prefix = fronts.scope(full_name(search))
        found = {prefix + each["name"]: each for each in tools}
        self._found |= found
        return found

    async def _look_up(self, calls: list[Call], send: _SendNested) -> JsonObject | None:
        """The definition of the innermost tool, from the search beside its `call_tool`."""
        *outer, runner, last = calls
        if full_name(calls) not in self._found:
            search = [*outer, Call(fronts.scope(runner.name) + SEARCH_TOOL, {"query": last.name})]
            with suppress(Failure):
                self._learn(search, await send(search))
        return self._found.get(full_name(calls))

    async def _may_leak(self, route: Route, error: str, send: _SendNested) -> bool:
        """Whether an error may be "unknown tool", with a hidden tool as the suggestion."""
        if len(route.calls) > 1:
            return await self._look_up(route.calls, send) is None
        hidden = self._known.keys() - self.tools.keys()
        return quoted(route.calls[0].name) in error and any(quoted(name) in error for name in hidden)


def full_name(calls: list[Call]) -> str:
    """The name of the innermost tool, with the scope of each front around it."""
    return "".join(fronts.scope(call.name) for call in calls[:-1]) + calls[-1].name


def _unknown(name: str) -> JsonObject:
    return text_result(_("Unknown tool {name}.", name=name), error=True)


def _withheld(name: str) -> JsonObject:
    message = _(
        "{name} failed, or does not exist. The error is left out, because it may name a hidden tool.",
        name=name,
    )
    return text_result(message, error=True)
