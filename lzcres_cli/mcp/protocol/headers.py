"""MCP's HTTP headers, including those that repeat parts of a message since 2026-07-28."""

import base64
import re
from typing import TypeGuard

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.messages import META, at
from lzcres_cli.mcp.protocol.schema import header_arguments

SESSION_HEADER = "Mcp-Session-Id"
VERSION_HEADER = "MCP-Protocol-Version"
ANSWERED_BY_HEADER = "Lzcres-Answered-By"  # `lzcres dev` says where a response is from: `app` or `gateway`
# The parameter that each method repeats in `Mcp-Name`.
_NAME_KEYS = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_NAME_KEYS |= dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId")


def fits_header(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and value == value.strip() and bool(re.fullmatch(r"[ -~]{1,4000}", value))


def encode(value: str | float) -> str:
    """A value as a header: in Base64 if it would not survive as it is."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if re.fullmatch(r"(?!=\?base64\?.*\?=$)[ -~]*", text) and text == text.strip():
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='surrogatepass')).decode()}?="


def stated_version(message: JsonObject) -> str | None:
    """The protocol version in a message's `_meta`. Messages before 2026-07-28 have none."""
    version = at(message, "params", "_meta", META + "protocolVersion")
    return version if isinstance(version, str) else None


class Mirror:
    """Builds a message's headers. It learns from tool lists which arguments are also sent as headers."""

    def __init__(self) -> None:
        self.tools: dict[str, JsonObject] = {}

    def learn(self, response: JsonObject) -> None:
        tools = at(response, "result", "tools")
        for tool in tools if isinstance(tools, list) else ():
            if isinstance(name := at(tool, "name"), str):
                self.tools[name] = tool

    def headers(self, message: JsonObject) -> dict[str, str]:
        if (version := stated_version(message)) is None or "method" not in message:
            return {}
        method, params = message["method"], message["params"]
        values = {VERSION_HEADER: version, "Mcp-Method": method}
        if method in _NAME_KEYS and isinstance(name := params.get(_NAME_KEYS[method]), str):
            values["Mcp-Name"] = name
            schema = at(self.tools, name, "inputSchema")
            if method == "tools/call" and isinstance(schema, dict):
                for path, header in header_arguments(schema).items():
                    values[f"Mcp-Param-{header}"] = at(params, "arguments", *path)
        return {key: encode(value) for key, value in values.items() if isinstance(value, str | int | float)}
