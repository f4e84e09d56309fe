"""What the server needs from a source of tools."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.messages import UNREACHABLE, OnProgress
from lzcres_cli.mcp.protocol.tool import ServedTool


@dataclass(frozen=True, slots=True)
class ToolCall:
    tool: ServedTool
    arguments: JsonObject
    user: str = ""
    meta: JsonObject = field(default_factory=dict)  # the request's `_meta`, without the protocol's own keys
    progress: OnProgress | None = None  # None if the client did not ask for progress


class ToolSource(ABC):
    """Where tools come from. `user` is the caller's id, or empty if the transport has no users.

    A method that raises LzcresError gives the client its message and hint. A call is cancelled
    through a cancel scope, so any cleanup that awaits must be shielded.
    """

    name = "lzcres"
    changing = False  # whether the source calls `on_change`
    reports_health = False  # whether the source implements `health`
    offers: tuple[str, ...] = ()  # `prompts` and `resources`, if `request` answers for them
    groups: Mapping[str, str] = {}  # a description of each group, for the search tool
    absent: Sequence[ServedTool] = ()  # each has an `absence`, and is never listed or run

    def __init__(self) -> None:
        # Call this when the tools of a user change. None means all users.
        self.on_change: Callable[[str | None], None] = lambda _user: None

    async def instructions(self, user: str) -> str:
        """The text for the greeting, which waits for it."""
        return ""

    async def health(self, user: str) -> Sequence[LzcresError]:
        """What keeps the tools from working, found without running one."""
        return []

    async def request(self, method: str, params: JsonObject, user: str) -> JsonObject | None:
        """The result of a request about prompts or resources, or None if the source has nothing for it."""
        return None

    @abstractmethod
    async def tools(self, user: str) -> Sequence[ServedTool]:
        """All tools. Return the same object while they are unchanged, so that the search index is kept."""

    @abstractmethod
    async def call(self, call: ToolCall) -> JsonObject:
        """The result of a call, in any protocol version."""


def text_result(text: str, *, error: bool = False) -> JsonObject:
    return {"content": [{"type": "text", "text": text}], "isError": error}


def marked(result: JsonObject, mark: str) -> JsonObject:
    meta = result.get("_meta")
    return result | {"_meta": (meta if isinstance(meta, dict) else {}) | {mark: True}}


def no_answer(text: str) -> JsonObject:
    """An error that is not the tool's own answer."""
    return marked(text_result(text, error=True), UNREACHABLE)
