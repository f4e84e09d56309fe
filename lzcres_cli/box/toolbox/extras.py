"""The prompts and resources of many providers, as those of one server."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio

from lzcres_cli.box.toolbox.provider import ProviderClient
from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.messages import READ_RESOURCE, at
from lzcres_cli.mcp.protocol.replies import LIST_KEYS

_MAX_KNOWN = 5000


class Extras:
    """A prompt is named `<server>__<prompt>`. A resource keeps its URI, and only its provider is asked."""

    def __init__(self, clients: Callable[[], list[ProviderClient]]) -> None:
        self._clients = clients
        self._owners: dict[str, str] = {}  # the server that last gave each URI, oldest first

    def learn_links(self, server: str, result: JsonObject) -> None:
        for block in result.get("content", ()):
            if at(block, "type") == "resource_link":
                self._learn(server, block["uri"])

    async def request(self, method: str, params: JsonObject) -> JsonObject | None:
        if method in LIST_KEYS:
            return {LIST_KEYS[method]: await self._list(method)}
        if method == READ_RESOURCE:
            client = await self._owner(str(params.get("uri")))
            return await client.request(method, params) if client else None
        if method == "prompts/get":
            for client in self._clients():
                prefix = f"{client.provider.server}__"
                if str(params.get("name")).startswith(prefix):
                    return await client.request(
                        method, params | {"name": params["name"].removeprefix(prefix)}
                    )
        return None

    def _learn(self, server: str, uri: str) -> None:
        self._owners.pop(uri, None)
        self._owners[uri] = server
        if len(self._owners) > _MAX_KNOWN:
            del self._owners[next(iter(self._owners))]

    async def _list(self, method: str) -> list[JsonObject]:
        items = []
        for client, listed in (await self._lists(method)).items():
            server = client.provider.server
            for item in listed:
                if method == "resources/list":
                    self._learn(server, str(item.get("uri")))
                items.append(item | {"name": f"{server}__{item['name']}"})
        return items

    async def _lists(self, method: str) -> dict[ProviderClient, list[JsonObject]]:
        """Each provider's list. One that fails has none, since it must not hide the others'."""
        lists: dict[ProviderClient, list[Any]] = {client: [] for client in self._clients()}

        async def read(client: ProviderClient) -> None:
            with suppress(LzcresError):
                found = await client.read_list(method.removesuffix("/list"))
                lists[client] = [item for item in found if isinstance(at(item, "name"), str)]

        async with anyio.create_task_group() as tasks:
            for client in lists:
                tasks.start_soon(read, client)
        return lists

    async def _owner(self, uri: str) -> ProviderClient | None:
        if uri not in self._owners:
            await self._list("resources/list")
        if uri in self._owners:
            return next((each for each in self._clients() if each.provider.server == self._owners[uri]), None)
        matches = []
        for client, templates in (await self._lists("resources/templates/list")).items():
            starts = (str(each.get("uriTemplate")).partition("{")[0] for each in templates)
            matches += [(len(start), client) for start in starts if start and uri.startswith(start)]
        return max(matches, key=lambda match: match[0])[1] if matches else None
