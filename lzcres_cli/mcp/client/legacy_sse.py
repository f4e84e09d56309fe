"""The deprecated HTTP+SSE transport, and the fallback to it."""

import math
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

import httpx2

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client import replies, responses
from lzcres_cli.mcp.client.channels import Channel, HttpChannel, Pending, Receiver, Streamable
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.replies import Reply
from lzcres_cli.mcp.client.transport import same_origin
from lzcres_cli.mcp.client.wire import Body, Wire, awaited
from lzcres_cli.mcp.protocol.headers import VERSION_HEADER, fits_header
from lzcres_cli.mcp.protocol.messages import at


class LegacySse(HttpChannel):
    """The HTTP+SSE transport of 2024-11-05: one GET stream carries every response and says where to POST."""

    def __init__(self, wire: Wire, url: httpx2.URL, receiver: Receiver) -> None:
        super().__init__(wire, url, receiver)
        self._pending = Pending()

    async def open(self) -> None:
        async with AsyncExitStack() as stack:
            body = await self.wire.send("GET", self.url, {"Accept": "text/event-stream"}, None)
            await stack.enter_async_context(await self._accepted(body))
            self._stream = body.exchange
            self.url = body.exchange.request.url
            if self._stream.streams:
                events = body.events()
                async for event in events:
                    if event.event == "endpoint":
                        self._endpoint = self._checked_endpoint(event.data.strip())
                        stack.pop_all()
                        self.wire.tasks.start_soon(self._read, body, events)
                        return
            else:
                await body.skim()
        raise responses.not_mcp(self._stream)

    def _checked_endpoint(self, address: str) -> httpx2.URL:
        with suppress(httpx2.InvalidURL, ValueError):
            endpoint = self.url.join(address)
            if same_origin(endpoint, self.url) and not endpoint.userinfo:
                return endpoint
        raise responses.foreign_sse_endpoint(self._stream, address)

    async def _read(self, body: Body, events: AsyncIterator[httpx2.ServerSentEvent]) -> None:
        ending = None
        async with body:
            try:
                with self._reading:
                    async for event in events:
                        if reply := await self._reply_in(event, self._stream):
                            self._pending.deliver(reply, any_id=self.wire.strict)
            except Failure as failure:
                ending = failure
            self.closed = True
            self._pending.fail_all(ending or replies.missing(self._stream))

    async def _post(self, message: JsonObject, headers: Mapping[str, str]) -> Body:
        body = await self.wire.send("POST", self._endpoint, {**self.headers, **headers}, message)
        exchange = body.exchange
        if exchange.status in (404, 405) or (exchange.succeeded and exchange.is_page):
            await body.skim()
            raise responses.unrouted_sse_endpoint(exchange)
        return await self._accepted(body)

    async def request(self, message: JsonObject, headers: Mapping[str, str]) -> Reply:
        method = message["method"]
        self._stream.rpc_method = method
        was_closed = self.closed
        with self._pending.expecting(message) as response:
            await self.notify(message, headers)
            awaited.set(self._stream)
            if was_closed:
                raise replies.missing(self._stream)
            reply = await response()
        reply = reply._replace(exchange=replace(self._stream, rpc_method=method))
        return replies.checked(self.wire, message, reply)


async def open_channel(
    wire: Wire, url: httpx2.URL, receiver: Receiver, initialize: JsonObject, try_sse: bool = True
) -> tuple[Channel, Reply]:
    """Send `initialize` over Streamable HTTP or, if the server does not serve that, over legacy SSE."""
    channel: Channel = Streamable(wire, url, receiver)
    try:
        reply = await channel.request(initialize, {})
    except Failure as failure:
        if not try_sse:
            raise
        channel = await _fall_back(LegacySse(wire, url, receiver), failure)
        try:
            reply = await channel.request(initialize, {})
        except BaseException:
            channel.close()
            raise
    version = at(reply.message, "result", "protocolVersion")
    if fits_header(version):
        channel.headers[VERSION_HEADER] = version
    return channel, reply


async def _fall_back(channel: LegacySse, first: Failure) -> LegacySse:
    """Open the legacy stream, or raise the more informative of the two failures."""
    wire = channel.wire
    exchange = first.exchange
    if exchange is None:
        raise first
    no_post = exchange.status in (404, 405) and first.cause == "rpc-error"
    unserved = first.cause == "not-found" or (first.cause == "not-mcp" and exchange.streams)
    if not (unserved or no_post or (exchange.status == 400 and first.cause != "host-rejected")):
        raise first
    try:
        await wire.within(math.inf if unserved else wire.short_wait, channel.open())
    except Failure as second:
        informative = ("no-response", "stream-stalled", "host-rejected", "unauthorized", "login-required")
        if second.cause == "sse-endpoint" or (unserved and second.cause in informative):
            raise
        raise first from None
    return channel
