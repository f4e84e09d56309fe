"""Tools, calls and results in the shapes of the model APIs."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol

from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.structured import is_repeated

Api = Literal["chat", "responses", "anthropic"]
MAX_RESULT = 56_000  # a sidecar shortens a result to 50,000 and adds notes; cutting that would break its JSON


class SdkObject(Protocol):
    """A tool call as the `openai` and `anthropic` packages return it."""

    def model_dump(self) -> dict[str, Any]: ...


ModelCall = Mapping[str, Any] | SdkObject


def _fields(call: ModelCall) -> Mapping[str, Any]:
    return call if isinstance(call, Mapping) else call.model_dump()


def definition(tool: JsonObject, api: Api = "chat") -> JsonObject:
    """An MCP tool as an entry in the `tools` of a model API."""
    texts = (tool.get(key) for key in ("description", "title", "name"))
    named = {"name": tool["name"], "description": next(text for text in texts if text)}
    if api == "anthropic":
        return named | {"input_schema": tool["inputSchema"]}
    function = named | {"parameters": tool["inputSchema"]}
    if api == "responses":  # strict mode would make every optional argument required
        return {"type": "function", **function, "strict": False}
    return {"type": "function", "function": function}


def read_call(call: ModelCall) -> tuple[str, object]:
    """The name and the raw arguments of a call from any of the APIs."""
    fields = _fields(call)
    if fields.get("type") == "tool_use":
        return str(fields.get("name")), fields.get("input")
    function = fields if fields.get("type") == "function_call" else fields.get("function")
    asked = function if isinstance(function, Mapping) else {}
    return str(asked.get("name")), asked.get("arguments")


def answer(call: ModelCall, text: str, failed: bool) -> JsonObject:
    """The reply to a call, in the shape of the API that made it."""
    fields = _fields(call)
    if fields.get("type") == "tool_use":
        return {"type": "tool_result", "tool_use_id": fields.get("id"), "content": text, "is_error": failed}
    if fields.get("type") == "function_call":
        return {"type": "function_call_output", "call_id": fields.get("call_id"), "output": text}
    return {"role": "tool", "tool_call_id": fields.get("id"), "content": text}


def parse_arguments(given: object) -> JsonObject:
    """APIs send JSON text; a few send the object, or nothing for a tool without arguments."""
    try:
        value = jsontext.loads(given.strip() or "{}") if isinstance(given, str) else given
        # This rejects lone surrogates, which servers fail on, and turns other objects into strings.
        value = jsontext.loads(jsontext.dumps(value, ensure_ascii=False, default=_plain).encode())
    except (ValueError, RecursionError) as error:
        raise CheckFailed(_("The arguments are not JSON: {reason!s}", reason=error)) from None
    if value is not None and not isinstance(value, Mapping):
        raise CheckFailed(_("The arguments must be a JSON object."))
    return dict(value or {})


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)


def result_text(result: dict[str, Any]) -> str:
    """A result for a model that reads only text. As in the prompt, the labels are not translated."""
    content = result["content"]
    structured = result.get("structuredContent")
    parts = [_block_text(block) for block in content]
    if structured is not None and not is_repeated(structured, content):
        parts.append(jsontext.dumps(structured, ensure_ascii=False))
    text = "\n".join(parts) or "(no output)"
    return f"Error: {text}" if result.get("isError") else text


def _block_text(block: dict[str, Any]) -> str:
    if block["type"] == "text":
        return str(block["text"])
    if block["type"] == "resource_link":
        return f"[link: {block['name']} {block['uri']}]"
    if block["type"] == "resource":
        return str(block["resource"].get("text", f"[binary resource left out: {block['resource']['uri']}]"))
    return f"[{block['type']} left out: {block['mimeType']}]"


def truncate(text: str, limit: int) -> str:
    """At most `limit` characters, with a marker that tells the model that there was more."""
    if len(text) <= limit:
        return text
    marker = f"\n[cut: {len(text)} characters in all]"
    if limit <= len(marker):
        return text[: max(limit, 0)]
    return text[: limit - len(marker)] + marker
