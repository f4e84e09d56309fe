"""Runs one tool."""

from typing import NamedTuple

import anyio

from lzcres_cli.box.call.arguments import Given, typed_arguments
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, did_you_mean, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import nearest
from lzcres_cli.mcp.client import results
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.opening import open_session
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.protocol.fronts import is_search_front
from lzcres_cli.mcp.protocol.messages import OnProgress
from lzcres_cli.mcp.protocol.validation import describe_errors


class Outcome(NamedTuple):
    """A call that ran."""

    tool: JsonObject
    arguments: JsonObject
    version: str  # of the protocol
    result: JsonObject
    failure: Failure | None  # the result is malformed, or does not match the tool's `outputSchema`


async def call_tool(
    target: Target, name: str, given: Given, on_progress: OnProgress, meta: JsonObject | None = None
) -> Outcome:
    """Run the tool, or raise Failure. The target's timeout covers everything."""
    timeout = target.connection.timeout
    deadline = anyio.current_time() + timeout
    async with open_session(target) as session:
        tool = await session.wire.within(deadline - anyio.current_time(), _find(session, name))
        arguments = typed_arguments(name, tool["inputSchema"], given)
        with anyio.CancelScope(deadline=deadline) as scope:
            try:
                result = await session.call_tool(name, arguments, on_progress=on_progress, meta=meta)
            except results.InvalidResult as invalid:
                return Outcome(tool, arguments, session.version, invalid.result, invalid)
    if scope.cancelled_caught:
        raise results.timed_out(name, timeout)
    return Outcome(tool, arguments, session.version, result, _output_failure(tool, result))


async def find_tool(target: Target, name: str) -> JsonObject:
    """The tool's definition."""
    async with open_session(target) as session:
        return await session.wire.within(target.connection.timeout, _find(session, name))


def _output_failure(tool: JsonObject, result: JsonObject) -> Failure | None:
    schema = tool.get("outputSchema")
    if not isinstance(schema, dict) or result.get("isError"):
        return None
    if "structuredContent" not in result:
        return results.invalid(_("`structuredContent` is missing."))
    errors = describe_errors(schema, result["structuredContent"], "structuredContent")
    return results.invalid(" ".join(errors[:3])) if errors else None


async def _find(session: Session, name: str) -> JsonObject:
    target = session.wire.target
    tools = await session.list_tools()
    if all(tool["name"] != name for tool in tools) and is_search_front(tools):
        tools = await session.list_tools(whole=True)
    if tool := await session.find_tool(tools, name):
        return tool
    names = [tool["name"] for tool in tools]
    if close := nearest(name, names, 0.6):
        hint = did_you_mean(close)
    elif 0 < len(names) <= 10:
        hint = _("Available: {ids!s}.", ids=listed(names))
    else:
        hint = _("Run `lzcres probe` to list its tools.")
    raise UsageError(_("{provider!s} has no tool {tool}.", provider=target.name, tool=name), hint)
