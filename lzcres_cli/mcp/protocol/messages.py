"""JSON-RPC messages as plain dicts, so that fields of any protocol version pass unchanged."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from lzcres_cli.core import jsontext
from lzcres_cli.core.jsontext import JsonObject

Deliver = Callable[[JsonObject], None]
OnProgress = Callable[[float, float | None, str | None], None]  # done, total, message
Quirk = Literal["member", "null-cursor", "bom", "surrogate"]

LEGACY_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")  # opened with `initialize`
MODERN_VERSION = "2026-07-28"
META = "io.modelcontextprotocol/"
TOOL_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
INITIALIZED = "notifications/initialized"
READ_RESOURCE = "resources/read"
HEALTH = "lzcres/health"  # a method, and the experimental capability that offers it
STANDBY_TOOL = "why_unavailable"  # all that a sidecar lists if it could not start
WHOLE_LIST = "lzcres/whole-list"  # in the `_meta` of `tools/list`: asks for every tool, and confirms it
ABSENT = "lzcres/absent"  # beside it: the operations that are off or were skipped
SEARCH_INDEX = "lzcres/search"  # beside it, if a model has to search: what the search knows about the tools
TRUNCATED = "lzcres/truncated"  # in a result's `_meta`
UNREACHABLE = "lzcres/unreachable"  # in the `_meta` of an error that is not the tool's own answer

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
URL_REQUIRED = -32042


def parse(data: str | bytes) -> JsonObject | None:
    """None for JSON that is not one message. Raises ValueError for anything that is not JSON."""
    message = jsontext.loads(data)
    if not isinstance(message, dict) or not isinstance(message.get("id"), str | int | float | None):
        return None
    if "method" in message:
        valid = isinstance(message["method"], str)
    else:
        valid = "result" in message or "error" in message
    return message if valid and message.get("jsonrpc") == "2.0" else None


def capability_for(method: str) -> str:
    """The capability that a server needs for a request about prompts or resources."""
    kind = method.partition("/")[0]
    return "completions" if kind == "completion" else kind


def is_request(message: JsonObject) -> bool:
    return "method" in message and message.get("id") is not None


def at(value: Any, *keys: str) -> Any:
    """The value under these keys, or None if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def notification(method: str, params: JsonObject | None = None) -> JsonObject:
    message: JsonObject = {"jsonrpc": "2.0", "method": method}
    if params:
        message["params"] = params
    return message


def missing_from_initialize(result: Mapping[str, object]) -> list[str]:
    """The required fields that a result of `initialize` lacks."""
    types = {"serverInfo.name": str, "serverInfo.version": str, "capabilities": dict}
    return [path for path, kind in types.items() if not isinstance(at(result, *path.split(".")), kind)]


def quirks(body: bytes, response: JsonObject) -> Iterator[Quirk]:
    """What some SDKs reject in a response that has a result. `body` is the start of its raw JSON."""
    if response.keys() - {"jsonrpc", "id", "result"}:
        yield "member"
    if response["result"].get("nextCursor", "") is None:
        yield "null-cursor"
    if body.startswith(b"\xef\xbb\xbf"):
        yield "bom"
    try:
        json.dumps(response, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        yield "surrogate"


def default_response(request: JsonObject, capabilities: Mapping[str, object]) -> JsonObject:
    """The response to a server's request from a client that has no roots and no user to ask."""
    results: dict[str, JsonObject] = {"ping": {}}
    if "roots" in capabilities:
        results["roots/list"] = {"roots": []}
    if "elicitation" in capabilities:
        results["elicitation/create"] = {"action": "cancel"}
    if request["method"] not in results:
        return error_reply(request["id"], METHOD_NOT_FOUND, "Method not found")
    return {"jsonrpc": "2.0", "id": request["id"], "result": results[request["method"]]}


def error_reply(request_id: object, code: int, text: str) -> JsonObject:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text}}
