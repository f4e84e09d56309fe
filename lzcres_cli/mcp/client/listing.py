"""Follows the pages of a list."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import quoted
from lzcres_cli.mcp.client.failure import Failure, RpcError
from lzcres_cli.mcp.protocol.messages import WHOLE_LIST, at
from lzcres_cli.mcp.protocol.replies import LIST_KEYS

if TYPE_CHECKING:
    from lzcres_cli.mcp.client.session import Session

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


async def read_list(
    session: "Session", kind: str, request: JsonObject | None = None, *, whole: bool = False
) -> Listing:
    """All `tools`, `resources`, `resources/templates` or `prompts`, as the server sent them.

    `request` replaces the usual request for the first page.
    """
    listing, cursors, first = Listing(), set[str](), None
    params: JsonObject = {"_meta": {WHOLE_LIST: True}} if whole else {}
    key = LIST_KEYS[f"{kind}/list"]
    for _page in range(MAX_PAGES if kind == "tools" else MAX_OTHER_PAGES):
        try:
            reply = await session.send(request or session.new_request(f"{kind}/list", params))
            page = reply.result()
        except RpcError:
            if params.get("cursor") == "":  # it was meant as the end
                return listing
            raise
        items, cursor = page.get(key), page.get("nextCursor")
        if not isinstance(items, list) or not isinstance(cursor, str | None):
            message = _("The result of {method} is not a list, so the official clients reject it.")
            hint = _("Return {key} as an array, even when it is empty, and `nextCursor` only as a string.")
            message, hint = message.format(method=quoted(f"{kind}/list")), hint.format(key=quoted(key))
            raise Failure("bad-tool-list", message, hint, reply.exchange)
        if params.get("cursor") == "" and items == first:
            return listing
        first = items if first is None else first
        listing.items += items
        listing.pages.append(page)
        if kind == "tools" and len(listing.items) > MAX_TOOLS:
            message = _("The server lists more than {limit:d} tools.", limit=MAX_TOOLS)
            hint = _(
                "Make sure that every response ends, and keep lists small: a model must read every tool."
            )
            raise Failure("bad-response", message, hint)
        if cursor is None:
            return listing
        if cursor in cursors:
            message = _("{method} returns the same cursor again, so its pages never end.")
            break
        listing.empty_cursor |= cursor == ""
        cursors.add(cursor)
        request, params = None, {"cursor": cursor}
    else:
        if kind != "tools":
            return listing
        message = _("{method} has not ended after {count} pages.")
    hint = _("Read `cursor` from the request, and leave `nextCursor` out of the last page.")
    message = message.format(method=quoted(f"{kind}/list"), count=MAX_PAGES)
    raise Failure("pagination-loop", message, hint, reply.exchange)


async def find_tool(session: "Session", tools: Sequence[JsonObject], name: str) -> JsonObject | None:
    """The tool of this name. A server that is past its tool budget lists only a tool to search for it."""
    by_name = {tool["name"]: tool for tool in tools}
    searches = "call_tool" in by_name and at(by_name, "search_tools", "annotations", "readOnlyHint") is True
    if name in by_name or not searches:
        return by_name.get(name)
    timeout = session.wire.target.connection.timeout
    result = await session.call_tool("search_tools", {"query": name}, timeout=timeout)
    found = at(result, "structuredContent", "tools")
    usable = (
        (tool for tool in found if isinstance(at(tool, "inputSchema"), dict))
        if isinstance(found, list)
        else ()
    )
    return next((tool for tool in usable if tool.get("name") == name), None)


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
