"""What the user must know or do after lzcres has installed into an agent."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lzcres_cli.box.export.entries import EntryOptions
from lzcres_cli.box.export.merging import has_ticket
from lzcres_cli.box.export.report import ExportReport, Section
from lzcres_cli.box.export.servers import ServerExport
from lzcres_cli.box.export.tool_rules import applies_to
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.project.address import TICKET_HEADER
from lzcres_cli.project.hosts.base import TICKET_VARIABLE, Host
from lzcres_cli.project.hosts.registry import AGENTS


def next_steps(host: Host, skills: Section, servers: ServerExport, manifest: Path | None) -> Iterator[str]:
    agent = AGENTS[host.name]
    yield from skills.steps
    yield from servers.section.steps
    if servers.section.installed and servers.wanted.needs_ticket:
        yield from _ticket_steps(host, servers)
    if agent.skills_step and skills.installed:
        yield _(agent.skills_step, skills=skills.path)
    if agent.servers_step and servers.section.installed:
        yield _(agent.servers_step, config=servers.section.path)
    if agent.manifest_step and (skills.installed or servers.section.installed):
        yield _(agent.manifest_step, path=manifest)
    if skills.changed or servers.section.changed:
        yield _("Restart {host!s} if it is running.", host=host.title)


def after_removal(host: Host, report: ExportReport) -> Iterator[str]:
    yield from report.skills.steps
    yield from report.servers.steps
    if report.skills.changed or report.servers.changed:
        yield _("Restart {host!s} if it is running.", host=host.title)


def _ticket_steps(host: Host, servers: ServerExport) -> Iterator[str]:
    options = servers.wanted.options
    if options.ticket_file or AGENTS[host.name].entry_format.has_variables:
        yield ticket_step(options)
        return
    table = "env" if servers.wanted.bridge else "headers"
    key = TICKET_VARIABLE if servers.wanted.bridge else TICKET_HEADER
    if names := [name for name in servers.planned if not has_ticket(servers.entries.get(name), table)]:
        yield _(
            "Add the user's ticket as {key} to the {table} of {names!s}, or use `--ticket-file`. "
            "{host!s} does not expand variables.",
            key=key,
            table=table,
            names=listed(names),
            host=host.title,
        )


def ticket_step(options: EntryOptions) -> str:
    if options.ticket_file:
        return _("Keep the user's current ticket in {path:.200}.", path=os.path.abspath(options.ticket_file))
    return _(
        "Set {variable} to the user's ticket in the environment that starts the agent.",
        variable=TICKET_VARIABLE,
    )


def warnings(host: Host, skills: Section, servers: ServerExport) -> Iterator[str]:
    agent = AGENTS[host.name]
    options = servers.wanted.options
    count = len(skills.installed)
    if host.limits.skills and count > host.limits.skills:
        yield _(
            "{count:d} skills were installed, but {host!s} shows the model only {limit:d}.",
            count=count,
            host=host.title,
            limit=host.limits.skills,
        )
    if not servers.section.installed:
        return
    if agent.warning:
        yield _(agent.warning)
    valid_name = agent.server_name
    invalid = [name for name in servers.entries if valid_name and not re.fullmatch(valid_name, name)]
    if invalid:
        yield _(
            "{host!s} disables all MCP servers, because these names in {path:.200} are invalid: {names!s}.",
            host=host.title,
            path=servers.section.path,
            names=listed(invalid),
        )
    names = [entry.name for entry in servers.wanted.by_origin.values()]
    for pattern in (*options.rules.allow, *options.rules.deny):
        if names and not any(applies_to(pattern, name) for name in names):
            yield _("{pattern} matches no server. `lzcres discover` shows their names.", pattern=pattern)
    if options.rules.filters and not servers.wanted.bridge:
        yield _(
            "{host!s} cannot filter the tools inside `call_tool`, so a provider that offers search in place "
            "of its tools is hidden. To use one, add `--ticket-file`: `lzcres bridge` then filters them.",
            host=host.title,
        )
