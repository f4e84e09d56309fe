"""Forwards an agent's messages. Each request gets exactly one response, unless the agent cancels it."""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import anyio
from anyio.abc import TaskGroup

from lzcres_cli.box.bridge.restricted import TOOL_METHODS, RestrictedTools, check_message
from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.secrets import reject_mask
from lzcres_cli.mcp.client import network
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.opening import diagnosed, open_wire
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.protocol import messages
from lzcres_cli.mcp.protocol.headers import stated_version
from lzcres_cli.mcp.protocol.messages import Deliver, at, error_reply, is_request
from lzcres_cli.mcp.protocol.names import server_names
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.mcp.server.server import RequestError, cancelled_id
from lzcres_cli.mcp.server.source import text_result
from lzcres_cli.mcp.server.stdio import read_line

LogError = Callable[[LzcresError], None]


async def serve(
    target: Target,
    lines: AsyncIterator[bytes | None],
    deliver: Deliver,
    log: LogError,
    policy: Policy | None = None,
) -> None:
    """Forward the lines until they end. Messages for the agent go to `deliver`, with secrets masked."""

    def deliver_masked(message: JsonObject) -> None:
        masked = {key: target.connection.mask_for_model(value) for key, value in message.items()}
        if "id" in message:  # the agent matches a response by it
            masked["id"] = message["id"]
        deliver(masked)

    async with open_wire(target) as wire:
        await wire.start()
        session = Session(wire, forwarding=True)
        session.on_message = deliver_masked
        async with anyio.create_task_group() as requests:
            forwarder = _Forwarder(session, requests, log, policy or Policy())
            async for line in lines:
                await forwarder.take(line)
            # A script that pipes its requests in still wants the responses.
            requests.cancel_scope.deadline = anyio.current_time() + target.connection.timeout
        forwarder.fail_unfinished()


class _Forwarder:
    def __init__(self, session: Session, tasks: TaskGroup, log: LogError, policy: Policy) -> None:
        self._session = session
        self._wire = session.wire
        self._tasks = tasks
        self._deliver = session.on_message
        self._log = log
        self._tools: RestrictedTools | None = None
        if policy.restricts:
            target = session.wire.target
            (server,) = server_names([(target.package, target.id)]).values()
            self._tools = RestrictedTools(session, server, policy)
            session.on_message = self._on_message
        self._timeout = session.wire.target.connection.timeout
        self._running: dict[object, anyio.CancelScope] = {}

    async def take(self, line: bytes | None) -> None:
        message: JsonObject = {}
        try:
            message = read_line(line)
            if self._tools:
                check_message(message)
        except RequestError as error:
            if not message or is_request(message):
                self._deliver(error.response(message.get("id")))
            return
        method = message.get("method")
        if method == "notifications/cancelled":  # the session tells the provider
            key = cancelled_id(message)
            if key is not None and key in self._running:
                self._session.set_cancel_reason(key, at(message, "params", "reason"))
                self._running.pop(key).cancel()
        elif not is_request(message):  # later messages may depend on it, so it is not sent concurrently
            with suppress(LzcresError):
                await self._wire.within(self._timeout, self._session.notify(message))
            if method == messages.INITIALIZED and self._session.greeting:
                self._session.listen()
        elif method == "initialize":
            await self._forward(message)
        else:
            scope = anyio.CancelScope()
            self._running[message["id"]] = scope
            self._tasks.start_soon(self._run, message, scope)

    def fail_unfinished(self) -> None:
        for key in self._running:
            self._deliver(self._error(key, network.no_response(self._wire.target)))

    def _on_message(self, message: JsonObject) -> None:
        if self._tools and message["method"] == "notifications/tools/list_changed":
            self._tools.forget()
        self._deliver(message)

    async def _run(self, request: JsonObject, scope: anyio.CancelScope) -> None:
        with scope:
            await self._forward(request)
            self._running.pop(request["id"], None)

    async def _forward(self, request: JsonObject) -> None:
        try:
            response = await self._response(request)
        except RequestError as error:
            response = error.response(None)
        except LzcresError as error:
            response = _providers_error(request["method"], error) or self._error(None, error)
        self._deliver({**response, "id": request["id"]})

    async def _response(self, request: JsonObject) -> JsonObject:
        method = request["method"]
        if method == "tools/call":
            try:
                reject_mask(at(request, "params", "arguments"))
            except LzcresError as error:  # as a result, so that the model sees it
                result = text_result(f"{error.message} {error.hint}", error=True)
                return _response_with(request, result)
        if self._tools and method in TOOL_METHODS:
            return _response_with(request, await self._tools.result(request))
        if method == "initialize":
            reply = await diagnosed(self._wire, self._session.initialize(request))
        elif method in ("server/discover", "ping") or method.endswith("/list"):
            reply = await self._wire.within(self._timeout, self._session.send(request))
        else:  # a tool may run for hours, and the agent has its own timeout for that
            reply = await self._session.send(request)
        return reply.message

    def _error(self, key: object, error: LzcresError) -> JsonObject:
        self._log(error)
        return error_reply(key, messages.INTERNAL_ERROR, f"{error.message} {error.hint}".strip())


def _response_with(request: JsonObject, result: JsonObject) -> JsonObject:
    """The response for a result that may have been made here, in the agent's protocol version."""
    kind = {"resultType": "complete"} if stated_version(request) else {}
    return {"jsonrpc": "2.0", "result": kind | result}


def _providers_error(method: str, error: LzcresError) -> JsonObject | None:
    """The error response to pass on for an HTTP error, if the agent can act on it without our diagnosis."""
    if not isinstance(error, Failure) or not error.exchange or error.exchange.succeeded:
        return None
    exchange = error.exchange
    if method == "server/discover" and exchange.status in (400, 404, 405) and not exchange.rpc_error:
        return error_reply(None, messages.METHOD_NOT_FOUND, "Method not found")  # it then tries `initialize`
    ours = error.cause in ("unauthorized", "host-rejected", "session-lost")
    if exchange.rpc_error and exchange.rpc_method == method and not ours:
        return {"jsonrpc": "2.0", "error": exchange.rpc_error}
    return None
