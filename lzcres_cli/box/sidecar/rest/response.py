"""Turns an API's response into a bounded result without the secrets."""

import base64
import codecs
import re
from typing import Any

import httpx2

from lzcres_cli.box.sidecar import results
from lzcres_cli.box.sidecar.api import Reply
from lzcres_cli.box.sidecar.secrets import Secrets
from lzcres_cli.core import jsontext
from lzcres_cli.core.decode import marked_encoding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.messages import TRUNCATED, UNREACHABLE
from lzcres_cli.mcp.server.source import marked, no_answer, text_result
from lzcres_cli.project.server_file.operation import Operation
from lzcres_cli.project.server_file.rest import is_charset

_MAX_ERROR_TEXT = 4_000
_MAX_HEADERS_TEXT = 16_000
_MAX_TEXT_BYTES = 512 << 10  # indented JSON of this size may still fit once it is compact
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # those that model APIs accept
_SHOWN_HEADERS = ("location", "link", "retry-after")
_SHOWN_STATUSES = (202, 206, 207, 303)  # successes whose body is not the whole story
_PAGING_HEADER = re.compile(
    r"(?!.*rate-?limit)(?:.*[-_])?"
    r"(?:content-range|total\w*|(?:item|result|record|page)?count|\w*pages?|pagesize|pagina\w+|paging|\w*cursor|next|next(?:token|link|url)"
    r"|prev|previous|offset|limit|(?:has)?more|hasnext|continuation\w*|marker|truncated)(?:[-_].*)?"
)
_SIGN_IN_PAGE = re.compile(r"(?i)[^?]*/(?:log|sign)[-_]?in\b")


def body_limit(response: httpx2.Response) -> int:
    """How many bytes of the body are worth reading."""
    return results.MAX_MEDIA_BYTES if _content_kind(response) else _MAX_TEXT_BYTES


def api_result(operation: Operation, reply: Reply, charset: str, secrets: Secrets) -> JsonObject:
    """`charset` is for a reply that declares none."""
    response = reply.response
    status = secrets.hide(f"HTTP {response.status_code} {response.reason_phrase}").strip()[:100]
    headers = _headers(response, secrets)
    failed = not _succeeded(operation, response)
    advice = _advice(operation, response) if failed else ""
    encoding = _encoding(reply, charset)
    try:
        result = _body_result(reply, encoding, secrets, failed)
    except UnicodeError:
        if not failed and not operation.read_only:
            advice = _("The request succeeded, so do not send it again.")
        return no_answer(_lines(status, headers, _undecodable(reply, encoding), advice))
    text = result["content"][0].get("text")
    if failed or text == "":
        result |= text_result(_lines(status, headers, text, advice), error=failed)
        return marked(result, UNREACHABLE) if response.status_code in (502, 503, 504) else result
    note = _lines(status if response.status_code in _SHOWN_STATUSES else "", headers)
    return results.with_note(result, note, essential=_is_one_page(response)) if note else result


def _succeeded(operation: Operation, response: httpx2.Response) -> bool:
    if response.status_code == 303 and operation.method not in ("GET", "HEAD"):
        return not _SIGN_IN_PAGE.match(response.headers.get("Location", ""))
    return response.is_success


def _advice(operation: Operation, response: httpx2.Response) -> str:
    status = response.status_code
    if status == 401:
        return _("The app rejected the credentials. Ask an administrator to check the token.")
    redirect = _("Redirects are not followed.") if status in (301, 302, 303, 307, 308) else ""
    # Many apps answer 302 when they are done, and a server error can come after the change.
    unsure = status in (302, 303) or (status >= 500 and status not in (501, 503))
    return _lines(redirect, results.may_have_changed() if unsure and not operation.read_only else "")


