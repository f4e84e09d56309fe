"""Installs into an agent, or removes what was installed, and returns the report."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from lzcres_cli.box.discovery.resources import Resources, missing_import
from lzcres_cli.box.export import steps, traces
from lzcres_cli.box.export.agent99_manifest import plan_manifest
from lzcres_cli.box.export.earlier_rules import recorded_rules
from lzcres_cli.box.export.entries import EntryOptions, WantedEntries, provider_entries, relay_entries
from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.record import FILE, ExportRecord, read_record, write_record
from lzcres_cli.box.export.report import ExportReport, Section
from lzcres_cli.box.export.servers import ServerExport
from lzcres_cli.box.export.skills import SkillExport
from lzcres_cli.box.export.tool_rules import ToolRules
from lzcres_cli.core.atomic import TEMPORARY_NAME
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.lock import locked
from lzcres_cli.core.progress import Progress
from lzcres_cli.core.safe import nearest
from lzcres_cli.mcp.client.target import on_a_box
from lzcres_cli.mcp.protocol.names import ILLEGAL_IN_FUNCTION
from lzcres_cli.project.hosts import plain
from lzcres_cli.project.hosts.base import Approval, Host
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
        raise UsageError(_("Unknown agent {name}.", name=name), hint)
    return None


def plain_entries(name: str, resources: Resources, options: EntryOptions) -> JsonObject:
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
        run.record = replace(run.record, rules=rules)
        wanted = provider_entries(agent.entry_format, resources, replace(options, rules=rules))
        return run.install(resources, wanted, progress, reset)


def export_for_relay(
    host: Host,
    resources: Resources,
    home: Home,
    url: str,
    approve: Approval | None = None,
    read_only_tools: Iterable[str] = (),
) -> ExportReport:
    """Install the skills, and one entry without a ticket for `url`, which serves all providers.

    Call it again when anything changes; it replaces the entries of any earlier run. `read_only_tools`
    are the names that `url` lists, for an agent that ignores `readOnlyHint`. See `failures` in the report.
    """
    entry_format = AGENTS[host.name].entry_format
    ToolRules(approve=approve).check(entry_format.tools, host.title, knows_tools=True)
    # A provider chooses its tools' names, and one with a wildcard would approve its other tools too.
    tools = (name for name in read_only_tools if not ILLEGAL_IN_FUNCTION.search(name))
    wanted = relay_entries(entry_format, url, approve, tools)
    with _opened(host, home, dry_run=False) as run:
        return run.install(resources, wanted, relayed=True)


def rules_for_relay(host: Host, home: Home, given: ToolRules) -> ToolRules:
    """The relay's own rules, with the restrictions of the entries that it replaces."""
    recorded = recorded_rules(read_record(home.path(AGENTS[host.name].folder)))
    allow = () if given.allow else recorded.allow
    approve = None if recorded.approve == "all" else recorded.approve
    return ToolRules(allow, recorded.deny, approve).plus(given)


def remove(host: Host, home: Home, dry_run: bool) -> ExportReport:
    """Take out what `export` and `relay` have installed, except what the user has changed."""
    agent = AGENTS[host.name]
    folder = home.path(agent.folder)
    _check_dest(home)
    dry_run = dry_run or not (folder / FILE).exists()  # with no record, not even a folder is made
    with _opened(host, home, dry_run) as run:
        nothing = Resources(Path(run.record.root), (), (), (), ())
        options = EntryOptions(rules=recorded_rules(run.record))
        report = run.install(nothing, WantedEntries({}, options=options))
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
        record = replace(record, rules=recorded_rules(record))
        yield _Run(host, home, record, missing, dry_run)


