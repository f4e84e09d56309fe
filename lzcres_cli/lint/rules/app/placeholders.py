"""The rule for example values that were never replaced."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.project import Project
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


def check_placeholders(project: Project) -> Iterator[Finding]:
    settings = [project.metadata.get(key) for key in ("package", "name", "author", "homepage")]
    settings += (route.backend for route in (project.manifest.routing.routes if project.manifest else ()))
    variables = []
    for service in project.services.values():
        settings += (service.node.get(key) for key in ("subdomain", "image"))
        variables += [node for _value, node in service.variables.values()]
    for nodes in (settings, variables):
        for node in filter(None, nodes):
            if match := _PLACEHOLDER.search(node.raw[:1000]):
                message = _("{text} looks like a placeholder.", text=match[0])
                hint = _("Replace it with the real value.")
                yield PLACEHOLDER.at(node, message, hint, severity="warning" if nodes is settings else "note")
