"""The events that the emulator emits. `cli/render/dev.py` prints them."""

from collections.abc import Callable
from dataclasses import dataclass

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.jsontext import JsonObject


@dataclass(frozen=True, slots=True)
class Ready:
    """The gateway and all servers have started."""

    variables: dict[str, str]
    addresses: dict[str, list[str]]  # by package: the provider URLs, then the browser URL


@dataclass(frozen=True, slots=True)
class InstallProgress:
    """A project is being installed for the first time."""

    done: int
    total: int


@dataclass(frozen=True, slots=True)
class Installed:
    """A project was validated and installed."""

    package: str
    findings: list[Finding]
    changed: list[str]  # resources that were added, changed or removed
    first: bool


@dataclass(frozen=True, slots=True)
class McpCall:
    """A message from an MCP client, and the response if it came in the same exchange."""

    request: JsonObject
    response: JsonObject | None
    seconds: float
    size: int  # of the response, in bytes


@dataclass(slots=True)
class RequestLog:
    """One request. The gateway fills in the fields as it handles the request."""

    method: str
    host: str
    path: str
    user: str = ""
    route: str = ""
    backend_path: str = ""
    status: int = 0  # 0 if the client disconnected before the response
    reason: str = ""  # set if the response did not come from the backend
    call: McpCall | None = None
    is_upkeep: bool = False  # an MCP client opens a stream, or ends its session


@dataclass(frozen=True, slots=True)
class ServerOutput:
    """A line of output from a server that `--run` started."""

    name: str
    line: str


@dataclass(frozen=True, slots=True)
class Notice:
    message: str


DevEvent = Ready | InstallProgress | Installed | RequestLog | ServerOutput | Notice
Emit = Callable[[DevEvent], None]
