"""Runs one tool."""

import base64
from typing import NamedTuple

import anyio

from lzcres_cli.box.call.arguments import Given, typed_arguments
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _, did_you_mean, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.json_schema import properties_of
from lzcres_cli.mcp.client import results
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.opening import open_session
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.protocol.files import AS_FILE
from lzcres_cli.mcp.protocol.fronts import is_search_front
from lzcres_cli.mcp.protocol.messages import READ_RESOURCE, STANDBY_TOOL, TRUNCATED, OnProgress, at
from lzcres_cli.mcp.protocol.validation import describe_errors
from lzcres_cli.project.server_file import FIELDS_ARGUMENT


class Outcome(NamedTuple):
    """A call that ran."""

    tool: JsonObject
    arguments: JsonObject
    version: str  # of the protocol
    result: JsonObject
    failure: Failure | None  # the result is malformed, or does not match the tool's `outputSchema`
    file: bytes | None = None  # the reply, if it was asked for as a file


async def call_tool(
    target: Target,
    name: str,
    given: Given,
    on_progress: OnProgress,
    meta: JsonObject | None = None,
    as_file: bool = False,
) -> Outcome:
    """Run the tool, or raise Failure. The target's timeout covers everything."""
    timeout = target.connection.timeout
    deadline = anyio.current_time() + timeout
    async with open_session(target) as session:
        tool = await session.wire.within(deadline - anyio.current_time(), _find(session, name))
        arguments = typed_arguments(name, _with_fields(tool["inputSchema"], given), given)
        if as_file:
            meta = {**(meta or {}), AS_FILE: True}
        file = None
        with anyio.CancelScope(deadline=deadline) as scope:
            try:
                result = await session.call_tool(name, arguments, on_progress=on_progress, meta=meta)
            except results.InvalidResult as invalid:
                return Outcome(tool, arguments, session.version, invalid.result, invalid)
            if as_file and not result.get("isError"):
                file = await _file_in(session, result)
    if scope.cancelled_caught:
        raise results.timed_out(name, timeout)
    return Outcome(tool, arguments, session.version, result, _output_failure(tool, result), file)


def _with_fields(schema: JsonObject, given: Given) -> JsonObject:
    """A sidecar takes `_fields` on any REST tool, but lists it only on those that leave fields out."""
    if FIELDS_ARGUMENT not in given.pairs:
        return schema
    paths = {"type": "array", "items": {"type": "string"}}
    return schema | {"properties": {FIELDS_ARGUMENT: paths} | properties_of(schema)}


async def _file_in(session: Session, result: JsonObject) -> bytes:
    """The one file that a result has or links to, or else its text."""
    blocks = result["content"]
    files = [block.get("resource", block) for block in blocks if block["type"] != "text"]
    if len(files) == 1 and files[0].get("type") == "resource_link":
        contents = (await session.request(READ_RESOURCE, {"uri": files[0]["uri"]})).get("contents")
        files = contents if isinstance(contents, list) and contents else [{}]
    if len(files) > 1:
        message = _("The tool ran, but returned {count:d} files, and `-o` saves one.", count=len(files))
        raise CheckFailed(message, _("Use `--format json` instead."))
    if not files and at(result, "_meta", TRUNCATED):
        raise CheckFailed(_("The tool ran, but its reply was truncated, so it was not saved."))
    if not files:
        return "\n".join(block["text"] for block in blocks).encode(errors="replace")
    if isinstance(text := at(files[0], "text"), str):
        return text.encode(errors="replace")
    try:
        return base64.b64decode(at(files[0], "data") or at(files[0], "blob"))
    except (TypeError, ValueError):
        raise results.invalid(_("The file has no valid content.")) from None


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
    if names == [STANDBY_TOOL] and (problems := await session.health()):
        raise CheckFailed(problems[0].message, problems[0].hint)
    if close := nearest(name, names, 0.6):
        hint = did_you_mean(close)
    elif 0 < len(names) <= 10:
        hint = _("Available: {ids!s}.", ids=listed(names))
    else:
        hint = _("Run `lzcres probe` to list its tools.")
    raise UsageError(_("{provider!s} has no tool {tool}.", provider=target.name, tool=name), hint)
