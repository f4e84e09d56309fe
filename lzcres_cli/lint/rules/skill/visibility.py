"""Rules for the keys with which one host hides a skill from the model, or shows only part of it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _, listed
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Edit
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.scalars import double_quoted
from lzcres_cli.lint.rules.policy import Policy
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import (
    SkillSubject,
)
from lzcres_cli.project.hosts.claude import MAX_DESCRIPTION
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.tree import join

_CODEX_FILE = "agents/openai.yaml"
_HERMES_SHOWN = 60

HIDDEN = Rule(
    "skill-hidden",
    "warning",
    N_("A key has a value that makes an agent hide the skill."),
    N_(
        "Hermes reads `platforms`, and OpenClaw reads `metadata.openclaw.os`. Neither reports a skill that "
        "it hides, and an agent on the box runs on Linux. "
        "If the value can never match, this is an error when that agent is selected with `--host`."
    ),
    N_("Observed with Hermes and OpenClaw, and read in their source code."),
    bad=ex.skill(ex.NAME + ex.DESCRIPTION + "platforms: [cross-platform]\n"),
    good=ex.skill(ex.NAME + ex.DESCRIPTION + "platforms: [linux, macos, windows]\n"),
)
CONDITIONAL = Rule(
    "skill-conditional",
    "note",
    N_("The selected host shows the skill to the model only in some cases, or never."),
    N_("This is often intended. It is also a common reason why an installed skill is never used."),
    N_("Observed with Codex, Claude Code, OpenClaw and Hermes."),
    bad={f"{ex.SKILL_FOLDER}/{_CODEX_FILE}": "policy:\n  allow_implicit_invocation: false\n"},
    good={f"{ex.SKILL_FOLDER}/{_CODEX_FILE}": "policy:\n  allow_implicit_invocation: true\n"},
    flags=("--host", "codex"),
)
SHORTENED = Rule(
    "skill-description-shortened",
    "note",
    N_("The selected host shows the model only the start of the description."),
    N_(
        "Hermes shows 57 characters of a description that is longer than 60. "
        "Claude Code shows 1536 characters of `description` and `when_to_use` together."
    ),
    N_("Observed with Hermes and Claude Code."),
    bad=ex.skill(
        ex.NAME + "description: A dependable, general-purpose companion for everyday work with tasks.\n"
    ),
    good=ex.skill(),
    flags=("--host", "hermes"),
)

# The names that authors write, and Python's name for each system.
_SYSTEMS = {
    "linux": "linux", "ubuntu": "linux", "debian": "linux",
    "macos": "darwin", "mac": "darwin", "osx": "darwin", "darwin": "darwin",
    "windows": "win32", "win32": "win32", "win": "win32",
}  # fmt: skip
_HERMES_NAMES = {"linux": "linux", "darwin": "macos", "win32": "windows"}
_OPENCLAW_NAMES = {"linux": "linux", "darwin": "darwin", "win32": "win32"}


class _SystemList(NamedTuple):
    """The systems that one host shows a skill on."""

    defect: str
    node: Node
    values: list[str]
    known: list[str]  # the values that the host understands
    names: Mapping[str, str]  # the host's name for each system


@check
def check_systems(subject: SkillSubject) -> Iterator[Finding]:
    root = subject.skill.front.root
    if root is None:
        return
    if node := root.get("platforms"):
        values = [(item.text or "").strip().lower() for item in node.items or [node]]
        # Hermes also accepts any prefix of Python's name for the system.
        known = [
            value
            for value in values
            if value in _HERMES_NAMES.values() or any(system.startswith(value) for system in _HERMES_NAMES)
        ]
        yield from _systems(subject, _SystemList("platforms", node, values, known, _HERMES_NAMES))
    openclaw = _openclaw_settings(root)
    if openclaw and (node := openclaw.get("os")):
        values = [part.strip() for item in node.items or [node] for part in (item.text or "").split(",")]
        known = [value for value in values if value in _OPENCLAW_NAMES]
        yield from _systems(subject, _SystemList("os", node, values, known, _OPENCLAW_NAMES))


def _openclaw_settings(root: Node) -> Node | None:
    """OpenClaw reads a one-line `metadata` as JSON5, and ignores it if a value is unquoted text."""
    metadata = root.get("metadata")
    if metadata is None:
        return None
    is_one_line = metadata.is_flow and "\n" not in metadata.span.text
    if is_one_line and _has_bare_text(metadata):
        return None
    return metadata.get("openclaw") or metadata.get("clawdbot")


def _has_bare_text(node: Node) -> bool:
    if node.string and not node.style:
        return True
    return any(_has_bare_text(child) for child in [*node.entries.values(), *node.items])


def _never(policy: Policy) -> Severity:
    """Other tools give these keys other meanings, so a mistake is certain only for the selected host."""
    return "error" if policy.host else "warning"


def _systems(subject: SkillSubject, systems: _SystemList) -> Iterator[Finding]:
    policy = subject.folder.policy
    hosts = policy.affected(systems.defect)
    if not hosts or not any(systems.values):
        return
    key = systems.node.key_span
    shows_on_linux = any(_SYSTEMS.get(value, "linux") == "linux" for value in systems.known)
    unknown = [value for value in systems.values if value not in systems.known]
    meant = _meant(unknown, systems.names)
    if not systems.known or ("linux" in meant and not shows_on_linux):
        message = _(
            "{hosts!s} hides the skill, because it does not know {values!s} as a system in {key}.",
            hosts=hosts,
            values=listed(unknown[:5]),
            key=key.text,
        )
        hint, fix = _correction(systems)
        yield HIDDEN.at(key, message, hint, severity=_never(policy), unsafe_edits=fix)
    elif subject.folder.project and not shows_on_linux:
        message = _(
            "{hosts!s} hides the skill on the box, because {key} does not include `linux`.",
            hosts=hosts,
            key=key.text,
        )
        yield HIDDEN.at(key, message, _("Add `linux` if the skill works there."))
    elif misnamed := [name for name in meant if name not in _meant(systems.known, systems.names)]:
        message = _(
            "{hosts!s} hides the skill on {systems!s}, because {key} has another name for it.",
            hosts=hosts,
            systems=listed(misnamed),
            key=key.text,
        )
        hint, fix = _correction(systems)
        yield HIDDEN.at(key, message, hint, unsafe_edits=fix)


def _meant(values: list[str], names: Mapping[str, str]) -> list[str]:
    """A host's names for the systems that the values resemble."""
    closest = [nearest(word, _SYSTEMS) for value in values[:20] for word in value.split(",")]
    return [names[_SYSTEMS[name]] for name in closest if name]


