"""Recognizes a server's guard against unknown Host headers, and says how to configure it."""

import json
import re
from typing import NamedTuple

from lzcres_cli.core.i18n import N_, _
from lzcres_cli.mcp.client.exchange import Exchange
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.project.address import lzcx_host


class _Guard(NamedTuple):
    status: int
    body: str  # a pattern
    advice: str
    lines: tuple[str, ...]  # HOSTS stands for the names with ports, NAMES for those without


_GUARDS = (
    _Guard(
        421,
        r"^Invalid Host header$",
        N_(
            "This is the Python MCP SDK. Import the class from `mcp.server.transport_security`, and pass "
            "this to `run()` or `streamable_http_app()`, or in mcp 1.x to `FastMCP()`:"
        ),
        (
            "transport_security=TransportSecuritySettings("
            'allowed_hosts=[HOSTS, "127.0.0.1:*", "localhost:*"])',
        ),
    ),
    _Guard(
        421,
        r"^Misdirected Request$",
        N_("This looks like fastmcp. Set this in the server's environment:"),
        ("FASTMCP_HTTP_ALLOWED_HOSTS='[NAMES]'",),
    ),
    _Guard(
        403,
        r'"Invalid Host: ',
        N_("This is the TypeScript MCP SDK. Create the app like this:"),
        ('createMcpExpressApp({ allowedHosts: [NAMES, "127.0.0.1", "localhost"] })',),
    ),
    _Guard(
        403,
        r'"Invalid Host header: ',
        N_("This is the TypeScript MCP SDK. Add the name to this option of its transport:"),
        ("allowedHosts: [HOSTS]",),
    ),
    _Guard(
        403,
        r'^Forbidden: invalid Host header "',
        N_("This is a Go MCP SDK, which does this on a loopback connection. Add your SDK's option:"),
        (
            "&mcp.StreamableHTTPOptions{DisableLocalhostProtection: true} // modelcontextprotocol/go-sdk",
            "server.WithDisableLocalhostProtection(true) // mark3labs/mcp-go",
            "server.WithSSEDisableLocalhostProtection(true) // mark3labs/mcp-go, over SSE",
        ),
    ),
    _Guard(
        400,
        r"^Invalid host header$",
        N_("This is the TrustedHostMiddleware of Starlette or FastAPI. Add the name to its option:"),
        ("allowed_hosts=[NAMES]",),
    ),
)
_ANY_GUARD = re.compile(
    r"(invalid|blocked|disallowed|untrusted|forbidden|unknown)[ _]?(http_)?host(name|s)?\b"
    r"|\bhost\b.{0,120}not allowed|dns.rebinding",
    re.IGNORECASE,
)
_ECHOED = re.compile(r'(?:Invalid Host(?: header)?: |invalid Host header ")([\w.-]{1,253}(?::[0-9]+)?)"')


def host_rejection(target: Target, exchange: Exchange, forwarded: str | None = None) -> Failure | None:
    """The failure for a rejected Host. `forwarded` is the Host that a route is known to send instead."""
    body = exchange.text.strip()[:4000]
    if exchange.status != 421 and not (exchange.status in (400, 403) and _ANY_GUARD.search(body)):
        return None
    # A proxy may have changed the Host; then the one that the server names is the one to allow.
    echoed = _ECHOED.search(body)
    sent = forwarded or target.connection.header("Host") or exchange.request.headers["host"]
    host = exchange.safe(echoed[1], 260) if echoed else sent
    hosts = [host, lzcx_host(target.package)] if target.package else [host]
    message = _(
        "The server rejects the Host {host:.260}: its DNS rebinding protection does not allow that name.",
        host=host,
    )
    return Failure("host-rejected", message, _hint(exchange, hosts), exchange)


def _hint(exchange: Exchange, hosts: list[str]) -> str:
    body = exchange.text.strip()
    guard = next((g for g in _GUARDS if g.status == exchange.status and re.search(g.body, body)), None)
    if guard is None:
        return _("Add {host:.260} to the hosts that the server allows.", host=hosts[0])
    lists = {"HOSTS": hosts, "NAMES": [re.sub(r":[0-9]+$", "", host) for host in hosts]}

    def spelled(match: re.Match[str]) -> str:
        return ", ".join(json.dumps(name) for name in dict.fromkeys(lists[match[0]]))

    lines = [re.sub(r"\b(?:HOSTS|NAMES)\b", spelled, line) for line in guard.lines]
    hint = [_(guard.advice), *(f"  {line}" for line in lines)]
    if lines != list(guard.lines):  # the option lists hosts
        hint.append(_("On a box, allow the value of LAZYCAT_APP_DOMAIN too."))
    return "\n".join(hint)
