"""Takes a tool call to its final result, and explains a result that cannot be used."""

from collections.abc import Awaitable, Callable

import anyio

from lzcres_cli.core.i18n import _, listed, sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.failure import Failure, RpcError
from lzcres_cli.mcp.protocol.messages import METHOD_NOT_FOUND, OnProgress, at
from lzcres_cli.mcp.protocol.replies import unreadable_content

MAX_ROUNDS = 10


class InvalidResult(Failure):
    """The tool ran, but its content cannot be read. `result` is as the server sent it, not masked."""

    def __init__(self, result: JsonObject, reason: str) -> None:
        failure = invalid(reason)
        super().__init__(failure.cause, failure.message, failure.hint)
        self.result = result


async def final_result(
    send_call: Callable[[JsonObject], Awaitable[JsonObject]], params: JsonObject, tool: JsonObject | None
) -> JsonObject:
    """Call a tool, and continue the call for as long as the server returns a `requestState`."""
    for round_number in range(MAX_ROUNDS):
        try:
            result = await send_call(params)
        except RpcError as error:
            if error.code == METHOD_NOT_FOUND and at(tool, "execution", "taskSupport") == "required":
                raise _needs_task(params["name"]) from None
            raise
        if result.get("resultType") == "task":
            raise _needs_task(params["name"])
        if result.get("resultType") != "input_required":
            return _checked(result)
        if wanted := result.get("inputRequests"):
            raise _needs_input(params["name"], wanted)
        if "requestState" not in result:
            raise invalid(_("`input_required` needs `inputRequests` or `requestState`."))
        params = params | {"requestState": result["requestState"]}
        await anyio.sleep(min(0.05 * 2**round_number, 0.25))
    message = _(
        "The tool {tool} answered `input_required` {count:d} times without asking for any input.",
        tool=params["name"],
        count=MAX_ROUNDS,
    )
    hint = _("Read `requestState` from the repeated request, and return the final result.")
    raise Failure("bad-response", message, hint)


def _checked(result: JsonObject) -> JsonObject:
    mismatch = unreadable_content(result)
    if mismatch is None:
        return result
    if mismatch.path == ("content",):
        raise InvalidResult(result, _("`content` is missing or is not an array."))
    reason = _("{place} is not a valid content block.", place=".".join(mismatch.path[:2]))
    if field := ".".join(mismatch.path[2:]):
        reason = sentences(reason, _("{field} is missing or invalid.", field=field))
    raise InvalidResult(result, reason)


def invalid(reason: str) -> Failure:
    message = _("The tool ran, but its result is invalid: {reason!s}", reason=reason)
    hint = _("Return `content` as an array, and `structuredContent` that matches the tool's `outputSchema`.")
    return Failure("bad-response", message, hint)


def _needs_task(name: str) -> Failure:
    message = _("The tool {tool} runs only as an MCP task, which lzcres does not support.", tool=name)
    hint = _('Set its `execution.taskSupport` to `"optional"`, so that clients without tasks can call it.')
    return Failure("rpc-error", message, hint)


def _needs_input(name: str, requests: object) -> Failure:
    methods = [at(each, "method") for each in requests.values()] if isinstance(requests, dict) else []
    message = _(
        "The tool {tool} asks the client for input ({methods!s}), which lzcres cannot give.",
        tool=name,
        methods=listed(methods[:5]),
    )
    return Failure("rpc-error", message, _("Call it from an agent that supports these requests."))


def timed_out(name: str, seconds: float) -> Failure:
    message = _(
        "The tool {tool} did not finish within {seconds:g} s. It may still be running.",
        tool=name,
        seconds=seconds,
    )
    return Failure("no-response", message, _("If it is only slow, increase `--timeout`."))


def report_progress(params: JsonObject, callback: OnProgress) -> None:
    """Pass on a progress notification, without the fields that have the wrong type."""
    done = params.get("progress")
    total = params.get("total")
    message = params.get("message")
    if isinstance(done, int | float):
        total = total if isinstance(total, int | float) else None
        callback(done, total, message if isinstance(message, str) else None)
