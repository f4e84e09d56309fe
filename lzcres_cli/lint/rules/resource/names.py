"""The rule for file names that do not work on every system that a skill is installed on."""

import unicodedata
from collections.abc import Iterable, Iterator

from lzcres_cli.core.filenames import windows_problem
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import quoted
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.tree import Tree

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


def check_file_names(tree: Tree, paths: Iterable[str]) -> Iterator[Finding]:
    seen: dict[tuple[str, str], str] = {}
    for path in paths:
        folder, _slash, name = path.rpartition("/")
        # macOS also treats the composed and the decomposed form of a letter as the same.
        first = seen.setdefault((folder, unicodedata.normalize("NFC", name).lower()), name)
        if problem := windows_problem(name):
            yield NOT_PORTABLE.at(tree.place(path), problem, _("Rename it, and update the links to it."))
        elif first != name:
            message = _("{name} and {other} are the same file on Windows or macOS.")
            message = message.format(name=quoted(name), other=quoted(first))
            yield NOT_PORTABLE.at(tree.place(path), message, _("Rename it, and update the links to it."))