def _correction(systems: _SystemList) -> tuple[str, tuple[Edit, ...]]:
    """The hint, and the fix if it is clear which system each value means."""
    node = systems.node
    meant = _meant(systems.values, systems.names)
    if len(meant) != len(",".join(systems.values).split(",")):
        names = listed(systems.names.values())
        return _("Use {names!s}, or remove the key to allow every system.", names=names), ()
    first = node.items[0] if node.items else node
    fixed = "[" + ", ".join(_like(first, name) for name in meant) + "]"
    edits: list[Edit] = []
    if not node.items:
        edits += node.rewrite(fixed)
    elif len(node.items) == len(meant):  # item by item, to keep the comments between them
        for item, name in zip(node.items, meant, strict=True):
            edits += item.rewrite(_like(item, name))
    return _("Change it to {fix}.", fix=fixed), tuple(edits)


def _like(node: Node, name: str) -> str:
    """A name in the same quotes as a value, so that JSON stays JSON."""
    return f"{node.style}{name}{node.style}" if node.style in ("'", '"') else name


@check
def check_text_for_list(subject: SkillSubject) -> Iterator[Finding]:
    metadata = subject.skill.field("metadata")
    policy = subject.folder.policy
    if metadata is None:
        return
    hosts = policy.affected("toolsets-text")
    for key in ("requires_toolsets", "requires_tools"):
        node = metadata.get("hermes", key)
        if hosts and node and node.string:
            fixed = "[" + ", ".join(map(double_quoted, node.string.replace(",", " ").split())) + "]"
            message = _(
                "{hosts!s} hides the skill, because it reads each letter of {key} as a name.",
                hosts=hosts,
                key=key,
            )
            hint = _("Change it to {fix}.", fix=fixed)
            yield HIDDEN.at(node, message, hint, severity=_never(policy), unsafe_edits=node.rewrite(fixed))


def _is(node: Node | None, word: str) -> bool:
    return node is not None and node.raw.lower() == word


