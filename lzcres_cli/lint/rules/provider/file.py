"""Rules that need only a provider's mcp.yml."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.formats.yaml.edit import set_text
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProviderSubject
from lzcres_cli.project.address import endpoint_problem
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules import files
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
_PROBLEMS = {
    "empty": N_("The endpoint is empty."),
    "url": N_("The endpoint {endpoint} includes a host, but it must be only a path."),
    "no-slash": N_(
        "The endpoint {endpoint} does not start with `/`, so it would become part of the host name."
    ),
    "fragment": N_("The endpoint {endpoint} contains a `#` fragment, which is never sent to the server."),
    "character": N_("The endpoint {endpoint} contains a space, a backslash or a control character."),
}
# Prefixes to strip from an endpoint: Git Bash's install folder, an origin, or a bare host.
_NOT_PATH = r"^(?:[A-Za-z]:/.*/Git(?=/)|(?:[\w+.-]+:)?//[^/?]*|[\w.-]*(?::[0-9]+|\.[a-z]{2,})(?=[/?]|$))"


@check
def check_provider(subject: ProviderSubject) -> Iterator[Finding]:
    provider = subject.provider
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
    hint = _("Use {fixed}.", fixed=f"endpoint: {fixed}")
    # Only add a missing slash automatically. That would not fix `localhost:8000/mcp`.
    lacks_slash = fixed == "/" + node.raw and re.match(r"[\w-]+(?:[/?]|$)", node.raw)
    is_literal = node.style in ("", '"', "'") and node.raw in node.span.text
    if lacks_slash and is_literal and (edits := node.rewrite(node.span.text.replace(node.raw, fixed, 1))):
        return ENDPOINT_INVALID.at(node, message, hint, edits=edits)
    return ENDPOINT_INVALID.at(node, message, hint, unsafe_edits=set_text(node, fixed))


def endpoint_wording(endpoint: str) -> tuple[str, str]:
    """Return a message about an invalid endpoint, and the path that was probably intended."""
    template = _PROBLEMS[endpoint_problem(endpoint) or "character"]
    path = re.sub(r"[^\w\x00-\x7f]", lambda match: unicodedata.normalize("NFKC", match[0]), endpoint)
    if re.search(r"\$\{|\{\{", endpoint):
        template = N_(
            "The endpoint {endpoint} is used literally: mcp.yml does not support variables or templates."
        )
        path = ""
    elif path != endpoint or "“" in endpoint:
        template = N_("The endpoint {endpoint} contains full-width punctuation or curly quotes.")
    elif re.match(r"[A-Za-z]:/.*/Git/", path):
        template = N_(
            "Git Bash converted the endpoint to {endpoint}. Set MSYS_NO_PATHCONV=1 to prevent this."
        )
    path = path.strip(" “”‘’").replace("\\", "/").partition("#")[0]
    path = re.sub(_NOT_PATH, "", path).lstrip("/") or "mcp"
    return _(template, endpoint=endpoint), "/" + "".join(map(_escaped, path))


def _escaped(character: str) -> str:
    is_visible = character.isprintable() and character != " "
    return character if is_visible else quote(character, errors="replace")
