"""The rule for tools that an author should decide about."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ServerFileSubject
from lzcres_cli.project.server_file.meaning.sensitivity import why_sensitive
from lzcres_cli.project.server_file.rest import RestFile
from lzcres_cli.project.server_file.rules import API, TOOLS, example

_CREATE_TOKEN = "  - name: create_token\n    method: POST\n    path: /tokens\n"

TOOL_SENSITIVE = Rule(
    "server-tool-sensitive",
    "warning",
    N_("A tool that handles credentials, accounts or the whole configuration is on by default."),
    N_("A model, or text that it reads, can use the tool to take over the app or to leak its secrets."),
    N_("Inferred from the tool's name, path, description and arguments."),
    bad=example(API + TOOLS + _CREATE_TOKEN),
    good=example(API + TOOLS + _CREATE_TOKEN + "    enabled: false\n"),
)


@check
def check_sensitive(subject: ServerFileSubject) -> Iterator[Finding]:
    file = subject.file
    if not isinstance(file, RestFile):
        return
    for tool, operation in zip(file.top.items_at("tools"), file.operations, strict=True):
        is_decided = tool.get("enabled") is not None
        if is_decided or not operation.enabled or not operation.name:
            continue
        if reason := why_sensitive(operation.wording):
            message = _("{name} is on, but {reason!s}.", name=operation.name, reason=reason)
            hint = _("Set `enabled: false`, or `enabled: true` if agents should have it.")
            yield TOOL_SENSITIVE.at(tool.entries["name"], message, hint)
