"""Recovers the rules from a record of version 0.2, which has only what they became in the agent's files."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lzcres_cli.box.export.record import RELAY_ORIGIN, ExportRecord
from lzcres_cli.box.export.tool_rules import ToolRules
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.mcp.protocol.names import server_names
from lzcres_cli.project.hosts.base import Approval, Setting
from lzcres_cli.project.hosts.codex import APPROVAL_MODES

# Where an entry has its patterns: in Codex, Hermes, OpenClaw and 99agent.
_ALLOW_KEYS = (("enabled_tools",), ("tools", "include"), ("toolFilter", "include"), ("tools", "allow"))
_DENY_KEYS = (("disabled_tools",), ("tools", "exclude"), ("toolFilter", "exclude"), ("tools", "deny"))


class _Permission(NamedTuple):
    """A rule in the settings of Claude Code or OpenCode."""

    entry: str
    pattern: str
    verdict: str


def recorded_rules(record: ExportRecord) -> ToolRules:
    if record.rules is not None:
        return record.rules
    permissions = list(filter(None, map(_permission, record.settings)))
    servers = server_names(item.origin for item in record.servers.values())
    by_server = {}
    of_bridges = ToolRules()
    for name, item in record.servers.items():
        if item.origin != RELAY_ORIGIN:  # a relay has its rules on its command line
            entry = item.pending or item.written
            own = [permission for permission in permissions if permission.entry == name]
            by_server[servers[item.origin]] = _of_entry(entry).plus(_of_permissions(own))
            of_bridges = of_bridges.plus(_of_bridge(entry))
    return _joined(by_server).plus(of_bridges)


def lasting_denials(
    settings: Iterable[Setting], entries: Collection[str], stale: Collection[str]
) -> list[Setting]:
    """The rules to leave in the settings, because a pattern there may have lost some of its characters.

    One that hides a whole server stays only for a `stale` entry, which does not start the bridge.
    """
    lasting = []
    for setting in settings:
        rule = _permission(setting)
        if rule is None or rule.verdict != "deny" or rule.entry not in entries:
            continue
        if rule.pattern != "*" or rule.entry in stale:
            lasting.append(setting)
    return lasting


def _permission(setting: Setting) -> _Permission | None:
    if len(setting.keys) != 2 or not isinstance(setting.value, str):
        return None
    table, key = setting.keys
    if table == "permissions":
        entry, _separator, pattern = setting.value.removeprefix("mcp__").partition("__")
        return _Permission(entry, pattern or "*", key)
    if table == "permission":
        entry, _separator, pattern = key.partition("_")
        return _Permission(entry, pattern, setting.value)
    return None


def _of_permissions(permissions: Sequence[_Permission]) -> ToolRules:
    offered = [each for each in permissions if each.verdict != "deny"]
    allow = tuple(each.pattern for each in offered if each.pattern != "*")
    # A list of tools to offer starts by denying them all.
    deny = [each.pattern for each in permissions if each.verdict == "deny"]
    deny = [pattern for pattern in deny if pattern != "*" or not allow]
    approve: Approval | None = None
    if any(each.verdict == "ask" for each in offered):
        approve = "none"
    elif offered and not allow:
        approve = "all"
    return ToolRules(allow, tuple(deny), approve)


def _of_entry(entry: Mapping[str, Any]) -> ToolRules:
    written = entry.get("default_tools_approval_mode")
    approve = next((mode for mode, word in APPROVAL_MODES.items() if word == written), None)
    if entry.get("enabled") is False or entry.get("enabled_tools") == []:
        return ToolRules(deny=("*",), approve=approve)
    return ToolRules(tuple(_strings(entry, _ALLOW_KEYS)), tuple(_strings(entry, _DENY_KEYS)), approve)


def _of_bridge(entry: Mapping[str, Any]) -> ToolRules:
    options = [word.partition("=") for word in _strings(entry, [("args",), ("command",)])]
    allow = tuple(pattern for option, _equals, pattern in options if option == "--allow")
    deny = tuple(pattern for option, _equals, pattern in options if option == "--deny")
    return ToolRules(allow, deny)


def _strings(entry: Mapping[str, Any], places: Iterable[tuple[str, ...]]) -> Iterator[str]:
    for keys in places:
        found = at(entry, *keys)
        if isinstance(found, list):
            yield from map(str, found)


def _joined(by_server: Mapping[str, ToolRules]) -> ToolRules:
    """A pattern that every server has is for all of them. In doubt, a new server offers less."""
    shown = {server: rules for server, rules in by_server.items() if "*" not in rules.deny}
    joined = ToolRules(deny=tuple(f"{server}__*" for server in by_server if server not in shown))
    has_allow = any(rules.allow for rules in shown.values())
    for server, rules in shown.items():
        allowed = rules.allow
        if has_allow and not allowed:
            allowed = ("*",)  # the other servers' patterns must not limit this one
        allow = []
        for pattern in allowed:
            shared = len(shown) > 1 and all(pattern in other.allow for other in shown.values())
            allow.append(_pattern(server, pattern, shared))
        deny = []
        for pattern in rules.deny:
            shared = all(pattern in other.deny for other in shown.values())
            deny.append(_pattern(server, pattern, shared))
        joined = joined.plus(ToolRules(tuple(allow), tuple(deny)))
    modes = {rules.approve for rules in by_server.values()}
    strictest_first: tuple[Approval, ...] = ("none", "read-only", "all")
    return joined.plus(ToolRules(approve=next((mode for mode in strictest_first if mode in modes), None)))


def _pattern(server: str, tool: str, shared: bool) -> str:
    return tool if shared and "__" not in tool else f"{server}__{tool}"
