"""Turns an API's reply into a bounded result without the secrets."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from lzcres_cli.box.sidecar import results
from lzcres_cli.box.sidecar.api import Reply
from lzcres_cli.box.sidecar.rest import reply as replies
from lzcres_cli.box.sidecar.rest.fields import slimmed
from lzcres_cli.box.sidecar.secrets import Secrets
from lzcres_cli.core import jsontext
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.files import File, too_large
from lzcres_cli.mcp.protocol.messages import TRUNCATED, UNREACHABLE
from lzcres_cli.mcp.server.source import marked, no_answer, text_result
from lzcres_cli.project.server_file.operation import Operation

_MAX_ERROR_TEXT = 4_000
_MAX_HEADERS_TEXT = 16_000
_SHOWN_STATUSES = (202, 206, 207, 303)  # successes whose body is not the whole story


@dataclass(frozen=True, slots=True)
class Answer:
    """A reply, and what the caller wants of it."""

    operation: Operation
    reply: Reply
    charset: str  # for a reply that declares none
    secrets: Secrets
    link: Callable[[File, str], JsonObject]  # takes the media type too
    path: str  # of the request
    fields: Sequence[str] | None = None  # the caller's `_fields`
    as_file: bool = False

    def result(self) -> JsonObject:
        response = self.reply.response
        succeeded = replies.succeeded(self.operation, response)
        encoding = replies.encoding_of(self.reply, self.charset)
        try:
            text = None if replies.content_kind(response) else replies.decoded(self.reply, encoding)
        except UnicodeError:
            if succeeded and self.as_file:
                return self._file()
            return self._undecodable(encoding, succeeded)
        if text is None and self.reply.body:
            return self._file() if succeeded else self._failure(_("The reply is binary data."))
        masked = self.secrets.hide_in_text(text or "", truncated=not self.reply.is_whole)
        compact, value = _compacted(masked)
        if not succeeded or self._is_not_ok(compact, value):
            return self._failure(compact)
        if self.as_file:
            return self._file() if masked == (text or "") else self._masked_file(masked)
        if not compact:
            return text_result(_lines(self._status, self._headers))
        result = self._text(masked) if value is None else self._json(value, compact)
        note = _lines(self._status if response.status_code in _SHOWN_STATUSES else "", self._headers)
        return results.with_note(result, note, essential=replies.is_one_page(response)) if note else result

    @property
    def _status(self) -> str:
        response = self.reply.response
        return self.secrets.hide(f"HTTP {response.status_code} {response.reason_phrase}").strip()[:100]

    @property
    def _headers(self) -> str:
        text = _lines(*self.secrets.hide(replies.shown_headers(self.reply.response)))
        return results.truncated(text, _MAX_HEADERS_TEXT) if len(text) > _MAX_HEADERS_TEXT else text

    @property
    def _done_already(self) -> str:
        return "" if self.operation.read_only else _("The request succeeded, so do not send it again.")

    def _is_not_ok(self, text: str, value: object) -> bool:
        ok = self.operation.ok
        if isinstance(ok, str):
            is_text = not isinstance(value, dict | list) and bool(text.strip())
            return is_text and ok not in (text.strip(), value)
        return ok is not None and replies.contradicts(ok, value)

    def _failure(self, text: str) -> JsonObject:
        is_long = len(text) > _MAX_ERROR_TEXT
        shown = results.truncated(text, _MAX_ERROR_TEXT) if is_long else text
        result = text_result(_lines(self._status, self._headers, shown, self._advice()), error=True)
        if is_long:
            result = marked(result, TRUNCATED)
        return marked(result, UNREACHABLE) if self.reply.response.status_code in (502, 503, 504) else result

    def _advice(self) -> str:
        status = self.reply.response.status_code
        redirect = _("Redirects are not followed.") if status in (301, 302, 303, 307, 308) else ""
        # Many apps answer 302 when they are done, and a server error can come after the change.
        unsure = status in (302, 303) or (status >= 500 and status not in (501, 503))
        return _lines(redirect, results.may_have_changed() if unsure and not self.operation.read_only else "")

    def _undecodable(self, encoding: str, succeeded: bool) -> JsonObject:
        advice = self._done_already if succeeded else self._advice()
        return no_answer(
            _lines(self._status, self._headers, replies.undecodable(self.reply, encoding), advice)
        )

    def _text(self, text: str) -> JsonObject:
        if self.reply.is_whole and len(text) <= results.MAX_TEXT:
            return text_result(text)
        return marked(text_result(results.truncated(text, results.MAX_TEXT)), TRUNCATED)

    def _json(self, value: Any, text: str) -> JsonObject:
        asked = self.fields is not None
        value, note = slimmed(value, self.fields or self.operation.fields, asked=asked)
        if note:
            text = jsontext.compact(value)
        if len(text) <= results.MAX_TEXT:
            result = _structured(value, text)
        elif fitted := results.fitted(value, results.MAX_TEXT):
            kept, missing = fitted
            advice = _("`_fields` selects fewer fields, and `lzcres call -o FILE` saves the whole reply.")
            result = marked(_structured(kept, jsontext.compact(kept)), TRUNCATED)
            result = results.with_note(result, f"[{sentences(missing, advice)}]", essential=True)
        else:
            result = self._text(text)
        return results.with_note(result, note, essential=False) if note else result

    def _file(self) -> JsonObject:
        response, body, is_whole = self.reply
        if not is_whole or self.secrets.is_in(body):
            reason = _("A file was left out because it contains a secret.") if is_whole else too_large()
            # After a change, an error would invite a second one.
            return text_result(sentences(reason, self._done_already), error=self.operation.read_only)
        kind = replies.content_kind(response)
        if kind and not self.as_file and len(body) <= results.MAX_MEDIA_BYTES:
            media_type = replies.media_type_of(response)
            block = {"type": kind, "data": base64.b64encode(body).decode(), "mimeType": media_type}
            return {"content": [block], "isError": False}
        return self._linked(body)

    def _masked_file(self, text: str) -> JsonObject:
        if not self.reply.is_whole:
            return self._file()
        note = _("[The file contained a secret, which was replaced with a mask.]")
        return results.with_note(self._linked(text.encode(errors="replace")), note, essential=False)

    def _linked(self, data: bytes) -> JsonObject:
        response = self.reply.response
        name = self.secrets.hide(replies.file_name(response, self.path))
        media_type = self.secrets.hide(replies.media_type_of(response))[:100] or "application/octet-stream"
        link = self.link(File(name, data), media_type)
        # Some agents show a model nothing of a link.
        about = _("The reply is the file {name} ({size:d} bytes).", name=name, size=len(data))
        return {"content": [{"type": "text", "text": about}, link], "isError": False}


def _structured(value: object, text: str) -> JsonObject:
    return text_result(text) | {"structuredContent": value if isinstance(value, dict) else {"result": value}}


def _lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))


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
