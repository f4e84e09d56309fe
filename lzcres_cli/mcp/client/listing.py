"""Follows the pages of a list."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.failure import Failure, RpcError
from lzcres_cli.mcp.client.replies import Reply
from lzcres_cli.mcp.protocol.messages import WHOLE_LIST, at
from lzcres_cli.mcp.protocol.replies import LIST_KEYS

MAX_PAGES = 100
MAX_TOOLS = 10_000
MAX_OTHER_PAGES = 10  # a server may have any number of resources, so the rest is left unread


@dataclass(slots=True)
class Listing:
    items: list[Any] = field(default_factory=list)
    pages: list[JsonObject] = field(default_factory=list)
    empty_cursor: bool = False

    @property
    def meta(self) -> JsonObject:
        meta = self.pages[0].get("_meta") if self.pages else None
        return meta if isinstance(meta, dict) else {}

    @property
    def whole(self) -> bool:
        """Whether the server confirmed that it left no tool out."""
        return self.meta.get(WHOLE_LIST) is True


async def read_pages(kind: str, fetch_page: Callable[[str | None], Awaitable[Reply]]) -> Listing:
    """Read a whole list. `fetch_page` takes a cursor, which is None for the first page."""
    method = f"{kind}/list"
    listing = Listing()
    cursor = None
    cursors: set[str] = set()
    advice = _("Read `cursor` from the request, and leave `nextCursor` out of the last page.")
    for _page in range(MAX_PAGES if kind == "tools" else MAX_OTHER_PAGES):
        try:
            reply = await fetch_page(cursor)
            page = reply.result()
        except RpcError:
            if cursor == "":  # it was meant as the end
                return listing
            raise
        items = _items_of(reply, method)
        if cursor == "" and items == listing.pages[0][LIST_KEYS[method]]:
            return listing
        listing.items += items
        listing.pages.append(page)
        if kind == "tools" and len(listing.items) > MAX_TOOLS:
            message = _("The server lists more than {limit:d} tools.", limit=MAX_TOOLS)
            hint = _(
                "Make sure that every response ends, and keep lists small: a model must read every tool."
            )
            raise Failure("bad-response", message, hint)
        cursor = page.get("nextCursor")
        if cursor is None:
            return listing
        if cursor in cursors:
            message = _("{method} returns the same cursor again, so its pages never end.", method=method)
            raise Failure("pagination-loop", message, advice, reply.exchange)
        listing.empty_cursor |= cursor == ""
        cursors.add(cursor)
    if kind != "tools":
        return listing
    message = _("{method} has not ended after {count:d} pages.", method=method, count=MAX_PAGES)
    raise Failure("pagination-loop", message, advice, reply.exchange)


def _items_of(reply: Reply, method: str) -> list[Any]:
    page = reply.result()
    key = LIST_KEYS[method]
    items = page.get(key)
    if isinstance(items, list) and isinstance(page.get("nextCursor"), str | None):
        return items
    message = _("The result of {method} is not a list, so the official clients reject it.", method=method)
    hint = _("Return {key} as an array, even when it is empty, and `nextCursor` only as a string.", key=key)
    raise Failure("bad-tool-list", message, hint, reply.exchange)


def check_tools(tools: list[Any]) -> None:
    """Raise Failure unless each tool has what is needed to call it."""
    for index, tool in enumerate(tools):
        if not isinstance(at(tool, "name"), str) or at(tool, "inputSchema", "type") != "object":
            message = _(
                'Tool {number:d} in the list needs a `name` and an `inputSchema` of type `"object"`.',
                number=index + 1,
            )
            hint = _("Run `lzcres probe` for details.")
            raise Failure("bad-tool-list", message, hint)
