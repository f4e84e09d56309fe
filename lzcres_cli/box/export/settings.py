"""Adds and removes settings outside the MCP entries. A value that the user has set is never replaced."""

import json
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from lzcres_cli.box.export.config_file import ConfigFile
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.formats.values import ABSENT, Keys, Uneditable, Values, delete, put
from lzcres_cli.project.hosts.base import Setting


class SettingsEdit:
    """Edits the text of `file`. A table or list that lzcres had to create is owned as an empty value."""

    def __init__(self, file: ConfigFile, owned: Iterable[Setting]) -> None:
        self.file = file
        self.notes: list[str] = []
        self.changed = False
        self._data = file.table()
        self.owned = list(_by_identity(setting for setting in owned if self._has(setting)).values())

    def plan(self, wanted: Iterable[Setting], last_rule_wins: bool) -> None:
        before = self.file.text
        ours = _by_identity(setting for setting in self.owned if not _is_container(setting))
        our_places = {_place(setting) for setting in ours.values()}
        free = _by_identity(self._not_the_users(_last_of_each(wanted), our_places))
        if last_rule_wins and list(free) != list(ours):
            self._remove(ours.values())
            self._add(free.values())
            self._keep_restrictions_last(free.values())
        else:
            self._remove(setting for identity, setting in ours.items() if identity not in free)
            self._add(setting for identity, setting in free.items() if identity not in ours)
        containers = [setting for setting in self.owned if _is_container(setting)]
        for setting in sorted(containers, key=lambda setting: -len(setting.keys)):
            if self._value(setting.keys) == setting.value:
                self._edit({setting.keys: ABSENT})
        self.owned = [*(setting for setting in containers if self._has(setting)), *free.values()]
        if self.file.text != before:
            self.changed = True
            either = ours | free
            names = {_label(either[identity]) for identity in ours.keys() ^ free.keys()}
            note = _(
                "Settings that change in {path:.200}: {names!s}.",
                path=self.file.path,
                names=listed(sorted(names)),
            )
            self.notes.insert(0, note)

    def _not_the_users(self, wanted: Iterable[Setting], ours: set[object]) -> Iterator[Setting]:
        for setting in wanted:
            found = self._value(setting.keys)
            if setting.is_item and not isinstance(found, list) and found not in (ABSENT, None):
                raise Uneditable(_("{key} is not a list.", key=".".join(setting.keys)))
            is_set = self._has(setting) if setting.is_item else found is not ABSENT
            if _place(setting) in ours or not is_set:
                yield setting
            elif not self._has(setting):
                note = _(
                    "Your own value of {key} was kept. lzcres would set it to {value}.",
                    key=".".join(setting.keys),
                    value=json.dumps(setting.value),
                )
                self.notes.append(note)

    def _remove(self, settings: Iterable[Setting]) -> None:
        changes: dict[Keys, Any] = {}
        items: dict[Keys, set[str]] = {}
        for keys, value, is_item in settings:
            if is_item:
                items.setdefault(keys, set()).add(value)
            else:
                changes[keys] = ABSENT
        for keys, gone in items.items():
            changes[keys] = [
                item for item in self._value(keys) if not (isinstance(item, str) and item in gone)
            ]
        self._edit(changes)

    def _add(self, settings: Iterable[Setting]) -> None:
        values: dict[Keys, Any] = {}
        created = {}
        for keys, value, is_item in settings:
            for depth in range(1, len(keys)):
                if self._value(keys[:depth]) is ABSENT:
                    created[keys[:depth]] = Setting(keys[:depth], {})
            if not is_item:
                values[keys] = value
                continue
            found = self._value(keys)
            if found is ABSENT:
                created[keys] = Setting(keys, [])
            if keys not in values:
                values[keys] = list(found) if isinstance(found, list) else []
            values[keys].append(value)
        self._edit(values)
        self.owned += created.values()

    def _keep_restrictions_last(self, settings: Collection[Setting]) -> None:
        """Order the rules for our servers so that neither side's restriction is undone by the other's rule.

        The user's `ask` and `deny` rules move behind ours, and the `deny` rules that end ours behind those.
        """
        ours = {setting.keys for setting in settings}
        final_denials: dict[Keys, dict[Keys, Any]] = {}
        for keys, value, _is_item in settings:
            denials = final_denials.setdefault(_server(keys), {})
            if value == "deny":
                denials[keys] = value
            else:
                denials.clear()
        offered = [keys[-1] for keys, value, _is_item in settings if value != "deny"]

        def restricts(key: str, value: Any) -> bool:
            if value == "ask" and "*" not in key:  # moved, it would bring back a tool that `--allow` hides
                return any(fnmatchcase(key, pattern) for pattern in offered)
            return bool(value != "allow")

        moved = {}
        for table in {keys[:-1] for keys in ours}:
            for key, value in self._value(table).items():
                keys = (*table, key)
                if _server(keys) in final_denials and keys not in ours and restricts(key, value):
                    moved[keys] = value
        for server in dict.fromkeys(map(_server, moved)):
            moved |= final_denials[server]
        self._edit(dict.fromkeys(moved, ABSENT))
        self._edit(moved)

    def _edit(self, changes: Values) -> None:
        self.file.edit(changes)
        for keys, value in changes.items():
            if value is ABSENT:
                delete(self._data, keys)
            else:
                put(self._data, keys, value)

    def _value(self, keys: Keys) -> Any:
        value: Any = self._data
        for key in keys:
            value = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT
        return value

    def _has(self, setting: Setting) -> bool:
        found = self._value(setting.keys)
        if setting.is_item:
            return isinstance(found, list) and setting.value in found
        if _is_container(setting):
            return isinstance(found, type(setting.value))
        return bool(found == setting.value)


def _server(keys: Keys) -> Keys:
    """The place of a rule, without the tool: `permission.todo_add` is about `permission.todo`."""
    return (*keys[:-1], keys[-1].partition("_")[0])


def _is_container(setting: Setting) -> bool:
    return setting.value in ({}, [])


def _by_identity(settings: Iterable[Setting]) -> dict[str, Setting]:
    return {json.dumps(setting): setting for setting in settings}


def _place(setting: Setting) -> object:
    return setting if setting.is_item else setting.keys


def _last_of_each(settings: Iterable[Setting]) -> Iterable[Setting]:
    """Of several settings for one place, keep the last, in its own position."""
    last: dict[object, Setting] = {}
    for setting in settings:
        last.pop(_place(setting), None)
        last[_place(setting)] = setting
    return last.values()


def _label(setting: Setting) -> str:
    return ".".join(setting.keys) if setting.is_item else setting.keys[0]
