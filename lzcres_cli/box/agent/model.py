"""A model behind an OpenAI-compatible chat API."""

import os
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import anyio
import httpx2

from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import LzcresError, UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.masking import conceal, mask
from lzcres_cli.mcp.client.tls import tls_context
from lzcres_cli.mcp.protocol.messages import at

MAX_REPLY_BYTES = 8 << 20
_BUSY = (429, 503)
_PAUSES = (1, 2, 4, 8)  # seconds before each new attempt, unless the API names a time


class ModelError(LzcresError):
    """The model did not answer. This says nothing about a skill or a tool."""


class Completion(NamedTuple):
    message: JsonObject  # in a form that the API accepts back
    tokens: int  # 0 if the API does not count them


class _Reply(NamedTuple):
    status: int
    retry_after: str
    body: bytes


@dataclass(frozen=True, slots=True)
class Model:
    """`url` is the API's base, as in `http://127.0.0.1:11434/v1`. The key goes only there."""

    url: str
    name: str
    key: str = field(default="", repr=False)
    timeout: float = 300  # seconds for one reply, retries included

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise UsageError(_("The model's URL must start with http:// or https://."))
        if not re.fullmatch(r"[!-~]*", self.key):
            raise UsageError(_("The model's key has a space or a character that is not ASCII."))

    async def complete(self, messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> Completion:
        """The model's next message. Raises LzcresError if there is none."""
        request = {"model": self.name, "messages": messages} | ({"tools": tools} if tools else {})
        try:
            with anyio.fail_after(self.timeout):
                reply = await self._post_patiently(jsontext.dumps(request))
        except TimeoutError:
            message = _("The model did not reply within {seconds:g} s.", seconds=self.timeout)
            raise ModelError(message, _("If it is only slow, increase `--timeout`.")) from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            reason = mask(str(error), [self.key]) or type(error).__name__
            message = _("Cannot reach the model: {reason!s}", reason=reason)
            raise ModelError(message, _("Check the model's URL.")) from None
        try:
            body = jsontext.loads(reply.body)
        except ValueError:
            body = None
        choices = at(body, "choices")
        given = at(choices[0], "message") if choices and isinstance(choices, list) else None
        if reply.status != 200 or not isinstance(given, dict):
            raise self._rejection(reply, body)
        tokens = at(body, "usage", "total_tokens")
        return Completion(_tidy(given, len(messages)), tokens if isinstance(tokens, int) else 0)

    async def _post_patiently(self, request: str) -> _Reply:
        for usual in _PAUSES:
            reply = await self._post(request)
            pause = int(reply.retry_after) if re.fullmatch(r"[0-9]{1,9}", reply.retry_after) else usual
            if reply.status not in _BUSY or anyio.current_time() + pause > anyio.current_effective_deadline():
                return reply
            await anyio.sleep(pause)
        return await self._post(request)

    async def _post(self, request: str) -> _Reply:
        """It follows no redirect and uses no proxy, so the key cannot go elsewhere."""
        url = httpx2.URL(self.url)
        url = url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
        headers = {"Content-Type": "application/json"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        body = bytearray()
        async with (
            httpx2.AsyncClient(verify=tls_context(url.scheme), trust_env=False, timeout=None) as client,
            client.stream("POST", url, content=request, headers=headers) as response,
        ):
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise ModelError(_("The model's reply is larger than 8 MiB."))
        return _Reply(response.status_code, response.headers.get("Retry-After", ""), bytes(body))

    def _rejection(self, reply: _Reply, body: object) -> ModelError:
        said = at(body, "error", "message") or at(body, "error") or reply.body.decode(errors="replace")
        hints = {
            401: _("Check the model's key."),
            403: _("Check the model's key."),
            429: _("The API is busy, or the account has no credit left."),
        }
        message = _(
            "The model's API returned {status:d} instead of a reply: {body:.300}",
            status=reply.status,
            body=mask(str(said), [self.key]),
        )
        usual = _("Check the model's name, and its URL, which usually ends in /v1.")
        return ModelError(message, hints.get(reply.status, usual))


def model_from_environment(timeout: float) -> Model:
    url, name, key = (os.environ.get(f"LZCRES_MODEL{end}", "").strip() for end in ("_URL", "", "_KEY"))
    conceal(key)
    if not (url and name):
        hint = _(
            "Set LZCRES_MODEL_URL to an OpenAI-compatible API, such as `http://127.0.0.1:11434/v1`, "
            "LZCRES_MODEL to the model's name, and LZCRES_MODEL_KEY if it needs a key."
        )
        raise UsageError(_("No model is set."), hint)
    return Model(url, name, key, timeout)


def _tidy(given: JsonObject, position: int) -> JsonObject:
    """Repair what APIs send but would not accept. The rest stays: some need their reasoning back."""
    message = {key: value for key, value in given.items() if value is not None and key != "tool_calls"}
    content = given.get("content")
    if isinstance(content, list):
        content = "".join(str(at(part, "text") or "") for part in content)
    message |= {"role": "assistant", "content": content if isinstance(content, str) else ""}
    calls = given.get("tool_calls")
    ids: set[str] = set()
    for number, call in enumerate(calls if isinstance(calls, list) else ()):
        own = str(at(call, "id") or "")
        call_id = own if own and own not in ids else f"call_{position}_{number}"
        ids.add(call_id)
        arguments = at(call, "function", "arguments") or "{}"
        function = {
            "name": str(at(call, "function", "name")),
            "arguments": arguments if isinstance(arguments, str) else jsontext.compact(arguments),
        }
        repaired = {"id": call_id, "type": "function", "function": function}
        message.setdefault("tool_calls", []).append((call if isinstance(call, dict) else {}) | repaired)
    return message
