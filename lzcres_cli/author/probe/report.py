"""What a probe found out about one provider."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.lint.rules.tool.size import size_of
from lzcres_cli.mcp.client.access import ACCESS_DENIED
from lzcres_cli.mcp.client.exchange import Exchange
from lzcres_cli.mcp.client.failure import Cause, Failure, failure_json
from lzcres_cli.mcp.client.lookup import Unusable
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.project.address import GATEWAY_IP

StageName = Literal["address", "connection", "login", "handshake", "tools"]


class Stage(NamedTuple):
    name: StageName
    ok: bool
    seconds: float


@dataclass(slots=True)
class Report:
    """Filled in as the probe goes. `changed` is called after each stage, and at the end."""

    target: Target | Unusable
    changed: Callable[[], None] = lambda: None
    stages: list[Stage] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    failure: Failure | None = None
    transport: Literal["streamable-http", "sse"] | None = None
    protocol_versions: list[str] = field(default_factory=list)
    server: JsonObject | None = None
    instructions: str | None = None
    capabilities: object = None
    clients: dict[str, bool] = field(default_factory=dict)  # whether each agent can connect
    tools: list[Any] = field(default_factory=list)
    resources: list[Any] = field(default_factory=list)
    prompts: list[Any] = field(default_factory=list)
    all_tools: list[Any] = field(default_factory=list)  # with those behind a sidecar's search
    health: list[LzcresError] | None = None  # None if the server makes no report
    findings: list[Finding] = field(default_factory=list)
    modern_list_failed: bool = False  # while the list before 2026-07-28 works
    done: bool = False
    clock: float = field(default_factory=time.monotonic)

    def reached(self, name: StageName) -> bool:
        return any(stage.name == name for stage in self.stages)

    def record(self, name: StageName, ok: bool = True) -> None:
        # Requests made after a failure, to improve its hint, are not stages.
        if not self.reached(name) and all(stage.ok for stage in self.stages):
            now = time.monotonic()
            self.stages.append(Stage(name, ok, now - self.clock))
            self.clock = now
            self.changed()

    def observe(self, exchange: Exchange) -> None:
        self.record("connection")
        if exchange.status and exchange.status not in ACCESS_DENIED and not 300 <= exchange.status < 400:
            self.record("login")

    def fail(self, failure: Failure) -> None:
        self.failure = failure
        self.record(self._failed_stage(failure.cause), ok=False)

    def _failed_stage(self, cause: Cause) -> StageName:
        if self.reached("handshake"):
            return "tools"
        if not self.reached("connection"):
            return "connection" if self.reached("address") else "address"
        denied = cause in ("login-required", "unauthorized") and not self.reached("login")
        return "login" if denied else "handshake"

    def as_json(self) -> JsonObject:
        return {
            **address_json(self.target),
            "ok": self.failure is None,
            **failure_json(self.failure),
            "stages": [{"name": s.name, "ok": s.ok, "ms": round(s.seconds * 1000)} for s in self.stages],
            "transport": self.transport,
            "protocol_versions": self.protocol_versions,
            "server": self.server,
            "instructions": self.instructions,
            "capabilities": self.capabilities,
            "clients": [{"name": name, "ok": ok} for name, ok in self.clients.items()],
            "tools": self.tools,
            "tool_count": len(self.tools),
            "tool_bytes": size_of(self.tools),
            "resources": self.resources,
            "prompts": self.prompts,
            "healthy": None if self.health is None else not self.health,
            "tools_called": False,
            "findings": [finding.as_json() for finding in self.findings],
        }


def address_json(target: Target | Unusable) -> JsonObject:
    names = {"package": target.package or None, "id": target.id}
    if isinstance(target, Unusable):
        return names | {"url": None, "via": None, "endpoint_from": None}
    via = "lzcx" if target.via == "auto" else target.via
    return names | {"url": target.url, "via": via, "endpoint_from": target.source}


def plan_json(target: Target | Unusable) -> JsonObject:
    """What `--dry-run` knows."""
    if isinstance(target, Unusable):
        report = Report(target, failure=Failure("bad-endpoint", target.message, target.hint))
        return report.as_json() | {"connect": None, "fallback": None}
    fallback = f"http://{GATEWAY_IP}{target.endpoint}" if target.via == "auto" else None
    return Report(target).as_json() | {"connect": target.peer_text, "fallback": fallback}
