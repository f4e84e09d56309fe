"""Rules for the keys with which one host hides a skill from the model, or shows only part of it."""

from collections.abc import Iterator, Mapping

from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _, listed
from lzcres_cli.core.safe import nearest, quoted
from lzcres_cli.core.source import Edit
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.scalars import double_quoted
from lzcres_cli.lint.rules.policy import Policy
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.hosts.claude import MAX_DESCRIPTION
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.skill import SkillFile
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

# Each host's names for Linux, macOS and Windows, and what authors write instead.
_HERMES_SYSTEMS, _OPENCLAW_SYSTEMS = ("linux", "macos", "windows"), ("linux", "darwin", "win32")
_SYSTEMS: Mapping[str, int] = {
    "linux": 0, "ubuntu": 0, "debian": 0, "macos": 1, "mac": 1, "osx": 1, "darwin": 1,
    "windows": 2, "win32": 2, "win": 2,
}  # fmt: skip


def check_visibility(skill: SkillFile, policy: Policy, on_box: bool) -> Iterator[Finding]:
    if (root := skill.front.root) is None or not root.entries:
        return
    openclaw = _openclaw_settings(root)
    if node := root.get("platforms"):
        values = [(item.text or "").strip().lower() for item in node.items or [node]]
        # Hermes also accepts any prefix of Python's name for the system.
        known = [_SYSTEMS.get(v, 0) for v in values if v in _HERMES_SYSTEMS or _is_platform_prefix(v)]
        yield from _systems(node, values, known, _HERMES_SYSTEMS, policy, "platforms", on_box)
    if openclaw and (node := openclaw.get("os")):
        values = [part.strip() for item in node.items or [node] for part in (item.text or "").split(",")]
        known = [_SYSTEMS[value] for value in values if value in _OPENCLAW_SYSTEMS]
        yield from _systems(node, values, known, _OPENCLAW_SYSTEMS, policy, "os", on_box)
    yield from _text_for_list(root, policy)
    yield from _invocation(skill, root, policy)
    if policy.host:
        yield from _conditions(root, openclaw, policy)
        yield from _shortened(skill, policy)


def _openclaw_settings(root: Node) -> Node | None:
    """OpenClaw reads a one-line `metadata` as JSON5, and ignores it if a value is unquoted text."""
    metadata = root.get("metadata")
    if metadata is None or (
        metadata.style == "{" and "\n" not in metadata.span.text and _has_bare_text(metadata)
    ):
        return None
    return metadata.get("openclaw") or metadata.get("clawdbot")


def _has_bare_text(node: Node) -> bool:
    return bool(node.string and not node.style) or any(
        map(_has_bare_text, [*node.entries.values(), *node.items])
    )


def _is_platform_prefix(value: str) -> bool:
    return any(name.startswith(value) for name in _OPENCLAW_SYSTEMS)


def _never(policy: Policy) -> Severity:
    """Other tools give these keys other meanings, so a mistake is certain only for the selected host."""
    return "error" if policy.host else "warning"


def _systems(
    node: Node,
    values: list[str],
    known: list[int],
    names: tuple[str, ...],
    policy: Policy,
    defect: str,
    on_box: bool,
) -> Iterator[Finding]:
    if not any(values) or 0 in known or not (hosts := policy.affected(defect)):
        return
    key = quoted(node.key_span.text)
    meant = [
        names[_SYSTEMS[name]]
        for value in values[:20]
        for word in value.split(",")
        if (name := nearest(word, _SYSTEMS))
    ]
    if not known or "linux" in meant:
        message = _("{hosts} hides the skill, because it does not know {values} as a system in {key}.")
        message = message.format(
            hosts=hosts, values=listed([v for v in values if v not in names][:5]), key=key
        )
        hint = _("Use {names!s}, or remove the key to allow every system.", names=listed(names))
        fix: tuple[Edit, ...] = ()
        if len(meant) == len(",".join(values).split(",")):
            fixed = "[" + ", ".join(_like((node.items or [node])[0], name) for name in meant) + "]"
            hint = _("Change it to {fix}.", fix=fixed)
            if len(node.items) == len(meant):  # item by item, to keep the comments between them
                fix = tuple(
                    edit
                    for item, name in zip(node.items, meant, strict=True)
                    for edit in item.rewrite(_like(item, name))
                )
            elif not node.items:
                fix = node.rewrite(fixed)
        yield HIDDEN.at(node.key_span, message, hint, severity=_never(policy), unsafe_edits=fix)
    elif on_box:
        message = _(
            "{hosts!s} hides the skill on the box, because {key!s} does not include `linux`.",
            hosts=hosts,
            key=key,
        )
        hint = _("Add `linux` if the skill works there.")
        yield HIDDEN.at(node.key_span, message, hint)


