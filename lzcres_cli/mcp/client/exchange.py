"""One HTTP request and what came back: the evidence for a diagnosis."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

import httpx2

from lzcres_cli.core import jsontext
from lzcres_cli.core.decode import marked_encoding
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import shorten
from lzcres_cli.core.secrets import mask, redact
from lzcres_cli.mcp.client.connection import Connection, is_secret_header

KEPT_BYTES = 32 * 1024
MAX_DEPTH = 100
STDIO_SCHEME = "stdio"
_RELEVANT_HEADERS = ("location", "www-authenticate", "allow", "retry-after", "content-type", "server")


@dataclass(slots=True)
class Exchange:
    connection: Connection
    request: httpx2.Request
    rpc_method: str = ""
    connected: bool = False
    status: int | None = None
    headers: httpx2.Headers = field(default_factory=httpx2.Headers)
    body: bytes = b""  # only its start
    interrupted: bool = False  # the connection broke while the body was being read
    started: float = field(default_factory=time.monotonic)
    seconds: float = 0.0  # until the headers came

    @property
    def path(self) -> str:
        return self.safe(self.request.url.raw_path.decode(), 200)

    @property
    def what(self) -> str:
        """For instance `POST /mcp (initialize)`."""
        if self.request.url.scheme == STDIO_SCHEME:
            return self.rpc_method
        return f"{self.request.method} {self.path}" + (f" ({self.rpc_method})" if self.rpc_method else "")

    @property
    def succeeded(self) -> bool:
        return 200 <= (self.status or 0) < 300

    @property
    def media_type(self) -> str:
        return str(self.headers.get("content-type", "")).partition(";")[0].strip().lower()

    @property
    def streams(self) -> bool:
        return self.succeeded and self.media_type == "text/event-stream"

    @property
    def text(self) -> str:
        """The body as evidence. It may end in the middle of a character."""
        charset = httpx2.Response(200, headers=self.headers).charset_encoding
        try:
            return self.body.decode(marked_encoding(self.body, charset or "utf-8"), "replace")
        except (LookupError, ValueError):  # the server named something that is not a charset
            return self.body.decode(errors="replace")

    @property
    def is_page(self) -> bool:
        return "html" in self.media_type or self.text.lstrip().lower().startswith(("<!doctype", "<html"))

    @property
    def json(self) -> Any:
        """The body as JSON, or None."""
        try:
            return parse_json(self.body)
        except ValueError:
            return None

    @property
    def rpc_error(self) -> JsonObject | None:
        """The JSON-RPC error in the body, if there is one."""
        message = self.json
        error = message.get("error") if isinstance(message, dict) and "jsonrpc" in message else None
        return error if isinstance(error, dict) else None

    def safe(self, value: object, limit: int = 120) -> str:
        """A server's text for use in a message: masked first, then truncated."""
        value = self.connection.mask(value)
        text = value if isinstance(value, str) else jsontext.dumps(value, ensure_ascii=False)
        return shorten(redact(text[: limit + 4000]), limit)

    def shown_body(self, limit: int) -> str:
        text = mask(self.text, self.connection.secrets(), truncated=True)
        return self.safe(" ".join(text.split()), limit)

    def shown_headers(self, headers: httpx2.Headers) -> list[tuple[str, str]]:
        return [
            (self.safe(name), "***" if is_secret_header(name) or "session" in name else self.safe(value, 300))
            for name, value in headers.multi_items()
        ]

    def evidence(self) -> JsonObject:
        headers = dict(self.shown_headers(self.headers))
        return {
            "request": self.what,
            "status": self.status,
            "headers": {name: headers[name] for name in _RELEVANT_HEADERS if name in headers},
            "body": self.shown_body(300),
        }


def parse_json(data: bytes | str, *, strict: bool = True) -> Any:
    """Parse JSON of limited depth, or raise ValueError. `NaN` and `Infinity` become null unless `strict`."""

    def constant(text: str) -> None:
        if strict:
            raise ValueError(text)

    def finite(text: str) -> float:
        value = jsontext.number(text)
        if not math.isfinite(value):
            raise ValueError("a number out of range")
        return value

    if strict:
        return jsontext.loads(data, max_depth=MAX_DEPTH, parse_constant=constant, parse_float=finite)
    return jsontext.loads(data, parse_constant=constant)
