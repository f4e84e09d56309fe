"""Decides which tools a model may use, and which of them run without asking."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol import fronts
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.project.hosts.base import Approval


@dataclass(frozen=True, slots=True)
class Policy:
    """`--allow` and `--deny`. Deny wins.

    A pattern with `__` is for `[mcp__]<server>__<tool>`, any other for the tool's own name.
    `function` is the name that the model sees, if that was shortened.
    """

    allow: Sequence[str] = ()
    deny: Sequence[str] = ()

    @property
    def restricts(self) -> bool:
        return bool(self.allow or self.deny)

    def permits(self, server: str, tool: str, function: str = "") -> bool:
        return self._allows(server, tool, function) and not self.denies(server, tool, function)

    def permits_front(self, server: str, tool: str) -> bool:
        """A search front needs no `--allow` of its own: that applies to the tools behind it."""
        reachable = not self.allow or any(_may_match(pattern, server) for pattern in self.allow)
        return reachable and not self.denies(server, tool)

    def denies(self, server: str, tool: str, function: str = "") -> bool:
        """A provider may be a gateway, so `delete_*` and `notes__*` also deny its `notes__delete_note`."""
        return any(
            _matches(pattern, server, name, function) or fnmatchcase(name, pattern.removeprefix("mcp__"))
            for name in _inner_names(tool)
            for pattern in self.deny
        )

    def _allows(self, server: str, tool: str, function: str) -> bool:
        if not self.allow:
            return True
        # Only a server's name is skipped, and those have no underscore.
        names = [name for name in _inner_names(tool) if "_" not in tool.removesuffix(name).replace("__", "")]
        return any(_matches(pattern, server, name, function) for name in names for pattern in self.allow)


def is_read_only(definition: JsonObject) -> bool:
    """`call_tool` never is, whatever it claims: it runs other tools."""
    claimed = at(definition, "annotations", "readOnlyHint") is True
    return claimed and fronts.role(str(definition.get("name"))) != fronts.CALL_TOOL


def is_destructive(definition: JsonObject) -> bool:
    """As in MCP, a tool may delete or overwrite data unless its annotations say otherwise."""
    if fronts.role(str(definition.get("name"))) == fronts.CALL_TOOL:
        return True
    return not is_read_only(definition) and at(definition, "annotations", "destructiveHint") is not False


def approves(mode: Approval | None, definition: JsonObject) -> bool:
    """Whether `--approve` lets a tool run without asking."""
    return mode == "all" or (mode == "read-only" and is_read_only(definition))


def _matches(pattern: str, server: str, tool: str, function: str) -> bool:
    if "__" not in pattern:
        return fnmatchcase(tool, pattern)
    forms = (pattern,) if pattern.startswith("mcp__") else (pattern, f"mcp__{pattern}")
    names = (function, f"mcp__{server}__{tool}")
    return any(fnmatchcase(name, form) for name in names for form in forms)


def _may_match(pattern: str, server: str) -> bool:
    """Whether a pattern can match any tool of this server."""
    if "__" not in pattern:
        return True
    first = pattern.removeprefix("mcp__").partition("__")[0]
    before_star, star, _rest = first.partition("*")
    return fnmatchcase(server, before_star + star)


def _inner_names(tool: str) -> Iterator[str]:
    """`a__b__c`, `b__c` and `c`."""
    parts = tool.split("__", fronts.MAX_NESTING)
    for start in range(len(parts)):
        yield "__".join(parts[start:])
    if "__" in parts[-1]:
        yield tool.rpartition("__")[2]
