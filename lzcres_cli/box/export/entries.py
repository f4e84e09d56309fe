"""Builds the MCP entries: a provider's URL, a `lzcres bridge` command, or the relay's URL."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote
from urllib.request import getproxies_environment, proxy_bypass

from lzcres_cli.box.discovery.resources import Problem, Provider, Resources
from lzcres_cli.box.export.record import RELAY_ORIGIN, ResourceKey
from lzcres_cli.box.export.tool_rules import ToolRules
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.connection import split_address
from lzcres_cli.project.address import lzcx_host, lzcx_url
from lzcres_cli.project.hosts.base import Approval, EntryFormat, HttpServer, StdioServer, ToolPolicy

RELAY_SERVER = "lazycat"


@dataclass(frozen=True, slots=True)
class EntryOptions:
    gateway: str | None = None
    ticket_file: Path | None = None
    rules: ToolRules = field(default_factory=ToolRules)

    def check(self, entry_format: EntryFormat, title: str) -> None:
        """Raise UsageError if the options cannot apply to an agent."""
        self.rules.check(entry_format.tools, title, knows_tools=False)
        if self.gateway is not None:
            split_address(self.gateway)

    @property
    def bridge_filters(self) -> list[str]:
        """With any pattern, the bridge also keeps a provider's `call_read_tool` from running a write."""
        if self.rules.approve == "read-only" and not self.rules.filters:
            return ["--allow=*"]
        return self.rules.filters

    def needs_bridge(self, entry_format: EntryFormat) -> bool:
        if self.ticket_file or (self.gateway and not entry_format.sends_host):
            return True
        if entry_format.has_variables and self._is_proxied():
            return True
        # An agent's own filter cannot see the tools inside `call_tool`.
        return bool(self.bridge_filters) and not (entry_format.tools.filters_itself and self.rules.is_simple)

    def _is_proxied(self) -> bool:
        """Whether an agent with our environment would send the ticket to a proxy. The bridge never does."""
        proxies = getproxies_environment()
        host = self.gateway or lzcx_host("any")
        return not proxies.keys().isdisjoint(("http", "all")) and not proxy_bypass(host)

    def policy(self, entry_format: EntryFormat, server: str) -> ToolPolicy:
        """What the agent itself must apply to a server's tools."""
        if self.needs_bridge(entry_format):
            return ToolPolicy(approve=self.rules.approve)
        return self.rules.for_agent(server)


@dataclass(frozen=True, slots=True)
class WantedEntry:
    name: str  # used unless it is taken
    values: JsonObject
    policy: ToolPolicy


@dataclass(frozen=True, slots=True)
class WantedEntries:
    by_origin: dict[ResourceKey, WantedEntry]
    problems: Sequence[Problem] = ()  # the last entry of a broken provider is kept
    options: EntryOptions = field(default_factory=EntryOptions)
    bridge: str | None = None  # the program that the entries start
    slow_start: bool = False
    needs_ticket: bool = True


def provider_entries(entry_format: EntryFormat, resources: Resources, options: EntryOptions) -> WantedEntries:
    """One entry for each provider."""
    needs_bridge = options.needs_bridge(entry_format)
    program = _lzcres() if needs_bridge else []
    entries = {}
    for provider in resources.providers:
        policy = options.policy(entry_format, provider.server)
        values = _address(entry_format, provider, options, program) | entry_format.tools.entry(policy)
        entries[provider.package, provider.id] = WantedEntry(provider.server, values, policy)
    bridge = program[0] if program else None
    return WantedEntries(entries, resources.problems, options, bridge, slow_start=needs_bridge)


def relay_entries(
    entry_format: EntryFormat, url: str, approve: Approval | None, read_only_tools: Iterable[str]
) -> WantedEntries:
    """One entry for the endpoint that serves all providers."""
    approved = sorted(set(read_only_tools)) if approve == "read-only" else []
    policy = ToolPolicy(approve=approve, read_only=tuple(approved))
    values = entry_format.http(HttpServer(url, {}, needs_ticket=False)) | entry_format.tools.entry(policy)
    entries = {RELAY_ORIGIN: WantedEntry(RELAY_SERVER, values, policy)}
    options = EntryOptions(rules=ToolRules(approve=approve))
    return WantedEntries(entries, options=options, slow_start=True, needs_ticket=False)


def _address(
    entry_format: EntryFormat, provider: Provider, options: EntryOptions, program: list[str]
) -> JsonObject:
    # Unescaped, an endpoint such as `/mcp?${KEY}` would make the agent send its secrets to the app.
    endpoint = quote(provider.endpoint, safe="/?%:@!&'()*+,;=[]")
    gateway = _host_and_port(options.gateway) if options.gateway else None
    if program:
        args = [*program[1:], "bridge", provider.package, "--endpoint", endpoint]
        if gateway:
            args += ["--gateway", gateway]
        if options.ticket_file:
            args += ["--ticket-file", os.path.abspath(options.ticket_file)]
        if options.bridge_filters:
            args += ["--provider", provider.id]  # it is part of the server's name, which a pattern may have
            args += options.bridge_filters
        return entry_format.stdio(StdioServer(program[0], args, needs_variable=not options.ticket_file))
    if gateway:
        headers = {"Host": lzcx_host(provider.package)}
        return entry_format.http(HttpServer(f"http://{gateway}{endpoint}", headers))
    return entry_format.http(HttpServer(lzcx_url(provider.package, endpoint), {}))


def _host_and_port(gateway: str) -> str:
    host, port = split_address(gateway)
    return f"{host}:{port}" if port else host


def _lzcres() -> list[str]:
    """The command for this installation of lzcres. Agents pass neither PATH nor PYTHONPATH on reliably."""
    if script := shutil.which(os.path.join(sysconfig.get_path("scripts"), "lzcres")):
        return [script]
    # Without -P, a `yaml.py` in the agent's working folder would be imported.
    paths = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    if not paths:
        return [sys.executable, "-P", "-m", "lzcres_cli"]
    code = f"import runpy, sys; sys.path[:0] = {paths!a}; runpy.run_module('lzcres_cli', run_name='__main__')"
    return [sys.executable, "-P", "-c", code]
