"""Checks a server file: its shape, what every kind has, and then what its own kind has."""

import re
from collections.abc import Collection, Iterator

from lzcres_cli.core.credentials import find_secrets
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean, listed
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.yaml.edit import set_text
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.rules import files
from lzcres_cli.project.rules.rule import Rule
from lzcres_cli.project.rules.shape import check_shape
from lzcres_cli.project.schema import Violation, load_schema
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.kinds import KINDS
from lzcres_cli.project.server_file.operation_checks import TOOL_OFF
from lzcres_cli.project.server_file.placeholders import USER
from lzcres_cli.project.server_file.rules import (
    API,
    AUTH,
    INVALID,
    TOOL_INVALID,
    TOOLS,
    example,
    not_valid,
    unknown_key,
)

CREDENTIAL = Rule(
    "server-credential",
    "warning",
    N_("A server file contains a credential."),
    N_("Everyone who has the package or its source can read it."),
    N_("The content folder is copied into the LPK as it is."),
    bad=example(API + 'auth: "Authorization: Bearer q7Lm2Zx9Rt4Vb8Nk3Hs6Wd1J"\n' + TOOLS),
    good=example(API + AUTH + TOOLS),
)
SHARED_TOKEN = Rule(
    "server-token-shared",
    "note",
    N_("Every user of the box may call an app with one shared token."),
    N_("The app sees all callers as the token's owner, so a guest can read and change the owner's data."),
    N_("Observed with Jupyter Server: a guest could read the owner's files."),
    bad=example(API + AUTH + "access: users\n" + TOOLS),
    good=example(API + AUTH + "access: admins\n" + TOOLS),
)
_NOTES = ("description", "title", "comment", "$schema")  # unknown keys that cannot be meant as settings


def check_server_file(file: ServerFile) -> Iterator[Finding]:
    yield from files.report(file.document.problems)
    if file.document.root is None:
        return
    schema = load_schema("server")
    reporters = {(key, "enum"): _not_a_choice for key in ("access", "in")}
    reporters |= {(key, "pattern"): _bad_format for key in ("name", "method", "path", "base", "body")}
    shape = list(check_shape(file.top, schema, schema["properties"], reporters))
    if any(finding.severity == "error" for finding in shape):
        yield from shape
        return
    findings = [
        *_check_top_keys(file.top, schema["properties"]),
        *_check_version(file.top),
        *_check_kind(file),
        *file.check_positive("timeout"),
        *_check_secrets(file),
    ]
    # The shape's warning about an unknown key says that it is ignored, which is not so here.
    errors = {finding.place for finding in findings if finding.severity == "error"}
    yield from (finding for finding in shape if finding.place not in errors)
    yield from findings


def stops_the_server(finding: Finding) -> bool:
    """Whether `serve` does not start. A tool that is not understood is only left out."""
    return finding.severity == "error" and finding.rule != TOOL_OFF.name


def _not_a_choice(violation: Violation) -> Finding:
    node = violation.node
    choices = violation.schema["enum"]
    close = nearest(node.raw, choices)
    hint = did_you_mean(close) if close else _("Use one of {choices!s}.", choices=listed(choices))
    rule = TOOL_INVALID if violation.path[0] == "tools" else INVALID
    return rule.at(node, not_valid(node, violation.key), hint, unsafe_edits=set_text(node, close))


def _bad_format(violation: Violation) -> Finding:
    hints = {
        "name": _("Use 1 to 64 letters, digits, `_` and `-`."),
        "path": _("Use a path that starts with `/` and has no `#`, such as `/notes/{id}`."),
        "base": _("Use a path that starts with `/`, such as `/api/v2`. The host is always that of `api`."),
        "body": _("Use a media type, such as `application/json`."),
        "method": _("Use an HTTP method in capitals, such as `GET`."),
    }
    node = violation.node
    rule = TOOL_INVALID if violation.path[0] == "tools" else INVALID
    edits = set_text(node, node.raw.upper()) if violation.key == "method" and node.raw.isalpha() else ()
    return rule.at(node, not_valid(node, violation.key), hints[violation.key], unsafe_edits=edits)


def _check_top_keys(top: Node, known: Collection[str]) -> Iterator[Finding]:
    for key, node in top.entries.items():
        if key in known or key in _NOTES or key.startswith("x-"):
            continue
        close = nearest(key, known)
        if close or not _holds_anchor(node):
            yield unknown_key(INVALID, _("Unknown key {key}.", key=key), top, node, close)


def _holds_anchor(node: Node) -> bool:
    """Whether a key may only be there to define something that other parts refer to."""
    return any(each.span.text.startswith("&") for each in (node, *node.entries.values(), *node.items))


def _check_version(top: Node) -> Iterator[Finding]:
    version = top.entries["version"]
    if version.value != 1:
        message = _("This lzcres cannot read version {version} of the server file.", version=version.raw)
        yield INVALID.at(version, message, _("Use `version: 1`, or upgrade lzcres."))


def _check_kind(file: ServerFile) -> Iterator[Finding]:
    top = file.top
    hint = _("Use `api` for a REST API, `mcp` for an app's own MCP server, or `command` for a stdio server.")
    if top.get(file.key) is None:
        message = _("The file has no `api`, `mcp` or `command`.")
        yield INVALID.at(top.entries["version"].key_span, message, hint)
        return
    own = (file.key, *file.settings)
    foreign = [key for kind in KINDS for key in (kind.key, *kind.settings) if key not in own and top.get(key)]
    if foreign:
        message = _("{key} cannot be used with {other}.", key=foreign[0], other=file.key)
        yield INVALID.at(top.entries[foreign[0]].key_span, message, hint)
    else:
        yield from file.check()


def _check_secrets(file: ServerFile) -> Iterator[Finding]:
    for template in file.templates:
        is_password = re.fullmatch(r"(?i)pass(word|wd)?|pwd", template.name) and "{" not in template.text
        if (is_password and template.text) or find_secrets(f"{template.name}: {template.text}"):
            hint = _("Replace it with `{token}` or `{password}`, which come from deploy parameters.")
            yield CREDENTIAL.at(template.node.key_span, _("This value looks like a real credential."), hint)
    access = file.top.get("access")
    if access and not file.admins_only and file.secrets and not file.uses(USER):
        message = _("Every user of the box acts as the owner of the token.")
        yield SHARED_TOKEN.at(access, message, _("Use `access: admins`, unless the app's data is shared."))
