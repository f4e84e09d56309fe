"""The rule for file names that do not work on every system that a skill is installed on."""

import unicodedata
from collections.abc import Iterator

from lzcres_cli.core.filenames import windows_problem
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import (
    FolderSubject,
)
from lzcres_cli.project.rules import examples as ex

NOT_PORTABLE = Rule(
    "resource-file-name",
    "warning",
    N_("A file name is not allowed on Windows, or differs from another only in case."),
    N_(
        "The box accepts such names, but on Windows or macOS the resource cannot be checked out or "
        "exported, or one file replaces the other."
    ),
    N_("The naming rules of Windows, and the default file systems of Windows and macOS."),
    bad={f"{ex.SKILL_FOLDER}/what?.md": "How to sort tasks\n"},
    good={f"{ex.SKILL_FOLDER}/what.md": "How to sort tasks\n"},
)


@check
def check_file_names(subject: FolderSubject) -> Iterator[Finding]:
    paths = [subject.resource.folder] + [path for path, _kind in subject.own_contents]
    seen: dict[tuple[str, str], str] = {}
    for path in paths:
        folder, _slash, name = path.rpartition("/")
        # macOS also treats the composed and the decomposed form of a letter as the same.
        first = seen.setdefault((folder, unicodedata.normalize("NFC", name).lower()), name)
        problem = windows_problem(name)
        if not problem and first != name:
            problem = _("{name} and {other} are the same file on Windows or macOS.", name=name, other=first)
        if problem:
            hint = _("Rename it, and update the links to it.")
            yield NOT_PORTABLE.at(subject.tree.place(path), problem, hint)
