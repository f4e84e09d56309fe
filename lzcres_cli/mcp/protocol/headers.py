"""MCP's HTTP headers, including those that repeat parts of a message since 2026-07-28."""

import base64
import re
from collections.abc import Iterator
from typing import TypeGuard

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.net import HEADER_NAME
from lzcres_cli.formats.json_schema import SchemaPath, walk
from lzcres_cli.mcp.protocol.messages import META, at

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


def invalid_headers(root: object) -> Iterator[SchemaPath]:
    """Yield the path of each `x-mcp-header` annotation that MCP 2026-07-28 does not allow."""
    seen = set()
    for path, schema in walk(root):
        if "x-mcp-header" in schema:
            name = schema["x-mcp-header"]
            on_argument = set(path[::2]) == {"properties"}
            valid_type = schema.get("type") in ("string", "integer", "boolean")
            valid_name = isinstance(name, str) and HEADER_NAME.fullmatch(name) and name.lower() not in seen
            if not (on_argument and valid_type and valid_name):
                yield path
            seen.add(str(name).lower())


def header_arguments(root: object) -> dict[tuple[str, ...], str]:
    """Map the path of each argument that has `x-mcp-header` to its header. Empty if any is invalid."""
    if list(invalid_headers(root)):
        return {}
    return {path[1::2]: schema["x-mcp-header"] for path, schema in walk(root) if "x-mcp-header" in schema}


class Mirror:
    """Builds a message's headers. It learns from tool lists which arguments are also sent as headers."""

    def __init__(self) -> None:
        self.tools: dict[str, JsonObject] = {}

    def learn(self, tools: object) -> None:
        if isinstance(tools, list):
            self.tools |= {tool["name"]: tool for tool in tools if isinstance(at(tool, "name"), str)}

    def headers(self, message: JsonObject) -> dict[str, str]:
        version = stated_version(message)
        if version is None or "method" not in message:
            return {}
        method = message["method"]
        params = message["params"]
        values = {VERSION_HEADER: version, "Mcp-Method": method}
        if method in _NAME_KEYS and isinstance(name := params.get(_NAME_KEYS[method]), str):
            values["Mcp-Name"] = name
            schema = at(self.tools, name, "inputSchema")
            if method == "tools/call" and isinstance(schema, dict):
                for path, header in header_arguments(schema).items():
                    values[f"Mcp-Param-{header}"] = at(params, "arguments", *path)
        return {key: encode(value) for key, value in values.items() if isinstance(value, str | int | float)}
