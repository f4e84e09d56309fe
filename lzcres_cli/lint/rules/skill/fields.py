"""Rules for a skill's frontmatter keys and its description."""

import re
from collections.abc import Iterator
from functools import cache

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.source import Edit, Span, line_bounds
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.typos import quote_lines
from lzcres_cli.lint.rules.policy import OBSERVED, Policy
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.skill.name import name_violation
from lzcres_cli.lint.rules.skill.repairs import add_description
from lzcres_cli.lint.rules.subjects import (
    SkillSubject,
)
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


@check
def check_keys(subject: SkillSubject) -> Iterator[Finding]:
    """Check the frontmatter against the schema."""
    skill = subject.skill
    policy = subject.folder.policy
    root = skill.front.root
    if root is None:
        return
    if not isinstance(root.value, dict):
        yield from _no_mapping(skill, root, policy)
        return
    schema = load_schema("skill")
    # The most common mistake is found without jsonschema, which is slow to import.
    for key in schema["required"]:
        if not root.get(key):
            yield from _violation(skill, Violation(root, (), "required", schema, key), policy)
    # Only the specification restricts the optional keys, so other hosts use a faster schema.
    is_strict = bool(policy.host and policy.verdict("field-shape", "error"))
    for violation in violations(root, _value_schema(is_strict)):
        yield from _violation(skill, violation, policy)
    meant = (misspelling(root, schema, key) for key in schema["required"])
    yield from misspelled_keys(root, schema, [node for node in meant if node])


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
    rule = DESCRIPTION_MISSING if root.value is None else VALUE_TYPE
    fix = add_description(skill) if root.value is None else ()
    yield from policy.report(rule, "not-mapping", where, message, hint, unsafe_edits=fix)


def _violation(skill: SkillFile, violation: Violation, policy: Policy) -> Iterator[Finding]:
    node = violation.node
    key = violation.missing or violation.path[0]
    if key == "name":
        yield from name_violation(skill, violation, policy)
    elif key == "description":
        if violation.missing:
            yield from _missing_description(skill, node, policy)
        elif violation.keyword == "type":
            yield from _description_not_text(node, policy)
        else:
            yield from _long_description(skill, node, policy)
    elif violation.path == ("metadata",):
        message = _("`metadata` must be a mapping, but it is {found!s}.", found=type_word(node))
        hint = _("Add `key: value` lines under it, or remove it.")
        yield from policy.report(VALUE_TYPE, "metadata-type", node, message, hint)
    elif violation.keyword == "maxLength":
        message = _("{key} is longer than 500 characters.", key=violation.key)
        yield from policy.report(NOT_PORTABLE, "field-shape", node.key_span, message, _("Shorten it."))
    else:
        message = _("{key} must be text, but it is {found!s}.", key=violation.key, found=type_word(node))
        hint = _("Write it as a single quoted string.")
        yield from policy.report(NOT_PORTABLE, "field-shape", node.key_span, message, hint)


def _missing_description(skill: SkillFile, root: Node, policy: Policy) -> Iterator[Finding]:
    empty = root.entries.get("description")
    if empty and _comment_after(empty):
        return  # it starts with `#`, which has its own rule
    lookalike = misspelling(root, load_schema("skill"), "description")
    found = empty or lookalike
    where = found.key_span if found else root.span.source.span(0, 3)
    yield from _no_description(skill, where, lookalike, policy)


def _no_description(
    skill: SkillFile, where: Node | Span, lookalike: Node | None, policy: Policy
) -> Iterator[Finding]:
    message = _("The skill has no description.")
    fix: tuple[Edit, ...]
    if lookalike:
        hint = did_you_mean("description")
        fix = (lookalike.key_span.replace("description"),)
    else:
        hint = _("Add a `description:` that says what the skill does and when to use it.")
        fix = add_description(skill)
    return policy.report(DESCRIPTION_MISSING, "no-description", where, message, hint, unsafe_edits=fix)


