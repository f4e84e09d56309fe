"""Rules for the commands that an app starts."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.formats.yaml.edit import set_value
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.app.common import KEY_CONFLICT, LZCRES, without_agent
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import AppSubject
from lzcres_cli.project.manifest.mentions import script_lines
from lzcres_cli.project.manifest.services import command_words
from lzcres_cli.project.rules import examples as ex

_RELAY_COMMAND = (
    "    command: lzcres relay --export opencode -- opencode web\n    environment: [LISTEN_ADDRESS=0.0.0.0]\n"
)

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

_RELAY = re.compile(r"(?m)^[^#\n]{0,500}?" + LZCRES + r"relay\b")
_QUOTED_OR_ESCAPED = re.compile(r"""(?s)\\.|"(?:[^"\\]|\\.)*+"|'[^']*+'""")
_ALL_ADDRESSES = re.compile(r"""(?<!\S)(?:--(?:host|hostname|bind|listen|ip)|-b)[= ]+["']?0\.0\.0\.0\b""")
_OPERATORS = ("&&", "||", ";", "|", ">", ">>", "2>&1")


@check
def check_relay(app: AppSubject) -> Iterator[Finding]:
    setting = app.manifest.top.get("application", "multi_instance")
    if setting is not None and setting.value is not False:
        return
    relay = next((node for node, text in _started(app) if _runs_relay(text)), None)
    if relay is None:
        return
    message = _("`lzcres relay` serves one user, but all users share this app's instance.")
    hint = _("Set `multi_instance: true` under `application`.")
    keys = ("application", "multi_instance")
    edits = set_value(app.manifest.document, keys, True) if app.manifest.editable else ()
    yield RELAY_SHARED.at(relay, message, hint, unsafe_edits=edits)


@check
def check_relayed_agent(app: AppSubject) -> Iterator[Finding]:
    for node, text in _started(app):
        for line in script_lines(text):
            agent = line.removeprefix(without_agent(line))
            if _ALL_ADDRESSES.search(agent):
                message = _(
                    "`lzcres relay` stops an agent that listens on `0.0.0.0`, where anyone can reach it."
                )
                yield KEY_CONFLICT.at(node, message, _("Let the agent listen on `127.0.0.1`."))


def _started(app: AppSubject) -> Iterator[tuple[Node, str]]:
    """Each command or script that the app starts, with its place in the manifest."""
    for script in app.scripts:
        yield script.mention.node, script.text
    for route in app.manifest.routing.routes:
        yield route.node, route.command
    for service in app.project.services.values():
        if service.command_nodes:
            yield service.command_nodes[-1], " ".join(service.command)
        if node := service.node.get("setup_script"):
            yield node, node.raw


def _runs_relay(text: str) -> bool:
    return "relay" in text and bool(_RELAY.search(re.sub(r"\\\r?\n", " ", text)))


@check
def check_shell_syntax(app: AppSubject) -> Iterator[Finding]:
    for service in app.project.services.values():
        for node in service.command_nodes:
            yield from _shell_syntax(node)


def _shell_syntax(node: Node) -> Iterator[Finding]:
    bare = _QUOTED_OR_ESCAPED.sub("_", node.string or "")
    operators = [word for word in bare.replace("; ", " ; ").split() if word in _OPERATORS]
    if re.search("[\"']", bare):
        message = _("The command has a quote that is not closed, so it cannot be split into words.")
        yield NEEDS_SHELL.at(node, message, _("Close the quote, or escape it with a backslash."))
    elif operators:
        message = _(
            "No shell runs this command, so {operator} is passed to {program} as an argument.",
            operator=operators[0],
            program=command_words(node)[0],
        )
        yield NEEDS_SHELL.at(node, message, _("Use this format: {example}.", example='sh -c "a && b"'))
