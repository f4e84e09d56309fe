"""Search fronts: the tools that stand in for a server's own when there are too many to list."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from lzcres_cli.core import jsontext
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.messages import at

SEARCH_TOOL = "search_tools"
READ_TOOL = "call_read_tool"
CALL_TOOL = "call_tool"
FRONT_TOOLS = (SEARCH_TOOL, READ_TOOL, CALL_TOOL)
RUNNERS = (READ_TOOL, CALL_TOOL)
MAX_NESTING = 8
_ROLES = {name.replace("_", ""): name for name in FRONT_TOOLS}


class Call(NamedTuple):
    name: str
    arguments: JsonObject


def role(name: str) -> str | None:
    """Which of the three tools this is, also as `notes__call_tool` or `callTool`."""
    own = name.removeprefix(scope(name))
    return _ROLES.get(re.sub(r"[-_\s]", "", own).casefold())


def scope(name: str) -> str:
    """What a gateway put before a tool's own name: `notes__` in `notes__call_tool`."""
    match = re.match(r"(?s).*(__|[./:])", name)
    return match[0] if match else ""


def is_search_front(definitions: Iterable[object]) -> bool:
    """Whether a list of tools is partial, because it offers to search and run tools that it omits."""
    roles = {role(str(at(each, "name"))) for each in definitions}
    return SEARCH_TOOL in roles and not roles.isdisjoint(RUNNERS)


def unwrap(arguments: JsonObject) -> Call | None:
    """The call that these arguments of `call_tool` ask for, or None if they have any other form."""
    name = arguments.get("name")
    inner = arguments.get("arguments")
    if isinstance(inner, str):  # models often encode a free-form object twice
        try:
            inner = jsontext.loads(inner or "{}")
        except ValueError:
            return None
    if arguments.keys() - {"name", "arguments"} or not isinstance(name, str):
        return None
    return Call(name, inner or {}) if isinstance(inner, dict | None) else None


def layers(name: str, arguments: JsonObject) -> list[Call]:
    """A call, then each call inside it. The last is a `call_tool` only if it is not understood."""
    calls = [Call(name, arguments)]
    while role(calls[-1].name) in RUNNERS and len(calls) <= MAX_NESTING:
        inner = unwrap(calls[-1].arguments)
        if inner is None:
            break
        calls.append(inner)
    return calls


def wrap(calls: list[Call]) -> Call:
    """The reverse of `layers`. It is built anew, so that a server reads exactly what was checked."""
    call = calls[-1]
    for runner in reversed(calls[:-1]):
        encoded = isinstance(runner.arguments.get("arguments"), str)
        arguments = jsontext.compact(call.arguments) if encoded else call.arguments
        call = Call(runner.name, {"name": call.name, "arguments": arguments})
    return call
