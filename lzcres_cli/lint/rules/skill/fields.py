"""Rules for a skill's frontmatter keys and its description."""

import re
from collections.abc import Iterator
from functools import cache

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import quoted
from lzcres_cli.core.source import line_bounds
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.typos import quote_lines
from lzcres_cli.lint.rules.policy import OBSERVED, Policy
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.lint.rules.skill import name as skill_name
from lzcres_cli.lint.rules.skill.repairs import add_description
from lzcres_cli.project.hosts import claude, spec
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.shape import VALUE_TYPE, type_word
from lzcres_cli.project.rules.spelling import misspelled_keys, misspelling
from lzcres_cli.project.schema import Violation, load_schema, violations
from lzcres_cli.project.skill import SkillFile

DESCRIPTION_MISSING = Rule(
    "skill-description-missing",
    "error",
    N_("A skill's description is missing or is not text."),
    N_("Agents use only the description to decide when to load a skill."),
    OBSERVED,
    bad=ex.skill(ex.NAME),
    good=ex.skill(),
)
DESCRIPTION_CUT = Rule(
    "skill-description-cut",
    "error",
    N_("An unquoted ` #` truncates the description."),
    N_("YAML treats the rest of the line as a comment, and no agent warns about it."),
    OBSERVED,
    bad=ex.skill(ex.NAME + "description: List the tasks tagged #urgent.\n"),
    good=ex.skill(ex.NAME + 'description: "List the tasks tagged #urgent."\n'),
)
DESCRIPTION_LONG = Rule(
    "skill-description-long",
    "error",
    N_("A description is longer than 1024 characters."),
    N_(
        "Agents truncate the description or reject the skill. "
        "The limit is in characters, not bytes. "
        "Hermes shows only the first 57 characters."
    ),
    OBSERVED,
    bad=ex.skill(ex.NAME + "description: " + "Sort the user's tasks. " * 45 + "\n"),
    good=ex.skill(),
)
DASHES = Rule(
    "skill-frontmatter-dashes",
    "warning",
    N_("A value in the frontmatter contains `---`."),
    N_("Some agents treat the first `---` they find as the end of the frontmatter."),
    OBSERVED,
    bad=ex.skill(ex.NAME + "description: Sort tasks --- the urgent ones first.\n"),
    good=ex.skill(ex.NAME + "description: Sort tasks, the urgent ones first.\n"),
)
NOT_PORTABLE = Rule(
    "skill-not-portable",
    "error",
    N_("A skill uses something that the selected host rejects, although other agents accept it."),
    N_(
        "claude.ai rejects extra keys, tags in the description and reserved words in the name. "
        "The specification also defines the format of each optional key."
    ),
    N_("The Agent Skills specification, and claude.ai errors reported by users."),
    bad=ex.skill(ex.NAME + "description: Sort the tasks in <list>.\n"),
    good=ex.skill(),
    flags=("--host", "claude-ai"),
)


def check_fields(skill: SkillFile, policy: Policy) -> Iterator[Finding]:
    root, schema = skill.front.root, load_schema("skill")
    if root is None:
        return
    if not isinstance(root.value, dict):
        yield from _no_mapping(skill, root, policy)
        return
    # Only the specification restricts the optional keys, so other hosts use a faster schema.
    strict = policy.host and policy.verdict("field-shape", "error")
    # The most common mistake is found without jsonschema, which is slow to import.
    missing = [
        Violation(root, (), "required", schema, key) for key in schema["required"] if not root.get(key)
    ]
    for violation in (*missing, *violations(root, _value_schema(bool(strict)))):
        yield from _violation(skill, violation, policy)
    meant = (misspelling(root, schema, key) for key in schema["required"])
    yield from misspelled_keys(root, schema, [node for node in meant if node])
    yield from skill_name.check_name(skill, policy)
    yield from _comment_in_description(skill, policy)
    yield from _dashes(skill, policy)
    yield from _portability(skill, root, policy)


@cache
def _value_schema(strict: bool) -> dict[str, object]:
    """The schema for the values of the keys that are present."""
    schema = load_schema("skill")
    properties = schema["properties"]
    lenient = {key: properties[key] for key in schema["required"]}
    lenient["metadata"] = {"type": properties["metadata"]["type"]}
    return {"properties": properties if strict else lenient}


def _no_mapping(skill: SkillFile, root: Node, policy: Policy) -> Iterator[Finding]:
    message = _("The frontmatter must be a mapping, but it is {found!s}.", found=type_word(root))
    hint = _("Add a `name: ...` line and a `description: ...` line.")
    where = root.span if root.value is not None else root.span.source.span(0, 3)
    rule, fix = (DESCRIPTION_MISSING, add_description(skill)) if root.value is None else (VALUE_TYPE, ())
    yield from policy.report(rule, "not-mapping", where, message, hint, unsafe_edits=fix)


