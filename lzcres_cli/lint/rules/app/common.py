"""Rules and helpers that apply to several parts of the manifest and of the deploy parameters."""

import re
from collections.abc import Collection, Iterable, Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean, listed
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.manifest import UNKNOWN
from lzcres_cli.project.manifest.mentions import Script
from lzcres_cli.project.manifest.services import Service
from lzcres_cli.project.rules import examples as ex

KEY_CONFLICT = Rule(
    "key-conflict",
    "warning",
    N_("Two settings cannot be used together, or one needs another that is not set."),
    N_("The box rejects the app or ignores one of the settings."),
    N_("Lazycat's documentation."),
    bad=ex.service("    setup_script: mkdir -p /data\n    command: serve\n"),
    good=ex.service('    command: sh -c "mkdir -p /data && exec serve"\n'),
)
ID_REPEATED = Rule(
    "id-repeated",
    "warning",
    N_("Two entries, injects or deploy parameters have the same id."),
    N_("Translations and templates refer to them by id, so it must be unique."),
    N_("Lazycat's documentation."),
    bad=ex.manifest(ex.ROUTES + "  entries:\n    - {id: main, path: /}\n    - {id: main, path: /admin}\n"),
    good=ex.manifest(ex.ROUTES + "  entries:\n    - {id: main, path: /}\n    - {id: admin, path: /admin}\n"),
)
REFERENCE_UNKNOWN = Rule(
    "reference-unknown",
    "warning",
    N_("A setting refers to a service, an image, an entry or a variable that is not defined."),
    N_(
        "The box waits for every dependency and every route's service, so an app that names an unknown "
        "one does not start. Other unknown names have no effect."
    ),
    N_("Lazycat's documentation."),
    bad=ex.service("    depends_on: [db]\n"),
    good=ex.service("    depends_on: [db]\n  db:\n    image: postgres:17\n"),
)

# The command `lzcres`, up to the name of its subcommand.
LZCRES = r"""\blzcres(?:_cli)?["']?(?:[ \t]+--lang[= ]\S+)?[ \t]+"""
_RELAY_AND_OPTIONS = re.compile(LZCRES + r"relay\b(?:\s+--[a-z][\w-]*(?:(?:=|\s+)[^\s-]\S*)?)*")


def server_lines(service: Service, scripts: list[Script]) -> list[str]:
    """The lines that may start the server that a service's routes reach."""
    lines = [" ".join(service.command), *(script.last_line for script in scripts)]
    return [without_agent(line) for line in lines]


def without_agent(line: str) -> str:
    """Cut off the agent behind `lzcres relay`, which has a port of its own and must listen on loopback."""
    relay = _RELAY_AND_OPTIONS.search(line)
    return line[: relay.end()] if relay else line


def is_literal(text: str) -> bool:
    """Whether text has no template action or variable, so that the box sees it as it is."""
    return UNKNOWN not in text and "$" not in text


def suggest(name: str, known: Collection[str], otherwise: str) -> tuple[str, str | None]:
    """Return the hint for an unknown name, and the name that was probably meant."""
    if meant := nearest(name, known, 0.7):
        return did_you_mean(meant), meant
    if known:
        return _("Use one of: {values!s}.", values=listed(list(known)[:10])), None
    return otherwise, None


def repeated_ids(items: Iterable[Node]) -> Iterator[Finding]:
    seen: dict[str, Node] = {}
    for item in items:
        node = item.get("id")
        if node is None or not node.raw or not is_literal(node.raw):
            continue
        first = seen.setdefault(node.raw, node)
        if first is not node:
            message = _("The id {id} is already used on line {line:d}.", id=node.raw, line=first.span.line)
            yield ID_REPEATED.at(node, message, _("Give each one its own id."))


def conflict(node: Node, other: str, hint: str) -> Finding:
    message = _("{key} cannot be used together with {other}.", key=node.key_span.text, other=other)
    return KEY_CONFLICT.at(node.key_span, message, hint)