@check
def check_invocation(subject: SkillSubject) -> Iterator[Finding]:
    """Check who may start the skill."""
    skill = subject.skill
    policy = subject.folder.policy
    disabled = skill.field("disable-model-invocation")
    if disabled is None or not _is(disabled, "true"):
        return
    hosts = policy.affected("no-model-invocation")
    if hosts and _is(skill.field("user-invocable"), "false"):
        message = _("Neither the model nor the user can start the skill in {hosts!s}.", hosts=hosts)
        yield HIDDEN.at(disabled.key_span, message, _("Remove this key or `user-invocable: false`."))
    elif hosts and policy.host:
        hint = _("Remove this key if the model should choose the skill itself.")
        yield _only_by_name(disabled, hosts, hint)


@check
def check_codex_file(subject: SkillSubject) -> Iterator[Finding]:
    """Codex reads who may start the skill from a file of its own."""
    skill = subject.skill
    policy = subject.folder.policy
    if skill.front.root is None or "agents" not in skill.tree.listing(skill.folder):
        return
    hosts = policy.affected("no-implicit-invocation")
    if not hosts:
        return
    document = read_document(skill.tree, join(skill.folder, _CODEX_FILE))
    if document.errors:
        return  # Codex ignores the file
    codex = document.top
    node = codex.get("policy", "allow_implicit_invocation")
    if node and node.value is False and not _is(skill.field("disable-model-invocation"), "true"):
        hint = _(
            "SKILL.md has no matching setting. Remove this key, "
            "or add `disable-model-invocation: true` there."
        )
        yield _only_by_name(node, hosts, hint)
    products = [item.raw.lower() for item in codex.items_at("policy", "products")]
    if products and "codex" not in products and (hosts := policy.affected("products")):
        message = _("{hosts!s} hides the skill, because `products` does not include `codex`.", hosts=hosts)
        where = codex.entries["policy"].entries["products"].key_span
        yield CONDITIONAL.at(where, message, _("Add `codex`, or remove the key."))


def _only_by_name(node: Node, hosts: str, hint: str) -> Finding:
    message = _(
        "{hosts!s} hides the skill from the model, so it runs only when the user names it.", hosts=hosts
    )
    return CONDITIONAL.at(node.key_span, message, hint)


@check
def check_conditions(subject: SkillSubject) -> Iterator[Finding]:
    root = subject.skill.front.root
    policy = subject.folder.policy
    if root is None or policy.host is None:
        return
    openclaw = _openclaw_settings(root)
    always = openclaw is not None and _is(openclaw.get("always"), "true")
    conditions = (
        ("paths", root.get("paths")),
        ("environments", root.get("environments")),
        ("toolsets-text", root.get("metadata", "hermes", "requires_toolsets")),
        ("toolsets-text", root.get("metadata", "hermes", "requires_tools")),
        ("requires", openclaw.get("requires") if openclaw and not always else None),
    )
    for defect, node in conditions:
        if node is None or (defect == "toolsets-text" and node.string):
            continue
        is_set = any(child.value for child in node.entries.values()) if node.entries else node.value
        if is_set and (hosts := policy.affected(defect)):
            message = _(
                "{hosts!s} hides the skill from the model unless the condition in {key} is met.",
                hosts=hosts,
                key=node.key_span.text,
            )
            yield CONDITIONAL.at(node.key_span, message, _("Check that it is met where the agent runs."))


@check
def check_shortened(subject: SkillSubject) -> Iterator[Finding]:
    skill = subject.skill
    policy = subject.folder.policy
    if policy.host is None:
        return
    text = skill.description or ""
    description = skill.field("description")
    hosts = policy.affected("description-over-60")
    if hosts and description and len(text) > _HERMES_SHOWN:
        shown = text[: _HERMES_SHOWN - 3] + "..."
        message = _("{hosts!s} shows the model only {text}.", hosts=hosts, text=shown)
        yield SHORTENED.at(description, message, _("Make sure that this part says when to use the skill."))
    extra = skill.field("when_to_use")
    length = len(f"{text} - {extra.raw}") if extra else 0
    hosts = policy.affected("when-to-use-long")
    if hosts and extra and length > MAX_DESCRIPTION:
        message = _(
            "{hosts!s} truncates `description` and `when_to_use` ({count:d} > {limit:d} characters).",
            hosts=hosts,
            count=length,
            limit=MAX_DESCRIPTION,
        )
        yield SHORTENED.at(extra.key_span, message, _("Move the details into the body of the skill."))
