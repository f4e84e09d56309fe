"""The types of MCP results, as the official SDKs enforce them.

tests/mcp/protocol/test_differential.py compares this declaration with the SDKs themselves.
"""

from collections.abc import Callable
from typing import Any

from lzcres_cli.formats.json_schema import is_number
from lzcres_cli.mcp.protocol import formats
from lzcres_cli.mcp.protocol.messages import META, TOOL_HINTS
from lzcres_cli.mcp.protocol.shapes import (
    ANY,
    PYTHON,
    PYTHON_1,
    TYPESCRIPT,
    ByClient,
    Default,
    Either,
    MapOf,
    Mismatch,
    ScalarShape,
    Shape,
    Tagged,
    mismatches,
    one_of,
)

LIST_KEYS = {
    "tools/list": "tools",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "prompts/list": "prompts",
}
_BOOLEAN_WORDS = ("0", "1", "f", "t", "n", "y", "no", "yes", "off", "on", "false", "true")


def _text(example: str, test: Callable[[str], bool]) -> ScalarShape:
    return ScalarShape(example, lambda value: isinstance(value, str) and test(value))


def _number(example: float, test: Callable[[float], bool]) -> ScalarShape:
    def converted(value: Any) -> bool:
        try:
            return test(float(value))
        except (TypeError, ValueError, OverflowError):
            return False

    return ScalarShape(example, lambda value: is_number(value) and test(value), converted)


def _is_boolean(value: object) -> bool:
    return value in (0, 1) or (isinstance(value, str) and value.lower() in _BOOLEAN_WORDS)


def _only(shape: Shape, *clients: str) -> ByClient:
    return ByClient(Default(ANY), dict.fromkeys(clients, shape))


STRING = _text("...", lambda _value: True)
BOOLEAN = ScalarShape(True, lambda value: isinstance(value, bool), _is_boolean)
OBJECT = MapOf(ANY)
# The TypeScript SDK tests some objects with `typeof`, which an array also passes.
_LOOSE_OBJECT = ByClient(OBJECT, {TYPESCRIPT: ScalarShape({}, lambda value: isinstance(value, dict | list))})
_URI = ByClient(STRING, {PYTHON_1: _text("file:///notes.md", formats.is_url)})
_BASE64 = ByClient(STRING, {TYPESCRIPT: _text("aGk=", formats.is_base64)})
_TIMESTAMP = _text("2026-01-31T08:00:00Z", formats.is_timestamp)
_TOKEN = ScalarShape("...", lambda v: isinstance(v, str) or (is_number(v) and v % 1 == 0))

_THEME = ByClient(one_of("light", "dark"), {PYTHON_1: ANY})
_ICONS = [{"src!": STRING, "mimeType": STRING, "sizes": [STRING], "theme": _THEME}]
_NAMED = {"name!": STRING, "title": STRING, "description": STRING, "icons": _ICONS, "_meta": OBJECT}
_ANNOTATED = {
    "annotations": {
        "audience": [one_of("user", "assistant")],
        "priority": _number(0.5, lambda number: 0 <= number <= 1),
        "lastModified": ByClient(STRING, {TYPESCRIPT: _TIMESTAMP, PYTHON_1: ANY}),
    },
    "_meta": OBJECT,
}
_SIZE = ByClient(_number(1024, lambda number: number % 1 == 0), {TYPESCRIPT: _number(1024, lambda _n: True)})
_RESOURCE = _NAMED | _ANNOTATED | {"uri!": _URI, "mimeType": STRING, "size": _SIZE}
_TEMPLATE = _NAMED | _ANNOTATED | {"uriTemplate!": STRING, "mimeType": STRING}
_ARGUMENT = {"name!": STRING, "title": _only(STRING, PYTHON), "description": STRING, "required": BOOLEAN}
_PROMPT = _NAMED | {"arguments": [_ARGUMENT]}

_MEDIA = _ANNOTATED | {"data!": _BASE64, "mimeType!": STRING}
_CONTENTS = {"uri!": _URI, "mimeType": STRING, "_meta": OBJECT}
_EMBEDDED = Either({"text": _CONTENTS | {"text!": STRING}, "blob": _CONTENTS | {"blob!": _BASE64}})
_BLOCK = Tagged(
    {
        "text": _ANNOTATED | {"text!": STRING},
        "image": _MEDIA,
        "audio": _MEDIA,
        "resource_link": _RESOURCE,
        "resource": _ANNOTATED | {"resource!": _EMBEDDED},
    }
)

_UNTAGGED_BLOCK = Tagged(_BLOCK.variants, tag_required=False)

_TOOL = _NAMED | {"annotations": {"title": STRING} | dict.fromkeys(TOOL_HINTS, BOOLEAN)}
_EXECUTION = {"taskSupport": one_of("optional", "required", "forbidden")}
_CALL = {"content!": ByClient([_BLOCK], {TYPESCRIPT: Default([_BLOCK])}), "isError": Default(BOOLEAN)}


