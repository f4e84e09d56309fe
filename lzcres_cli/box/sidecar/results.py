"""Bounds a result, and says in it what is not as it arrived."""

from contextlib import suppress

from lzcres_cli.box.sidecar.secrets import Secrets
from lzcres_cli.box.sidecar.shrink import shrunk
from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.jsontext import JsonObject, compact
from lzcres_cli.core.safe import quoted
from lzcres_cli.core.secrets import HIDDEN
from lzcres_cli.mcp.protocol.messages import TRUNCATED, at
from lzcres_cli.mcp.server.source import marked

MAX_TEXT = 50_000  # characters
MAX_MEDIA_BYTES = 2 << 20
_MAX_CUTS = 5
_NOTE = "lzcres/note"


def with_note(result: JsonObject, note: str, *, essential: bool) -> JsonObject:
    """Some agents show a model only the structured content, so an essential note goes there too."""
    noted = result | {"content": [*result["content"], {"type": "text", "text": note}]}
    if essential and isinstance(structured := result.get("structuredContent"), dict):
        noted["structuredContent"] = structured | {_NOTE: note}
    return noted


def truncated(text: str, limit: int) -> str:
    note = _(
        "[The result was truncated because it is too long. Ask for less, with a filter or a smaller page.]"
    )
    return f"{text[:limit]}\n\n{note}".lstrip()


def fitted(value: object, limit: int) -> tuple[object, str] | None:
    """A JSON value without some items, so that it fits, and a note on what is missing. None if it cannot."""
    kept, cuts = shrunk(value, limit)
    if not cuts or len(compact(kept)) > limit:
        return None
    parts = [_("The result was truncated because it is too long.")]
    for cut in cuts[:_MAX_CUTS]:
        name = quoted(cut.path) if cut.path else _("the list")
        if cut.is_text:
            part = _("Showing {shown:d} of {total:d} characters of {name!s}.", name=name, **cut._asdict())
        else:
            part = _("Showing {shown:d} of {total:d} items of {name!s}.", name=name, **cut._asdict())
        parts.append(part)
    if lists := [cut.shown for cut in cuts if not cut.is_text]:
        advice = _(
            "A cursor or a next page would skip the others, so ask again with a filter, "
            "or with pages of at most {count:d}.",
            count=lists[0],
        )
        parts.append(advice)
    return kept, sentences(*parts)


def may_have_changed() -> str:
    return _("It may have made the change. Check before you try again.")


def passed_on(result: JsonObject, secrets: Secrets) -> JsonObject:
    """Another MCP server's result without the secrets, truncated if it is too large."""
    masked = {key: secrets.hide(value) for key, value in result.items() if key != "content"}
    masked["content"] = [_masked_block(block, secrets) for block in result["content"]]
    if not masked["content"] and masked.get("structuredContent") is not None:
        masked["content"] = [{"type": "text", "text": compact(masked["structuredContent"])}]
    return _bounded(masked)


def without_secrets(result: JsonObject, secrets: Secrets) -> JsonObject:
    """The result of a request about prompts or resources."""
    masked = secrets.hide(result)
    contents = masked.get("contents")
    if isinstance(contents, list) and any(HIDDEN in str(at(each, "blob")) for each in contents):
        raise CheckFailed(_("A file was left out because it contains a secret."))
    return masked


def _masked_block(block: JsonObject, secrets: Secrets) -> JsonObject:
    """Only values are masked, because a short token could be one of the protocol's own words."""
    masked: JsonObject = {}
    for key, value in block.items():
        if key == "resource" and isinstance(value, dict):
            masked[key] = _masked_block(value, secrets)
        elif key == "text" and isinstance(value, str):
            masked[key] = secrets.hide_in_text(value)
        else:
            masked[key] = value if key in ("type", "mimeType") else secrets.hide(value)
    if any(HIDDEN in str(each) for each in (masked.get("data"), at(masked, "resource", "blob"))):
        return {"type": "text", "text": _("A file was left out because it contains a secret.")}
    return masked


def _bounded(result: JsonObject) -> JsonObject:
    content: list[JsonObject] = []
    room = MAX_TEXT
    media_room = MAX_MEDIA_BYTES * 4 // 3
    note = truncated("", 0)
    complete = len(compact(result.get("structuredContent"))) <= MAX_TEXT
    for block in result["content"]:
        text = str(block.get("text") or at(block, "resource", "text") or "")
        size = len(compact(block)) - len(text)
        if len(text) > room:
            kept, note = _start_of(text, room)
            content.append({"type": "text", "text": kept})
        if len(text) > room or size > media_room:
            complete = False
            break
        content.append(block)
        room -= len(text)
        media_room -= size
    if complete:
        return result
    content.append({"type": "text", "text": note})
    return marked({"content": content, "isError": bool(result.get("isError"))}, TRUNCATED)


def _start_of(text: str, limit: int) -> tuple[str, str]:
    """What fits of a text, and a note that says so. JSON stays valid."""
    with suppress(ValueError):
        if found := fitted(jsontext.loads(text), limit):
            return compact(found[0]), f"[{found[1]}]"
    return text[:limit], truncated("", 0)
