"""Plans and makes the copies of skills."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from lzcres_cli.box.discovery.resources import Problem, Resources, Skill
from lzcres_cli.box.export import naming
from lzcres_cli.box.export.drafts import Drafts
from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.record import NAME, OwnedItem, ResourceKey, read_record
from lzcres_cli.box.export.report import ExportAction, ExportChange, Section
from lzcres_cli.box.export.skill_copy import SkillCopy, digest_of_copy, plan_copy
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.oserrors import os_message, os_reason
from lzcres_cli.core.progress import Progress
from lzcres_cli.project.hosts.base import Host
from lzcres_cli.project.hosts.registry import AGENTS
from lzcres_cli.project.hosts.spec import MAX_NAME
from lzcres_cli.project.runtime import SKILLS
from lzcres_cli.project.tree import FolderTree


class SkillExport:
    """`plan` only reads, `stage` makes drafts, and `apply` moves them into place.

    After each step, `owned` is what the record must say.
    """

    def __init__(
        self, host: Host, home: Home, resources: Resources, owned: Mapping[str, OwnedItem], relayed: bool
    ) -> None:
        folder = home.path(AGENTS[host.name].skills)
        self.section = Section(folder)
        self.drafts = Drafts(folder)
        self.owned = self.drafts.settled(owned)
        self._relayed = relayed
        self._host = host
        self._home = home
        self._resources = resources
        self._skills = {(skill.package, skill.id): skill for skill in resources.skills}
        self._shared = _shared(resources.skills)
        # Some agents read each other's folders, where our copies must not count as the user's skills.
        real_folder = os.path.realpath(folder)
        self._our_copies = {os.path.join(real_folder, name) for name in self.owned}
        for place, name, item in _copies_for_other_agents(host, home):
            self._our_copies.add(os.path.join(place, name))
            if place == real_folder:  # the user has linked the two
                self._adopt(name, item)

    def _adopt(self, name: str, theirs: OwnedItem) -> None:
        """Take an item from another agent's record. In a conflict, the one that matches the copy wins."""
        ours = self.owned.setdefault(name, theirs)
        if ours != theirs and digest_of_copy(self.section.path / name) == theirs.written.get("digest"):
            self.owned[name] = theirs

    def plan(self, progress: Progress) -> None:
        in_use = naming.skill_names_in_use(AGENTS[self._host.name], self._home, self._our_copies)
        present = {name.casefold() for name in FolderTree(self.section.path).listing("")}

        def free(name: str, origin: ResourceKey) -> bool:
            return self._is_copy(name, origin) if name in present else name not in in_use

        bases = {origin: _base_name(skill) for origin, skill in self._skills.items()}
        names = naming.assign(bases, MAX_NAME, self.owned, free)
        leftovers = sorted(self.owned.keys() - names.values())
        for done, origin in enumerate(self._skills):
            progress(done, len(names))
            try:
                self._plan_one(names[origin], origin)
            except (CheckFailed, OSError) as error:
                self._skip(names[origin], origin, error)
        for name in leftovers:
            self._plan_leftover(name, self.owned[name])

    def _is_copy(self, name: str, origin: ResourceKey) -> bool:
        """Whether the user has already copied this skill to `name`, so that no second copy is needed."""
        try:
            wanted: str = self._copy(name, origin).fingerprint()["digest"]
        except (CheckFailed, OSError):
            return False
        return wanted == digest_of_copy(self.section.path / name)

    def _copy(self, name: str, origin: ResourceKey) -> SkillCopy:
        skill = self._skills[origin]
        app = skill.package if origin in self._shared else None
        return plan_copy(skill.path.parent, self._resources.root, self._host, name, app, self._relayed)

    def _plan_one(self, name: str, origin: ResourceKey) -> None:
        target = self.section.path / name
        copy = self._copy(name, origin)
        old = self.owned.get(name)
        new = OwnedItem(origin, copy.fingerprint())
        action: ExportAction
        if not os.path.lexists(target):
            action = "add"
            self.owned.pop(name, None)
        elif old is None:
            action = "unchanged"
        elif (found := digest_of_copy(target)) == old.written.get("digest"):
            action = "unchanged" if old == new else "update"
        elif found == new.written["digest"]:
            action = "unchanged"
            self.owned[name] = new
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
            self.section.notes += _omissions(name, copy, self._host)

    def _skip(self, name: str, origin: ResourceKey, error: CheckFailed | OSError) -> None:
        if isinstance(error, CheckFailed):
            message = error.message
        else:
            message = _("Cannot read {path:.200}: {reason!s}.", path=error.filename, reason=os_reason(error))
        self.section.problems.append(Problem(SKILLS, *origin, message))
        if name in self.owned and os.path.lexists(self.section.path / name):
            self.section.changes.append(ExportChange("keep", name, origin))

    def _plan_leftover(self, name: str, old: OwnedItem) -> None:
        target = self.section.path / name
        if not os.path.lexists(target):
            del self.owned[name]
        elif naming.is_broken(SKILLS, old.origin, self._resources.problems):
            self.section.changes.append(ExportChange("keep", name, old.origin))
        elif digest_of_copy(target) == old.written.get("digest"):
            self.section.changes.append(ExportChange("remove", name, old.origin))
        else:
            del self.owned[name]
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
            digest = self.drafts.make(change.name, copy.files)
        except (CheckFailed, FileNotFoundError) as error:
            self.section.changes.remove(change)  # its app was uninstalled or upgraded just now
            self._skip(change.name, change.origin, error)
            return
        old = self.owned.get(change.name)
        written = old.written if old else {}
        pending = {"digest": digest, "executable": copy.executable}
        self.owned[change.name] = OwnedItem(change.origin, written, pending)

    def apply(self) -> None:
        for change in list(self.section.changes):
            item = self.owned.get(change.name)
            try:
                if change.action == "remove":
                    self.drafts.uninstall(change.name)
                    del self.owned[change.name]
                elif item and item.pending:
                    self.drafts.install(change.name)
            except OSError as error:
                self._fail(error, [change])
        self.owned = self.drafts.settled(self.owned)

    def _fail(self, error: OSError, changes: Collection[ExportChange]) -> None:
        """Report changes that could not be made. The other changes go ahead."""
        message = _("Cannot update the skills. {cause!s}", cause=os_message(error))
        self.section.failure = UsageError(message)
        self.section.changes = [change for change in self.section.changes if change not in changes]


