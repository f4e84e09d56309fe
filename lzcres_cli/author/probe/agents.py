"""What real clients send when they connect. The tests compare it with the clients themselves."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.lint.rules.server.clients import Trigger
from lzcres_cli.mcp.client.wire import Identity
from lzcres_cli.mcp.protocol.messages import Quirk

_ELICITATION: JsonObject = {"elicitation": {"form": {}, "url": {}}}
_PLAIN = Identity()


@dataclass(frozen=True, slots=True)
class AgentProfile:
    """One way to connect. The defaults are those of the probe's first connection."""

    name: str
    identity: Identity = _PLAIN
    list_params: JsonObject | None = field(default_factory=dict)  # None leaves `params` out
    discovers: bool = False  # prefers 2026-07-28
    tries_sse: bool = True
    listens: bool = False  # keeps a GET stream open
    listens_only_in_session: bool = False
    strict_http: bool = False  # needs 202 for a notification, and a Content-Type in lowercase
    quits_on_get_401: bool = False
    rejects: tuple[Quirk, ...] = ()


PROFILES = (
    AgentProfile(
        "Codex",
        Identity(
            {"name": "codex-mcp-client", "title": "Codex", "version": "0.177.3"},
            _ELICITATION,
            {
                "User-Agent": "codex-mcp-client/0.177.3",
                "Accept": "text/event-stream, application/json",
                "Accept-Encoding": "gzip",  # Codex offers zstd too, which httpx cannot decode on its own
            },
            "2025-06-18",
            first_id=0,
        ),
        list_params={"_meta": {"progressToken": 0}},
        tries_sse=False,
        listens=True,
        listens_only_in_session=True,
        strict_http=True,
        rejects=("member", "bom", "surrogate"),
    ),
    AgentProfile(
        "Claude Code",
        Identity(
            {
                "name": "claude-code",
                "title": "Claude Code",
                "version": "2.1.358",
                "description": "Anthropic's agentic coding tool",
                "websiteUrl": "https://claude.com/claude-code",
            },
            {"roots": {"listChanged": True}, **_ELICITATION},
            {"User-Agent": "claude-code/2.1.358 (sdk-cli)"},
            first_id=0,
        ),
        list_params=None,
        discovers=True,
        listens=True,
        quits_on_get_401=True,
        rejects=("member",),
    ),
    AgentProfile(
        "TypeScript SDK",
        Identity(
            headers={
                "User-Agent": "node",
                "Accept-Encoding": "gzip, deflate",
                "Accept-Language": "*",
                "Sec-Fetch-Mode": "cors",
            },
            first_id=0,
        ),
        list_params=None,
        listens=True,
        rejects=("member", "null-cursor"),
    ),
)


class Difference(NamedTuple):
    """One thing that an agent does, and a plain client that does only that."""

    trigger: Trigger
    value: object
    agent: AgentProfile


def plain_client(agent: AgentProfile) -> AgentProfile:
    """A client with the agent's transport and protocol version, and none of its other habits."""
    return AgentProfile(agent.name, discovers=agent.discovers, tries_sse=agent.tries_sse)


def differences(agent: AgentProfile) -> Iterator[Difference]:
    """How the agent differs from the plain client. Those that tend to hang a server come first."""
    plain = plain_client(agent)
    own = agent.identity

    def sending(**changes: Any) -> AgentProfile:
        return replace(plain, identity=replace(_PLAIN, **changes))

    if agent.listens:
        yield Difference("stream", None, replace(plain, listens=True))
    for name, value in own.headers.items():
        if name == "Accept-Encoding":
            yield Difference("compression", None, sending(headers={name: value}))
        else:
            yield Difference("header", f"{name}: {value}", sending(headers={name: value}))
    for name, capability in own.capabilities.items():
        yield Difference("capability", {name: capability}, sending(capabilities={name: capability}))
    if own.version != _PLAIN.version:
        yield Difference("version", own.version, sending(version=own.version))
    if own.first_id != _PLAIN.first_id:
        yield Difference("id", own.first_id, sending(first_id=own.first_id))
    if agent.list_params != plain.list_params:
        trigger: Trigger = "no-params" if agent.list_params is None else "params"
        yield Difference(trigger, agent.list_params, replace(plain, list_params=agent.list_params))
    for key in own.info:
        if key not in _PLAIN.info:
            yield Difference("client-info", key, sending(info=_PLAIN.info | {key: own.info[key]}))
