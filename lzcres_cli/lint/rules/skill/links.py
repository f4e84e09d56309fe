"""Rules for the files that a skill refers to."""

import re
from collections.abc import Iterator
from functools import partial

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.skill.paths import intended_file, is_placeholder
from lzcres_cli.lint.rules.subjects import (
    SkillSubject,
)
from lzcres_cli.project.markdown import ON_DISK, MarkdownLink, relative_links, rendered_links
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.files import NOT_CHECKED
from lzcres_cli.project.runtime import SKILL_FILE
from lzcres_cli.project.skill import SkillFile
from lzcres_cli.project.tree import Tree, join

_GUIDE = {f"{ex.SKILL_FOLDER}/docs/guide.md": "How to sort tasks\n"}

LINK_MISSING = Rule(
    "skill-link-missing",
    "error",
    N_("A link in SKILL.md points to a file that does not exist in the skill."),
    N_(
        "The agent fails when it tries to read the file. "
        "Links inside code and links with a placeholder are not checked."
    ),
    N_("The Agent Skills specification: links are relative to the skill folder."),
    bad=ex.skill(body="Read [the guide](docs/guide.md).\n"),
    good={**ex.skill(body="Read [the guide](docs/guide.md).\n"), **_GUIDE},
)
OUTSIDE = Rule(
    "skill-path-outside",
    "warning",
    N_("SKILL.md refers to a file outside the skill folder."),
    N_(
        "Only the skill folder is guaranteed to reach the agent. "
        "The file exists in your repository but will be missing on the box. "
        "A link to a skill next to this one is only a note."
    ),
    N_("Lazycat's documentation. A real skill refers to three documents that it does not include."),
    bad={**ex.skill(body="Read `docs/guide.md`.\n"), "docs/guide.md": "How to sort tasks\n"},
    good={**ex.skill(body="Read `docs/guide.md`.\n"), **_GUIDE},
)

_CODE_PATH = re.compile(r"`([\w.-]{1,100}+(?:/[\w.-]{1,100}+){1,10}+)`")


def _listed(tree: Tree, folder: str, path: str) -> bool:
    """Whether a path exists with exactly this case, as the box requires."""
    for name in filter(None, path.split("/")):
        if name not in tree.listing(folder):
            return False
        folder = f"{folder}/{name}" if folder else name
    return True


def _is_suspect(skill: SkillFile, path: str) -> bool:
    if re.match(ON_DISK, path):
        return True
    file = join(re.sub(r":[0-9-]+$", "", path))  # strip a line number
    if _listed(skill.tree, skill.folder, file) or is_placeholder(path):
        return False
    # `wiki/runbook` or `第2.1节` is not a file path, unless the skill has such a folder.
    looks_like_a_file = re.search(r"\.[A-Za-z][A-Za-z0-9]*$|^\.\.", file)
    return bool(looks_like_a_file) or file.split("/")[0] in skill.tree.listing(skill.folder)


@check
def check_links(subject: SkillSubject) -> Iterator[Finding]:
    """Report broken links, once for each target."""
    skill = subject.skill
    if skill.source is None:
        return
    start = skill.front.body_start
    suspects = list(relative_links(skill.source, start, partial(_is_suspect, skill)))
    if not suspects:
        return
    rendered = sorted(rendered_links(skill.source, start, suspects), key=lambda link: link.span.start)
    unchecked = [link for link in rendered if link.past_limit]
    if unchecked:
        message = _("The file is too long for every link to be checked. This is the first that was not.")
        yield NOT_CHECKED.at(unchecked[0].span, message, _("Move some of the content to other files."))
    by_target: dict[str, list[MarkdownLink]] = {}
    for link in rendered:
        if not link.past_limit:
            by_target.setdefault(join(link.path), []).append(link)
    for path, links in by_target.items():
        yield _broken_link(subject, path, links)


def _broken_link(subject: SkillSubject, path: str, links: list[MarkdownLink]) -> Finding:
    first = links[0]
    if _in_sibling(subject.skill, path):
        message = _(
            "The link to {path} works only if that skill is installed next to this one.", path=first.path
        )
        hint = _("Also give the other skill's name, so that the agent can load it from anywhere.")
        return OUTSIDE.at(first.span, message, hint, severity="note")
    if path.split("/")[0] == ".." or re.match(ON_DISK, first.path):
        rule = OUTSIDE
        message = _(
            "The link to {path} points outside the skill folder, so the file may be missing after "
            "installation.",
            path=first.path,
        )
        hint = _("Copy the file into the skill folder.")
    else:
        rule = LINK_MISSING
        message = _("{path} does not exist in the skill, so agents cannot follow this link.", path=first.path)
        hint = _("Add the file to the skill, or fix the link.")
    # A link to another skill's file is not a typo of a file here that has the same name.
    close = (
        None if path.startswith("../") else intended_file(subject.skill, path, subject.folder.own_contents)
    )
    return rule.at(
        first.span,
        message,
        did_you_mean(close) if close else hint,
        severity="warning" if subject.folder.is_generated else rule.severity,
        unsafe_edits=tuple(edit for link in links for edit in link.retarget(close)) if close else (),
    )


def _in_sibling(skill: SkillFile, path: str) -> bool:
    """Whether a path exists in a skill that is next to this one."""
    match = re.fullmatch(r"\.\./([^./][^/]*)/?(.*)", path)
    if match is None:
        return False
    sibling = join(skill.folder, "..", match[1])
    return SKILL_FILE in skill.tree.listing(sibling) and _listed(skill.tree, sibling, match[2])


@check
def check_repository_paths(subject: SkillSubject) -> Iterator[Finding]:
    """Report paths in backticks that exist only in the repository. Others are usually examples."""
    skill = subject.skill
    tree = skill.tree
    if skill.source is None or subject.folder.project is None:
        return
    seen = set()
    for match in _CODE_PATH.finditer(skill.source.text):
        path = join(match[1])
        if path in seen:
            continue
        seen.add(path)
        if not _listed(tree, "", path) or not tree.is_file(path) or _listed(tree, skill.folder, path):
            continue
        span = skill.source.span(*match.span(1))
        inside = path.removeprefix(skill.folder + "/")
        if inside != path:
            message = _(
                "{path} is relative to the repository, but the agent sees only the skill folder.", path=path
            )
            yield OUTSIDE.at(span, message, did_you_mean(inside), unsafe_edits=(span.replace(inside),))
        else:
            message = _(
                "{path} is in the repository but not in the skill folder, so it is not installed with the "
                "skill.",
                path=path,
            )
            yield OUTSIDE.at(span, message, _("Copy the file into the skill folder."))
