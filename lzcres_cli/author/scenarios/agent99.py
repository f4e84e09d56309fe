"""Sends a message to a running 99agent through its channel gateway."""

import os

import anyio
import httpx2

from lzcres_cli.author.scenarios.outcome import StepOutcome
from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.masking import conceal
from lzcres_cli.mcp.protocol.messages import at

URL_VARIABLE = "LZCRES_99AGENT_URL"
TOKEN_VARIABLE = "CHANNEL_SERVICE_TOKEN"
MAX_REPLY_BYTES = 8 << 20


def channel_gateway() -> tuple[str, str]:
    """The URL to post to, and its token."""
    url = os.environ.get(URL_VARIABLE, "").strip()
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not url.startswith(("http://", "https://")) or not (token and token.isascii() and token.isprintable()):
        hint = _(
            "Set LZCRES_99AGENT_URL to its http or https address, and CHANNEL_SERVICE_TOKEN to its token."
        )
        raise UsageError(_("An `ask` step needs a running 99agent."), hint)
    conceal(token)
    return url.rstrip("/").removesuffix("/api") + "/api/channel-gateway/inbound", token


async def ask(text: str, user: object, timeout: float) -> StepOutcome:
    """The agent's reply. Raises CheckFailed if the agent did not handle the message."""
    request = {"channel": "lzcres", "userId": user, "text": text, "timeoutMs": round(timeout * 1000)}
    try:
        with anyio.fail_after(timeout + 5):
            status, body = await _post(request)
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        message = _("Cannot reach 99agent: {reason!s}", reason=str(error) or type(error).__name__)
        raise CheckFailed(message, _("Check LZCRES_99AGENT_URL.")) from None
    try:
        reply = jsontext.loads(body)
    except ValueError:
        reply = None
    if isinstance(at(reply, "data"), dict):  # some servers wrap every reply
        reply = reply["data"]
    if status >= 300 or not isinstance(reply, dict) or not {"text", "error"} & reply.keys():
        hints = {
            401: _("Check CHANNEL_SERVICE_TOKEN."),
            403: _("The user is disabled."),
            404: _("Check the step's `user` and LZCRES_99AGENT_URL."),
            503: _("Set CHANNEL_SERVICE_TOKEN in 99agent's environment too."),
        }
        message = _(
            "99agent returned {status:d} instead of a reply: {body:.200}",
            status=status,
            body=body.decode(errors="replace"),
        )
        raise CheckFailed(message, hints.get(status, ""))
    if reply.get("timedOut"):
        message = _("99agent did not reply within {seconds:g} s.", seconds=timeout)
        raise CheckFailed(message, _("If it is only slow, increase `--timeout`."))
    answer = at(reply, "error", "message") or reply.get("text") or ""
    return StepOutcome(str(answer), reply, is_error=bool(reply.get("error")))


async def _post(request: dict[str, object]) -> tuple[int, bytes]:
    url, token = channel_gateway()
    body = b""
    async with (
        httpx2.AsyncClient(trust_env=False, timeout=None) as client,
        client.stream("POST", url, json=request, headers={"x-channel-service-token": token}) as response,
    ):
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                break
    return response.status_code, body