def _copies_for_other_agents(host: Host, home: Home) -> Iterator[tuple[str, str, OwnedItem]]:
    """The real path of the folder that has each copy, its name, and its record."""
    for name, agent in AGENTS.items():
        if name == host.name:
            continue
        place = os.path.realpath(home.path(agent.skills))
        try:
            copies = Drafts(Path(place)).settled(read_record(home.path(agent.folder)).skills)
        except (UsageError, OSError):
            continue
        for copy_name, item in copies.items():
            yield place, copy_name, item


def _omissions(name: str, copy: SkillCopy, host: Host) -> Iterator[str]:
    if copy.outside:
        yield _(
            "{name}: skipped special files and broken, circular or external links: {files!s}.",
            name=name,
            files=_first_few(copy.outside),
        )
    if copy.over_limit:
        yield _(
            "{name}: skipped files that exceed the limits of {host!s}: {files!s}.",
            name=name,
            host=host.title,
            files=_first_few(copy.over_limit),
        )


def _first_few(names: list[str]) -> str:
    more = f" (+{len(names) - 5})" if len(names) > 5 else ""
    return listed(names[:5]) + more


def _shared(skills: Collection[Skill]) -> set[ResourceKey]:
    """The skills whose id or name another app also uses."""
    apps = defaultdict(set)
    for skill in skills:
        for word in (skill.id, _base_name(skill)):
            apps[word].add(skill.package)
    return {
        (skill.package, skill.id) for skill in skills if len(apps[skill.id] | apps[_base_name(skill)]) > 1
    }


def _base_name(skill: Skill) -> str:
    """One name for the folder and the frontmatter, because agents differ in which one they use."""
    if NAME.fullmatch(skill.name) and len(skill.name) <= MAX_NAME:
        return skill.name
    # If the name and the id are all Chinese, their slugs are empty and the app's name is used.
    sources = (skill.id.removesuffix(".skill"), skill.name, skill.package.rpartition(".")[2], "skill")
    return next(filter(None, (naming.slug(source, MAX_NAME) for source in sources)))
