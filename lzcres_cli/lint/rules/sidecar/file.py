"""Rules for the shape, settings and credentials of a server file."""

import re
from collections.abc import Collection, Iterator

from lzcres_cli.core.credentials import find_secrets
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean, listed
from lzcres_cli.core.safe import nearest, quoted
from lzcres_cli.formats.yaml.edit import rename_key, set_text
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.lint.rules.sidecar.examples import API, AUTH, EVIDENCE, TOOLS, example
from lzcres_cli.lint.rules.sidecar.tools import TOOL_INVALID, check_tools
from lzcres_cli.project import server_file as model
from lzcres_cli.project.rules import files
from lzcres_cli.project.rules.shape import check_shape
from lzcres_cli.project.schema import Violation, load_schema
from lzcres_cli.project.server_file import ServerFile, entries, is_api_url

INVALID = Rule(
    "server-file-invalid",
    "error",
    N_("A setting in a server file is invalid."),
    N_("`lzcres serve` does not start, so the provider has no tools."),
    EVIDENCE,
    bad=example(API + 'auth: "Bearer {token}"\n' + TOOLS),
    good=example(API + AUTH + TOOLS),
)
TOOL_OFF = Rule(
    "server-tool-unclear",
    "error",
    N_("A tool in a server file has an unknown key, or is also listed in `excluded`."),
    N_("This may be meant to restrict the tool, so `lzcres serve` does not offer it."),
    EVIDENCE,
    bad=example(API + TOOLS + "    disabled: false\n"),
    good=example(API + TOOLS + "    enabled: true\n"),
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
_REST_KEYS = ("tools", "excluded", "auth", "charset")


def check_server_file(file: ServerFile) -> Iterator[Finding]:
    yield from files.report(file.document.problems)
    if file.document.root is None:
        return
    schema = load_schema("server")
    reporters = {(key, "enum"): _not_a_choice for key in ("access", "method", "in")}
    reporters |= {(key, "pattern"): _bad_format for key in ("name", "path", "body")}
    shape = list(check_shape(file.top, schema, schema["properties"], reporters))
    if any(finding.severity == "error" for finding in shape):
        yield from shape
    else:
        unclear = [*_check_top_keys(file, schema["properties"]), *_check_tool_keys(file)]
        reported = {finding.place for finding in unclear}
        yield from (finding for finding in shape if finding.place not in reported)
        yield from unclear
        yield from _check_settings(file)
        yield from _check_credentials(file)
        yield from check_tools(file)


def _not_a_choice(violation: Violation) -> Finding:
    node, choices = violation.node, violation.schema["enum"]
    message = _("{value} is not a valid value for {key}.")
    close = nearest(node.raw, choices)
    hint = did_you_mean(close) if close else _("Use one of {choices!s}.", choices=listed(choices))
    rule = INVALID if violation.key == "access" else TOOL_INVALID
    message = message.format(value=quoted(node.raw), key=quoted(violation.key))
    return rule.at(node, message, hint, unsafe_edits=set_text(node, close))


def _bad_format(violation: Violation) -> Finding:
    hint = {
        "name": _("Use 1 to 64 letters, digits, `_` and `-`."),
        "path": _("Use a path that starts with `/` and has no `#`, such as `/notes/{id}`."),
        "body": _("Use a media type, such as `application/json`."),
    }[violation.key]
    message = _("{value} is not a valid value for {key}.")
    message = message.format(value=quoted(violation.node.raw), key=quoted(violation.key))
    return TOOL_INVALID.at(violation.node, message, hint)


def _check_top_keys(file: ServerFile, known: Collection[str]) -> Iterator[Finding]:
    for key, node in file.top.entries.items():
        has_anchor = any(
            each.span.text.startswith("&") for each in (node, *node.entries.values(), *node.items)
        )
        close = nearest(key, known)
        if key not in known and key not in _NOTES and not key.startswith("x-") and (close or not has_anchor):
            yield _unknown_key(INVALID, file.top, node, close)


def _check_tool_keys(file: ServerFile) -> Iterator[Finding]:
    excluded = set(file.excluded)
    for tool, operation in zip(file.top.items_at("tools"), file.operations, strict=True):
        for node in model.unclear_keys(tool):
            key = node.key.raw if node.key else ""
            if key == "enabled" or key.lower().startswith(("disabl", "exclude", "hid", "deny", "skip")):
                message = _("{key} is not understood here, so the tool does not run.", key=key)
                hint = _("Write `enabled: false` or `enabled: true`, directly under the tool.")
                yield TOOL_OFF.at(node.key_span, message, hint)
            else:
                yield _unknown_key(TOOL_OFF, tool, node, nearest(key, model.tool_keys()))
        if (operation.method, operation.path) in excluded and model.is_switched_on(tool):
            message = _("This route is also in `excluded`, so the tool does not run.")
            hint = _("Remove it from `excluded`, or give the tool `enabled: false`.")
            yield TOOL_OFF.at(tool.entries["path"], message, hint)


def _unknown_key(rule: Rule, parent: Node, node: Node, meant: str | None) -> Finding:
    key = node.key.raw if node.key else ""
    message = (
        _("Unknown key {key}, so the tool does not run.") if rule is TOOL_OFF else _("Unknown key {key}.")
    )
    if not meant or meant in parent.entries:
        hint = _("Remove it. To keep it as a note, start its name with `x-`.")
        return rule.at(node.key_span, message.format(key=quoted(key)), hint)
    edits = rename_key(parent, node, meant) if parent.entries.get(key) is node else ()
    return rule.at(node.key_span, message.format(key=quoted(key)), did_you_mean(meant), unsafe_edits=edits)


def _check_settings(file: ServerFile) -> Iterator[Finding]:
    top = file.top
    if (version := top.entries["version"]).value != 1:
        message = _("This lzcres cannot read version {version} of the server file.", version=version.raw)
        hint = _("Use `version: 1`, or upgrade lzcres.")
        yield INVALID.at(version, message, hint)
    api, command = top.get("api"), top.get("command")
    hint = _("Use `api` and `tools` for a REST API, or `command` for a stdio server.")
    if not api and not any(file.command[:1]):
        yield INVALID.at(command or version.key_span, _("The file has no `api` and no `command`."), hint)
    else:
        kind = "api" if api else "command"
        others = ("command", "env", "with", "idle", "max_processes") if api else _REST_KEYS
        if key := next((key for key in others if top.get(key)), None):
            message = _("{key} cannot be used with {other}.", key=key, other=kind)
            yield INVALID.at(top.entries[key].key_span, message, hint)
        elif api and not any(map(model.is_switched_on, top.items_at("tools"))):
            message = _("The file has no enabled tools.")
            yield INVALID.at(api.key_span, message, _("List the API's operations under `tools`."))
    if api and not is_api_url(api.raw):
        hint = _("Use a URL such as `http://web:8080/api`, and put credentials in `auth`.")
        yield INVALID.at(api, _("{url} is not a valid base URL.", url=api.raw), hint)
    if (charset := top.get("charset")) and not model.is_charset(charset.raw):
        message = _("{value} is not a valid value for {key}.", value=charset.raw, key="charset")
        hint = _("Use the name of an encoding, such as `gb18030`.")
        yield INVALID.at(charset, message, hint)
    for key in ("timeout", "idle", "max_processes"):
        if (node := top.get(key)) and not 0 < file.number(key, 0) < 1e9:
            message = _("{value} is not a valid value for {key}.", value=node.raw, key=key)
            hint = _("Use a positive number.")
            yield INVALID.at(node, message, hint)
    for name, node in entries(top, "env").items():
        if not re.fullmatch(r"[^=\s\0]+", name):
            message = _("{name} is not a valid variable name.", name=name)
            yield INVALID.at(node.key_span, message, _("Write each variable as `NAME: value`."))
    for node in top.items_at("command"):
        if "{token}" in node.raw or "{user}" in node.raw:
            message = _("Placeholders are not replaced in `command`, which other processes can read.")
            yield INVALID.at(node, message, _("Pass the value in `env`."))


def _check_credentials(file: ServerFile) -> Iterator[Finding]:
    for each in file.credentials:
        unknown = set(re.findall(r"\$?\{[^{}]*\}|\$[A-Z_]+", each.value)) - {"{token}", "{user}"}
        if not (model.HEADER_NAME.fullmatch(each.name) and re.fullmatch("[ -~]+", each.value)):
            hint = _('Use a header such as `"Authorization: Bearer {token}"`, or `"?key={token}"`.')
            yield INVALID.at(each.node, _("`auth` is not a valid header or query parameter."), hint)
        elif unknown:
            message = _("Unknown placeholder {name}.", name=min(unknown))
            yield INVALID.at(each.node, message, _("Use `{token}` or `{user}`."))
    values = [(each.node, f"{each.name}: {each.value}") for each in file.credentials]
    values += [(node, f"{name}: {node.raw}") for name, node in entries(file.top, "env").items()]
    for node, text in values:
        if find_secrets(text):
            hint = _("Replace it with `{token}`, and set LZCRES_API_TOKEN from a deploy parameter.")
            yield CREDENTIAL.at(node.key_span, _("This value looks like a real credential."), hint)
    access = file.top.get("access")
    if access and not file.admins_only and file.uses("{token}") and not file.uses("{user}"):
        message = _("Every user of the box acts as the owner of the token.")
        yield SHARED_TOKEN.at(access, message, _("Use `access: admins`, unless the app's data is shared."))