def _greeting(any_object: Shape, tasks: Shape) -> dict[str, Shape]:
    capabilities = {
        "experimental": MapOf(any_object),
        "extensions": ByClient(MapOf(any_object), {PYTHON_1: ANY}),
        "logging": any_object,
        "completions": any_object,
        "prompts": {"listChanged": BOOLEAN},
        "resources": {"listChanged": BOOLEAN, "subscribe": BOOLEAN},
        "tools": {"listChanged": BOOLEAN},
        "tasks": tasks,
    }
    return {"capabilities!": capabilities, "instructions": STRING}


def _lists(result: dict[str, Shape], tool: Shape) -> dict[str, Shape]:
    items = {"tools": tool, "resources": _RESOURCE, "resourceTemplates": _TEMPLATE, "prompts": _PROMPT}
    return {
        method: result | {f"{key}!": [items[key]], "nextCursor": STRING} for method, key in LIST_KEYS.items()
    }


# Versions before 2026-07-28.
_SUBSCHEMA = ByClient(
    ScalarShape({}, lambda v: isinstance(v, dict) or _is_boolean(v)), _LOOSE_OBJECT.exceptions
)
_ROOT = {"type!": one_of("object"), "$schema": _only(STRING, PYTHON)}
_SCHEMA = ByClient(_ROOT | {"properties": MapOf(_SUBSCHEMA), "required": [STRING]}, {PYTHON_1: OBJECT})
_LEGACY_TOOL = _TOOL | {"inputSchema!": _SCHEMA, "outputSchema": _SCHEMA, "execution": _EXECUTION}
_TASKS = {"list": _LOOSE_OBJECT, "cancel": _LOOSE_OBJECT, "requests": {"tools": {"call": _LOOSE_OBJECT}}}
_SERVER = _NAMED | {
    "version!": STRING,
    "websiteUrl": STRING,
    "description": _only(STRING, TYPESCRIPT, PYTHON),
    "_meta": ANY,
}
_RESULT_META = {"progressToken": _TOKEN, f"{META}related-task": {"taskId!": STRING}}
_RESULT = {"_meta": ByClient(OBJECT, {TYPESCRIPT: _RESULT_META})}
_LEGACY = _lists(_RESULT, _LEGACY_TOOL) | {
    "initialize": _RESULT
    | _greeting(_LOOSE_OBJECT, _TASKS)
    | {"protocolVersion!": STRING, "serverInfo!": _SERVER},
    "tools/call": _RESULT | _CALL | {"structuredContent": OBJECT},
}

# 2026-07-28.
_MODERN_TOOL = _TOOL | {
    "inputSchema!": {"type!": one_of("object"), "$schema": STRING},
    "outputSchema": {"$schema": STRING},
    "execution": _only(_EXECUTION, PYTHON),
}
_RESULT_TYPE = ByClient(_text("complete", lambda _value: True), {TYPESCRIPT: one_of("complete")})
_TTL = ByClient(
    _number(0, lambda number: number >= 0 and number % 1 == 0),
    {PYTHON: _number(0, lambda number: number < 0 or number % 1 == 0)},
)
_CACHING = {"resultType": _RESULT_TYPE, "ttlMs": _TTL, "cacheScope": one_of("private", "public")}
_CACHED = {"_meta": OBJECT} | {f"{key}!": shape for key, shape in _CACHING.items()}
_MODERN = _lists(_CACHED, _MODERN_TOOL) | {
    "server/discover": {"_meta": OBJECT, "supportedVersions!": [STRING]}
    | _greeting(OBJECT, _only(_TASKS, PYTHON))
    | {key: _only(Default(shape), PYTHON) for key, shape in _CACHING.items()},
    "tools/call": _CALL
    | {
        "_meta": OBJECT,
        "resultType!": _RESULT_TYPE,
        "content!": ByClient([_BLOCK], {PYTHON: [_UNTAGGED_BLOCK]}),
    },
}


def clients(modern: bool) -> tuple[str, ...]:
    """Return the SDKs that are checked for 2026-07-28, or for the versions before it."""
    return (TYPESCRIPT, PYTHON) if modern else (TYPESCRIPT, PYTHON, PYTHON_1)


def result_mismatches(method: str, result: object, modern: bool) -> list[Mismatch]:
    """Return the fields of a result that an official SDK rejects."""
    return mismatches((_MODERN if modern else _LEGACY).get(method, ANY), result, clients(modern))


def tool_mismatches(tool: object, modern: bool) -> list[Mismatch]:
    return mismatches(_MODERN_TOOL if modern else _LEGACY_TOOL, tool, clients(modern))


def unreadable_content(result: object) -> Mismatch | None:
    """Return the first field without which the content of a tool's result cannot be read."""
    found = mismatches({"content!": [_BLOCK]}, result, [PYTHON])
    return next(
        (each for each in found if each.required and not {"annotations", "icons"} & set(each.path)), None
    )