def _lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def _headers(response: httpx2.Response, secrets: Secrets) -> str:
    lines = []
    for raw, _value in response.headers.raw:
        name = raw.decode("latin-1")
        if name.lower() in _SHOWN_HEADERS or _PAGING_HEADER.fullmatch(name.lower()):
            lines.append(secrets.hide(f"{name}: {response.headers[name]}"))
    text = _lines(*dict.fromkeys(lines))
    return results.truncated(text, _MAX_HEADERS_TEXT) if len(text) > _MAX_HEADERS_TEXT else text


def _is_one_page(response: httpx2.Response) -> bool:
    paging = any(_PAGING_HEADER.fullmatch(name) for name in response.headers)
    return paging or response.status_code == 206 or "next" in response.links


def _body_result(reply: Reply, encoding: str, secrets: Secrets, failed: bool) -> JsonObject:
    response, body = reply
    partial = len(body) > body_limit(response)
    kind = _content_kind(response) if body else None
    if kind and not (partial or failed or secrets.is_in(body)):
        block = {"type": kind, "data": base64.b64encode(body).decode(), "mimeType": _media_type(response)}
        return {"content": [block], "isError": False}
    text = None if kind else _decode(reply, encoding, partial)
    if text is None:
        size = f"> {body_limit(response):,}" if partial else f"{len(body):,}"
        message = _(
            "The response is binary data ({type!s}, {size!s} bytes), which is not returned.",
            type=secrets.hide(_media_type(response))[:100] or "?",
            size=size,
        )
        return text_result(message)
    text, value = _compacted(secrets.hide_in_text(text, truncated=partial))
    limit = _MAX_ERROR_TEXT if failed else results.MAX_TEXT
    if partial or len(text) > limit:
        return marked(text_result(results.truncated(text, limit)), TRUNCATED)
    if value is None or failed:
        return text_result(text)
    return text_result(text) | {"structuredContent": value if isinstance(value, dict) else {"result": value}}


def _compacted(text: str) -> tuple[str, Any]:
    """Compact JSON and its value. Other text stays as it is, and so does JSON that would lose something."""
    try:
        value = jsontext.loads(text, object_pairs_hook=_without_repeats)
        compact = jsontext.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        compact.encode()  # half of a surrogate pair can only be sent as its escape
    except (ValueError, RecursionError):
        return text, None
    return compact, value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError("repeated key")
    return entries


def _media_type(response: httpx2.Response) -> str:
    header: str = response.headers.get("Content-Type", "")
    return header.partition(";")[0].strip().lower().replace("image/jpg", "image/jpeg")


def _content_kind(response: httpx2.Response) -> str | None:
    media_type = _media_type(response)
    if media_type in _IMAGES:
        return "image"
    if media_type.startswith("audio/") and "mpegurl" not in media_type:  # that one is a playlist
        return "audio"
    return None


def _encoding(reply: Reply, charset: str) -> str:
    """What a byte-order mark shows, or else what the reply declares, or else the file's `charset`."""
    declared = reply.response.charset_encoding or ""
    name = declared if is_charset(declared) else charset
    if name.lower() in ("gbk", "gb2312"):  # the Encoding Standard makes these names of one encoding
        name = "gb18030"
    return marked_encoding(reply.body, name)


def _decode(reply: Reply, encoding: str, partial: bool) -> str | None:
    """The body as text, or None if it is binary. Raises UnicodeError for text in another encoding."""
    media_type = _media_type(reply.response)
    if reply.body and media_type == "application/pdf":  # it can be all ASCII
        return None
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(reply.body, final=not partial)
    except UnicodeError:
        if re.search(r"^$|^text/|(?:json|xml|yaml|javascript|urlencoded)$", media_type):
            raise
        return None
    return None if "\0" in text else text


def _undecodable(reply: Reply, encoding: str) -> str:
    if is_charset(reply.response.charset_encoding or ""):
        return _(
            "The API declares the charset {name}, but its reply is not valid in it. "
            "Correct the API: `charset` in the server file applies only to replies that declare none.",
            name=encoding,
        )
    return _(
        "The reply declares no charset, and is not valid {name}. "
        "Set `charset` in the server file to the API's encoding, such as `gb18030`.",
        name=encoding,
    )
