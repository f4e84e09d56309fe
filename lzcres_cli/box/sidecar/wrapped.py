"""What the sources share whose tools, prompts and resources are those of another MCP server."""

from abc import abstractmethod
from contextlib import AbstractAsyncContextManager, suppress
from typing import Protocol

import anyio

from lzcres_cli.box.sidecar import results
from lzcres_cli.box.sidecar.secrets import Secrets, check_not_masked
from lzcres_cli.box.sidecar.source import Setup, SidecarSource
from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.failure import RpcError
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.protocol.messages import INTERNAL_ERROR, capability_for
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.server import RequestError
from lzcres_cli.mcp.server.source import ToolCall, no_answer, text_result
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.placeholders import USER

_GREETING_SECONDS = 2  # some clients give up on `server/discover` after three


class Upstream(Protocol):
    """One user's connection to the server."""

    async def session(self) -> Session: ...

    async def tools(self) -> list[ServedTool]: ...


class WrappedSource(SidecarSource):
    changing = True
    offers = ("prompts", "resources")

    def __init__(self, file: ServerFile, setup: Setup) -> None:
        super().__init__(file, setup)
        self._secrets = setup.secrets
        self._is_personal = file.uses(USER)
        self._instructions = file.instructions or None
        self._last_called: dict[str, Upstream] = {}  # by user

    @abstractmethod
    def _using(self, user: str) -> AbstractAsyncContextManager[Upstream]:
        """The user's connection, with the file's timeout. The text of an error that it raises is masked."""

    async def instructions(self, user: str) -> str:
        if self._instructions is None:
            return await self._greet(user, _GREETING_SECONDS)
        return self._instructions

    async def tools(self, user: str) -> list[ServedTool]:
        async with self._using(user) as upstream:
            return await upstream.tools()

    async def check(self, user: str) -> None:
        await self.tools(user)

    async def request(self, method: str, params: JsonObject, user: str) -> JsonObject | None:
        async with self._using(user) as upstream:
            session = await upstream.session()
            if not session.offers(capability_for(method)):
                return None
            try:
                return results.without_secrets(await session.request(method, params), self._secrets)
            except RpcError as error:
                failure = error
        code = failure.code if isinstance(failure.code, int) else INTERNAL_ERROR
        raise RequestError(code, self._secrets.hide(failure.message))

    async def call(self, call: ToolCall) -> JsonObject:
        check_not_masked(call.arguments)
        sent = False
        restarted = False
        try:
            async with self._using(call.user) as upstream:
                restarted = self._last_called.get(call.user, upstream) is not upstream
                self._last_called[call.user] = upstream
                sent = True
                result = await self._run(await upstream.session(), call)
        except LzcresError as error:
            unsure = results.may_have_changed() if sent and not call.tool.read_only else ""
            text = sentences(error.message, error.hint, unsure)
            self.setup.log(text)
            result = no_answer(text)
        if not restarted:
            return result
        note = _(
            "[The server was restarted before this call. Anything that earlier calls selected, opened "
            "or kept in memory is gone, so set it up again.]"
        )
        return results.with_note(result, note, essential=True)

    async def _run(self, session: Session, call: ToolCall) -> JsonObject:
        def report(done: float, total: float | None, text: str | None) -> None:
            if call.progress:
                call.progress(done, total, self._secrets.hide(text))

        on_progress = report if call.progress else None
        try:
            # `call.meta` is not passed on: like a header, it may contain the caller's credentials.
            result = await session.call_tool(call.tool.name, call.arguments, on_progress=on_progress)
        except RpcError as error:  # the tool's own answer
            result = text_result(sentences(error.message, error.hint), error=True)
        return results.passed_on(result, self._secrets)

    async def _greet(self, user: str, seconds: float) -> str:
        with suppress(LzcresError), anyio.move_on_after(seconds):  # listing the tools reports a failure
            async with self._using(user) as upstream:
                session = await upstream.session()
                text = self._secrets.hide(session.instructions)
                if self._instructions is None and not self._is_personal:
                    self._instructions = text
                return text
        return ""


async def list_tools(session: Session, secrets: Secrets) -> list[ServedTool]:
    listed = await session.list_tools() if session.offers("tools") else []
    return [ServedTool(_definition(tool, secrets)) for tool in listed]


def _definition(tool: JsonObject, secrets: Secrets) -> JsonObject:
    """Without `outputSchema`: a truncated or masked result would break it, and clients would reject it."""
    masked = {key: secrets.hide(value) for key, value in tool.items() if key != "outputSchema"}
    return masked | {"name": tool["name"]}
