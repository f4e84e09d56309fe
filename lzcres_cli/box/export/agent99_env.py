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
from lzcres_cli.formats.editor import (
    Editor,
    Uneditable,
    Values,
    descend,
    line_end,
    line_of,
    terminated,
)
from lzcres_cli.formats.json5.reader import JsonReader
from lzcres_cli.formats.yaml.editing import Keys, hash_comments
from lzcres_cli.project.hosts.agent99 import STDIO_ALLOWLIST, STDIO_ENABLED

VARIABLE = "MCP_SERVERS_JSON"
_END = r"[ \t]*+(?:#[^\r\n]*+)?(?![^\r\n])"
_ASSIGNMENT = (
    r"(?<![^\r\n])[ \t]*+(?:export[ \t]++)?NAME[ \t]*+=[ \t]*+(?P<written>(?P<quote>['\"]?)"
    rf"(?P<value>\{{[^\r\n]*\}}|[^\r\n]*?)(?P=quote))(?P<rest>{_END}(?:\r\n?|\n)?)"
)


class EnvEditor(Editor):
    def parse(self, text: str) -> Any:
        data: JsonObject = {}
        if line := _line(text, VARIABLE):
            try:
                data["servers"] = _servers(line["value"], line["quote"])
            except Uneditable as error:
                raise Uneditable(error.reason, line_of(text, line.start())) from None
        if line := _line(text, STDIO_ENABLED):
            data[STDIO_ENABLED] = line["value"]
        if line := _line(text, STDIO_ALLOWLIST):
            data[STDIO_ALLOWLIST] = [item.strip() for item in line["value"].split(",") if item.strip()]
        return data

    def _put(self, text: str, values: Values) -> str:
        data = self.parse(text)
        for keys, value in values.items():
            descend(data, keys[:-1])[keys[-1]] = value
        return _written(text, data, values)

    def _drop(self, text: str, places: Collection[Keys]) -> str:
        data = self.parse(text)
        for keys in places:
            del descend(data, keys[:-1])[keys[-1]]
        return _written(text, data, places)


def _line(text: str, name: str) -> re.Match[str] | None:
    """The last assignment of a variable, which is the one that takes effect."""
    return next(reversed(list(re.finditer(_ASSIGNMENT.replace("NAME", name), text))), None)


def _servers(value: str, quote: str) -> JsonObject:
    if value.strip() and (quote == '"' or value.startswith(("'", '"', "`"))):
        reason = _(
            "The JSON in {variable} must be on one line, in single quotes or without quotes.",
            variable=VARIABLE,
        )
        raise Uneditable(reason)
    data = JsonReader(value, "JSON").document()
    # 99agent also accepts `mcpServers`, but ignores it once there is a `servers` list.
    servers = data.get("servers", data.get("mcpServers", [])) if isinstance(data, dict) else None
    named = {
        server["name"]: {key: value for key, value in server.items() if key != "name"}
        for server in (servers if isinstance(servers, list) else [])
        if isinstance(server, dict) and isinstance(server.get("name"), str)
    }
    if not isinstance(servers, list) or len({name.strip().lower() for name in named}) != len(servers):
        reason = _(
            "{variable} must contain a `servers` list in which each server has a unique `name`.",
            variable=VARIABLE,
        )
        raise Uneditable(reason)
    return named


def _written(text: str, data: JsonObject, places: Collection[Keys]) -> str:
    for key in dict.fromkeys(keys[0] for keys in places):
        name, value = VARIABLE if key == "servers" else key, data.get(key)
        line = _line(text, name)
        if key == "servers" and value is not None:
            quote = "'" if line and line["quote"] == "'" else ""
            value = quote + _with_servers(line["value"] if line else "", data[key]) + quote
        elif value is not None:
            value = ",".join(value) if isinstance(value, list) else value
            value = value if re.fullmatch(r"[\w/.,:+@-]*", value) else f"'{value}'"
        if line is None:
            text = f"{terminated(text)}{name}={value}{line_end(text)}"
        elif value is None:
            text = text[: line.start()] + hash_comments(line["rest"].lstrip()) + text[line.end() :]
        else:
            gap = " " if line["rest"].startswith("#") else ""
            text = text[: line.start("written")] + value + gap + text[line.end("written") :]
    return text


def _with_servers(old: str, table: JsonObject) -> str:
    servers = [{"name": name, **entry} for name, entry in table.items()]
    reader = JsonReader(old, "JSON")
    members = reader.members(reader.skip(0))[0] if old.strip() else []
    if not (array := next((member for member in reversed(members) if member.key == "servers"), None)):
        return _dump({**reader.document(), "servers": servers})
    items = {item.value["name"]: item for item in reader.members(array.value_start)[0]}
    entries = (  # an entry that stays keeps its formatting
        old[item.start : item.end] if (item := items.get(new["name"])) and item.value == new else _dump(new)
        for new in servers
    )
    return f"{old[: array.value_start]}[{','.join(entries)}]{old[array.end :]}"


def _dump(value: Any) -> str:
    plain = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    # Readers of environment files end a value at these, unless they are escaped for JSON.
    return re.sub("[#'\x85\u2028\u2029\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", plain)
