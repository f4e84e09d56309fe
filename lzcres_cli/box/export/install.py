"""Runs an export and returns its report."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lzcres_cli.box.discovery.resources import Resources, missing_import
from lzcres_cli.box.export import steps, traces
from lzcres_cli.box.export.drafts import Drafts
from lzcres_cli.box.export.earlier_rules import recorded_rules
from lzcres_cli.box.export.entries import EntryOptions, WantedEntries, provider_entries, relay_entries
from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.manifest import plan_manifest
from lzcres_cli.box.export.record import FILE, ExportRecord, OwnedItem, read_record, write_record
from lzcres_cli.box.export.report import ExportReport, Section
from lzcres_cli.box.export.servers import ServerExport
from lzcres_cli.box.export.skill_files import digest_of_copy
from lzcres_cli.box.export.skill_names import names_in_use
from lzcres_cli.box.export.skills import SkillExport
from lzcres_cli.box.export.tool_rules import ToolRules
from lzcres_cli.core.atomic import TEMPORARY_NAME
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.lock import locked
from lzcres_cli.core.progress import Progress
from lzcres_cli.core.safe import nearest
from lzcres_cli.mcp.protocol.names import ILLEGAL_IN_FUNCTION
from lzcres_cli.project.hosts import plain
from lzcres_cli.project.hosts.base import Agent, Approval, Host
from lzcres_cli.project.hosts.registry import AGENTS, HOSTS
from lzcres_cli.project.runtime import ENTRY_FILES


def find_host(name: str) -> Host | None:
    """The host to install into, or None for an unknown agent. A likely typo is an error."""
    if name.lower() in AGENTS:
        return HOSTS[name.lower()]
    spellings = {word: known for known in AGENTS for word in (known, HOSTS[known].title)}
    if close := nearest(name, spellings):
        hint = _(
            "Did you mean {close}? For other agents, `lzcres export json` prints the entries.",
            close=spellings[close],
        )
        message = _("Unknown agent {name}.", name=name)
        raise UsageError(message, hint)
    return None


def plain_entries(name: str, resources: Resources, options: EntryOptions) -> dict[str, Any]:
    """The `mcpServers` table for an agent that lzcres cannot install into."""
    options.check(plain.ENTRY_FORMAT, name)
    _require_resources(resources)
    wanted = provider_entries(plain.ENTRY_FORMAT, resources, options)
    return {entry.name: entry.values for entry in wanted.by_origin.values()}


def export(
    host: Host,
    resources: Resources,
    home: Home,
    options: EntryOptions,
    dry_run: bool,
    progress: Progress,
    reset: bool = False,
) -> ExportReport:
    """Install the skills, and an entry for each provider, into one of `AGENTS`.

    The rules in `options` are added to the recorded ones, or replace them with `reset`.
    """
    agent = AGENTS[host.name]
    options.check(agent.entry_format, host.title)
    _check_dest(home)
    if read_record(home.path(agent.folder)).root != str(resources.root):
        _require_resources(resources)  # otherwise a mistyped root would uninstall everything
    with _opened(host, home, dry_run) as run:
        rules = options.rules if reset else recorded_rules(run.record).plus(options.rules)
        run.record.rules = rules
        wanted = provider_entries(agent.entry_format, resources, replace(options, rules=rules))
        return run.export(resources, wanted, progress, reset)


def export_for_relay(
    host: Host,
    resources: Resources,
    home: Home,
    url: str,
    approve: Approval | None = None,
    read_only_tools: Iterable[str] = (),
) -> ExportReport:
    """Install the skills, and one entry without a ticket for `url`, which serves all providers.

    Call it again when anything changes; it replaces the entries of any earlier export. `read_only_tools`
    are the names that `url` lists, for an agent that ignores `readOnlyHint`. See `failures` in the report.
    """
    entry_format = AGENTS[host.name].entry_format
    ToolRules(approve=approve).check(entry_format.tools, host.title, knows_tools=True)
    # A provider chooses its tools' names, and one with a wildcard would approve its other tools too.
    tools = (name for name in read_only_tools if not ILLEGAL_IN_FUNCTION.search(name))
    wanted = relay_entries(entry_format, url, approve, tools)
    with _opened(host, home, dry_run=False) as run:
        return run.export(resources, wanted)


def rules_for_relay(host: Host, home: Home, given: ToolRules) -> ToolRules:
    """The relay's own rules, with the restrictions of the export whose entries it replaces."""
    recorded = recorded_rules(read_record(home.path(AGENTS[host.name].folder)))
    allow = () if given.allow else recorded.allow
    approve = None if recorded.approve == "all" else recorded.approve
    return ToolRules(allow, recorded.deny, approve).plus(given)


def remove(host: Host, home: Home, dry_run: bool) -> ExportReport:
    """Take out what exports and relays have installed, except what the user has changed."""
    agent = AGENTS[host.name]
    folder = home.path(agent.folder)
    _check_dest(home)
    dry_run = dry_run or not (folder / FILE).exists()  # with no record, not even a folder is made
    with _opened(host, home, dry_run) as run:
        nothing = Resources(Path(run.record.root), (), (), (), ())
        report = run.export(
            nothing, WantedEntries({}, options=EntryOptions(rules=recorded_rules(run.record)))
        )
        if not dry_run and not report.failures:
            traces.remove_files(agent, home, run.record)
            (folder / FILE).unlink(missing_ok=True)
    if not dry_run:
        traces.remove_folders(agent, home, run.record.created)
    return ExportReport(report.skills, report.servers, list(steps.after_removal(host, report)), [])


