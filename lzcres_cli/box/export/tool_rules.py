"""The user's `--allow`, `--deny` and `--approve`, and what an agent can do with them itself."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.protocol.fronts import CALL_TOOL, FRONT_TOOLS
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.project.hosts.base import Approval, ToolPolicy, ToolSupport

# A tool's name or its start, after an optional server's name.
_SIMPLE = re.compile(r"(?:(?:mcp__)?(?!mcp__)[a-z0-9-]+__)?(?!.*__)(?P<tool>[^*?\[]*\*?)")


@dataclass(frozen=True, slots=True)
class ToolRules:
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    approve: Approval | None = None

    @property
    def filters(self) -> list[str]:
        """The patterns, as options of `lzcres bridge`."""
        return [*(f"--allow={each}" for each in self.allow), *(f"--deny={each}" for each in self.deny)]

    @property
    def flags(self) -> list[str]:
        return [*self.filters, f"--approve={self.approve}"] if self.approve else self.filters

    @property
    def is_simple(self) -> bool:
        return all(map(_SIMPLE.fullmatch, (*self.allow, *self.deny)))

    def plus(self, later: "ToolRules") -> "ToolRules":
        """Patterns add up, and a later mode of approval replaces this one."""
        allow = tuple(dict.fromkeys((*self.allow, *later.allow)))
        deny = tuple(dict.fromkeys((*self.deny, *later.deny)))
        return ToolRules(allow, deny, later.approve or self.approve)

    def check(self, support: ToolSupport, host: str, knows_tools: bool) -> None:
        """Raise UsageError unless the agent can have these rules, with or without a list of the tools."""
        for option, patterns in (("--allow", self.allow), ("--deny", self.deny)):
            if not all(map(str.strip, patterns)):
                raise UsageError(_("The pattern for {option} is empty.", option=option))
        can_tell_reads = support.reads_hints or knows_tools
        modes = [mode for mode in support.approvals if mode != "read-only" or can_tell_reads]
        if self.approve is None or self.approve in modes:
            return
        if self.approve in support.approvals:
            hint = _(
                "{host!s} ignores `readOnlyHint`, and `export` does not list the tools. Use `--approve all` "
                "and hide the other tools with `--deny`, or use `lzcres relay`, which lists them.",
                host=host,
            )
        elif modes:
            hint = _(
                "{host!s} never asks before it runs an MCP tool. Use `--deny` to hide a tool.", host=host
            )
        else:
            hint = _("Approve the tools in the agent's own settings.")
        message = _("{option} is not supported for {host!s}.", option=f"--approve {self.approve}", host=host)
        raise UsageError(message, hint)

    def for_agent(self, server: str) -> ToolPolicy:
        """Simple rules as an agent's own filter. That cannot see into `call_tool`, so it hides search."""
        allow = tuple(_tools_of(server, self.allow))
        if self.allow and not allow:
            return ToolPolicy(deny=("*",), approve=self.approve)  # an empty list would mean no limit
        deny = tuple(_tools_of(server, self.deny))
        if allow or deny:
            deny = tuple(dict.fromkeys((*deny, *FRONT_TOOLS)))
        return ToolPolicy(allow, deny, self.approve)


def applies_to(pattern: str, server: str) -> bool:
    """Whether a pattern can match a tool of this server. A server's search is offered on the same terms."""
    return Policy(allow=(pattern,)).permits_front(server, CALL_TOOL)


def _tools_of(server: str, patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        match = _SIMPLE.fullmatch(pattern)
        if match and applies_to(pattern, server):
            yield match["tool"]
