"""Plans and makes the copies of skills."""

import os
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lzcres_cli.box.discovery.resources import Problem, Resources, Skill
from lzcres_cli.box.export import naming, skill_files
from lzcres_cli.box.export.drafts import Drafts
from lzcres_cli.box.export.record import NAME, OwnedItem, ResourceKey
from lzcres_cli.box.export.report import ExportAction, ExportChange, Section
from lzcres_cli.box.export.skill_text import loadable
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.oserrors import os_message, os_reason
from lzcres_cli.core.progress import Progress
from lzcres_cli.core.safe import quoted
from lzcres_cli.project import skill as model
from lzcres_cli.project.hosts.base import Host
from lzcres_cli.project.hosts.spec import MAX_NAME
from lzcres_cli.project.payload import digest_files
from lzcres_cli.project.runtime import SKILLS
from lzcres_cli.project.tree import FolderTree


@dataclass(frozen=True, slots=True)
class _Copy:
    text: bytes
    files: skill_files.SkillFiles

    def fingerprint(self) -> dict[str, Any]:
        digest = digest_files(self.files.with_entry(self.text))
        return {"digest": digest, "executable": self.files.executable}


class SkillExport:
    """`plan` only reads, `stage` makes drafts, and `apply` moves them into place. All update `owned`."""

    def __init__(self, host: Host, folder: Path, resources: Resources, owned: dict[str, OwnedItem]) -> None:
        self.section = Section(folder)
        self._host, self._resources, self._owned = host, resources, owned
        self._skills = {(skill.package, skill.id): skill for skill in resources.skills}
        self._shared = _shared(resources.skills)
        self._drafts = Drafts(folder)

    def plan(self, in_use: Collection[str], progress: Progress) -> None:
        present = {name.casefold() for name in FolderTree(self.section.path).listing("")}

        def free(name: str, origin: ResourceKey) -> bool:
            return self._is_copy(name, origin) if name in present else name not in in_use

        bases = {origin: _base_name(skill) for origin, skill in self._skills.items()}
        names = naming.assign(bases, MAX_NAME, self._owned, free)
        leftovers = sorted(self._owned.keys() - names.values())
        for done, origin in enumerate(self._skills):
            progress(done, len(names))
            try:
                self._plan_one(names[origin], origin)
            except (CheckFailed, OSError) as error:
                self._skip(names[origin], origin, error)
        for name in leftovers:
            self._plan_leftover(name, self._owned[name])

    def _is_copy(self, name: str, origin: ResourceKey) -> bool:
        """Whether the user has already copied this skill to `name`, so that no second copy is needed."""
        try:
            wanted: str = self._copy(name, origin).fingerprint()["digest"]
        except (CheckFailed, OSError):
            return False
        return wanted == skill_files.digest_of_copy(self.section.path / name)

    def _copy(self, name: str, origin: ResourceKey) -> _Copy:
        folder, limits = self._skills[origin].path.parent, self._host.limits
        skill = model.read_skill(FolderTree(folder), "")
        if skill.source is None:
            raise CheckFailed(skill.problems[0].message)
        app = origin[0] if origin in self._shared else None
        text = loadable(skill, skill.source, name, limits.multiline_description, app)
        if limits.entry_bytes and len(text) > limits.entry_bytes:
            message = _(
                "SKILL.md is larger than {limit!s} bytes, so {host!s} would not load it.",
                limit=f"{limits.entry_bytes:,}",
                host=self._host.title,
            )
            raise CheckFailed(message)
        return _Copy(text, skill_files.choose_files(folder, self._resources.root, limits))

    def _plan_one(self, name: str, origin: ResourceKey) -> None:
        target, copy, old = self.section.path / name, self._copy(name, origin), self._owned.get(name)
        new = OwnedItem(origin, copy.fingerprint())
        action: ExportAction
        if not os.path.lexists(target):
            action = "add"
            self._owned.pop(name, None)
        elif old is None:
            action = "unchanged"
        elif (found := skill_files.digest_of_copy(target)) == old.written.get("digest"):
            action = "unchanged" if old == new else "update"
        elif found == new.written["digest"]:
            action, self._owned[name] = "unchanged", new
        else:
            action = "keep"
            if old != new:
                step = _(
                    "You changed {path:.200}, so it was not updated. Move or delete it to get the update.",
                    path=target,
                )
                self.section.steps.append(step)
        self.section.changes.append(ExportChange(action, name, origin))
        if action in ("add", "update"):
            self._note_omissions(name, copy.files)

    def _note_omissions(self, name: str, files: skill_files.SkillFiles) -> None:
        for names, note in (
            (
                files.outside,
                _("{name}: skipped special files and broken, circular or external links: {files}."),
            ),
            (files.over_limit, _("{name}: skipped files that exceed the limits of {host}: {files}.")),
        ):
            if names:
                shown = listed(names[:5]) + (f" (+{len(names) - 5})" if len(names) > 5 else "")
                self.section.notes.append(note.format(name=quoted(name), host=self._host.title, files=shown))

    def _skip(self, name: str, origin: ResourceKey, error: CheckFailed | OSError) -> None:
        if isinstance(error, CheckFailed):
            message = error.message
        else:
            message = _("Cannot read {path}: {reason}.")
            message = message.format(path=quoted(error.filename, 200), reason=os_reason(error))
        self.section.problems.append(Problem(SKILLS, *origin, message))
        if name in self._owned and os.path.lexists(self.section.path / name):
            self.section.changes.append(ExportChange("keep", name, origin))

    def _plan_leftover(self, name: str, old: OwnedItem) -> None:
        target = self.section.path / name
        if not os.path.lexists(target):
            del self._owned[name]
        elif naming.is_broken(SKILLS, old.origin, self._resources.problems):
            self.section.changes.append(ExportChange("keep", name, old.origin))
        elif skill_files.digest_of_copy(target) == old.written.get("digest"):
            self.section.changes.append(ExportChange("remove", name, old.origin))
        else:
            del self._owned[name]
            self.section.changes.append(ExportChange("keep", name, old.origin))
            step = _(
                "You changed {path:.200}, so it was not removed. Delete it if you do not need it.",
                path=target,
            )
            self.section.steps.append(step)

    def stage(self, progress: Progress) -> None:
        """Copy the new skills into drafts, and mark them as pending."""
        due = [change for change in self.section.changes if change.action in ("add", "update")]
        try:
            for done, change in enumerate(due):
                progress(done, len(due))
                self._stage_one(change)
        except OSError as error:
            self._fail(error, due)

    def _stage_one(self, change: ExportChange) -> None:
        try:
            copy = self._copy(change.name, change.origin)
            digest = self._drafts.make(change.name, copy.files.with_entry(copy.text))
        except (CheckFailed, FileNotFoundError) as error:
            self.section.changes.remove(change)  # its app was uninstalled or upgraded just now
            self._skip(change.name, change.origin, error)
            return
        written = old.written if (old := self._owned.get(change.name)) else {}
        pending = {"digest": digest, "executable": copy.files.executable}
        self._owned[change.name] = OwnedItem(change.origin, written, pending)

    def apply(self) -> None:
        for change in list(self.section.changes):
            item = self._owned.get(change.name)
            try:
                if change.action == "remove":
                    self._drafts.uninstall(change.name)
                    del self._owned[change.name]
                elif item and item.pending:
                    self._drafts.install(change.name)
            except OSError as error:
                self._fail(error, [change])
        self._drafts.settle(self._owned)

    def _fail(self, error: OSError, changes: Collection[ExportChange]) -> None:
        """Report changes that could not be made. The other changes go ahead."""
        message = _("Cannot update the skills. {cause!s}", cause=os_message(error))
        self.section.failure = UsageError(message)
        self.section.changes = [change for change in self.section.changes if change not in changes]


def _shared(skills: Collection[Skill]) -> set[ResourceKey]:
    """The skills whose id or name another app also uses."""
    apps = defaultdict(set)
    for skill in skills:
        for word in (skill.id, _base_name(skill)):
            apps[word].add(skill.package)
    return {(s.package, s.id) for s in skills if len(apps[s.id] | apps[_base_name(s)]) > 1}


def _base_name(skill: Skill) -> str:
    """One name for the folder and the frontmatter, because agents differ in which one they use."""
    if NAME.fullmatch(skill.name) and len(skill.name) <= MAX_NAME:
        return skill.name
    # If the name and the id are all Chinese, their slugs are empty and the app's name is used.
    sources = (skill.id.removesuffix(".skill"), skill.name, skill.package.rpartition(".")[2], "skill")
    return next(filter(None, (naming.slug(source, MAX_NAME) for source in sources)))
