"""Applies `--allow` and `--deny` to the messages that a bridge forwards to one provider."""

import anyio

from lzcres_cli.box.toolbox.gate import Gate, Route
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.listing import Listing
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.protocol.fronts import Call
from lzcres_cli.mcp.protocol.messages import (
    ABSENT,
    HEALTH,
    INVALID_REQUEST,
    META,
    METHOD_NOT_FOUND,
    SEARCH_INDEX,
    WHOLE_LIST,
    at,
    is_request,
)
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.mcp.server.server import INVALID_PARAMS, RequestError, read_call

TOOL_METHODS = ("tools/list", "tools/call")
_OTHER_METHODS = ("initialize", "ping", "server/discover", HEALTH)
_OTHER_GROUPS = ("resources/", "prompts/", "completion/", "logging/", "subscriptions/", "tasks/")
_MEMBERS = {"jsonrpc", "id", "method", "params", "result", "error"}
_CALL_PARAMS = ("_meta", "task", "requestState", "inputResponses")
_RELIST = 60.0  # many providers cannot announce a change


def check_message(message: JsonObject) -> None:
    """Raise RequestError for a message that could run a tool without the policy seeing it."""
    # Some servers would read `Method` as `method`.
    if unknown := sorted(message.keys() - _MEMBERS):
        raise RequestError(INVALID_REQUEST, _("Unknown key {key}.", key=unknown[0]))
    method = message.get("method")
    if method is None:
        return
    if is_request(message):
        known = method in (*TOOL_METHODS, *_OTHER_METHODS) or method.startswith(_OTHER_GROUPS)
    else:
        known = method.startswith("notifications/")
    if not known:
        raise RequestError(METHOD_NOT_FOUND, _("Unknown method {method}.", method=method))


class RestrictedTools:
    """Answers `tools/list` and `tools/call`."""

    def __init__(self, session: Session, server: str, policy: Policy) -> None:
        self._session = session
        self._server = server
        self._policy = policy
        self._gate: Gate | None = None
        self._expires = 0.0

    def forget(self) -> None:
        self._gate = None

    async def result(self, request: JsonObject) -> JsonObject:
        """Raises RequestError for an error response, and LzcresError if the provider fails."""
        try:
            if request["method"] == "tools/list":
                return await self._list(request)
            return await self._call(request)
        except Failure as failure:
            if failure.response_error:
                raise RequestError.passing(failure.response_error) from None
            raise

    async def _list(self, request: JsonObject) -> JsonObject:
        """All pages as one, since a search front may be spread over them."""
        gate, listing = await self._load(request)
        page = {key: value for key, value in listing.pages[0].items() if key not in ("nextCursor", "_meta")}
        ours = (WHOLE_LIST, SEARCH_INDEX, ABSENT)
        meta = {key: value for key, value in listing.meta.items() if key not in ours}
        tools = gate.listed
        if listing.whole and at(request, "params", "_meta", WHOLE_LIST) is True:
            tools = gate.toolset.whole["tools"]
            meta |= gate.toolset.whole["_meta"]
        page["tools"] = tools
        if meta:
            page["_meta"] = meta
        return page

    async def _call(self, request: JsonObject) -> JsonObject:
        given = request.get("params")
        params = given if isinstance(given, dict) else {}
        call = read_call(params)
        if self._policy.denies(self._server, call.name):
            raise _hidden(call.name)
        gate = self._gate if anyio.current_time() < self._expires else None
        route = gate.resolve(call) if gate else None
        if gate is None or route is None or at(route, "isError"):  # the tool may be new
            gate, _listing = await self._load(request)
            route = gate.resolve(call)
        if route is None:
            if not self._policy.permits(self._server, call.name):
                raise _hidden(call.name)
            raise RequestError(INVALID_PARAMS, gate.toolset.unknown(call.name))

        async def send(sent: Call) -> JsonObject:
            kept = {key: params[key] for key in _CALL_PARAMS if key in params}
            changed = request | {"params": {"name": sent.name, "arguments": sent.arguments, **kept}}
            return (await self._session.send(changed)).result()

        return await gate.run(route, send) if isinstance(route, Route) else route

    async def _load(self, request: JsonObject) -> tuple[Gate, Listing]:
        """List the tools in the agent's protocol version."""
        given = at(request, "params", "_meta")
        items = given.items() if isinstance(given, dict) else ()
        meta = {key: value for key, value in items if key.startswith(META)} | {WHOLE_LIST: True}
        first = self._session.new_request("tools/list") | {"params": {"_meta": meta}}
        wire = self._session.wire
        listing = await wire.within(wire.target.connection.timeout, self._session.read_list("tools", first))
        self._gate = Gate(self._server, self._policy, listing)
        self._expires = anyio.current_time() + _RELIST
        return self._gate, listing


def _hidden(name: str) -> RequestError:
    message = _("The tool {name} is hidden by `--allow` or `--deny`.", name=name)
    return RequestError(INVALID_PARAMS, message)
