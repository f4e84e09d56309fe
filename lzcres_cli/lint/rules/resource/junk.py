"""The rule for files that tools leave behind, which the builder packs with everything else."""

import re
from collections.abc import Iterable, Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import (
    FolderSubject,
)
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.runtime import SKILLS
from lzcres_cli.project.tree import Kind, Tree

JUNK = Rule(
    "junk-file",
    "warning",
    N_("A file left by an operating system, an editor or a tool would be packed."),
    N_(
        "The builder has no ignore list, so it packs `.DS_Store`, `__pycache__` or `node_modules` even if "
        "git ignores them. They make the package larger, and can reveal names and paths from your computer."
    ),
    N_("The builder's source code."),
    bad={f"{ex.SKILL_FOLDER}/.DS_Store": "Bud1\n"},
    good={f"{ex.SKILL_FOLDER}/notes.md": "How to sort tasks\n"},
)

TESTS_PACKED = Rule(
    "skill-tests-packed",
    "note",
    N_("A skill's tests would ship inside it."),
    N_("Every box would get them, and an agent could read the expected answers. `lzcres build` shows this."),
    N_("The builder packs the whole folder, while skill-creator's own packager leaves `evals` out."),
    bad={f"{ex.SKILL_FOLDER}/evals/evals.json": "[]\n"},
    good={"tests/evals.json": "[]\n"},
)

_TESTS = re.compile(r"evals|tests?|__tests__|(?:evals?|triggers?)(?:[-_]\w+)?\.json")
DEPENDENCIES = ("node_modules", ".venv")
_LEFTOVER = re.compile(
    r"\.DS_Store|\._.+|__MACOSX|\.AppleDouble|(?i:thumbs\.db|ehthumbs\.db|desktop\.ini)|.+:Zone\.Identifier"
    r"|__pycache__|\.(?:pytest|mypy|ruff)_cache|\.ipynb_checkpoints|\.idea"
    r"|\..+\.sw[op]|~\$.+|\.~lock\..+|.+~|.+\.(?:orig|rej|bak)"
)


def is_junk(path: str) -> bool:
    """Whether a path is a leftover that no package needs. An app may need its dependencies."""
    return bool(_LEFTOVER.fullmatch(path.rpartition("/")[2]))


def without_junk(contents: Iterable[tuple[str, Kind]]) -> Iterator[tuple[str, Kind]]:
    """The author's own files, without leftovers, dependencies and what is inside them."""
    skipped = None
    for path, kind in contents:
        if skipped and path.startswith(skipped):
            continue
        if is_junk(path) or path.rpartition("/")[2] in DEPENDENCIES:
            skipped = path + "/"
        else:
            yield path, kind


@check
def check_resource_junk(subject: FolderSubject) -> Iterator[Finding]:
    if subject.project:
        yield from check_junk(subject.tree, subject.contents, dependencies=subject.resource.kind == SKILLS)


@check
def check_packed_tests(subject: FolderSubject) -> Iterator[Finding]:
    if not (subject.project and subject.resource.kind == SKILLS):
        return
    for path, _kind in subject.own_contents:
        folder, _slash, name = path.rpartition("/")
        if folder == subject.resource.folder and _TESTS.fullmatch(name):
            message = _("{name} looks like the skill's tests, and is packed too.", name=name)
            hint = _(
                "Move it out of the skill. `lzcres test` runs trigger lists from `tests/skills/ID.json`."
            )
            yield TESTS_PACKED.at(subject.tree.place(path), message, hint)


def check_junk(
    tree: Tree, contents: Iterable[tuple[str, Kind]], dependencies: bool = False
) -> Iterator[Finding]:
    """Report leftovers, and with `dependencies` also folders such as node_modules."""
    reported = None
    for path, kind in contents:
        if reported and path.startswith(reported):
            continue
        name = path.rpartition("/")[2]
        if is_junk(name):
            message = _("{name} was left by another program, and is packed too.", name=name)
            hint = _("Delete it, or have the buildscript delete it.")
        elif dependencies and kind == "dir" and name in DEPENDENCIES:
            message = _(
                "{name} is packed too, with dependencies that were installed for your computer.", name=name
            )
            hint = _("Delete it, and tell the agent how to install the dependencies.")
        else:
            continue
        reported = path + "/"
        yield JUNK.at(tree.place(path), message, hint)