def _description_not_text(node: Node, policy: Policy) -> Iterator[Finding]:
    message = _("The description must be text, but it is {found!s}.", found=type_word(node))
    hint = _("Put the whole value in double quotes.")
    text = node.span.text
    is_block = (node.entries and not node.style) or text.startswith("- ") or "\n" in text
    can_be_quoted = node.style in ("", "[", "{") and not is_block
    edits = node.rewrite(quote_lines(text)) if can_be_quoted else ()
    return policy.report(DESCRIPTION_MISSING, "description-type", node, message, hint, edits=edits)


def _long_description(skill: SkillFile, node: Node, policy: Policy) -> Iterator[Finding]:
    length = len(skill.description or "")
    if length > spec.MAX_DESCRIPTION:
        defect = "description-very-long" if length > claude.MAX_DESCRIPTION else "description-long"
        message = _("The description is too long ({count:d} > 1024 characters).", count=length)
        hint = _("Move the details into the body of the skill.")
        yield from policy.report(DESCRIPTION_LONG, defect, node, message, hint)


def _comment_after(node: Node) -> str:
    """The comment after a plain value, unless it is a suppression comment."""
    if node.style or node.entries or node.items:
        return ""
    span = node.span
    rest = span.source.text[span.end : line_bounds(span.source.text, span.end)[1]]
    rest = re.split(r"[ \t]#[ \t]*lzcres:", rest)[0].rstrip()
    return rest if rest.lstrip().startswith("#") else ""


@check
def check_description_text(subject: SkillSubject) -> Iterator[Finding]:
    """Report a description that YAML reads only in part, or that is blank."""
    skill = subject.skill
    policy = subject.folder.policy
    node = skill.front.root.entries.get("description") if skill.front.root else None
    if node is None:
        return
    if comment := _comment_after(node):
        span = node.span
        whole = span.source.span(span.start, span.end + len(comment))
        where = span.source.span(whole.end - len(comment.lstrip()), whole.end)
        message = _("YAML reads {rest:.40} as a comment.", rest=comment.strip())
        hint = _("Put the whole value in double quotes.")
        gap = "" if span.text else " "
        can_be_edited = bool(node.rewrite(""))
        edits = (whole.replace(gap + quote_lines(whole.text.lstrip())),) if can_be_edited else ()
        yield from policy.report(DESCRIPTION_CUT, "hash", where, message, hint, edits=edits)
    elif node.string is not None and not node.string.strip():
        yield from _no_description(skill, node, None, policy)


@check
def check_dashes(subject: SkillSubject) -> Iterator[Finding]:
    source = subject.skill.source
    front = subject.skill.front
    if source is None or front.root is None or not front.root.entries:
        return
    offset = source.text.find("---", front.start, front.end)
    if offset >= 0:
        line = source.span(*line_bounds(source.text, offset))
        defect = "dashes-line" if line.text.strip() == "---" else "dashes"
        message = _("The frontmatter contains `---`.")
        hint = _("Replace it with other punctuation.")
        yield from subject.folder.policy.report(
            DASHES, defect, source.span(offset, offset + 3), message, hint
        )


@check
def check_portability(subject: SkillSubject) -> Iterator[Finding]:
    root = subject.skill.front.root
    policy = subject.folder.policy
    if root is None or policy.host is None:
        return
    for key, node in root.entries.items():
        if key not in load_schema("skill")["properties"]:
            message = _("{key} is not one of the six standard keys.", key=key)
            hint = _("Move it under `metadata`.")
            yield from policy.report(NOT_PORTABLE, "extra-key", node.key_span, message, hint)
    description = root.get("description")
    if description and (tag := re.search(r"<[^<>\s][^<>]{0,100}>", description.raw)):
        message = _("{tag} in the description looks like an XML tag.", tag=tag[0])
        hint = _("Remove the angle brackets.")
        yield from policy.report(NOT_PORTABLE, "xml-tag", description, message, hint)
    name = root.get("name")
    if name and (word := re.search("claude|anthropic", name.raw.lower())):
        message = _("The name contains the reserved word {word}.", word=word[0])
        hint = _("Choose a name without this word.")
        yield from policy.report(NOT_PORTABLE, "reserved-word", name, message, hint)
