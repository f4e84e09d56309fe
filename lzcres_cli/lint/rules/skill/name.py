"""Rules for a skill's name."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Change, Finding, Rename
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.source import Span
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.scalars import yaml_string
from lzcres_cli.lint.rules.policy import OBSERVED, Policy
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.skill.repairs import set_key, slug
from lzcres_cli.lint.rules.subjects import (
    NamesakeSubject,
    SkillSubject,
)
from lzcres_cli.project.address import is_resource_name
from lzcres_cli.project.hosts.spec import MAX_NAME
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.shape import VALUE_TYPE, retyped, type_word
from lzcres_cli.project.rules.spelling import misspelling
from lzcres_cli.project.schema import Violation, load_schema
from lzcres_cli.project.skill import SkillFile
from lzcres_cli.project.tree import join

MISSING = Rule(
    "skill-name-missing",
    "warning",
    N_("A skill has no name."),
    N_("Agents use the folder name instead, but stricter tools reject the skill."),
    N_("The Agent Skills specification."),
    bad=ex.skill(ex.DESCRIPTION),
    good=ex.skill(),
)
LONG = Rule(
    "skill-name-long",
    "error",
    N_("A skill's name is longer than 64 characters."),
    N_("Codex ignores the skill."),
    OBSERVED,
    bad=ex.skill(f"name: {'todo-' * 13}assistant\n" + ex.DESCRIPTION),
    good=ex.skill(),
)
FORM = Rule(
    "skill-name-form",
    "warning",
    N_("A skill's name is not made of lowercase words separated by single hyphens."),
    N_("Agents load the skill, but stricter tools reject it. Chinese characters are allowed."),
    N_("The Agent Skills specification."),
    bad=ex.skill("name: Todo Assistant\n" + ex.DESCRIPTION),
    good=ex.skill(),
)
MISMATCH = Rule(
    "skill-name-mismatch",
    "warning",
    N_("A skill's name does not match its folder name."),
    N_(
        "Some agents use the declared name and others use the folder name, so the skill has two names. "
        "A `.skill` suffix on the folder is ignored."
    ),
    OBSERVED,
    bad=ex.skill("name: task-helper\n" + ex.DESCRIPTION),
    good=ex.skill(),
)
REPEATED = Rule(
    "skill-name-repeated",
    "warning",
    N_("Two skills in the same folder have the same name."),
    N_("OpenClaw and Hermes keep only one of them."),
    OBSERVED,
    bad={"resources/skills/todo-copy/SKILL.md": ex.skill_text()},
    good={"resources/skills/todo-copy/SKILL.md": ex.skill_text("name: todo-copy\n" + ex.DESCRIPTION)},
)


def is_well_formed(name: str) -> bool:
    return bool(re.fullmatch(r"[^\W_]+(?:-[^\W_]+)*", name)) and name == name.lower()


def _folder_name(skill: SkillFile) -> str:
    return skill.id.removesuffix(".skill")


def _alignment(skill: SkillFile) -> tuple[str, tuple[Change, ...]]:
    """The hint and the fix that give a skill and its folder the same valid name."""
    folder = _folder_name(skill)
    name = slug(skill.name) or slug(folder)
    is_valid = is_well_formed(folder) and len(folder) <= MAX_NAME
    if is_valid and (is_resource_name(skill.id) or not is_resource_name(name)):
        hint = _("Use {fix} to match the folder name.", fix=f"name: {folder}")
        return hint, set_key(skill, "name", yaml_string(folder))
    hint = _("Give the skill and its folder the same name, using lowercase words separated by hyphens.")
    declared = skill.field("name")
    if declared is None or declared.raw != name:
        return hint, set_key(skill, "name", yaml_string(name)) if name else ()
    # The current folder and the root of a repository keep their names.
    label = skill.tree.label(skill.folder)
    movable = label.rpartition("/")[2] == skill.id and ".git" not in skill.tree.listing(skill.folder)
    if movable and is_resource_name(name) and name not in skill.tree.listing(join(skill.folder, "..")):
        return _("Rename the folder to {name}.", name=name), (Rename(label, name),)
    return hint, ()


def _report(
    skill: SkillFile, policy: Policy, rule: Rule, defect: str, where: Node | Span, message: str
) -> Iterator[Finding]:
    hint, fix = _alignment(skill)
    return policy.report(rule, defect, where, message, hint, unsafe_edits=fix, always=rule in (MISSING, FORM))


def name_violation(skill: SkillFile, violation: Violation, policy: Policy) -> Iterator[Finding]:
    node = violation.node
    if violation.missing:
        lookalike = misspelling(node, load_schema("skill"), "name")
        found = node.entries.get("name") or lookalike
        where = found.key_span if found else node.span.source.span(0, 3)
        message = _("The skill has no name.")
        if lookalike:
            fix = (lookalike.key_span.replace("name"),)
            yield from policy.report(
                MISSING, "no-name", where, message, did_you_mean("name"), unsafe_edits=fix, always=True
            )
        else:
            yield from _report(skill, policy, MISSING, "no-name", where, message)
    elif violation.keyword == "maxLength":
        if len(skill.name) > MAX_NAME:
            message = _("The name is too long ({count:d} > 64 characters).", count=len(skill.name))
            yield from policy.report(LONG, "name-long", node, message, _("Shorten it."))
    elif node.text is None:
        message = _("The name must be text, but it is {found!s}.", found=type_word(node))
        yield from _report(skill, policy, VALUE_TYPE, "syntax", node, message)
    elif verdict := policy.verdict("name-type", "warning"):
        yield retyped(node, *verdict)


@check
def check_name(subject: SkillSubject) -> Iterator[Finding]:
    skill = subject.skill
    policy = subject.folder.policy
    node = skill.field("name")
    if node is None or node.text is None or len(skill.name) > MAX_NAME:
        return
    name = node.raw.strip()
    if not is_well_formed(name) and policy.verdict("name-form", "warning", always=True):
        message = _("The name {name} should be lowercase words separated by hyphens.", name=name)
        yield from _report(skill, policy, FORM, "name-form", node, message)
    elif skill.id and name not in (skill.id, _folder_name(skill)):
        message = _("The name {name} does not match the folder name {folder}.", name=name, folder=skill.id)
        yield from _report(skill, policy, MISMATCH, "name-mismatch", node, message)


@check
def check_repeat(subject: NamesakeSubject) -> Iterator[Finding]:
    skill = subject.skill
    message = _("The skill in {folder} is also named {name}.", folder=subject.first, name=skill.name)
    hint = _("Give each skill a unique name.")
    where = skill.field("name") or skill.tree.place(skill.path)
    fix = _alignment(skill)[1] if skill.name != _folder_name(skill) else ()
    return subject.policy.report(REPEATED, "name-repeated", where, message, hint, unsafe_edits=fix)
