"""Detects resources that were added, updated or removed since an earlier scan."""

from dataclasses import dataclass

from lzcres_cli.box.discovery.resources import Provider, Resources, Skill, discover, summaries
from lzcres_cli.project.tree import FolderTree


@dataclass(frozen=True, slots=True)
class Changes:
    """The difference between two scans; true if there is any. Pass `resources` to the next `changes` call."""

    resources: Resources
    added: tuple[Skill | Provider, ...] = ()
    updated: tuple[Skill | Provider, ...] = ()
    removed: tuple[Skill | Provider, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.added or self.updated or self.removed)


def changes(since: Resources) -> Changes:
    """Compare an earlier scan with the current contents of the root.

    If the summary digests are unchanged, no other file is read. A root without digests is scanned
    again, and only a changed name, description or endpoint counts as an update.
    """
    if _unchanged(since):
        return Changes(since)
    now = discover(since.root)
    old = _by_identity(since)
    new = _by_identity(now)
    return Changes(
        now,
        added=tuple(item for key, item in new.items() if key not in old),
        updated=tuple(item for key, item in new.items() if old.get(key, item) != item),
        removed=tuple(item for key, item in old.items() if key not in new),
    )


def _unchanged(since: Resources) -> bool:
    # An invalid resource may have been read in the middle of an update, after its digest was written.
    if since.problems:
        return False
    tree = FolderTree(since.root)
    return all(
        digest == since._summaries.get(kind)
        and tree.is_dir(kind) == (kind not in since.missing)
        and (digest is not None or kind in since.missing)
        for kind, digest in summaries(tree).items()
    )


def _by_identity(resources: Resources) -> dict[tuple[type, str, str], Skill | Provider]:
    items: tuple[Skill | Provider, ...] = (*resources.skills, *resources.providers)
    return {(type(item), item.package, item.id): item for item in items}
