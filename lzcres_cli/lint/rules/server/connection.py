"""Rules for servers that pass the probe but that some agents cannot use."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _, listed, sentences
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.mcp.protocol.messages import LEGACY_VERSIONS, Quirk, missing_from_initialize


def _rule(name: str, severity: Severity, summary: str, why: str, evidence: str, bad: str, good: str) -> Rule:
    return Rule(name, severity, summary, why, evidence, {"HTTP": bad + "\n"}, {"HTTP": good + "\n"}, "server")


ONLY_SSE = _rule(
    "server-only-sse",
    "warning",
    N_("The server supports only the legacy HTTP+SSE transport."),
    N_("mcp.yml cannot specify a transport, and an agent that only POSTs to the endpoint fails."),
    N_("MCP deprecated it in 2025-03-26. The Python SDK's client does not fall back to it."),
    "POST /sse initialize -> 405\nGET /sse -> event: endpoint",
    "POST /mcp initialize -> 200",
)
ONLY_DISCOVER = _rule(
    "server-only-discover",
    "warning",
    N_("The server supports only MCP 2026-07-28, and rejects `initialize`."),
    N_("Most agents still start with `initialize`, and give up when it fails."),
    N_("Observed: Codex, OpenCode, Hermes and OpenClaw start with `initialize`."),
    "server/discover -> 200\ninitialize -> 400",
    "server/discover -> 200\ninitialize -> 200",
)
DISCOVER_IGNORED = _rule(
    "server-discover-ignored",
    "note",
    N_("The server leaves `server/discover` unanswered."),
    N_("Newer clients send it first. After an error they fall back at once, but silence stalls them."),
    N_("Claude Code and the Python SDK 2 start with it, and that SDK waits 10 seconds."),
    "server/discover -> ...",
    'server/discover -> {"error": {"code": -32601, "message": "Method not found"}}',
)
HANDSHAKE = _rule(
    "server-handshake",
    "warning",
    N_("The handshake is missing something that strict clients need."),
    N_("A client that checks the result of `initialize` drops the server, or never asks for its tools."),
    N_("The MCP schema requires these fields, and the Python and TypeScript SDKs check them."),
    'initialize -> {"protocolVersion": "2025-11-25"}',
    'initialize -> {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}},\n'
    '               "serverInfo": {"name": "todo", "version": "1.0.0"}}',
)
REDIRECT = _rule(
    "server-redirect",
    "warning",
    N_("The endpoint redirects to another path."),
    N_("Strict clients and proxies do not follow a redirect, and the others send every request twice."),
    N_("Reported in opensearch-project/opensearch-mcp-server-py#271 and BerriAI/litellm#23688."),
    "POST /mcp -> 307 Location: /mcp/",
    "POST /mcp/ -> 200",
)
REDIRECT_TO_HTTP = _rule(
    "server-redirect-to-http",
    "warning",
    N_("An https address redirects to http."),
    N_("A client either does not follow it, or sends its credentials unencrypted. lzcres stays on https."),
    N_("Reported in dbcls/togomcp#175. The Python SDK's client rejects such a redirect."),
    "POST https://todo.example/mcp/ -> 307 Location: http://todo.example/mcp",
    "POST https://todo.example/mcp -> 200",
)
PAGE_ON_GET = _rule(
    "server-page-on-get",
    "warning",
    N_("A GET of the endpoint returns a web page."),
    N_("Some agents look at the endpoint before they connect, and give up when it is a page."),
    N_("Hermes 0.19.0 sends HEAD and GET first, and checks the content type."),
    "GET /mcp -> 200 text/html",
    "GET /mcp -> 405",
)
NO_TOOLS = _rule(
    "server-no-tools",
    "warning",
    N_("The server has no tools."),
    N_("The agent connects and can do nothing. It is only a note if there are resources or prompts."),
    N_("Reported, for a gateway that loses the session, in higress-group/wasm-go#32."),
    'tools/list -> {"tools": []}',
    'tools/list -> {"tools": [{"name": "add_todo", ...}]}',
)
EMPTY_CURSOR = _rule(
    "server-empty-cursor",
    "warning",
    N_("A page of tools ends with an empty cursor."),
    N_("Some clients stop there and others ask for another page, so they lose tools or loop."),
    N_("Reported in modelcontextprotocol/java-sdk#575 and PrefectHQ/fastmcp#5025."),
    'tools/list -> {"tools": [...], "nextCursor": ""}',
    'tools/list -> {"tools": [...]}',
)
REPLY_FORM = _rule(
    "server-reply-form",
    "warning",
    N_("A response is valid JSON, but an official SDK rejects its shape."),
    N_("A hand-written server passes a test with curl, and then an agent waits forever or gets no tools."),
    N_("Observed with the TypeScript SDK 1.32 and the Python SDK 2.4."),
    'tools/list -> {"jsonrpc": "2.0", "id": 2, "result": {...}, "error": null}',
    'tools/list -> {"jsonrpc": "2.0", "id": 2, "result": {...}}',
)
LIST_FAILED = _rule(
    "server-list-failed",
    "warning",
    N_("The server announces a list but fails to return it."),
    N_("An agent asks for what the handshake announces, in the newest protocol version that both support."),
    N_("The MCP specification ties each capability to its list method."),
    'initialize -> {"capabilities": {"tools": {}, "prompts": {}}, ...}\nprompts/list -> error -32601',
    'initialize -> {"capabilities": {"tools": {}}, ...}',
)
HOST_GUARD = _rule(
    "server-host-guard",
    "note",
    N_("The server answers on its own port, but rejects the `.lzcx` Host."),
    N_("It passes every local test, and then fails on a box, where an agent's request may carry that Host."),
    N_("Observed with the default settings of the Python and TypeScript SDKs and of fastmcp."),
    "Host: 127.0.0.1:8000 -> 200\nHost: app.cloud.lazycat.app.demo.lzcx -> 421",
    "Host: app.cloud.lazycat.app.demo.lzcx -> 200",
)


def only_sse(where: str) -> Finding:
    message = _(
        "The server supports only the legacy SSE transport, which Codex and the Python SDK do not try."
    )
    return ONLY_SSE.at(where, message, _("Serve Streamable HTTP, and put its path in mcp.yml."))


def only_discover(where: str) -> Finding:
    message = _("The server rejects `initialize`, which Codex, OpenCode, Hermes and OpenClaw send first.")
    return ONLY_DISCOVER.at(where, message, _("Accept `initialize` too, as the official SDKs do by default."))


def discover_ignored(where: str) -> Finding:
    message = _("The server did not answer `server/discover`, which newer clients send first.")
    return DISCOVER_IGNORED.at(where, message, _("Answer each unknown method with the error -32601."))


def check_initialize(
    where: str, result: Mapping[str, object], notification_rejected: bool
) -> Iterator[Finding]:
    if missing := missing_from_initialize(result):
        message = _(
            "The result of `initialize` is missing {fields!s}, so the Python and TypeScript SDKs reject it.",
            fields=listed(missing),
        )
        hint = _("Return `protocolVersion`, `capabilities` and `serverInfo`.")
        yield HANDSHAKE.at(where, message, hint)
    version = result.get("protocolVersion")
    if version not in LEGACY_VERSIONS:
        message = _(
            "`initialize` chose the protocol version {version}, which the Python SDK rejects.",
            version=version,
        )
        hint = _("Answer with one of {versions!s}.", versions=listed(LEGACY_VERSIONS))
        yield HANDSHAKE.at(where, message, hint)
    if notification_rejected:
        message = _("The server rejects `notifications/initialized`, so the TypeScript SDK gives up.")
        yield HANDSHAKE.at(where, message, _("Answer each message that has no `id` with status 202."))


def tools_undeclared(where: str) -> Finding:
    message = _("The server has tools but does not announce them, so clients may never list them.")
    return HANDSHAKE.at(where, message, _('Put `"tools": {}` in its `capabilities`.'))


def redirected(where: str, path: str, final: str, to_http: bool) -> Finding:
    line = f"endpoint: {final}"
    if to_http:
        message = _(
            "{path:.200} redirects from https to http, which clients reject or follow unencrypted.", path=path
        )
        hint = _("Put {line:.220} in mcp.yml, and make the server trust X-Forwarded-Proto.", line=line)
        return REDIRECT_TO_HTTP.at(where, message, hint)
    message = _(
        "{path:.200} redirects to {final:.200}, and strict clients and proxies do not follow.",
        path=path,
        final=final,
    )
    return REDIRECT.at(where, message, _("Put {line:.220} in mcp.yml.", line=line))


def page_on_get(where: str, path: str) -> Finding:
    message = _("A GET of {path} returns a web page, so Hermes gives up before it connects.", path=path)
    return PAGE_ON_GET.at(where, message, _("Answer a GET of this path with 405."))


def no_tools(where: str, offers_more: bool) -> Finding:
    hint = _("Register the tools before the server starts, and check that this user may see them.")
    return NO_TOOLS.at(where, _("The server has no tools."), hint, severity="note" if offers_more else None)


def empty_cursor(where: str) -> Finding:
    message = _('`tools/list` has `"nextCursor": ""`, which only some clients treat as the end.')
    return EMPTY_CURSOR.at(
        where, message, _("Leave `nextCursor` out of the last page, and never send it empty.")
    )


_QUIRKS: dict[Quirk, tuple[str, str]] = {
    "member": (
        N_("The response to {method} has an extra key beside `result`, so the TypeScript SDK rejects it."),
        N_('Send only `jsonrpc`, `id` and `result`, and no `"error": null`.'),
    ),
    "null-cursor": (
        N_('{method} returns `"nextCursor": null`, so the TypeScript SDK rejects the list.'),
        N_("Leave `nextCursor` out of the last page."),
    ),
    "bom": (
        N_("The response to {method} starts with a byte order mark, so the Python SDK rejects it."),
        N_("Send UTF-8 without a byte order mark."),
    ),
    "surrogate": (
        N_("The response to {method} contains a lone surrogate, so the Python SDK rejects it."),
        N_("Look for text that is truncated in the middle of an emoji."),
    ),
}


def quirk_found(where: str, quirk: Quirk, method: str) -> Finding:
    message, hint = _QUIRKS[quirk]
    return REPLY_FORM.at(where, _(message, method=method), _(hint))


def list_failed(where: str, kind: str, version: str, reason: str) -> Finding:
    message = _(
        "{method} fails under protocol version {version}. {reason!s}",
        method=f"{kind}/list",
        version=version,
        reason=reason,
    )
    return LIST_FAILED.at(where, message, _("Fix that method, or stop announcing it in the handshake."))


def in_version(finding: Finding, version: str) -> Finding:
    """A finding about a list that only one protocol version has."""
    where = _(
        "This is in the list for MCP {version!s}, which Claude Code and the Python SDK 2 use.",
        version=version,
    )
    return replace(finding, message=sentences(finding.message, where))


def host_guard(where: str, host: str, hint: str) -> Finding:
    message = _(
        "The server answers here, but rejects the Host {host:.260}, which it gets on a box.", host=host
    )
    parts = (f"`{line.strip()}`" if line.startswith(" ") else line for line in hint.split("\n"))
    return HOST_GUARD.at(where, message, " ".join(parts))