def _like(node: Node, name: str) -> str:
    """A name in the same quotes as a value, so that JSON stays JSON."""
    return f"{node.style}{name}{node.style}" if node.style in ("'", '"') else name


def _text_for_list(root: Node, policy: Policy) -> Iterator[Finding]:
    for key in ("requires_toolsets", "requires_tools"):
        node = root.get("metadata", "hermes", key)
        if node and node.string and (hosts := policy.affected("toolsets-text")):
            fixed = "[" + ", ".join(map(double_quoted, node.string.replace(",", " ").split())) + "]"
            message = _(
                "{hosts!s} hides the skill, because it reads each letter of {key} as a name.",
                hosts=hosts,
                key=key,
            )
            yield HIDDEN.at(
                node,
                message,
                _("Change it to {fix}.", fix=fixed),
                severity=_never(policy),
                unsafe_edits=node.rewrite(fixed),
            )


def _is(node: Node | None, word: str) -> bool:
    return node is not None and node.raw.lower() == word


def _invocation(skill: SkillFile, root: Node, policy: Policy) -> Iterator[Finding]:
    """Check who may start the skill. Codex reads this from its own file, and the others from SKILL.md."""
    disabled = root.get("disable-model-invocation")
    manual = _is(disabled, "true")
    if disabled and manual and (hosts := policy.affected("no-model-invocation")):
        if _is(root.get("user-invocable"), "false"):
            message = _("Neither the model nor the user can start the skill in {hosts!s}.", hosts=hosts)
            yield HIDDEN.at(disabled.key_span, message, _("Remove this key or `user-invocable: false`."))
        elif policy.host:
            yield _only_by_name(
                disabled, hosts, _("Remove this key if the model should choose the skill itself.")
            )
    hosts = policy.affected("no-implicit-invocation")
    if not hosts or "agents" not in skill.tree.listing(skill.folder):
        return
    document = read_document(skill.tree, join(skill.folder, _CODEX_FILE))
    if document.errors:
        return  # Codex ignores the file
    codex = document.top
    if (node := codex.get("policy", "allow_implicit_invocation")) and node.value is False and not manual:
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


def _conditions(root: Node, openclaw: Node | None, policy: Policy) -> Iterator[Finding]:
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
            message = _("{hosts} hides the skill from the model unless the condition in {key} is met.")
            message = message.format(hosts=hosts, key=quoted(node.key_span.text))
            yield CONDITIONAL.at(node.key_span, message, _("Check that it is met where the agent runs."))


def _shortened(skill: SkillFile, policy: Policy) -> Iterator[Finding]:
    node, text, extra = skill.field("description"), skill.description or "", skill.field("when_to_use")
    if node and len(text) > _HERMES_SHOWN and (hosts := policy.affected("description-over-60")):
        shown = quoted(text[: _HERMES_SHOWN - 3] + "...")
        message = _("{hosts!s} shows the model only {text!s}.", hosts=hosts, text=shown)
        yield SHORTENED.at(node, message, _("Make sure that this part says when to use the skill."))
    length = len(f"{text} - {extra.raw}") if extra else 0
    if extra and length > MAX_DESCRIPTION and (hosts := policy.affected("when-to-use-long")):
        message = _("{hosts} truncates `description` and `when_to_use` ({count} > {limit} characters).")
        message = message.format(hosts=hosts, count=length, limit=MAX_DESCRIPTION)
        yield SHORTENED.at(extra.key_span, message, _("Move the details into the body of the skill."))
