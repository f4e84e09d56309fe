"""Chooses the scenarios to run, and reports the files that look like tests but are left out."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lzcres_cli.author.scenarios.report import not_checked
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.lint.rules.scenario.files import check_skipped
from lzcres_cli.project import tests
from lzcres_cli.project.reading import read_document, read_source
from lzcres_cli.project.tree import FolderTree
from lzcres_cli.project.triggers import TRIGGERS, TriggerList, read_triggers, trigger_files


class Selection(NamedTuple):
    scenarios: list[Document]
    triggers: list[TriggerList]
    skipped: list[Finding]
    only_triggers: bool  # every path is a trigger list or their folder, so no provider has to run


def select(tree: FolderTree, paths: Sequence[Path], provider: str | None) -> Selection:
    """The scenarios at `paths`, or all of them if there are no paths."""
    files = []
    lists = []
    skipped: list[Finding] = []
    if not paths:
        lists += trigger_files(tree) if provider is None else []
        files += tests.scenario_files(tree)
        skipped += check_skipped(tree)
    for path in paths:
        if not os.path.lexists(path):
            raise UsageError(_("{path:.200} does not exist.", path=path))
        if path.is_dir():
            inside = [
                each for each in trigger_files(tree) if Path(each).resolve().is_relative_to(path.resolve())
            ]
            lists += inside
            files += tests.scenario_files(tree, path.as_posix()) if inside else _scenarios_in(tree, path)
            skipped += check_skipped(tree, path.as_posix())
        elif _is_trigger_list(tree, path):
            lists.append(path.as_posix())
        elif not path.name.endswith(tests.SNAPSHOT_SUFFIX):
            files.append(path.as_posix())
        elif path.resolve().parent != Path(tests.TESTS).resolve():
            message = _("This looks like a snapshot, but it is not compared.")
            hint = _("Save it as `tests/mcp/ID.tools.json`, where ID is the provider's id.")
            skipped.append(not_checked(path.as_posix(), message, hint))
    scenarios = []
    for file in dict.fromkeys(files):
        document = read_document(tree, file)
        if provider is None or document.top.text_at("provider") in (None, provider):
            scenarios.append(document)
        elif Path(file) in paths:
            message = _("This scenario is for another provider, so it was not run.")
            skipped.append(not_checked(document.path, message, _("Leave out `--provider`.")))
    triggers = [read_triggers(tree, path) for path in dict.fromkeys(lists)]
    others = [path for path in paths if path.as_posix() not in lists and not _is_trigger_folder(path)]
    return Selection(scenarios, triggers, skipped, only_triggers=bool(paths) and not (others or scenarios))


def _is_trigger_folder(path: Path) -> bool:
    return path.resolve() == Path(TRIGGERS).resolve()


def _is_trigger_list(tree: FolderTree, path: Path) -> bool:
    if path.suffix != ".json":
        return False
    if _is_trigger_folder(path.resolve().parent):
        return True
    source, _problems = read_source(tree, path.as_posix())
    return source is not None and source.text.lstrip().startswith("[")  # a scenario is a mapping


def _scenarios_in(tree: FolderTree, folder: Path) -> list[str]:
    found = tests.scenario_files(tree, folder.as_posix())
    if not found and folder.resolve() != Path(tests.TESTS).resolve():
        raise UsageError(_("Found no scenario in {path:.200}.", path=folder))
    return found
