"""Answers MCP requests in every protocol version. `stdio` and `http` carry them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import anyio

from lzcres_cli import __version__
from lzcres_cli.core.errors import LzcresError, innermost
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol import messages
from lzcres_cli.mcp.protocol.fronts import Call
from lzcres_cli.mcp.protocol.messages import (
    HEALTH,
    LEGACY_VERSIONS,
    META,
    MODERN_VERSION,
    READ_RESOURCE,
    WHOLE_LIST,
    Deliver,
    OnProgress,
    at,
    notification,
)
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server import versions
from lzcres_cli.mcp.server.source import ToolCall, ToolSource, no_answer, text_result
from lzcres_cli.mcp.server.toolset import Budget, Toolset

INVALID_PARAMS = -32602
UNSUPPORTED_VERSION = -32022
LISTEN = "subscriptions/listen"
_LIST_CHANGED = "notifications/tools/list_changed"
_RESOURCE_NOT_FOUND = -32002
_ITEM_METHODS = (READ_RESOURCE, "prompts/get")
_CACHED_TOOLSETS = 16
# Some agents ask for these whatever the capabilities say, and log an error response as a failure.
_EMPTY_RESULTS: dict[str, JsonObject] = {
    "resources/list": {"resources": []},
    "resources/templates/list": {"resourceTemplates": []},
    "prompts/list": {"prompts": []},
    "completion/complete": {"completion": {"values": []}},
}


class RequestError(Exception):
    """A request gets this JSON-RPC error. A source may raise it to pass on another server's error."""

    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.error: JsonObject = {"code": code, "message": message}
        if data is not None:
            self.error["data"] = data

    @classmethod
    def passing(cls, error: JsonObject) -> "RequestError":
        """Another server's error, unchanged."""
        passed = cls(messages.INTERNAL_ERROR, "")
        passed.error = error
        return passed

    def response(self, request_id: object) -> JsonObject:
        return {"jsonrpc": "2.0", "id": request_id, "error": self.error}


@dataclass(frozen=True, slots=True)
class Peer:
    """The client of one request."""

    notify: Deliver
    version: str
    user: str = ""


