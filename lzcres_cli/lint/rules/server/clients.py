"""Rules for a server that answers a plain client, but not what a real agent sends."""

import json
from collections.abc import Sequence
from typing import Literal

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, sentences
from lzcres_cli.lint.rules.rule import Rule

# What a client does that makes the server fail.
Trigger = Literal[
    "repeat", "stream", "compression", "header", "capability", "version", "id", "params", "no-params",
    "client-info",
]  # fmt: skip

CLIENT_FAILS = Rule(
    "server-client-fails",
    "error",
    N_("The server answers a plain client, but fails on what a real agent sends."),
    N_(
        "Agents declare capabilities, accept compression, number their requests from 0 and keep a GET "
        "stream open. A server that was only tested with curl can fail on any of these."
    ),
    N_("Recorded from Codex 0.177.3, Claude Code 2.1.358 and the TypeScript SDK 1.32.3."),
    {"HTTP": 'initialize {"capabilities": {"elicitation": {"form": {}}}} -> 400\n'},
    {"HTTP": 'initialize {"capabilities": {"elicitation": {"form": {}}}} -> 200\n'},
    "server",
)
CLIENT_SKIPPED = Rule(
    "server-client-skipped",
    "note",
    N_("The probe could not test every agent."),
    N_("The timeout expired or the server limited the rate of requests, so those agents are untested."),
    N_("The probe connects once more for each agent, within the same timeout."),
    {"HTTP": "initialize -> 200\ninitialize -> 429\n"},
    {"HTTP": "initialize -> 200\ninitialize -> 200\n"},
    "server",
)

_UNKNOWN_FIELDS = N_("Upgrade the server's MCP SDK, or make it ignore fields that it does not know.")
_EXPLANATIONS: dict[Trigger, tuple[str, str]] = {
    "repeat": (
        N_("The server works only for the first client that connects."),
        N_("Create a transport for each session, or make the server stateless. Then restart it."),
    ),
    "stream": (
        N_("Requests hang or fail while the GET stream is open."),
        N_("Serve requests concurrently, or answer a GET of this path with 405."),
    ),
    "compression": (
        N_("Compression delays or breaks the response for a client that accepts gzip."),
        N_(
            "Do not compress `text/event-stream`: send `Cache-Control: no-transform`, or exclude "
            "this path from compression in the server and its proxy."
        ),
    ),
    "header": (
        N_("The server fails on the header {value}."),
        N_("Make the server, and any firewall or proxy in front of it, accept this header."),
    ),
    "capability": (N_("The server fails when a client declares the capability {value}."), _UNKNOWN_FIELDS),
    "client-info": (N_("The server fails on the field {value} of `clientInfo`."), _UNKNOWN_FIELDS),
    "params": (N_("The server fails when `tools/list` has the parameters {value}."), _UNKNOWN_FIELDS),
    "no-params": (
        N_("The server fails when `tools/list` has no `params`."),
        N_("Treat missing `params` as an empty object."),
    ),
    "version": (
        N_("The server fails when a client asks for the protocol version {value}."),
        N_("Accept that version, or answer `initialize` with a version that the server supports."),
    ),
    "id": (
        N_("The server fails on a request with the id {value}."),
        N_("A message is a notification only if it has no `id`. Do not test whether the id is truthy."),
    ),
}


def fails(
    where: str, agents: Sequence[str], trigger: Trigger | None, value: object, symptom: str, hint: str
) -> Finding:
    """`symptom` and `hint` describe the failed request. A known trigger has a better hint."""
    cause = ""
    if trigger:
        cause_template, hint_template = _EXPLANATIONS[trigger]
        cause = _(cause_template, value=value if isinstance(value, str) else json.dumps(value))
        hint = _(hint_template)
    failure = _("Cannot connect as {agents!s}.", agents=_(", ").join(agents))
    return CLIENT_FAILS.at(where, sentences(failure, cause, symptom), " ".join(hint.splitlines()))


def not_checked(where: str, agents: Sequence[str]) -> Finding:
    message = _("The probe could not finish connecting as {agents!s}.", agents=_(", ").join(agents))
    return CLIENT_SKIPPED.at(where, message, _("Increase `--timeout`, or the server's rate limit."))
