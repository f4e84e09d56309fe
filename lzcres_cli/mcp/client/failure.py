"""Why a provider cannot be used."""

from typing import Literal

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.exchange import Exchange

Cause = Literal[
    "bad-endpoint", "unreachable", "tls", "login-required", "unauthorized", "host-rejected",
    "not-found", "redirected", "backend-down", "http-error", "not-mcp", "no-response", "stream-stalled",
    "bad-response", "rpc-error", "sse-endpoint", "session-lost", "pagination-loop", "bad-tool-list",
]  # fmt: skip


class Failure(CheckFailed):
    """A failed request: its cause, how to fix it, and the exchange that shows it."""

    def __init__(self, cause: Cause, message: str, hint: str, exchange: Exchange | None = None) -> None:
        super().__init__(message, hint)
        self.cause = cause
        self.exchange = exchange
        self.from_app = False  # for a denied request: it is known that the gateway let it through
        self.response_error: JsonObject | None = (
            None  # the `error` of a response with a 2xx status, not masked
        )

    @property
    def rejected(self) -> bool:
        """Whether a working app said no, as opposed to a provider that is down, broken or misrouted."""
        forbidden = self.exchange is not None and self.exchange.status == 403
        return self.cause == "rpc-error" or (self.cause == "unauthorized" and (self.from_app or forbidden))

    def evidence_lines(self) -> list[str]:
        """The request, the status, the relevant headers and the start of the body."""
        if self.exchange is None:
            return []
        seen = self.exchange.evidence()
        headers = (f"{name}: {value}" for name, value in seen["headers"].items())
        response = [seen["status"], *headers, seen["body"]]
        return [f"> {seen['request']}", *(f"< {line}" for line in response if line)]


class RpcError(Failure):
    """A JSON-RPC error response."""

    code: object = None


def failure_json(failure: Failure | None) -> JsonObject:
    if failure is None:
        return dict.fromkeys(("cause", "message", "hint", "evidence"))
    return {
        "cause": failure.cause,
        "message": failure.message,
        "hint": failure.hint,
        "evidence": failure.exchange.evidence() if failure.exchange else None,
    }
