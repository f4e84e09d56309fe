"""Plans a new project: a template's files, the skills in the folder, and the setup for editors and hooks."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from lzcres_cli.author.scaffold.changes import PendingChanges
from lzcres_cli.author.scaffold.editors import schema_files
from lzcres_cli.author.scaffold.files import TODO_SERVERS, check_unused, conflicts
from lzcres_cli.author.scaffold.instructions import USUAL_FOLDER, add_instructions
from lzcres_cli.author.scaffold.skills import DEFAULT_SOURCE, choose_source, find_skills, take_skills
from lzcres_cli.author.scaffold.workflow import WORKFLOWS, Checks, server_commands, workflow_text
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Source
from lzcres_cli.core.templates import render
from lzcres_cli.formats.splice import terminated
from lzcres_cli.formats.yaml.reader import parse_document
from lzcres_cli.formats.yaml.scalars import yaml_string
from lzcres_cli.project.buildfile import BUILD_FILE
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.tree import FolderTree, display_path

_HOOKS_FILE = ".pre-commit-config.yaml"


class NewProject:
    """One `lzcres init`. The methods collect `changes`, which the caller then saves."""

    def __init__(self, folder: Path, files: Mapping[str, str]) -> None:
        self._folder = folder
        self._tree = FolderTree(folder)
        self.changes = PendingChanges(folder, Project(self._tree, environ={}))
        self.notices: list[str] = []
        self._source = DEFAULT_SOURCE  # of the exported skills
        for path, text in {**files, **render("tooling", {}), **schema_files()}.items():
            if path.startswith("."):
                self._add_hidden(path, text)
            else:
                self.changes.new[path] = text

    def _add_hidden(self, path: str, text: str) -> None:
        """Hidden files configure other tools, and the project works without them."""
        if not conflicts(self._folder, {path: text}):
            self.changes.new[path] = text
        elif not self._merge(path, text):
            message = _(
                "Kept your {path:.200}, and did not add the template's version.", path=self._tree.label(path)
            )
            self.notices.append(message)

    def use_existing_skills(self) -> None:
        """Export the skills in the folder, if there are any, instead of the template's example."""
        new = self.changes.new
        check_unused(self._folder, {path: text for path, text in new.items() if "/" not in path})
        skills = find_skills(self._folder)
        if not skills:
            return
        for path in [path for path in new if path.startswith(DEFAULT_SOURCE)]:
            del new[path]
        source = choose_source(self._folder, skills)
        self._source = source
        new[BUILD_FILE] = new[BUILD_FILE].replace(f"./{DEFAULT_SOURCE}", yaml_string(f"./{source}"))
        self.notices += take_skills(self.changes, self._folder, source, skills)
        self.notices.append(_("The package exports the skills in {path:.200}.", path=source))

    def mention_existing_skills(self) -> None:
        with suppress(OSError):  # only a hint, so it must not stop `init`
            exported = self._tree.root / DEFAULT_SOURCE
            if skills := [each for each in find_skills(self._folder, 3) if each.parent != exported]:
                message = _(
                    "This folder has skills that the package does not export, such "
                    "as {path:.200}. Add them with "
                    "`lzcres add skill FOLDER...`, or start with `lzcres init --template skills` instead.",
                    path=display_path(skills[0]),
                )
                self.notices.append(message)

    def add_workflow(self, template: str, package: str) -> None:
        checks = Checks(
            needs_node=template == "node",
            requirements="app/requirements.txt" if template == "server" else "",
            commands=server_commands(TODO_SERVERS[template], package),
        )
        self._add_hidden(f"{WORKFLOWS}/ci.yml", workflow_text(checks))

    def add_instructions(self) -> None:
        try:
            self.notices += add_instructions(self.changes, self._tree, self._source == USUAL_FOLDER)
        except UsageError as error:  # the project works without them
            self.notices.append(error.message)

    def save(self) -> dict[str, bool]:
        check_unused(self._folder, self.changes.new)
        return self.changes.save()

    def _merge(self, path: str, text: str) -> bool:
        """Add what an existing file lacks. Returns False if it has to stay as it is."""
        entry = self._tree.entry(path, follow=False)
        if not (entry and entry.kind == "file" and entry.mode & 0o222):
            return False
        old, problems = read_source(self._tree, path)
        if old is None or problems or not os.access(self._folder / path, os.W_OK):
            return False
        if path == ".gitignore":
            self._add_lines(path, old, text)
            return True
        if path == _HOOKS_FILE and "lzcres" not in old.text:
            return self._add_hook(path, text)
        return old.text == text

    def _add_lines(self, path: str, old: Source, text: str) -> None:
        missing = [line for line in text.splitlines() if line not in old.text.splitlines()]
        if missing:
            added = "".join(line + old.newline for line in missing)
            self.changes.edited[path] = Source(old.path, terminated(old.text) + added, old.bom)

    def _add_hook(self, path: str, text: str) -> bool:
        hook = parse_document(Source(path, text)).top.items_at("repos")[0].plain()
        try:
            self.changes.append(path, ("repos",), hook)
        except UsageError:
            self.changes.edited.pop(path, None)
        return path in self.changes.edited
