"""A tool as our servers hold it."""

from dataclasses import dataclass

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.mcp.protocol.policy import is_read_only


@dataclass(frozen=True, slots=True, eq=False)
class ServedTool:
    """A tool's MCP definition, and what search and the budget need to know about it."""

    definition: JsonObject
    group: str = ""
    keywords: str = ""  # more words to find it by
    pinned: bool = False  # listed even past the budget
    instructions: str = ""  # of its server; shown once in a list or a search result
    unlisted: bool = False  # found only by search, even within the budget
    front: bool = False  # it searches or runs unlisted tools, so a search offers those instead
    absence: str = ""  # `off` or `skipped` for an operation that is no tool, but that a search can explain

    @property
    def name(self) -> str:
        return str(self.definition["name"])

    @property
    def read_only(self) -> bool:
        return is_read_only(self.definition)

    @property
    def ui_only(self) -> bool:
        """Whether the tool is meant for an app's own interface, and not for a model."""
        visibility = at(self.definition, "_meta", "ui", "visibility")
        private = at(self.definition, "_meta", "openai/visibility") == "private"
        return private or (isinstance(visibility, list) and "model" not in visibility)
