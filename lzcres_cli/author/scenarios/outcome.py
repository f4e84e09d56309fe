"""What a step got, and whether that is the tool's own, whole answer."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lzcres_cli.core import jsontext
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.failure import Failure, RpcError
from lzcres_cli.mcp.protocol.messages import TRUNCATED, UNREACHABLE, at

_PROTOCOL_ERRORS = (-32700, -32600, -32601, -32603)  # all of JSON-RPC's own, but invalid parameters
_ESCAPES = re.compile(r'(?:\\(?:u[0-9A-Fa-f]{4}|["\\/bfnrt]))+')
# A sidecar marks most of these cases in `_meta`. An older one, or another server, says them only in text.
_SAYS_TRUNCATED = re.compile(
    r"(?m)^(?:\[The result was truncated because|\[结果过长，已被截断"
    r"|The response is binary data \(|响应是二进制数据（|HTTP 206\b|A file was left out|有一个文件含有密钥)"
)
_SAYS_BROKEN = re.compile(
    r"(?i)\AHTTP (?:401|407|429|5\d\d)\b|\AError executing tool \S+\Z|Traceback \(most recent call last\)"
    r"|\A(?:Cannot connect to the API|The API at|The server did not respond|Cannot start `|lzcres hit a bug)"
    r"|\A(?:无法连接|\S+ 上的 API |服务器未在|无法启动 `|lzcres 遇到了程序错误)"
    r"|stopped before it answered|exited without answering|响应就退出了"
    r"|\bE(?:CONNREFUSED|CONNRESET|NOTFOUND|TIMEDOUT|HOSTUNREACH)\b|\bgetaddrinfo\b|\bno such host\b"
    r"|\bconnection (?:refused|reset|attempts failed)\b|\bConnect(?:ion)?Error\b|\bfetch failed\b"
    r"|\bName or service not known\b|\b(?:request|read|connect(?:ion)?) timed out\b"
    r"|\b(?:Internal Server Error|Bad Gateway|Service Unavailable|Gateway Time-?out|401 Unauthorized)\b"
)
_SAYS_UNKNOWN_TOOL = re.compile(r"(?i)\b(?:unknown|no such) tool\b|\btool \S+ not found\b|未知的?工具")


@dataclass
class StepOutcome:
    """What a tool or an agent answered."""

    text: str
    structured: Any = None
    is_error: bool = False
    links: list[JsonObject] = field(default_factory=list)
    incomplete: bool = False  # it was truncated, or has only binary data
    outage: str = ""  # why the error is not the tool's answer
    doubt: str = ""  # why it may not be
    unchecked: list[Finding] = field(default_factory=list)

    @cached_property
    def result(self) -> Any:
        """The structured result. Many servers only send it as JSON text."""
        return _parsed(self.text) if self.structured is None else self.structured

    @cached_property
    def texts(self) -> list[str]:
        """Everything that a model could read, also with JSON escapes decoded."""
        values = [self.result, *map(_parsed, [self.text, *self.text.split("\n")]), *self.links]
        texts = [self.text, *map(as_text, values), *_strings(values)]
        decoded = (_ESCAPES.sub(lambda match: json.loads(f'"{match[0]}"'), text) for text in texts)
        return list(dict.fromkeys([*texts, *decoded]))

    @property
    def names_unknown_tool(self) -> bool:
        return self.is_error and bool(_SAYS_UNKNOWN_TOOL.search(self.text))


def of_result(result: JsonObject) -> StepOutcome:
    blocks = result.get("content", ())
    texts = (at(block, "text") or at(block, "resource", "text") for block in blocks)
    text = "\n".join(text for text in texts if isinstance(text, str))
    outcome = StepOutcome(text, result.get("structuredContent"), bool(result.get("isError")))
    outcome.links = [block for block in blocks if at(block, "type") == "resource_link"]
    has_binary = any(at(block, "data") or at(block, "resource", "blob") for block in blocks)
    outcome.incomplete = bool(
        at(result, "_meta", TRUNCATED)
        or _SAYS_TRUNCATED.search(text)
        or (has_binary and not text and outcome.structured is None)
    )
    if at(result, "_meta", UNREACHABLE):
        outcome.outage = _("The provider could not run the tool.")
    elif outcome.is_error and _SAYS_BROKEN.search(text):
        outcome.doubt = _("The error looks like a crash, or like a service that is down or misconfigured.")
    return outcome


def of_rejection(failure: Failure) -> StepOutcome:
    outcome = StepOutcome("\n".join([failure.message, *failure.evidence_lines()]), is_error=True)
    is_protocol_error = isinstance(failure, RpcError) and failure.code in _PROTOCOL_ERRORS
    if is_protocol_error or (failure.cause == "rpc-error" and _SAYS_BROKEN.search(failure.message)):
        outcome.doubt = _("The error looks like a crash, or like a service that is down or misconfigured.")
    return outcome


def as_text(value: object) -> str:
    return value if isinstance(value, str) else jsontext.dumps(value, ensure_ascii=False)


def _parsed(text: str) -> Any:
    with suppress(ValueError):
        return jsontext.loads(text)
    return text


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif isinstance(value, list):
        for child in value:
            yield from _strings(child)
