"""The findings that the user does not want to see."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from lzcres_cli.core.findings import Finding
from lzcres_cli.project.project import Project


class Ignored(NamedTuple):
    """`--ignore`, the `.lzcres.yml` of the current folder, and the comments in the project's files."""

    project: Project | None
    rules: Collection[str] = ()

    def drop(self, findings: Iterable[Finding], provider_id: str | None = None) -> list[Finding]:
        """The other findings. They are about the skills, or about the server of `provider_id`."""
        kept = [finding for finding in findings if finding.rule not in self.rules]
        if not kept:
            return []
        from lzcres_cli.lint.ignores import drop_ignored  # it loads every rule

        providers = self.project.providers if self.project else []
        provider = next((each.document.source for each in providers if each.id == provider_id), None)
        skills = self.project.skills() if self.project and provider_id is None else []
        return drop_ignored(kept, Path(), [skill.source for skill in skills if skill.source], provider)
