"""Passes calls on to an app's own MCP server, with the app's credentials. Each user has a session."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio
import httpx2

from lzcres_cli.box.sidecar.api import Api, Reply, read_reply
from lzcres_cli.box.sidecar.authenticator import Authenticator, Identity
from lzcres_cli.box.sidecar.body import Body, make_request
from lzcres_cli.box.sidecar.secrets import Secrets
from lzcres_cli.box.sidecar.source import Backend, Setup
from lzcres_cli.box.sidecar.wrapped import WrappedSource, list_tools
from lzcres_cli.core.errors import CheckFailed, LzcresError
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.opening import start_session
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.target import make_target
from lzcres_cli.mcp.client.transport import OtherOrigin, same_origin
from lzcres_cli.mcp.client.wire import Wire, background
from lzcres_cli.mcp.protocol.files import too_large
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.project.server_file.proxy import ProxyFile

_RELIST_SECONDS = 60  # many servers cannot announce a change
_NOT_COPIED = ("accept-encoding", "cookie", "user-agent")
_ABOUT_THE_BYTES = ("content-encoding", "content-length", "transfer-encoding")


class ProxySource(WrappedSource):
    def __init__(self, file: ProxyFile, setup: Setup) -> None:
        super().__init__(file, setup)
        self._api = Api(Backend.of(file, setup), setup.host)
        self._authenticator = Authenticator(self._api, "", setup.secrets, file.secrets)
        self._links: dict[str, _Link] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with background() as self._tasks:
            try:
                yield
            finally:
                for link in self._links.values():
                    await link.wire.close()
                await self._api.close()

    @asynccontextmanager
    async def _using(self, user: str) -> AsyncIterator["_Link"]:
        if user not in self._links:
            self._links[user] = _Link(self._wire(user), self._secrets, lambda: self.on_change(user))
        seconds = self._api.backend.timeout
        try:
            with anyio.fail_after(seconds):
                await self._links[user].session()
                yield self._links[user]
        except TimeoutError:
            message = _("The server did not respond within {seconds!s} s.", seconds=f"{seconds:g}")
            raise CheckFailed(message) from None
        except LzcresError as error:
            raise CheckFailed(*self._secrets.hide(self._explained(error))) from None

    def _wire(self, user: str) -> Wire:
        target = make_target("", "default", "", Connection(url=self._api.backend.url))
        wire = Wire(target, self._tasks)
        transport = _Authenticated(self._api, self._authenticator, user)
        wire.http = httpx2.AsyncClient(transport=transport, timeout=None, trust_env=False)
        return wire

    def _explained(self, error: LzcresError) -> list[str]:
        """The message and the hint. The client's own hints are about tickets and flags."""
        if not isinstance(error, Failure):
            return [error.message, error.hint]
        if error.cause not in ("unauthorized", "login-required"):
            return [error.message, _("Check `mcp` in the server file, and the app's log.")]
        missing = (each.message for each in self.missing_secrets)
        return [sentences(*missing, self._authenticator.advice()), ""]


class _Link:
    """One user's session, which is opened when it is first needed."""

    def __init__(self, wire: Wire, secrets: Secrets, on_change: Callable[[], None]) -> None:
        self.wire = wire
        self._secrets = secrets
        self._on_change = on_change
        self._opening = anyio.Lock()
        self._session: Session | None = None
        self._tools: list[ServedTool] = []
        self._fresh_until = 0.0

    async def session(self) -> Session:
        async with self._opening:
            if self._session is None:
                self._session = await start_session(self.wire)
                self._session.on_message = self._receive
                self._session.listen()
            return self._session

    async def tools(self) -> list[ServedTool]:
        if time.monotonic() >= self._fresh_until:
            tools = await list_tools(await self.session(), self._secrets)
            self._fresh_until = time.monotonic() + _RELIST_SECONDS
            if [each.definition for each in tools] != [each.definition for each in self._tools]:
                self._tools = tools
        return self._tools

    def _receive(self, message: JsonObject) -> None:
        if message.get("method") == "notifications/tools/list_changed":
            self._fresh_until = 0.0
            self._on_change()


class _Authenticated(httpx2.AsyncBaseTransport):
    """Adds the credentials below the MCP client, so that it never has them."""

    def __init__(self, api: Api, authenticator: Authenticator, user: str) -> None:
        self._api = api
        self._authenticator = authenticator
        self._user = user

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if not same_origin(request.url, httpx2.URL(self._api.backend.url)):
            raise OtherOrigin(str(request.url.copy_with(query=None)))
        body = Body({}, {"content": await request.aread()})
        headers = {name: value for name, value in request.headers.items() if name not in _NOT_COPIED}

        async def attempt(identity: Identity) -> Reply:
            sent = make_request(request.method, str(request.url), headers, body, identity.auth)
            response = await self._api.open(sent)
            return Reply(response, b"") if _is_stream(response) else await read_reply(response)

        response, content, is_whole = await self._authenticator.send(self._user, attempt)
        if _is_stream(response):
            return response
        if not is_whole:
            raise CheckFailed(too_large())
        kept = [pair for pair in response.headers.multi_items() if pair[0] not in _ABOUT_THE_BYTES]
        return httpx2.Response(response.status_code, headers=kept, stream=httpx2.ByteStream(content))


def _is_stream(response: httpx2.Response) -> bool:
    return response.is_success and response.headers.get("Content-Type", "").startswith("text/event-stream")
