"""Plans and writes the MCP entries, and the settings that go with them."""

from typing import Any

from lzcres_cli.box.export import merging, naming
from lzcres_cli.box.export.config_file import EDITORS, ConfigFile, not_updated, read_config
from lzcres_cli.box.export.earlier_rules import lasting_denials
from lzcres_cli.box.export.entries import WantedEntries
from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.record import ExportRecord, OwnedItem, ResourceKey, settled
from lzcres_cli.box.export.report import ExportAction, ExportChange, Section
from lzcres_cli.box.export.settings import SettingsEdit
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.values import ABSENT, Keys, Uneditable
from lzcres_cli.mcp.protocol.names import MAX_SERVER_NAME, server_names
from lzcres_cli.project.hosts.base import Agent, Setting, Setup, ToolPolicy
from lzcres_cli.project.runtime import PROVIDERS


class ServerExport:
    """`plan` only reads, `stage` marks the changes as pending, and `apply` writes them.

    After each step, `owned`, `owned_settings` and `table_depth` are what the record must say.
    """

    def __init__(
        self, agent: Agent, home: Home, wanted: WantedEntries, record: ExportRecord, reset: bool
    ) -> None:
        self.section = Section(home.path(agent.configs[0]))
        self.wanted = wanted
        self.planned: dict[str, OwnedItem] = {}  # what the record says once the file is written
        self.entries: JsonObject = {}  # the entries currently in the file
        self.owned = dict(record.servers)
        self.owned_settings = list(record.settings)
        self.table_depth = record.table_depth
        self._agent = agent
        self._home = home
        self._earlier_settings = [] if reset else list(record.settings)
        self._file: ConfigFile | None = None
        self._changes: dict[Keys, Any] = {}  # ABSENT marks a value to remove
        self._settings: SettingsEdit | None = None
        self._wanted_settings: list[Setting] = []

    def plan(self) -> None:
        if not (self.wanted.by_origin or self.owned or self.owned_settings):
            return
        try:
            file, others = self._open()
            self._settle()
            names = self._plan_entries(file, others)
        except Uneditable as error:
            self._fail(not_updated(self.section.path, error))
        else:
            self._file = file
            self._check_kept_entries()
            self._plan_settings(file, names)
            if self._agent.config_steps:
                self.section.steps += self._agent.config_steps(file.table(), list(names.values()))

    def _open(self) -> tuple[ConfigFile, set[str]]:
        """Choose the file to edit. Also return the names of the entries in the other files."""
        files: list[tuple[ConfigFile, JsonObject]] = []
        for location in self._agent.configs:
            self.section.path = self._home.path(location)
            file = read_config(self.section.path, self._agent.config_format)
            files.append((file, file.table(self._agent.keys)))
        with_ours = [(file, table) for file, table in files if not self.owned.keys().isdisjoint(table)]
        existing = [(file, table) for file, table in files if file.data is not None]
        chosen, self.entries = (with_ours or existing or files)[0]
        self.section.path = chosen.path
        return chosen, {name for file, table in files if file is not chosen for name in table}

    def _settle(self) -> None:
        """Record, for each entry that a killed run left pending, whichever version the file is closer to."""

        def has_arrived(name: str, written: JsonObject, pending: JsonObject) -> bool:
            found = self.entries.get(name)
            return merging.likeness(found, pending) >= merging.likeness(found, written)

        self.owned = settled(self.owned, has_arrived)

    def _plan_entries(self, file: ConfigFile, others: set[str]) -> dict[ResourceKey, str]:
        self.planned = dict(self.owned)
        wanted = self.wanted.by_origin
        taken = {_folded(name) for name in (*self.entries, *others, *self._agent.reserved_servers)}
        unseen = self._includes_others(file)

        def free(name: str, origin: ResourceKey) -> bool:
            if name in self.entries and merging.covers(self.entries[name], wanted[origin].values):
                return True  # the user added the same entry manually
            return name not in taken and not (unseen and name == wanted[origin].name)

        bases = {origin: entry.name for origin, entry in wanted.items()}
        names = naming.assign(bases, MAX_SERVER_NAME, self.owned, free)
        for origin, entry in wanted.items():
            action = self._plan_one(names[origin], origin, entry.values)
            self.section.changes.append(ExportChange(action, names[origin], origin))
        for name in sorted(self.owned.keys() - names.values()):
            self._plan_leftover(name, self.owned[name])
        if not self.table_depth and any(value is not ABSENT for value in self._changes.values()):
            self.table_depth = _depth_of_missing_table(file, self._agent.keys)
        file.edit(self._changes)
        return names

    def _includes_others(self, file: ConfigFile) -> bool:
        key = self._agent.include_key
        keys = self._agent.keys
        return key is not None and any(key in file.table(keys[:depth]) for depth in range(len(keys) + 1))

    def _plan_one(self, name: str, origin: ResourceKey, new: JsonObject) -> ExportAction:
        keys = (*self._agent.keys, name)
        old = self.owned.get(name)
        if name not in self.entries:
            self._changes[keys] = new
            self.planned[name] = OwnedItem(origin, new)
            return "add"
        if old is None:
            return "unchanged"
        found = self.entries[name]
        if merging.can_update(found, old.written, new):
            new = merging.own_part(found, old.written, new)
            changes = dict(merging.differences(keys, found, old.written, new))
            self._changes |= changes
            self.planned[name] = OwnedItem(origin, new)
            return "update" if changes else "unchanged"
        if merging.covers(found, new) and not merging.covers(found, old.written):
            self.planned[name] = OwnedItem(origin, new)  # the user has made the same change
            return "unchanged"
        if old.written != new:
            step = _(
                "You changed the entry {name} in {path:.200}, so it was not updated. "
                "Delete it to get the update.",
                name=name,
                path=self.section.path,
            )
            self.section.steps.append(step)
        return "keep"

    def _plan_leftover(self, name: str, old: OwnedItem) -> None:
        action: ExportAction = "keep"
        if name not in self.entries:
            del self.planned[name]
            return
        if not naming.is_broken(PROVIDERS, old.origin, self.wanted.problems):
            del self.planned[name]
            found = self.entries[name]
            if merging.covers(found, old.written) and not merging.additions(found, old.written):
                action = "remove"
                self._changes[(*self._agent.keys, name)] = ABSENT
            else:
                step = _(
                    "You changed the entry {name} in {path:.200}, so it was not removed. "
                    "Delete it if you do not need it.",
                    name=name,
                    path=self.section.path,
                )
                self.section.steps.append(step)
        self.section.changes.append(ExportChange(action, name, old.origin))

    def _check_kept_entries(self) -> None:
        """An entry that cannot be updated is a failure if it offers more than the user wants."""
        options = self.wanted.options
        entry_format = self._agent.entry_format
        filters = options.bridge_filters if options.needs_bridge(entry_format) else []
        unrestricted = []
        for change in self.section.changes:
            if change.action != "keep" or change.name not in self.planned:
                continue
            (server,) = server_names([change.origin]).values()
            policy = options.policy(entry_format, server)
            if policy.approve == "all":  # it is no restriction
                policy = policy._replace(approve=None)
            found = self.entries[change.name]
            has_filters = all(merging.has_word(found, word) for word in filters)
            if not has_filters or not merging.covers(found, entry_format.tools.entry(policy)):
                unrestricted.append(change.name)
        if unrestricted:
            message = _(
                "The rules for tools do not apply to these entries, which were not updated: {names!s}.",
                names=listed(unrestricted),
            )
            hint = _("Delete them from {path:.200}, and run the command again.", path=self.section.path)
            self.section.failure = UsageError(message, hint)

    def _plan_settings(self, file: ConfigFile, names: dict[ResourceKey, str]) -> None:
        policies = {names[origin]: entry.policy for origin, entry in self.wanted.by_origin.items()}
        leftovers = [name for name in self.section.names("keep") if name not in policies]
        policies |= dict.fromkeys(leftovers, ToolPolicy(approve=self.wanted.options.rules.approve))
        self._wanted_settings = self._settings_for(policies)
        if not (self._wanted_settings or self.owned_settings):
            return
        path = self._home.path(self._agent.settings_file) if self._agent.settings_file else file.path
        text = file.text
        try:
            settings_file = file if path == file.path else read_config(path, self._agent.config_format)
            edit = SettingsEdit(settings_file, self.owned_settings)
            self.owned_settings = list(edit.owned)
            edit.plan(self._wanted_settings, self._agent.last_rule_wins)
        except Uneditable as error:
            file.text = text
            self._fail_settings(not_updated(path, error))
        else:
            if released := set(leftovers) - self.planned.keys():  # an entry that is now the user's
                ours = {name: policy for name, policy in policies.items() if name not in released}
                still_ours = self._settings_for(ours)
                theirs = [setting for setting in self._wanted_settings if setting not in still_ours]
                edit.owned = [setting for setting in edit.owned if setting not in theirs]
            self._settings = edit
            self.section.notes += edit.notes
            self.section.other_changes = edit.changed

    def _settings_for(self, policies: dict[str, ToolPolicy]) -> list[Setting]:
        if not policies:
            return []
        setup = Setup(dict(sorted(policies.items())), self.wanted.bridge, self.wanted.slow_start)
        stale = self.section.names("keep")
        return [*self._agent.settings(setup), *lasting_denials(self._earlier_settings, policies, stale)]

    def _fail_settings(self, error: UsageError) -> None:
        """Without its rules an entry would offer more than the user wants, so it is then not written."""
        if self.wanted.options.rules.approve in ("none", "read-only"):
            self._fail(error)
        else:
            self._settings = None
            self.section.failure = self.section.failure or error
            self.section.notes = []
            self.section.other_changes = False

    def _fail(self, error: UsageError) -> None:
        self._file = None
        self._settings = None
        self.section = Section(self.section.path, failure=error)

    def preview(self) -> str:
        """The entries in the agent's syntax, without the tickets and keys that the user may have added."""
        if not self.section.installed:
            return ""
        values: dict[Keys, Any] = {
            (*self._agent.keys, name): item.written for name, item in self.planned.items()
        }
        values |= {keys: [value] if is_item else value for keys, value, is_item in self._wanted_settings}
        return EDITORS[self._agent.config_format].put("", values).rstrip()

    def stage(self) -> None:
        for change in self.section.changes:
            if change.action in ("add", "update"):
                written = self.owned[change.name].written if change.action == "update" else {}
                pending = self.planned[change.name].written
                self.owned[change.name] = OwnedItem(change.origin, written, pending)
        if self._settings and self._settings.changed:
            # This is safe before the write: the next run ignores a setting that is not in the file.
            self.owned_settings += self._settings.owned

    def apply(self) -> None:
        if self._settings and self._settings.file is not self._file:
            try:
                self._settings.file.save()
            except UsageError as error:
                self._fail_settings(error)
        try:
            if self._file:
                self._file.save()
        except UsageError as error:
            self._fail(error)
        if self._file is None:
            if self.planned:
                self._settle()
            return
        self.owned = dict(self.planned)
        if self._settings:
            self.owned_settings = list(self._settings.owned)


def _depth_of_missing_table(file: ConfigFile, keys: Keys) -> int:
    """How many of the keys lead to the first table that does not exist; 0 if all of them exist."""
    for depth, key in enumerate(keys):
        if key not in file.table(keys[:depth]):
            return depth + 1
    return 0


def _folded(name: str) -> str:
    """Normalize a server name as agents do when they build tool names from it."""
    return name.casefold().replace("_", "-").replace(".", "-")