@dataclass(slots=True)
class _Run:
    host: Host
    home: Home
    record: ExportRecord
    missing: list[Path]  # before the folder was locked, which creates it
    dry_run: bool

    def install(
        self,
        resources: Resources,
        wanted: WantedEntries,
        progress: Progress = lambda _done, _total: None,
        reset: bool = False,
        relayed: bool = False,
    ) -> ExportReport:
        agent = AGENTS[self.host.name]
        skills = SkillExport(self.host, self.home, resources, self.record.skills, relayed)
        servers = ServerExport(agent, self.home, wanted, self.record, reset)
        if not self.dry_run:
            self._clean_up(skills, servers)
        self.record = replace(self.record, root=str(resources.root))
        skills.plan(progress)
        servers.plan()
        if not self.dry_run:
            self._write(skills, servers, progress)
        manifest = self.home.path(agent.folder) / agent.manifest if agent.manifest else None
        if manifest:
            self._update_manifest(manifest, skills.section, servers)
        if not self.dry_run:
            self.record = traces.with_created(self.record, self.missing)
            self._save_record(skills, servers)
        return _report(self.host, skills.section, servers, manifest)

    def _clean_up(self, skills: SkillExport, servers: ServerExport) -> None:
        """Remove the drafts and temporary files that a killed run may have left."""
        agent = AGENTS[self.host.name]
        skills.drafts.restore()
        self._save_record(skills, servers)  # the drafts show which pending skills were installed
        skills.drafts.clear()
        folders = {self.home.path(agent.folder)}
        if self.record.servers:
            folders |= {Path(os.path.realpath(self.home.path(place))).parent for place in agent.configs}
        for folder in folders:
            with suppress(OSError):
                for path in folder.glob(".lzcres-*.tmp"):
                    if TEMPORARY_NAME.fullmatch(path.name):
                        path.unlink()

    def _write(self, skills: SkillExport, servers: ServerExport, progress: Progress) -> None:
        skills.stage(progress)
        servers.stage()
        try:
            self._save_record(skills, servers)  # says what is about to change, in case this run is killed
        except OSError:
            skills.drafts.clear()  # an agent would load them
            raise
        servers.apply()
        skills.apply()
        self._save_record(skills, servers)
        skills.drafts.clear()

    def _save_record(self, skills: SkillExport, servers: ServerExport) -> None:
        self.record = replace(
            self.record,
            skills=dict(skills.owned),
            servers=dict(servers.owned),
            settings=list(servers.owned_settings),
            table_depth=servers.table_depth,
        )
        write_record(self.home.path(AGENTS[self.host.name].folder), self.record)

    def _update_manifest(self, path: Path, skills: Section, servers: ServerExport) -> None:
        # Skills in another folder are already where an import would copy them.
        names = sorted(skills.installed) if skills.path.parent == path.parent else []
        try:
            file = plan_manifest(path, names, None if servers.section.failure else servers.planned)
            changed = file.changed
            if not self.dry_run:
                file.save()
        except UsageError as error:
            servers.section.failure = servers.section.failure or error
        else:
            servers.section.other_changes |= changed


def _report(host: Host, skills: Section, servers: ServerExport, manifest: Path | None) -> ExportReport:
    agent = AGENTS[host.name]
    rules = servers.wanted.options.rules
    section = servers.section
    if section.installed and servers.planned and rules.approve is None:
        default = _(agent.entry_format.tools.default, host=host.title)
        section = replace(section, notes=[*section.notes, default])
    return ExportReport(
        skills,
        section,
        list(steps.next_steps(host, skills, servers, manifest)),
        list(steps.warnings(host, skills, servers)),
        servers.preview() if agent.prints_config else "",
        rules,
    )


def _check_dest(home: Home) -> None:
    if home.dest and home.dest.exists() and not home.dest.is_dir():
        raise UsageError(_("The destination {path:.200} is not a folder.", path=home.dest))


def _require_resources(resources: Resources) -> None:
    if len(resources.missing) == len(ENTRY_FILES):
        message = _("No skills or MCP providers found in {root:.200}.", root=resources.root)
        if not on_a_box():
            hint = _(
                "This command runs inside an app on a box, or under `lzcres dev`. To use one app's provider "
                "from this computer, give your agent the command `lzcres bridge --url https://APP.BOX.heiyu.space/mcp`."
            )
            raise UsageError(message, hint)
        raise UsageError(message, "\n".join(missing_import(kind).hint for kind in resources.missing))
