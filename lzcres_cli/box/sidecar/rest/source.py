"""Lists the operations of a REST API as tools."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import anyio

from lzcres_cli.box.sidecar.rest.definitions import absent_operations, served_tool
from lzcres_cli.box.sidecar.rest.service import Service
from lzcres_cli.box.sidecar.source import Backend, Setup, SidecarSource
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.messages import READ_RESOURCE
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import ToolCall
from lzcres_cli.project.server_file.rest import RestFile

if TYPE_CHECKING:
    from lzcres_cli.box.sidecar.rest.caller import Caller


_SWEEP_SECONDS = 60


class RestSource(SidecarSource):
    offers = ("resources",)

    def __init__(self, file: RestFile, setup: Setup) -> None:
        super().__init__(file, setup)
        self.groups = file.groups
        self._instructions = file.instructions
        self._operations = {each.name: each for each in file.operations if each.enabled}
        definitions = file.definitions
        self._tools = [served_tool(each, definitions) for each in self._operations.values()]
        self.absent = absent_operations(file)
        self._service = Service(
            backend=Backend.of(file, setup),
            charset=file.charset,
            secrets=file.secrets,
            operations=file.operations,
            excluded=file.excluded + file.recorded_routes,
        )
        self._caller: Caller | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._expire_links)
            try:
                yield
            finally:
                tasks.cancel_scope.cancel()
                if self._caller:
                    await self._caller.close()

    async def _expire_links(self) -> None:
        while True:
            await anyio.sleep(_SWEEP_SECONDS)
            if self._caller:
                self._caller.links.expire()

    async def instructions(self, user: str) -> str:
        return self._instructions

    async def tools(self, user: str) -> Sequence[ServedTool]:
        return self._tools

    async def check(self, user: str) -> None:
        await self._connected().check(user)

    async def request(self, method: str, params: JsonObject, user: str) -> JsonObject | None:
        if method != READ_RESOURCE or self._caller is None:
            return None
        return self._caller.links.read(user, str(params.get("uri")))

    async def call(self, call: ToolCall) -> JsonObject:
        return await self._connected().call(self._operations[call.tool.name], call)

    def _connected(self) -> "Caller":
        # httpx2 is slow to import, and most sessions only list the tools.
        from lzcres_cli.box.sidecar.rest.caller import Caller

        if self._caller is None:
            self._caller = Caller(self._service, self.setup, self.missing_secrets)
        return self._caller