class Server:
    """`log` gets the errors that the operator should see. Clients get them too."""

    def __init__(
        self,
        source: ToolSource,
        budget: Budget,
        *,
        log: Callable[[LzcresError], None] = lambda _error: None,
    ) -> None:
        self.source = source
        self._budget = budget
        self._log = log
        self._toolsets: dict[int, tuple[Sequence[ServedTool], Toolset]] = {}
        self._watchers: list[tuple[str, Deliver, JsonObject]] = []
        source.on_change = self._announce

    async def answer(self, request: JsonObject, peer: Peer) -> JsonObject:
        """The response to a request. Cancelling the task cancels the request."""
        try:
            result = await self._result(request, peer)
        except RequestError as error:
            return error.response(request["id"])
        except Exception as error:
            return messages.error_reply(request["id"], messages.INTERNAL_ERROR, self.report(error))
        if peer.version == MODERN_VERSION:
            meta = {**result.get("_meta", {}), META + "serverInfo": self._info}
            result = {**result, "resultType": "complete", "_meta": meta}
        return {"jsonrpc": "2.0", "id": request["id"], "result": result}

    async def toolset(self, user: str) -> Toolset:
        tools = await self.source.tools(user)
        if id(tools) not in self._toolsets:
            if len(self._toolsets) >= _CACHED_TOOLSETS:
                del self._toolsets[next(iter(self._toolsets))]
            toolset = Toolset(tools, self._budget, self.source.groups, self.source.absent)
            self._toolsets[id(tools)] = tools, toolset  # keeping `tools` keeps its id from being reused
        return self._toolsets[id(tools)][1]

    @contextmanager
    def watching(self, user: str, notify: Deliver, params: JsonObject | None = None) -> Iterator[None]:
        """Announce changes of a user's tools to `notify` while the block runs."""
        watcher = (user, notify, notification(_LIST_CHANGED, params))
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    def _announce(self, changed: str | None) -> None:
        for user, notify, message in list(self._watchers):
            if changed in (None, user):
                notify(message)

    @property
    def _info(self) -> JsonObject:
        return {"name": self.source.name, "version": __version__}

    async def _result(self, request: JsonObject, peer: Peer) -> JsonObject:
        method = request["method"]
        params = request.get("params")
        modern = peer.version == MODERN_VERSION
        if not isinstance(params, dict | None):
            raise RequestError(INVALID_PARAMS, _("`params` must be an object."))
        params = params or {}
        # The tools may differ between users, and may change at any time.
        caching = {"ttlMs": 0, "cacheScope": "private"} if modern else {}
        if method == "tools/call":
            return versions.result_for(peer.version, await self._call(params, peer))
        if method == "tools/list":
            if params.get("cursor"):
                raise RequestError(INVALID_PARAMS, _("The cursor is invalid: the list has only one page."))
            return await self._list(params, peer) | caching
        if method == HEALTH and self.source.reports_health:
            problems = await self.source.health(peer.user)
            return {"problems": [{"message": each.message, "hint": each.hint} for each in problems]}
        if method == "server/discover" and modern:
            return {"supportedVersions": [MODERN_VERSION], **await self._greeting(peer), **caching}
        if method == LISTEN and modern:
            await self._listen(request, peer)
        if method == "initialize" and not modern:
            return {
                "protocolVersion": negotiate(request),
                "serverInfo": self._info,
                **await self._greeting(peer),
            }
        if method in ("ping", "logging/setLevel") and not modern:
            return {}
        if method in _EMPTY_RESULTS or (method in _ITEM_METHODS and self.source.offers):
            is_cached = method.endswith("/list") or method == READ_RESOURCE
            return await self._passed_on(method, params, peer) | (caching if is_cached else {})
        raise RequestError(messages.METHOD_NOT_FOUND, _("Unknown method {method}.", method=method))

    async def _passed_on(self, method: str, params: JsonObject, peer: Peer) -> JsonObject:
        """Answer a request about prompts or resources."""
        asked = {key: value for key, value in params.items() if key != "_meta"}
        result = await self.source.request(method, asked, peer.user)
        if result is not None:
            return versions.without_hop(result)
        if method in _EMPTY_RESULTS:
            return _EMPTY_RESULTS[method]
        if method != READ_RESOURCE:
            raise RequestError(INVALID_PARAMS, _("Unknown prompt {name}.", name=params.get("name")))
        message = _("Unknown resource {uri:.200}. A link expires after ten minutes.", uri=params.get("uri"))
        raise RequestError(INVALID_PARAMS if peer.version == MODERN_VERSION else _RESOURCE_NOT_FOUND, message)

    async def _list(self, params: JsonObject, peer: Peer) -> JsonObject:
        toolset = await self.toolset(peer.user)
        result = toolset.whole if at(params, "_meta", WHOLE_LIST) is True else {"tools": toolset.listed}
        return result | {"tools": [versions.tool_for(peer.version, each) for each in result["tools"]]}

    async def _greeting(self, peer: Peer) -> JsonObject:
        capabilities: JsonObject = {"tools": {"listChanged": self.source.changing}}
        if peer.version == MODERN_VERSION:  # a server that answers `prompts/list` has to say so
            capabilities["prompts"] = {}
        capabilities |= {kind: {} for kind in self.source.offers}
        if self.source.reports_health:
            capabilities["experimental"] = {HEALTH: {}}
        greeting: JsonObject = {"capabilities": capabilities}
        if instructions := await self.source.instructions(peer.user):
            greeting["instructions"] = instructions
        return greeting

    async def _listen(self, request: JsonObject, peer: Peer) -> None:
        """Send list changes until the request is cancelled."""
        wanted = self.source.changing and at(request, "params", "notifications", "toolsListChanged") is True
        tag = {"_meta": {META + "subscriptionId": request["id"]}}
        accepted = {"notifications": {"toolsListChanged": True} if wanted else {}, **tag}
        peer.notify(notification("notifications/subscriptions/acknowledged", accepted))
        with self.watching(peer.user, peer.notify if wanted else lambda _message: None, tag):
            await anyio.sleep_forever()

    async def _call(self, params: JsonObject, peer: Peer) -> JsonObject:
        name, arguments = read_call(params)
        try:
            toolset = await self.toolset(peer.user)
        except LzcresError as error:
            return no_answer(self.report(error))
        try:
            resolved = toolset.resolve(name, arguments)
            if resolved is None:
                raise RequestError(INVALID_PARAMS, toolset.unknown(name))
            if isinstance(resolved, dict):
                return resolved
            call = ToolCall(*resolved, peer.user, versions.own_meta(params), _progress(params, peer))
            return await self.source.call(call)
        except LzcresError as error:  # as a result, so that the model sees it
            return text_result(self.report(error), error=True)

    def report(self, failure: Exception) -> str:
        """Log an error, and return its text for the client."""
        error = innermost(failure)
        if not isinstance(error, LzcresError):  # its text could contain a credential
            error = LzcresError(_("lzcres hit a bug: {error!s}", error=type(error).__name__))
        self._log(error)
        return f"{error.message} {error.hint}".strip()


