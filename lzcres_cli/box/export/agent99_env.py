"""Edits 99agent's MCP variables in an environment file.

The file is shown as `{"servers": {name: entry}}`, the shape that the other agents have, plus the two
variables that permit stdio servers. The allowlist is shown as a list.
"""

import json
import re
from collections.abc import Collection
from typing import Any

from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.source import spliced
from lzcres_cli.formats.editor import Editor
from lzcres_cli.formats.env import Variable, env_string, read_variable, remove_variable, set_variable
from lzcres_cli.formats.json5.reader import JsonReader
from lzcres_cli.formats.values import Keys, Uneditable, Values, delete, put
from lzcres_cli.project.hosts.agent99 import STDIO_ALLOWLIST, STDIO_ENABLED

SERVERS_VARIABLE = "MCP_SERVERS_JSON"


class EnvEditor(Editor):
    def parse(self, text: str) -> Any:
        data: JsonObject = {}
        if servers := read_variable(text, SERVERS_VARIABLE):
            try:
                data["servers"] = _read_servers(servers)
            except Uneditable as error:
                raise Uneditable(error.reason, servers.line) from None
        if enabled := read_variable(text, STDIO_ENABLED):
            data[STDIO_ENABLED] = enabled.value
        if allowlist := read_variable(text, STDIO_ALLOWLIST):
            data[STDIO_ALLOWLIST] = [item.strip() for item in allowlist.value.split(",") if item.strip()]
        return data

    def _put(self, text: str, values: Values) -> str:
        data = self.parse(text)
        for keys, value in values.items():
            put(data, keys, value)
        return _written(text, data, values)

    def _drop(self, text: str, places: Collection[Keys]) -> str:
        data = self.parse(text)
        for keys in places:
            delete(data, keys)
        return _written(text, data, places)


def _read_servers(variable: Variable) -> JsonObject:
    value = variable.value
    if value.strip() and (variable.quote == '"' or value.startswith(("'", '"', "`"))):
        reason = _(
            "The JSON in {variable} must be on one line, in single quotes or without quotes.",
            variable=SERVERS_VARIABLE,
        )
        raise Uneditable(reason)
    data = JsonReader(value, "JSON").document()
    # 99agent also accepts `mcpServers`, but ignores it once there is a `servers` list.
    servers: Any = data.get("servers", data.get("mcpServers", [])) if isinstance(data, dict) else None
    if not _has_unique_names(servers):
        reason = _(
            "{variable} must contain a `servers` list in which each server has a unique `name`.",
            variable=SERVERS_VARIABLE,
        )
        raise Uneditable(reason)
    return {
        server["name"]: {key: item for key, item in server.items() if key != "name"} for server in servers
    }


def _has_unique_names(servers: Any) -> bool:
    if not isinstance(servers, list):
        return False
    names = [server.get("name") for server in servers if isinstance(server, dict)]
    return len({name.strip().lower() for name in names if isinstance(name, str)}) == len(servers)


def _written(text: str, data: JsonObject, places: Collection[Keys]) -> str:
    for key in dict.fromkeys(keys[0] for keys in places):
        name = SERVERS_VARIABLE if key == "servers" else key
        value = data.get(key)
        if value is None:
            text = remove_variable(text, name)
        elif key == "servers":
            old = read_variable(text, name)
            quote = "'" if old and old.quote == "'" else ""
            text = set_variable(text, name, quote + _with_servers(old.value if old else "", value) + quote)
        else:
            joined = ",".join(value) if isinstance(value, list) else value
            text = set_variable(text, name, env_string(joined))
    return text


def _with_servers(old: str, table: JsonObject) -> str:
    servers = [{"name": name, **entry} for name, entry in table.items()]
    reader = JsonReader(old, "JSON")
    members = reader.members(reader.skip(0))[0] if old.strip() else []
    array = {member.key: member for member in members}.get("servers")
    if array is None:
        return _dump({**reader.document(), "servers": servers})
    items = {item.value["name"]: item for item in reader.members(array.value_start)[0]}
    entries = []
    for server in servers:
        item = items.get(server["name"])
        if item and item.value == server:
            entries.append(old[item.start : item.end])  # it keeps its formatting
        else:
            entries.append(_dump(server))
    return spliced(old, [(array.value_start, array.end, f"[{','.join(entries)}]")])


def _dump(value: Any) -> str:
    plain = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    # Readers of environment files end a value at these, unless they are escaped for JSON.
    return re.sub("[#'\x85\u2028\u2029\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", plain)
