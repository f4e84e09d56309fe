"""An MCP session with a provider, in any protocol version. `opening.open_session` makes one.

Results are returned as the server sent them. The text of a Failure is already masked.
"""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import anyio
import httpx2

from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client import listing, results
from lzcres_cli.mcp.client.channels import Channel, Streamable
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.legacy_sse import open_channel
from lzcres_cli.mcp.client.lost_session import is_lost
from lzcres_cli.mcp.client.replies import Reply
from lzcres_cli.mcp.client.wire import Wire, awaited
from lzcres_cli.mcp.protocol import messages
from lzcres_cli.mcp.protocol.fronts import CALL_TOOL, SEARCH_TOOL
from lzcres_cli.mcp.protocol.headers import SESSION_HEADER, Mirror, invalid_headers, stated_version
from lzcres_cli.mcp.protocol.messages import META, MODERN_VERSION, Deliver, OnProgress, at, notification

_CHANGING_LISTS = ("tools", "prompts", "resources")
_RESUBSCRIBE_SECONDS = 5


class Session:
    """Any number of tasks may use a session at once. Cancelling one of them cancels its request.

    The server's notifications go to `on_message`. So do its requests, if `forwarding` is set;
    otherwise the session answers them.
    """

    def __init__(self, wire: Wire, url: httpx2.URL | None = None, *, forwarding: bool = False) -> None:
        self.wire = wire
        self._url = url or httpx2.URL(wire.target.url)
        self._forwarding = forwarding
        self.channel: Channel = Streamable(wire, self._url, self._receive)
        self.on_message: Deliver = lambda _message: None
        self.version = MODERN_VERSION  # until `initialize` chooses another
        self.greeting: JsonObject = {}  # the result of `initialize` or `server/discover`
        self._initialize: JsonObject | None = None
        self._settings: dict[str, JsonObject] = {}  # requests to repeat in a new session
        self._progress: dict[str, OnProgress] = {}
        self._mirror = Mirror()
        self._ids = itertools.count(wire.identity.first_id)
        self._renewing = anyio.Lock()
        self._cancellations: dict[object, JsonObject] = {}  # for each running request, what would cancel it
        self._listening = False

    @property
    def server(self) -> JsonObject | None:
        info = self.greeting.get("serverInfo") or at(self.greeting, "_meta", META + "serverInfo")
        return info if isinstance(info, dict) else None

    @property
    def instructions(self) -> str:
        text = self.greeting.get("instructions")
        return text if isinstance(text, str) else ""

    def offers(self, capability: str) -> bool:
        return at(self.greeting, "capabilities", capability) not in (None, False)

    async def list_tools(self, *, whole: bool = False) -> list[JsonObject]:
        """Every tool that can be called. Raises Failure if the list is invalid.

        With `whole`, a server of ours also gives the tools that a model has to search for.
        """
        return (await self.tool_listing(whole=whole)).items

    async def tool_listing(self, *, whole: bool = False) -> listing.Listing:
        """`list_tools`, with what the server said about the list."""
        found = await self.read_list("tools", whole=whole)
        listing.check_tools(found.items)
        if self.version == MODERN_VERSION:  # the specification has clients drop these
            found.items = [tool for tool in found.items if not list(invalid_headers(tool["inputSchema"]))]
        return found

    async def read_list(
        self, kind: str, first: JsonObject | None = None, *, whole: bool = False
    ) -> listing.Listing:
        """All `tools`, `resources`, `resources/templates` or `prompts`, as the server sent them.

        `first` replaces the usual request for the first page.
        """
        method = f"{kind}/list"

        async def fetch_page(cursor: str | None) -> Reply:
            if cursor is not None:
                return await self.send(self.new_request(method, {"cursor": cursor}))
            params = {"_meta": {messages.WHOLE_LIST: True}} if whole else {}
            return await self.send(first or self.new_request(method, params))

        return await listing.read_pages(kind, fetch_page)

    async def find_tool(self, tools: Sequence[JsonObject], name: str) -> JsonObject | None:
        """The tool of this name, among those that are listed or those behind their search."""
        by_name = {tool["name"]: tool for tool in tools}
        searches = CALL_TOOL in by_name and at(by_name, SEARCH_TOOL, "annotations", "readOnlyHint") is True
        if name in by_name or not searches:
            return by_name.get(name)
        result = await self.call_tool(
            SEARCH_TOOL, {"query": name}, timeout=self.wire.target.connection.timeout
        )
        found = at(result, "structuredContent", "tools")
        if not isinstance(found, list):
            return None
        usable = (tool for tool in found if isinstance(at(tool, "inputSchema"), dict))
        return next((tool for tool in usable if tool.get("name") == name), None)

    async def health(self) -> list[LzcresError] | None:
        """The problems that a sidecar reports about itself. None if the server makes no report."""
        if at(self.greeting, "capabilities", "experimental", messages.HEALTH) is None:
            return None  # some servers hang or exit on an unknown method
        problems = (await self.request(messages.HEALTH)).get("problems")
        if not isinstance(problems, list):
            return None
        return [LzcresError(str(at(each, "message")), str(at(each, "hint") or "")) for each in problems]

    async def call_tool(
        self,
        name: str,
        arguments: JsonObject,
        *,
        timeout: float = math.inf,
        on_progress: OnProgress | None = None,
        meta: JsonObject | None = None,
    ) -> JsonObject:
        """The tool's result, which has `isError` if the tool failed. Any other failure raises Failure."""
        params: JsonObject = {"name": name, "arguments": arguments}
        meta = dict(meta or {})
        token = f"progress-{next(self._ids)}"
        if on_progress:
            self._progress[token] = on_progress
            meta["progressToken"] = token
        if meta:
            params["_meta"] = meta
        try:
            with anyio.move_on_after(timeout):
                send_call = partial(self.request, "tools/call")
                return await results.final_result(send_call, params, self._mirror.tools.get(name))
        finally:
            self._progress.pop(token, None)
        raise results.timed_out(name, timeout)

    async def request(self, method: str, params: JsonObject | None = None) -> JsonObject:
        """The result of any request. Raises Failure; for an error response, that is an RpcError."""
        return (await self.send(self.new_request(method, params))).result()

    def new_request(self, method: str, params: JsonObject | None = None) -> JsonObject:
        params = dict(params or {})
        identity = self.wire.identity
        if self.version == MODERN_VERSION and method != "initialize":
            about = {
                META + "protocolVersion": MODERN_VERSION,
                META + "clientCapabilities": identity.capabilities,
                META + "clientInfo": identity.info,
            }
            params["_meta"] = about | params.get("_meta", {})
        number = next(self._ids)
        key = f"lzcres-{number}" if self._forwarding else number  # never one of the agent's ids
        return {"jsonrpc": "2.0", "id": key, "method": method, "params": params}

    async def initialize(self, request: JsonObject, try_sse: bool = True) -> Reply:
        """Open a session with this `initialize` request, which is repeated if the server loses it."""
        channel, reply = await open_channel(self.wire, self._url, self._receive, request, try_sse)
        if "result" in reply.message:
            self._initialize = request
            self._adopt(channel, reply.result())
        else:
            channel.close()
        return reply

    async def notify(self, message: JsonObject) -> None:
        """Send a notification, or the response to a server's request."""
        await self.channel.notify(message, self._mirror.headers(message))

    async def send(self, request: JsonObject) -> Reply:
        """Send a request as it is. It is sent again only if the server provably did not run it."""
        headers = self._mirror.headers(request)
        try:
            reply = await self._send_in_session(request, headers)
        except Failure as failure:
            code = at(failure.exchange and failure.exchange.rpc_error, "code")
            if code != messages.HEADER_MISMATCH or not await self._learn_headers(request, headers):
                raise
            reply = await self._send_in_session(request, self._mirror.headers(request))
        if "result" in reply.message:
            self._remember(request, reply.message)
        return reply

    def set_cancel_reason(self, request_id: object, reason: object) -> None:
        """Give the server this reason if the running request is cancelled."""
        if isinstance(reason, str) and request_id in self._cancellations:
            self._cancellations[request_id]["reason"] = reason

    def listen(self) -> None:
        """Start passing notifications that belong to no request, such as list changes, to `on_message`."""
        if not self._listening:
            self._listening = True
            if self.version == MODERN_VERSION:
                self.wire.tasks.start_soon(self._subscribe)
            else:
                self.wire.tasks.start_soon(self._listen)

    def _changing_lists(self) -> list[str]:
        """The lists whose changes the server announces."""
        return [kind for kind in _CHANGING_LISTS if at(self.greeting, "capabilities", kind, "listChanged")]

    async def _subscribe(self) -> None:
        """Keep a 2026-07-28 subscription to those changes open, unless the server rejects it."""
        wanted = {f"{kind}ListChanged": True for kind in self._changing_lists()}
        if not wanted:
            return
        while True:
            try:
                await self.request("subscriptions/listen", {"notifications": wanted})
            except LzcresError as error:
                if isinstance(error, Failure) and error.cause == "rpc-error":
                    return
            await anyio.sleep(_RESUBSCRIBE_SECONDS)

    async def _listen(self) -> None:
        channel = self.channel
        if await channel.listen():
            with suppress(LzcresError):  # the next request tries again
                await self._renew(channel)

    async def _receive(self, channel: Channel, message: JsonObject) -> None:
        method = message["method"]
        token = str(at(message, "params", "progressToken"))
        if not isinstance(method, str):
            return  # neither a request nor a notification
        # An agent cannot be asked anything while its session is still being opened.
        if messages.is_request(message) and not (self._forwarding and channel is self.channel):
            with suppress(LzcresError):
                await channel.notify(messages.default_response(message, self.wire.identity.capabilities))
        elif method == "notifications/progress" and token in self._progress:
            results.report_progress(message["params"], self._progress[token])
        else:
            self.on_message(message)

    async def _send_in_session(self, request: JsonObject, headers: dict[str, str]) -> Reply:
        if self.wire.strict or self._initialize is None or stated_version(request):
            return await self.channel.request(request, headers)
        if self.channel.closed:
            await self._renew(self.channel)
        channel = self.channel
        try:
            return await self._send_once(channel, request)
        except Failure as failure:
            if not await is_lost(channel, request, failure, self.new_request("ping")):
                raise
            await self._renew(channel)
            if failure.cause not in ("session-lost", "sse-endpoint"):
                raise  # the session is gone, but the server did not give that as its reason
        return await self._send_once(self.channel, request)

    async def _send_once(self, channel: Channel, request: JsonObject) -> Reply:
        cancellation = {"requestId": request["id"]}
        self._cancellations[request["id"]] = cancellation
        try:
            return await channel.request(request, {})
        except anyio.get_cancelled_exc_class():
            # Before 2026-07-28, closing the stream does not cancel a request.
            unfinished = awaited.get()
            with anyio.move_on_after(1, shield=True), suppress(LzcresError):
                await channel.notify(notification("notifications/cancelled", cancellation))
            awaited.set(unfinished)
            raise
        finally:
            self._cancellations.pop(request["id"], None)

    async def _renew(self, lost: Channel) -> None:
        """Replace a lost session, once for all the requests that noticed the loss."""
        async with self._renewing:
            if self.channel is lost:
                await self.wire.within(self.wire.target.connection.timeout, self._reopen())
                for kind in self._changing_lists():  # a restart is often an upgrade
                    self.on_message(notification(f"notifications/{kind}/list_changed"))

    async def _reopen(self) -> None:
        assert self._initialize is not None
        channel, reply = await open_channel(self.wire, self._url, self._receive, self._initialize)
        try:
            greeting = reply.result()
            with suppress(Failure):  # some hand-written servers reject notifications
                await channel.notify(notification(messages.INITIALIZED))
            for setting in list(self._settings.values()):
                await channel.request(setting, {})
        except BaseException:
            channel.close()
            raise
        self._adopt(channel, greeting)

    def _adopt(self, channel: Channel, greeting: JsonObject) -> None:
        if self.channel.headers.get(SESSION_HEADER) == channel.headers.get(SESSION_HEADER):
            self.channel.headers = {}  # the server reused the id, so it still has to be ended
        self.channel.close()
        self.channel = channel
        self.greeting = greeting
        self.version = str(greeting.get("protocolVersion"))
        if self._listening:
            self.wire.tasks.start_soon(self._listen)

    async def _learn_headers(self, request: JsonObject, sent: dict[str, str]) -> bool:
        """List the tools again. Returns whether the request now needs different headers."""
        if request["method"] == "tools/call" and stated_version(request):
            with suppress(Failure):
                await self.wire.within(self.wire.target.connection.timeout, self.read_list("tools"))
        return self._mirror.headers(request) != sent

    def _remember(self, request: JsonObject, response: JsonObject) -> None:
        method = request["method"]
        uri = str(at(request, "params", "uri"))
        if method == "tools/list":
            self._mirror.learn(at(response, "result", "tools"))
        elif method in ("logging/setLevel", "resources/subscribe"):
            self._settings[uri] = request
        elif method == "resources/unsubscribe":
            self._settings.pop(uri, None)
