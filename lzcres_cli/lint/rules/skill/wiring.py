"""Checks that have yet to move beside their rules."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.lint.rules.rule import check
from lzcres_cli.lint.rules.skill import links
from lzcres_cli.lint.rules.skill.body import check_body
from lzcres_cli.lint.rules.skill.fields import check_fields
from lzcres_cli.lint.rules.skill.file import check_skill_file
from lzcres_cli.lint.rules.skill.hidden_text import check_hidden_text
from lzcres_cli.lint.rules.skill.name import MISMATCH, check_repeat
from lzcres_cli.lint.rules.skill.scripts import check_scripts
from lzcres_cli.lint.rules.skill.visibility import check_visibility
from lzcres_cli.lint.rules.subjects import SkillSubject


@check
def _skill(subject: SkillSubject) -> Iterator[Finding]:
    skill = subject.skill
    folder = subject.folder
    project = folder.project
    policy = folder.policy
    yield from check_skill_file(skill, folder.own_contents, policy, exported=project is not None)
    if skill.source is None:
        return
    repeats = list(check_repeat(skill, {skill.name: subject.namesake or skill.id}, policy))
    yield from repeats
    yield from (f for f in check_fields(skill, policy) if not (repeats and f.rule == MISMATCH.name))
    yield from check_visibility(skill, policy, on_box=project is not None)
    generated = (
        project is not None and not folder.building and project.script_mentions(folder.resource.folder)
    )
    yield from links.check_links(skill, folder.own_contents, generated)
    yield from check_body(skill, policy)
    yield from check_scripts(skill, folder.own_contents, generated)
    yield from check_hidden_text(skill.source, skill.field("description"))
    if project:
        yield from links.check_against_package(skill, project)