def _violation(skill: SkillFile, violation: Violation, policy: Policy) -> Iterator[Finding]:
    node, key = violation.node, violation.missing or violation.path[0]
    if key == "name":
        yield from skill_name.name_violation(skill, violation, policy)
    elif key == "description":
        yield from _description(skill, violation, policy)
    elif violation.path == ("metadata",):
        message = _("`metadata` must be a mapping, but it is {found!s}.", found=type_word(node))
        yield from policy.report(
            VALUE_TYPE, "metadata-type", node, message, _("Add `key: value` lines under it, or remove it.")
        )
    else:
        if violation.keyword == "maxLength":
            message, hint = _("{key} is longer than 500 characters."), _("Shorten it.")
        else:
            message, hint = (
                _("{key} must be text, but it is {found}."),
                _("Write it as a single quoted string."),
            )
        message = message.format(key=quoted(violation.key), found=type_word(node))
        yield from policy.report(NOT_PORTABLE, "field-shape", node.key_span, message, hint)


def _description(skill: SkillFile, violation: Violation, policy: Policy) -> Iterator[Finding]:
    node = violation.node
    hint = _("Add a `description:` that says what the skill does and when to use it.")
    if violation.missing:
        empty, lookalike = (
            node.entries.get("description"),
            misspelling(node, load_schema("skill"), "description"),
        )
        if not (empty and _comment_after(empty)):
            found = empty or lookalike
            where = found.key_span if found else node.span.source.span(0, 3)
            hint = did_you_mean("description") if lookalike else hint
            fix = (lookalike.key_span.replace("description"),) if lookalike else add_description(skill)
            message = _("The skill has no description.")
            yield from policy.report(
                DESCRIPTION_MISSING, "no-description", where, message, hint, unsafe_edits=fix
            )
    elif violation.keyword == "type":
        message = _("The description must be text, but it is {found!s}.", found=type_word(node))
        one_line = (
            node.style in ("", "[", "{")
            and not (node.entries and not node.style)
            and "\n" not in node.span.text
        )
        edits = (
            node.rewrite(quote_lines(node.span.text))
            if one_line and not node.span.text.startswith("- ")
            else ()
        )
        hint = _("Put the whole value in double quotes.")
        yield from policy.report(DESCRIPTION_MISSING, "description-type", node, message, hint, edits=edits)
    elif (length := len(skill.description or "")) > spec.MAX_DESCRIPTION:
        defect = "description-very-long" if length > claude.MAX_DESCRIPTION else "description-long"
        message = _("The description is too long ({count:d} > 1024 characters).", count=length)
        yield from policy.report(
            DESCRIPTION_LONG, defect, node, message, _("Move the details into the body of the skill.")
        )


def _comment_after(node: Node) -> str:
    """The comment after a plain value, unless it is a suppression comment."""
    if node.style or node.entries or node.items:
        return ""
    span = node.span
    rest = span.source.text[span.end : line_bounds(span.source.text, span.end)[1]]
    rest = re.split(r"[ \t]#[ \t]*lzcres:", rest)[0].rstrip()
    return rest if rest.lstrip().startswith("#") else ""


def _comment_in_description(skill: SkillFile, policy: Policy) -> Iterator[Finding]:
    node = skill.front.root.entries.get("description") if skill.front.root else None
    if node is None:
        return
    span = node.span
    if rest := _comment_after(node):
        whole = span.source.span(span.start, span.end + len(rest))
        fix = ("" if span.text else " ") + quote_lines(whole.text.lstrip())
        message = _("YAML reads {rest:.40} as a comment.", rest=rest.strip())
        hint = _("Put the whole value in double quotes.")
        where = span.source.span(whole.end - len(rest.lstrip()), whole.end)
        edits = (whole.replace(fix),) if node.rewrite("") else ()
        yield from policy.report(DESCRIPTION_CUT, "hash", where, message, hint, edits=edits)
    elif node.string is not None and not node.string.strip():
        hint = _("Add a `description:` that says what the skill does and when to use it.")
        message, added = _("The skill has no description."), add_description(skill)
        yield from policy.report(
            DESCRIPTION_MISSING, "no-description", node, message, hint, unsafe_edits=added
        )


def _dashes(skill: SkillFile, policy: Policy) -> Iterator[Finding]:
    source = skill.source
    if source and (at := source.text.find("---", skill.front.start, skill.front.end)) >= 0:
        alone = source.text[slice(*line_bounds(source.text, at))].strip() == "---"
        message, hint = _("The frontmatter contains `---`."), _("Replace it with other punctuation.")
        yield from policy.report(
            DASHES, "dashes-line" if alone else "dashes", source.span(at, at + 3), message, hint
        )


def _portability(skill: SkillFile, root: Node, policy: Policy) -> Iterator[Finding]:
    if policy.host is None:
        return
    for key, node in root.entries.items():
        if key not in load_schema("skill")["properties"]:
            message = _("{key} is not one of the six standard keys.", key=key)
            yield from policy.report(
                NOT_PORTABLE, "extra-key", node.key_span, message, _("Move it under `metadata`.")
            )
    description, name = skill.field("description"), skill.field("name")
    if description and (tag := re.search(r"<[^<>\s][^<>]{0,100}>", description.raw)):
        message = _("{tag} in the description looks like an XML tag.", tag=tag[0])
        yield from policy.report(
            NOT_PORTABLE, "xml-tag", description, message, _("Remove the angle brackets.")
        )
    if name and (word := re.search("claude|anthropic", name.raw.lower())):
        message = _("The name contains the reserved word {word}.", word=word[0])
        yield from policy.report(
            NOT_PORTABLE, "reserved-word", name, message, _("Choose a name without this word.")
        )
