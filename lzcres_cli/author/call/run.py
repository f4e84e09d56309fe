"""Runs one tool."""

from pathlib import Path
from typing import NamedTuple

import anyio

from lzcres_cli.author.call.arguments import Given, typed_arguments
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _, did_you_mean, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import nearest
from lzcres_cli.lint.rules.tool import replies
from lzcres_cli.mcp.client import listing, results
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.opening import open_session
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.target import Target, current_project
from lzcres_cli.mcp.protocol.fronts import is_search_front
from lzcres_cli.mcp.protocol.messages import OnProgress
from lzcres_cli.mcp.protocol.validation import describe_errors, schema_errors


class Outcome(NamedTuple):
    """A result with secrets masked, and what is wrong with it."""

    result: JsonObject
    failure: Failure | None  # it is malformed, or does not match the tool's `outputSchema`
    findings: list[Finding]  # some clients reject it


async def call_tool(
    target: Target, name: str, given: Given, on_progress: OnProgress, meta: JsonObject | None = None
) -> Outcome:
    """Run the tool, or raise Failure. The target's timeout covers everything."""
    mask, timeout = target.connection.mask, target.connection.timeout
    deadline = anyio.current_time() + timeout

    def report(done: float, total: float | None, message: str | None) -> None:
        on_progress(done, total, mask(message))

    async with open_session(target) as session:
        tool = await session.wire.within(deadline - anyio.current_time(), _find(session, name))
        arguments = typed_arguments(name, mask(tool["inputSchema"]), given)
        with anyio.CancelScope(deadline=deadline) as scope:
            try:
                result = await session.call_tool(name, arguments, on_progress=report, meta=meta)
            except results.InvalidResult as invalid:
                return Outcome(mask(invalid.result), invalid, [])
    if scope.cancelled_caught:
        raise results.timed_out(name, timeout)
    if failure := _output_failure(tool, result, target):
        return Outcome(mask(result), failure, [])
    findings = replies.check_call(target.name, result, tool, session.version)
    if findings and mask(result) != result:  # the messages quote values, which must be masked first
        findings = replies.check_call(target.name, mask(result), mask(tool), session.version)
    findings = [*replies.check_arguments(target.name, mask(tool), arguments), *findings]
    return Outcome(mask(result), None, _without_ignored(findings, target))


async def find_tool(target: Target, name: str) -> JsonObject:
    """The tool's definition, with secrets masked."""
    async with open_session(target) as session:
        tool = await session.wire.within(target.connection.timeout, _find(session, name))
    return target.connection.mask(tool)


def _output_failure(tool: JsonObject, result: JsonObject, target: Target) -> Failure | None:
    schema, key, mask = tool.get("outputSchema"), "structuredContent", target.connection.mask
    if not isinstance(schema, dict) or result.get("isError"):
        return None
    if key not in result:
        return results.invalid(_("`structuredContent` is missing."))
    if schema_errors(schema, result[key]):  # masking could change the verdict
        return results.invalid(" ".join(describe_errors(mask(schema), mask(result[key]), key)[:3]))
    return None


def _without_ignored(findings: list[Finding], target: Target) -> list[Finding]:
    if not findings:
        return []
    from lzcres_cli.lint.ignores import drop_ignored  # slow to import

    providers = project.providers if (project := current_project(target.package)) else []
    source = next((each.document.source for each in providers if each.id == target.id), None)
    return drop_ignored(findings, Path(), provider=source)


async def _find(session: Session, name: str) -> JsonObject:
    target = session.wire.target
    tools = await session.list_tools()
    if all(tool["name"] != name for tool in tools) and is_search_front(tools):
        tools = await session.list_tools(whole=True)
    if tool := await listing.find_tool(session, tools, name):
        return tool
    names = [target.connection.mask(tool["name"]) for tool in tools]
    if close := nearest(name, names, 0.6):
        hint = did_you_mean(close)
    elif 0 < len(names) <= 10:
        hint = _("Available: {ids!s}.", ids=listed(names))
    else:
        hint = _("Run `lzcres probe` to list its tools.")
    raise UsageError(_("{provider!s} has no tool {tool}.", provider=target.name, tool=name), hint)
