"""What was installed, or would be in a dry run, as data."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from lzcres_cli.box.discovery.resources import Problem
from lzcres_cli.box.export.record import ResourceKey
from lzcres_cli.box.export.tool_rules import ToolRules
from lzcres_cli.core.errors import UsageError

# `keep`: lzcres installed it, but the user has changed it or its source is broken.
ExportAction = Literal["add", "update", "remove", "unchanged", "keep"]


@dataclass(frozen=True, slots=True)
class ExportChange:
    action: ExportAction
    name: str
    origin: ResourceKey


@dataclass(slots=True)
class Section:
    """One half of the report: the skills or the MCP entries."""

    path: Path
    changes: list[ExportChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)  # resources that were skipped
    failure: UsageError | None = None
    other_changes: bool = False  # settings or a manifest, which `notes` describes

    def names(self, *actions: ExportAction) -> list[str]:
        return [change.name for change in self.changes if change.action in actions]

    @property
    def changed(self) -> bool:
        return self.other_changes or bool(self.names("add", "update", "remove"))

    @property
    def installed(self) -> list[str]:
        return self.names("add", "update", "unchanged", "keep")


@dataclass(slots=True)
class ExportReport:
    skills: Section
    servers: Section
    steps: list[str]  # what the user must do next
    warnings: list[str]
    entries: str = ""  # in the agent's syntax, if the user has to copy them
    rules: ToolRules = field(default_factory=ToolRules)  # in force, from this run and earlier ones

    @property
    def failures(self) -> list[UsageError]:
        return [section.failure for section in (self.servers, self.skills) if section.failure]
