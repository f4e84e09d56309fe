"""A REST API as a source of tools."""

import asyncio
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from lzcres_cli.box.sidecar import results
from lzcres_cli.box.sidecar.definitions import served_tool
from lzcres_cli.box.sidecar.routes import Routes
from lzcres_cli.box.sidecar.token import Token, check_not_masked, token_problems
from lzcres_cli.core.errors import CheckFailed, LzcresError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.messages import UNREACHABLE
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import ToolCall, ToolSource, text_result
from lzcres_cli.project.server_file import ServerFile

if TYPE_CHECKING:
    import httpx2

DEFAULT_TIMEOUT = 60
_HEALTH_SECONDS = 5


class RestSource(ToolSource):
    """httpx2 and jsonschema are imported by the first call, because most sessions only list the tools."""

    reports_health = True

    def __init__(self, file: ServerFile, api: str, token: Token, log: Callable[[str], None]) -> None:
        super().__init__()
        self.name = file.text("name") or self.name
        self.groups = file.mapping("groups")
        self._api = api
        self._host = urlsplit(api).netloc
        self._token = token
        self._token_problems = token_problems(file, token)
        self._log = log
        self._instructions = file.text("instructions")
        self._timeout = file.number("timeout", DEFAULT_TIMEOUT)
        self._charset = file.charset
        self._all = file.operations
        self._excluded = [*file.excluded, *file.recorded_routes]
        self._operations = {each.name: each for each in self._all if each.enabled}
        definitions = file.definitions
        self._tools = [served_tool(each, definitions) for each in self._operations.values()]
        self._auth = [
            (c.place, c.name, c.value) for c in file.credentials if token or "{token}" not in c.value
        ]
        self._transport: httpx2.AsyncHTTPTransport | None = None

    async def instructions(self, user: str) -> str:
        return self._instructions

    async def tools(self, user: str) -> Sequence[ServedTool]:
        return self._tools

    async def health(self, user: str) -> Sequence[LzcresError]:
        """Connect to the API, but send nothing: any request could have an effect."""
        import httpx2

        url = urlsplit(self._api)
        tls = httpx2.create_ssl_context() if url.scheme == "https" else None
        try:
            async with asyncio.timeout(_HEALTH_SECONDS):
                port = url.port or (443 if tls else 80)
                _reader, writer = await asyncio.open_connection(url.hostname, port, ssl=tls)
        except OSError as error:
            return [*self._token_problems, self._cannot_connect(error)]
        writer.transport.abort()
        return self._token_problems

    async def call(self, call: ToolCall) -> JsonObject:
        import httpx2

        from lzcres_cli.box.sidecar.arguments import InvalidArguments, checked_arguments
        from lzcres_cli.box.sidecar.request import Pairs, build_request
        from lzcres_cli.box.sidecar.response import api_result

        auth: dict[str, Pairs] = {"header": [], "query": []}
        for place, name, value in self._auth:
            auth[place].append((name, self._token.fill(value, call.user)))
        operation = self._operations[call.tool.name]
        check_not_masked(call.arguments)
        try:
            values = checked_arguments(operation, call.tool.definition["inputSchema"], call.arguments)
            request = build_request(self._api, operation, values, auth, self._routes)
        except InvalidArguments as error:
            return text_result(self._token.hide(f"{error.message} {error.hint}".strip()), error=True)
        except (ValueError, RecursionError, httpx2.InvalidURL):
            message = _("An argument is too long, or contains an invalid character or number.")
            return text_result(message, error=True)
        try:
            response, body = await self._send(request, operation.read_only)
        except CheckFailed as error:
            text = f"{error.message} {error.hint}".strip()
            self._log(text)
            return results.no_answer(text)
        result = api_result(operation, response, body, self._charset, self._token)
        if self._token_problems and response.status_code in (401, 403):
            result = results.with_note(result, self._token_problems[0].message, essential=False)
            return results.marked(result, UNREACHABLE)
        return result

    async def close(self) -> None:
        if self._transport:
            await self._transport.aclose()

    @cached_property
    def _routes(self) -> Routes:
        return Routes(self._all, self._excluded)

    async def _send(self, request: "httpx2.Request", read_only: bool) -> tuple["httpx2.Response", bytes]:
        import httpx2

        # A bare transport keeps no cookies, follows no redirects and uses no proxy. With no limit on
        # connections, a slow call never makes another wait.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=10, keepalive_expiry=1.5)
        self._transport = self._transport or httpx2.AsyncHTTPTransport(limits=limits)
        unsure = "" if read_only else results.may_have_changed()
        try:
            async with asyncio.timeout(self._timeout):
                response = await self._transport.handle_async_request(request)
                return response, await _read(response)
        except TimeoutError:
            message = _(
                "The API at {host!s} did not finish responding within {seconds!s} s.",
                host=self._host,
                seconds=f"{self._timeout:g}",
            )
            raise CheckFailed(message, unsure) from None
        except httpx2.ConnectError as error:
            raise self._cannot_connect(error) from None
        except httpx2.HTTPError:  # its text may quote the request
            message = _(
                "The API at {host!s} closed the connection or sent an invalid response.", host=self._host
            )
            raise CheckFailed(message, unsure) from None

    def _cannot_connect(self, error: Exception) -> CheckFailed:
        reason = self._token.hide(str(error)).rstrip(".") or _("no answer")
        message = _("Cannot connect to the API at {host!s}: {reason!s}.", host=self._host, reason=reason)
        return CheckFailed(message, _("The app may still be starting. If not, check `api`."))


async def _read(response: "httpx2.Response") -> bytes:
    """The body, up to one byte past its limit."""
    from lzcres_cli.box.sidecar.response import body_limit

    body = bytearray()
    limit = body_limit(response)
    try:
        async for chunk in response.aiter_bytes():
            body += chunk[: limit + 1 - len(body)]
            if len(body) > limit:
                break
    finally:
        await response.aclose()
    return bytes(body)
