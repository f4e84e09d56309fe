"""Rewrites tools and results from any protocol version for the version that a client speaks."""

from lzcres_cli.core import jsontext
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.messages import META, MODERN_VERSION, at
from lzcres_cli.mcp.protocol.structured import is_repeated

# The version that introduced each later type of content.
_CONTENT_SINCE = {"audio": "2025-03-26", "resource_link": "2025-06-18"}
_ABOUT_THE_HOP = ("resultType", "_meta", "ttlMs", "cacheScope")


def tool_for(version: str, definition: JsonObject) -> JsonObject:
    dropped = {"execution"}  # it would promise tasks, which this server does not run
    if version != MODERN_VERSION and at(definition, "outputSchema", "type") != "object":
        dropped.add("outputSchema")
    return {key: value for key, value in definition.items() if key not in dropped}


def without_hop(result: JsonObject) -> JsonObject:
    """A result without what only described the hop that it came over."""
    kept = {key: value for key, value in result.items() if key not in _ABOUT_THE_HOP}
    if meta := own_meta(result):
        kept["_meta"] = meta
    return kept


def result_for(version: str, result: JsonObject) -> JsonObject:
    """A tool's result, with only the kinds of content that the version has."""
    kept = without_hop(result)
    blocks = result.get("content")
    content = [_content_for(version, block) for block in blocks] if isinstance(blocks, list) else []
    structured = result.get("structuredContent")
    if structured is not None and not content:  # many agents show the model only the content
        content = [_text(jsontext.dumps(structured, ensure_ascii=False))]
    if version != MODERN_VERSION and not isinstance(structured, dict):
        kept.pop("structuredContent", None)
        if structured is not None and not is_repeated(structured, content):
            content.append(_text(jsontext.dumps(structured, ensure_ascii=False)))
    return kept | {"content": content}


def own_meta(value: JsonObject) -> JsonObject:
    """The `_meta` of a request's parameters or of a result, without the protocol's own keys."""
    meta = value.get("_meta")
    if not isinstance(meta, dict):
        return {}
    return {key: item for key, item in meta.items() if not key.startswith(META) and key != "progressToken"}


def _content_for(version: str, block: JsonObject) -> JsonObject:
    kind = str(at(block, "type"))
    if version >= _CONTENT_SINCE.get(kind, ""):
        return block
    if "data" in block:
        block = block | {"data": f"(left out: protocol version {version} cannot carry it)"}
    return _text(jsontext.dumps(block, ensure_ascii=False))


def _text(text: str) -> JsonObject:
    return {"type": "text", "text": text}
