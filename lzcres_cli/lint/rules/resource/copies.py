"""The rule for a copied skill whose original has changed since."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, listed
from lzcres_cli.core.safe import shell_path
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import (
    ProjectSubject,
)
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.runtime import SKILL_FILE, SKILLS, entry_file
from lzcres_cli.project.skill import RECORD_FILE
from lzcres_cli.project.tree import FolderTree, display_path, join

_RECORD = json.dumps({"todo-assistant": {"digests": {SKILL_FILE: "0"}, "folder": "todo"}}, indent=2) + "\n"
_EDITED = {
    f"resources/skills/{RECORD_FILE}": _RECORD,
    "todo/SKILL.md": ex.skill_text(body="Sort by date.\n"),
}

OUTDATED = Rule(
    "skill-copy-outdated",
    "warning",
    N_("The original of a copied skill has changed, but the package has the copy."),
    N_("Agents get the old text."),
    N_("`init` and `add skill` record what they copy in `.lzcres-copies.json`."),
    bad={**_EDITED, **ex.skill(body="Sort by name.\n")},
    good={**_EDITED, **ex.skill(body="Sort by date.\n")},
)


@check
def check_copies(subject: ProjectSubject) -> Iterator[Finding]:
    project = subject.project
    tree = project.tree
    source = next((export.source for export in project.exports if export.kind == SKILLS), None)
    if source is None or not isinstance(tree, FolderTree) or not tree.exists(join(source, RECORD_FILE)):
        return
    # This loads OpenSSL, and few projects have a copy.
    from lzcres_cli.project.copies import digests, payload, read_originals

    originals = read_originals(tree, source)
    folders = {name: Path(os.path.abspath(tree.root / each.folder)) for name, each in originals.items()}
    target = Path(os.path.abspath(tree.root / source))
    for name, folder in folders.items():
        if name not in tree.listing(source) or not entry_file(FolderTree(folder), "", SKILL_FILE):
            continue
        then = originals[name].digests
        now = digests(payload(folder, target, folders.values()).files)
        if now == then:
            continue
        copy = digests(payload(target / name, target, ()).files)
        changed = [
            file for file in sorted(now | then) if now.get(file) not in (then.get(file), copy.get(file))
        ]
        if changed:
            message = _(
                "The original in {folder:.200} has changes that this copy lacks: {files!s}.",
                folder=display_path(folder),
                files=listed(changed),
            )
            hint = _(
                "To copy it again, delete this folder and run `lzcres add skill {folder!s}`. "
                "To keep only the copy, delete the original, or its entry in {record:.200}.",
                folder=shell_path(display_path(folder)),
                record=tree.label(join(source, RECORD_FILE)),
            )
            yield OUTDATED.at(tree.place(join(source, name)), message, hint)
