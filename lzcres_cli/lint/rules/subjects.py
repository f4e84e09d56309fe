"""What checks look at. `lint/walk.py` finds these, and `rule.py` says how a check asks for one.

The subjects that come from a running server are in `tool/listed.py`.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.lint.rules.policy import Policy
from lzcres_cli.project.project import Project, Resource
from lzcres_cli.project.provider import ProviderFile
from lzcres_cli.project.skill import TEXT_FILES, SkillFile
from lzcres_cli.project.tree import Kind, Tree

if TYPE_CHECKING:  # a run that meets none of these does not import them
    from lzcres_cli.project.content import Content
    from lzcres_cli.project.lpk.archive import LpkTree
    from lzcres_cli.project.lpk.signature import Signature
    from lzcres_cli.project.manifest.manifest import Manifest
    from lzcres_cli.project.manifest.mentions import Script
    from lzcres_cli.project.manifest.services import Service
    from lzcres_cli.project.server_file.file import ServerFile

Contents = list[tuple[str, Kind]]


@dataclass(eq=False, repr=False)
class PackageSubject:
    """The archive of a built package. Its contents are then checked as a project."""

    families: ClassVar[tuple[str, ...]] = ("package",)
    tree: "LpkTree"
    signature: "Signature | None"


@dataclass(eq=False, repr=False)
class ProjectSubject:
    """The configuration of a project, or of a built package."""

    families: ClassVar[tuple[str, ...]] = ("project", "resource")
    project: Project
    building: bool  # the buildscript has run, so what is still missing is an error
    store: bool  # the user asked for the app store's requirements


@dataclass(eq=False, repr=False)
class AppSubject:
    """A project whose manifest could be parsed."""

    families: ClassVar[tuple[str, ...]] = ("app",)
    project: Project
    manifest: "Manifest"
    building: bool
    content: "Content | None"  # None if it is not known

    @property
    def scripts(self) -> "list[Script]":
        """The packed shell scripts that the manifest runs."""
        return self.content.scripts if self.content else []

    def scripts_of(self, service: "Service") -> "list[Script]":
        return [script for script in self.scripts if script.mention.service is service]


@dataclass(eq=False, repr=False)
class ServerFileSubject:
    """A sidecar's server file."""

    families: ClassVar[tuple[str, ...]] = ("sidecar",)
    file: "ServerFile"


@dataclass(eq=False, repr=False)
class TestsSubject:
    """A project that has a `tests` folder."""

    families: ClassVar[tuple[str, ...]] = ("scenario",)
    project: Project
    scenarios: list[Document]


@dataclass(eq=False, repr=False)
class ToolUseSubject:
    """A project whose tools may be known, from a server file or a snapshot."""

    families: ClassVar[tuple[str, ...]] = ("usage",)
    project: Project


@dataclass(eq=False, repr=False)
class FolderSubject:
    """The folder of a resource of any kind."""

    families: ClassVar[tuple[str, ...]] = ("resource",)
    tree: Tree
    resource: Resource
    project: Project | None  # None for a skill or a provider that stands alone
    policy: Policy
    building: bool
    contents: Contents
    own_contents: Contents  # without leftovers and dependencies
    entry: str | None  # the name of its SKILL.md or mcp.yml, as it is spelled on disk

    @property
    def is_generated(self) -> bool:
        """Whether a buildscript may still add files to it, or change them."""
        if self.project is None or self.building:
            return False
        return self.project.script_mentions(self.resource.folder)


@dataclass(eq=False, repr=False)
class FileSubject:
    """A file of a skill or a provider, other than its SKILL.md or mcp.yml."""

    families: ClassVar[tuple[str, ...]] = ("skill", "resource")
    folder: FolderSubject
    path: str
    source: Source | None  # None for a binary file
    truncated: bool  # only its start was read

    @property
    def is_document(self) -> bool:
        return self.path.lower().endswith(TEXT_FILES)

    @property
    def is_text(self) -> bool:
        """The bytes of a PDF or another binary file can spell anything."""
        return self.source is not None and (self.is_document or "\ufffd" not in self.source.text[:1024])


@dataclass(eq=False, repr=False)
class SkillSubject:
    """A SKILL.md. It may be unreadable, and then `skill.source` is None."""

    families: ClassVar[tuple[str, ...]] = ("skill", "resource")
    folder: FolderSubject
    skill: SkillFile


@dataclass(eq=False, repr=False)
class NamesakeSubject:
    """A skill that has the same name as an earlier one beside it."""

    families: ClassVar[tuple[str, ...]] = ("skill",)
    skill: SkillFile
    first: str  # the name of the earlier skill's folder
    policy: Policy


@dataclass(eq=False, repr=False)
class ProviderSubject:
    """An mcp.yml."""

    families: ClassVar[tuple[str, ...]] = ("provider", "resource")
    folder: FolderSubject
    provider: ProviderFile
