"""Rules for the commands that an app starts."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import quoted
from lzcres_cli.formats.yaml.edit import set_value
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.mentions import Script
from lzcres_cli.project.manifest.services import command_words
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import examples as ex

_RELAY_COMMAND = "    command: lzcres relay --export opencode -- opencode web\n"

NEEDS_SHELL = Rule(
    "command-needs-shell",
    "warning",
    N_("A service's command has shell syntax such as `&&`, or a quote that is not closed."),
    N_("The command is only split into words. No shell runs it, so `&&` becomes an argument."),
    N_("Compose's specification, and a real app's notes from a box."),
    bad=ex.service("    command: migrate && serve\n"),
    good=ex.service('    command: sh -c "migrate && serve"\n'),
)
RELAY_SHARED = Rule(
    "relay-single-instance",
    "warning",
    N_("An app runs `lzcres relay`, but does not set `multi_instance: true`."),
    N_("A relay serves one user. Without an instance for each user, everyone else is rejected."),
    N_("The behavior of `lzcres relay`."),
    bad=ex.service(_RELAY_COMMAND),
    good=ex.service(_RELAY_COMMAND, ex.ROUTES + "  multi_instance: true\n"),
)

_RELAY = r"""(?m)^[^#\n]{0,500}?\blzcres(?:_cli)?["']?(?:[ \t]+--lang[= ]\S+)?[ \t]+relay\b"""
_OPERATORS = ("&&", "||", ";", "|", ">", ">>", "2>&1")


def check_commands(project: Project, manifest: Manifest, scripts: list[Script]) -> Iterator[Finding]:
    """Check the manifest's commands, and the packed `scripts` that they run."""
    started = [(mention.node, text) for mention, text in scripts]
    started += ((route.node, route.command) for route in manifest.routing.routes)
    for service in project.services.values():
        nodes = [node for key in ("entrypoint", "command") if (node := service.node.get(key))]
        started += ((node, " ".join(service.command)) for node in nodes[-1:])
        started += ((node, node.raw) for node in [service.node.get("setup_script")] if node)
        for node in nodes:
            yield from _shell_syntax(node)
    relay = next(
        (
            node
            for node, text in started
            if "relay" in text and re.search(_RELAY, re.sub(r"\\\r?\n", " ", text))
        ),
        None,
    )
    setting = manifest.top.get("application", "multi_instance")
    if relay and (setting is None or setting.value is False):
        message = _("`lzcres relay` serves one user, but all users share this app's instance.")
        edits = (
            set_value(manifest.document, ("application", "multi_instance"), True) if manifest.editable else ()
        )
        yield RELAY_SHARED.at(
            relay, message, _("Set `multi_instance: true` under `application`."), unsafe_edits=edits
        )


def _shell_syntax(node: Node) -> Iterator[Finding]:
    if not set(node.raw) & set("\"'&|>;"):
        return
    bare = re.sub(r"""(?s)\\.|"(?:[^"\\]|\\.)*+"|'[^']*+'""", "_", node.string or "")
    if re.search("[\"']", bare):
        message = _("The command has a quote that is not closed, so it cannot be split into words.")
        yield NEEDS_SHELL.at(node, message, _("Close the quote, or escape it with a backslash."))
    elif operator := next((word for word in bare.replace("; ", " ; ").split() if word in _OPERATORS), None):
        message = _("No shell runs this command, so {operator} is passed to {program} as an argument.")
        message = message.format(operator=quoted(operator), program=quoted(command_words(node)[0]))
        yield NEEDS_SHELL.at(node, message, _("Use this format: {example!s}.", example='`sh -c "a && b"`'))
