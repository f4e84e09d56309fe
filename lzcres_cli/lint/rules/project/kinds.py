"""Rules for the kinds listed in `resource_exports` and `import_resources`."""

from collections.abc import Iterable, Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Edit, Span
from lzcres_cli.formats.yaml.edit import set_text
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.address import is_resource_name
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.runtime import KNOWN_KINDS, PROVIDERS, SKILLS
from lzcres_cli.project.schema import Violation

NAME_INVALID = Rule(
    "resource-name-invalid",
    "error",
    N_("A kind or a resource folder has a name that the builder rejects."),
    N_(
        "Names may contain only `a-z 0-9 . _ -` and must not start with a dot. "
        "A leading `_` or `-` is only a warning."
    ),
    N_("Lazycat's documentation. A port of the builder also rejects a leading `_` or `-`."),
    bad={"resources/mcp-providers/My Server/mcp.yml": "endpoint: /mcp\n"},
    good={"resources/mcp-providers/my-server/mcp.yml": "endpoint: /mcp\n"},
)
REPEATED = Rule(
    "kind-repeated",
    "error",
    N_("A kind is exported or imported twice."),
    N_("Each kind may be listed only once. One source folder can contain any number of resources."),
    N_("Lazycat's documentation."),
    bad=ex.build(exports=ex.SKILLS_EXPORT * 2),
    good=ex.build(),
)
MISSPELT = Rule(
    "kind-misspelt",
    "warning",
    N_("A kind looks like a typo of a known kind."),
    N_(
        "A package with any kind can be built and installed, but agents only look for `skills` and "
        "`mcp-providers`."
    ),
    N_("An official test package exports the kind `skill`."),
    bad=ex.package("import_resources:\n  - kind: skill\n"),
    good=ex.package("import_resources:\n  - kind: skills\n"),
)
_SHORT_FORMS = {
    "mcp": PROVIDERS,
    "mcps": PROVIDERS,
    "mcp-servers": PROVIDERS,
    "mcp-server": PROVIDERS,
    "agent-skills": SKILLS,
}


def meant_kind(kind: str) -> str | None:
    """The known kind that an unknown `kind` was probably meant to be."""
    return None if kind in KNOWN_KINDS else _SHORT_FORMS.get(kind.lower()) or nearest(kind, KNOWN_KINDS)


def invalid_kind(violation: Violation) -> Finding:
    return _invalid(violation.node, violation.node.raw, meant_kind(violation.node.raw))


def _invalid(where: Node | Span | str, name: str, meant: str | None = None) -> Finding:
    message = _("{name} is not a valid name for a kind or a resource.", name=name)
    rule = _("Use only `a-z`, `0-9`, `.`, `_` and `-`, and start with a letter or digit.")
    hint = did_you_mean(meant) if meant else rule
    return NAME_INVALID.at(where, message, hint, unsafe_edits=_rename(where, meant))


def _rename(where: Node | Span | str, name: str | None) -> tuple[Edit, ...]:
    return set_text(where, name) if isinstance(where, Node) else ()


def check_name(where: Node | Span | str, name: str) -> Iterator[Finding]:
    if not is_resource_name(name):
        yield _invalid(where, name)
    elif name[0] in "_-":
        message = _("Some builders reject the name {name} because it starts with `_` or `-`.", name=name)
        yield NAME_INVALID.at(
            where, message, _("Start the name with a letter or a digit."), severity="warning"
        )


def check_kind(where: Node | Span | str, kind: str) -> Iterator[Finding]:
    yield from check_name(where, kind)
    if is_resource_name(kind) and (meant := meant_kind(kind)):
        message = _("Agents do not recognize the kind {kind}.", kind=kind)
        yield MISSPELT.at(where, message, did_you_mean(meant), unsafe_edits=_rename(where, meant))


def check_kinds(items: Iterable[Node]) -> Iterator[Finding]:
    seen: dict[str, Node] = {}
    for item in items:
        node = item.get("kind")
        if node is None or not is_resource_name(node.raw):
            continue  # already reported by the schema check
        if first := seen.get(node.raw):
            message = _(
                "The kind {kind} is already listed on line {line:d}.", kind=node.raw, line=first.span.line
            )
            yield REPEATED.at(node, message, _("Remove one of them."))
        else:
            seen[node.raw] = node
            yield from check_kind(node, node.raw)
