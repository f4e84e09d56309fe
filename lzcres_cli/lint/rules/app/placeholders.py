"""The rule for example values that were never replaced."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import AppSubject
from lzcres_cli.project.rules import examples as ex

PLACEHOLDER = Rule(
    "config-placeholder",
    "warning",
    N_("A setting still has a placeholder, such as `SERVICE:PORT`, `<your-image>` or `CHANGE_ME`."),
    N_("The box uses the text as it is. This is only a note for an environment variable."),
    N_("Inferred from the form of the value."),
    bad=ex.manifest(image="your-image:latest"),
    good=ex.manifest(),
)

_PLACEHOLDER = re.compile(
    r"SERVICE:PORT|(?<=//)SERVICE\b|(?<=:)PORT\b|\A(?:TODO|FIXME|TBD)(?::|\Z)|@@\w+@@"
    r"|(?ai:(?<![\w<])<[a-z][\w -]{1,40}>(?!.*</)"
    r"|(?<![a-z])(?:(?:change|replace)[-_]?me(?![a-z])|your[-_][a-z][\w-]*))"
)


def has_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.search(text[:1000]))


@check
def check_placeholders(app: AppSubject) -> Iterator[Finding]:
    for key in ("package", "name", "author", "homepage"):
        yield from _placeholder(app.project.metadata.get(key), "warning")
    for route in app.manifest.routing.routes:
        yield from _placeholder(route.backend, "warning")
    for service in app.project.services.values():
        for key in ("subdomain", "image"):
            yield from _placeholder(service.node.get(key), "warning")
        for node in service.variable_nodes:
            yield from _placeholder(node, "note")


def _placeholder(node: Node | None, severity: Severity) -> Iterator[Finding]:
    if node and (match := _PLACEHOLDER.search(node.raw[:1000])):
        message = _("{text} looks like a placeholder.", text=match[0])
        yield PLACEHOLDER.at(node, message, _("Replace it with the real value."), severity=severity)
