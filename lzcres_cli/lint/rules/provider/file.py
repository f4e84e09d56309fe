"""Rules that need only a provider's mcp.yml."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import quoted
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.address import endpoint_problem
from lzcres_cli.project.provider import ProviderFile
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules import files
from lzcres_cli.project.rules.fixes import set_text
from lzcres_cli.project.rules.shape import KEY_UNSUPPORTED, check_shape
from lzcres_cli.project.schema import load_schema

ENDPOINT_INVALID = Rule(
    "endpoint-invalid",
    "error",
    N_("`endpoint` is not a valid URL path (a query string is allowed)."),
    N_(
        "Agents append the endpoint to `http://app.<package>.lzcx`. "
        "Anything other than a path results in the wrong host or an invalid URL."
    ),
    N_("Lazycat's Skill / MCP specification, and the validation code of real importing apps."),
    bad={ex.MCP: "endpoint: http://localhost:8000/mcp\n"},
    good={ex.MCP: "endpoint: /mcp\n"},
)

_AGENT_KEYS = {
    ("command", "args", "env", "cwd", "mcpServers"): N_(
        "Start the server in lzc-manifest.yml. For a stdio server, run `lzcres add mcp --stdio`."
    ),
    ("headers", "http_headers", "auth", "authorization", "token", "api_key", "bearer_token", "oauth"): N_(
        "Remove it. Agents send only the box's ticket, and the server gets the user in `X-HC-User-ID`."
    ),
    ("url", "host", "port", "service", "transport", "type"): N_(
        "Remove it. Agents connect over HTTP, and the manifest's routes select the server."
    ),
}
# Prefixes to strip from an endpoint: Git Bash's install folder, an origin, or a bare host.
_NOT_PATH = r"^(?:[A-Za-z]:/.*/Git(?=/)|(?:[\w+.-]+:)?//[^/?]*|[\w.-]*(?::[0-9]+|\.[a-z]{2,})(?=[/?]|$))"


def check_provider(provider: ProviderFile) -> Iterator[Finding]:
    document = provider.document
    yield from files.report(document.problems)
    if document.root is not None:
        reporters = {("endpoint", "pattern"): lambda violation: _invalid(violation.node)}
        yield from check_shape(document.root, load_schema("mcp"), ("endpoint",), reporters)
        if provider.node:
            yield from _check_characters(provider.node)
            yield from _agent_settings(document)


def _agent_settings(document: Document) -> Iterator[Finding]:
    """Report keys that were copied from an agent's own MCP configuration."""
    for key, node in document.top.entries.items():
        if hint := next((hint for keys, hint in _AGENT_KEYS.items() if key in keys), None):
            message = _("Nothing reads {key}: mcp.yml only has `endpoint`.", key=key)
            yield KEY_UNSUPPORTED.at(node.key_span, message, _(hint))


def _check_characters(node: Node) -> Iterator[Finding]:
    if not node.raw.isprintable():  # the schema's pattern cannot list all such characters
        yield _invalid(node)
    elif endpoint_problem(node.raw) is None and re.search(r"\$\{|\{\{|[？＝＆／]", node.raw):
        yield replace(_invalid(node), severity="warning")


def _invalid(node: Node) -> Finding:
    message, fixed = endpoint_wording(node.raw)
    # Only add a missing slash automatically. That would not fix `localhost:8000/mcp`.
    safe = (
        fixed == "/" + node.raw and re.match(r"[\w-]+(?:[/?]|$)", node.raw) and node.style in ("", '"', "'")
    )
    edits = (
        node.rewrite(node.span.text.replace(node.raw, fixed, 1))
        if safe and node.raw in node.span.text
        else ()
    )
    return ENDPOINT_INVALID.at(
        node,
        message,
        _("Use {fixed}.", fixed=f"endpoint: {fixed}"),
        edits=edits,
        unsafe_edits=() if edits else set_text(node, fixed),
    )


def endpoint_wording(endpoint: str) -> tuple[str, str]:
    """Return a message about an invalid endpoint, and the path that was probably intended."""
    message = {
        "empty": _("The endpoint is empty."),
        "url": _("The endpoint {endpoint} includes a host, but it must be only a path."),
        "no-slash": _(
            "The endpoint {endpoint} does not start with `/`, so it would become part of the host name."
        ),
        "fragment": _("The endpoint {endpoint} contains a `#` fragment, which is never sent to the server."),
        "character": _("The endpoint {endpoint} contains a space, a backslash or a control character."),
    }[endpoint_problem(endpoint) or "character"]
    path = re.sub(r"[^\w\x00-\x7f]", lambda match: unicodedata.normalize("NFKC", match[0]), endpoint)
    if re.search(r"\$\{|\{\{", endpoint):
        message, path = (
            _("The endpoint {endpoint} is used literally: mcp.yml does not support variables or templates."),
            "",
        )
    elif path != endpoint or "“" in endpoint:
        message = _("The endpoint {endpoint} contains full-width punctuation or curly quotes.")
    elif re.match(r"[A-Za-z]:/.*/Git/", path):
        message = _("Git Bash converted the endpoint to {endpoint}. Set MSYS_NO_PATHCONV=1 to prevent this.")
    path = path.strip(" “”‘’").replace("\\", "/").partition("#")[0]
    path = re.sub(_NOT_PATH, "", path).lstrip("/") or "mcp"
    path = "".join(c if c.isprintable() and c != " " else quote(c, errors="replace") for c in path)
    return message.format(endpoint=quoted(endpoint)), "/" + path