@contextmanager
def _opened(host: Host, home: Home, dry_run: bool) -> Iterator["_Run"]:
    """Lock the agent's folder, and read its record."""
    agent = AGENTS[host.name]
    folder = home.path(agent.folder)
    missing = traces.missing_paths(agent, home)
    with nullcontext() if dry_run else locked(folder):
        record = read_record(folder)
        record.rules = recorded_rules(record)
        yield _Run(host, home, record, missing, dry_run)


@dataclass(slots=True)
class _Run:
    host: Host
    home: Home
    record: ExportRecord
    missing: list[Path]  # before the folder was locked, which creates it
    dry_run: bool

    def export(
        self,
        resources: Resources,
        wanted: WantedEntries,
        progress: Progress = lambda _done, _total: None,
        reset: bool = False,
    ) -> ExportReport:
        host = self.host
        home = self.home
        record = self.record
        agent = AGENTS[host.name]
        folder = home.path(agent.folder)
        drafts = Drafts(home.path(agent.skills))
        drafts.settle(record.skills)
        ours = _own_copies(agent, home, record)
        if not self.dry_run:
            _clean_up(agent, home, record, drafts)
        record.root = str(resources.root)
        skills = SkillExport(host, home.path(agent.skills), resources, record.skills)
        skills.plan(names_in_use(agent, home, ours), progress)
        servers = ServerExport(agent, home, wanted, record, reset)
        servers.plan()
        if not self.dry_run:
            skills.stage(progress)
            servers.stage()
            try:
                write_record(folder, record)  # says what is about to change, in case this run is killed
            except OSError:
                drafts.clear()  # an agent would load them
                raise
            servers.apply()
            skills.apply()
            write_record(folder, record)
            drafts.clear()
        manifest = folder / agent.manifest if agent.manifest else None
        if manifest:
            _update_manifest(manifest, skills.section, servers, self.dry_run)
        if not self.dry_run:
            traces.note_created(record, self.missing)
            write_record(folder, record)
        return _report(host, skills.section, servers, manifest)


def _report(host: Host, skills: Section, servers: ServerExport, manifest: Path | None) -> ExportReport:
    agent = AGENTS[host.name]
    rules = servers.wanted.options.rules
    if servers.section.installed and servers.planned and rules.approve is None:
        servers.section.notes.append(_(agent.entry_format.tools.default).format(host=host.title))
    return ExportReport(
        skills,
        servers.section,
        list(steps.next_steps(host, skills, servers, manifest)),
        list(steps.warnings(host, skills, servers)),
        servers.preview() if agent.prints_config else "",
        rules,
    )


def _check_dest(home: Home) -> None:
    if home.dest and home.dest.exists() and not home.dest.is_dir():
        raise UsageError(_("The destination {path:.200} is not a folder.", path=home.dest))


def _clean_up(agent: Agent, home: Home, record: ExportRecord, drafts: Drafts) -> None:
    """Remove the drafts and temporary files that a killed run may have left."""
    folder = home.path(agent.folder)
    drafts.restore()
    write_record(folder, record)  # the drafts show which pending skills were installed
    drafts.clear()
    for parent in {folder, *(Path(os.path.realpath(home.path(place))).parent for place in agent.configs)}:
        with suppress(OSError):
            for path in parent.glob(".lzcres-*.tmp"):
                if TEMPORARY_NAME.fullmatch(path.name) and (record.servers or parent == folder):
                    path.unlink()


def _update_manifest(path: Path, skills: Section, servers: ServerExport, dry_run: bool) -> None:
    # Skills in another folder are already where an import would copy them.
    changes = skills.changes if skills.path.parent == path.parent else []
    names = sorted(change.name for change in changes if change.action != "remove")
    try:
        file = plan_manifest(path, names, None if servers.section.failure else servers.planned)
        changed = file.text != file.source.text
        if not dry_run:
            file.save()
    except UsageError as error:
        servers.section.failure = servers.section.failure or error
    else:
        servers.section.other_changes |= changed


def _require_resources(resources: Resources) -> None:
    if len(resources.missing) == len(ENTRY_FILES):
        message = _("No skills or MCP providers found in {root:.200}.", root=resources.root)
        raise UsageError(message, "\n".join(missing_import(kind).hint for kind in resources.missing))


def _own_copies(agent: Agent, home: Home, record: ExportRecord) -> set[str]:
    """Real paths of the copies made for any agent: some agents read each other's folders."""
    folder = os.path.realpath(home.path(agent.skills))
    paths = {os.path.join(folder, name) for name in record.skills}
    for other in (other for other in AGENTS.values() if other is not agent):
        with suppress(UsageError, OSError):
            copies = read_record(home.path(other.folder)).skills
            place = os.path.realpath(home.path(other.skills))
            Drafts(Path(place)).settle(copies)
            paths |= {os.path.join(place, name) for name in copies}
            if place == folder:  # the user has linked the two
                _merge_records(copies, Path(folder), record)
    return paths


def _merge_records(copies: dict[str, OwnedItem], folder: Path, record: ExportRecord) -> None:
    """Merge in another agent's record. On a conflict, the one that matches the folder wins."""
    for name, theirs in copies.items():
        differs = record.skills.setdefault(name, theirs) != theirs
        if differs and digest_of_copy(folder / name) == theirs.written.get("digest"):
            record.skills[name] = theirs
