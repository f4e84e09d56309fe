"""Follows changes to a server's lists."""

from typing import TYPE_CHECKING

import anyio

from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.protocol.messages import at

if TYPE_CHECKING:
    from lzcres_cli.mcp.client.session import Session

_LISTS = ("tools", "prompts", "resources")


def changing_lists(greeting: JsonObject) -> list[str]:
    """The lists whose changes the server announces."""
    return [kind for kind in _LISTS if at(greeting, "capabilities", kind, "listChanged")]


async def subscribe(session: "Session") -> None:
    """Keep a 2026-07-28 subscription to those changes open, unless the server rejects it."""
    wanted = {f"{kind}ListChanged": True for kind in changing_lists(session.greeting)}
    while wanted:
        try:
            await session.request("subscriptions/listen", {"notifications": wanted})
        except LzcresError as error:
            if isinstance(error, Failure) and error.cause == "rpc-error":
                return
        await anyio.sleep(5)
