"""Lists the operations of a REST API as tools."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from lzcres_cli.box.sidecar.authenticator import Authenticator
from lzcres_cli.box.sidecar.rest.definitions import served_tool
from lzcres_cli.box.sidecar.rest.service import Service
from lzcres_cli.box.sidecar.source import Setup, SidecarSource
from lzcres_cli.core.errors import LzcresError, UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import ToolCall
from lzcres_cli.project.server_file.rest import RestFile, api_url_hint, is_api_url

if TYPE_CHECKING:
    from lzcres_cli.box.sidecar.rest.caller import Caller


class RestSource(SidecarSource):
    def __init__(self, file: RestFile, setup: Setup) -> None:
        super().__init__(file, setup)
        if setup.api is not None and not is_api_url(setup.api):
            raise UsageError(_("The value of `--api` is not a valid base URL."), api_url_hint())
        self.groups = file.groups
        self._instructions = file.instructions
        self._operations = {each.name: each for each in file.operations if each.enabled}
        definitions = file.definitions
        self._tools = [served_tool(each, definitions) for each in self._operations.values()]
        self._service = Service(
            url=setup.api or file.api,
            timeout=file.timeout,
            charset=file.charset,
            authenticator=Authenticator(file.auth, setup.secrets),
            operations=file.operations,
            excluded=file.excluded + file.recorded_routes,
        )
        self._caller: Caller | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            if self._caller:
                await self._caller.api.close()

    async def instructions(self, user: str) -> str:
        return self._instructions

    async def tools(self, user: str) -> Sequence[ServedTool]:
        return self._tools

    async def health(self, user: str) -> Sequence[LzcresError]:
        try:
            await self._connected().api.check_connection()
        except LzcresError as error:
            return [*self.missing_secrets, error]
        return self.missing_secrets

    async def call(self, call: ToolCall) -> JsonObject:
        return await self._connected().call(self._operations[call.tool.name], call)

    def _connected(self) -> "Caller":
        # httpx2 is slow to import, and most sessions only list the tools.
        from lzcres_cli.box.sidecar.rest.caller import Caller

        if self._caller is None:
            self._caller = Caller(self._service, self.setup, self.missing_secrets)
        return self._caller