def read_call(params: JsonObject) -> Call:
    name = params.get("name")
    arguments = params.get("arguments")
    if not isinstance(name, str) or not isinstance(arguments, dict | None):
        raise RequestError(INVALID_PARAMS, _("`name` must be text, and `arguments` an object."))
    return Call(name, arguments or {})


def negotiate(initialize: JsonObject) -> str:
    wanted = at(initialize, "params", "protocolVersion")
    return str(wanted) if wanted in LEGACY_VERSIONS else LEGACY_VERSIONS[-1]


def is_modern(message: JsonObject) -> bool:
    """Whether a request describes itself in `_meta`, as they do since 2026-07-28."""
    meta = at(message, "params", "_meta")
    stated = isinstance(meta, dict) and META + "protocolVersion" in meta
    return stated or message.get("method") == "server/discover"


def check_envelope(request: JsonObject) -> None:
    """Raise RequestError unless `_meta` has what 2026-07-28 requires."""
    for key, kind in ((META + "protocolVersion", str), (META + "clientCapabilities", dict)):
        if not isinstance(at(request, "params", "_meta", key), kind):
            raise RequestError(INVALID_PARAMS, _("`params._meta` needs the key {key}.", key=key))


def check_version(version: object) -> None:
    if version != MODERN_VERSION:
        message = _("Unsupported protocol version {version}.", version=version)
        raise RequestError(
            UNSUPPORTED_VERSION, message, {"supported": [MODERN_VERSION], "requested": version}
        )


def read_message(data: bytes | str) -> JsonObject:
    """Parse one message from a client, or raise RequestError."""
    try:
        message = messages.parse(data)
    except ValueError:
        raise RequestError(messages.PARSE_ERROR, _("The message is not valid JSON.")) from None
    if message is None:
        raise RequestError(
            messages.INVALID_REQUEST, _("Send a single JSON-RPC message. Batches are not supported.")
        )
    return message


def cancelled_id(message: JsonObject) -> str | int | None:
    """The id of the request that a notification cancels, if it does."""
    key = at(message, "params", "requestId")
    return key if message.get("method") == "notifications/cancelled" and isinstance(key, str | int) else None


def _progress(params: JsonObject, peer: Peer) -> OnProgress | None:
    token = at(params, "_meta", "progressToken")

    def report(progress: float, total: float | None, text: str | None) -> None:
        fields = {"progressToken": token, "progress": progress, "total": total, "message": text}
        peer.notify(
            notification("notifications/progress", {k: v for k, v in fields.items() if v is not None})
        )

    return report if isinstance(token, str | int) else None
