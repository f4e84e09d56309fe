import json
import re
import shutil
import tomllib
from collections import namedtuple

import pytest
import yaml

from lzcres_cli.cli import main
from lzcres_cli.formats.json5.editor import JsonEditor
from lzcres_cli.project.hosts.registry import AGENTS
from support.project import write

TODO = "cloud.lazycat.app.todo"
URL = f"http://app.{TODO}.lzcx/mcp?view=default"
TICKET = {"X-HC-USER-TICKET": "${LZCRES_TICKET}"}
# From each agent's documentation: its skills folder, its config file, the keys of its MCP entries, and the
# expected entry. `own` is a user's config, with comments and an entry with the name that lzcres would choose.
Row = namedtuple("Row", "skills config keys entry own")
ROWS = {
    "codex": Row(
        ".agents/skills",
        ".codex/config.toml",
        ["mcp_servers"],
        {"url": URL, "env_http_headers": {"X-HC-USER-TICKET": "LZCRES_TICKET"}},
        '# 我的\nmodel = "m"\n\n[mcp_servers.todo] # mine\nurl = "u"\n\n# last\n[tui]\na = 1\n',
    ),
    "claude": Row(
        ".claude/skills",
        ".claude.json",
        ["mcpServers"],
        {"type": "http", "url": URL, "headers": TICKET},
        '{\n  "n": 1.10,\n  "mcpServers": {\n    "todo": {\n      "url": "u"\n    }\n  }\n}',
    ),
    "opencode": Row(
        ".config/opencode/skills",
        ".config/opencode/opencode.json",
        ["mcp"],
        {
            "type": "remote",
            "url": URL,
            "oauth": False,
            "headers": {"X-HC-USER-TICKET": "{env:LZCRES_TICKET}"},
        },
        '{\n\t// 我的\n\t"mcp": {\n\t\t"todo": { "url": "u" }, // mine\n\t},\n}\n',
    ),
    "openclaw": Row(
        ".openclaw/skills",
        ".openclaw/openclaw.json",
        ["mcp", "servers"],
        {"url": URL, "transport": "streamable-http", "headers": TICKET},
        "// 我的\n{\n  mcp: {\n    servers: {\n      todo: {url: 'u'} /* mine */\n    },\n  },\n}\n",
    ),
    "hermes": Row(
        ".hermes/skills",
        ".hermes/config.yaml",
        ["mcp_servers"],
        {"url": URL, "headers": TICKET},
        "# 我的\nmcp_servers:\n  todo:\n    url: u # mine\n\n# last\nmodel: m\n",
    ),
    "99agent": Row(
        "99agent/skills",
        "99agent/mcp.env",
        ["servers"],
        {"url": URL},
        '# 我的\nMCP_SERVERS_JSON={"servers":[{"name":"todo","url":"u"}]}\nPORT=1\n',
    ),
}
PROXIES = [spell(f"{name}_proxy") for name in ("http", "all", "no") for spell in (str.lower, str.upper)]
MOVERS = {"LOCALAPPDATA", *re.findall(r"'\$([A-Z_]+)", repr(AGENTS))}


@pytest.fixture(autouse=True)
def no_real_home(tmp_path, monkeypatch):
    for name in (*MOVERS, *PROXIES):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "real-home"))


class Box:
    """A runtime root with one app in it, and a home to export into."""

    rows = ROWS

    def __init__(self, folder, capsys):
        self.root, self.home, self._capsys = folder / "root", folder / "home", capsys
        self.skill("tasks")
        self.provider()

    def skill(self, id, text=None, files=None, package=TODO):
        text = f"---\nname: {id}\ndescription: From {package}.\n---\n\nBody.\n" if text is None else text
        return write(self.root / "skills" / package / id, {"SKILL.md": text, **(files or {})})

    def provider(self, endpoint="/mcp?view=default", package=TODO, id="default"):
        write(self.root / "mcp-providers" / package / id, {"mcp.yml": f"endpoint: {endpoint}\n"})

    def uninstall(self, package=TODO):
        for kind in ("skills", "mcp-providers"):
            shutil.rmtree(self.root / kind / package, ignore_errors=True)

    def export(self, host, *flags, code=0, dest=True):
        """Runs the command line in this process, and gives all that it printed."""
        words = ["export", host, "--root", self.root, *(["--dest", self.home] if dest else []), *flags]
        found = main.run(list(map(str, words)))
        printed = "".join(self._capsys.readouterr())
        assert found == code and "hit a bug" not in printed, printed
        return printed

    def skills(self, host):
        return self.home / ROWS[host].skills

    def names(self, host):
        return sorted(path.name for path in self.skills(host).iterdir())

    def config(self, host):
        return self.home / ROWS[host].config

    def servers(self, host):
        text = self.config(host).read_text("utf-8-sig")
        if host == "99agent":
            line = next(line for line in text.splitlines() if line.startswith("MCP_SERVERS_JSON="))
            return {entry.pop("name"): entry for entry in json.loads(line.partition("=")[2])["servers"]}
        readers = {"TOML": tomllib.loads, "YAML": yaml.safe_load, "JSON": json.loads}
        table = readers.get(AGENTS[host].config_format, JsonEditor("JSON5").parse)(text)
        for key in ROWS[host].keys:
            table = table.get(key, {})
        return table

    def replace(self, host, old, new):
        text = self.config(host).read_bytes()
        assert old.encode() in text
        self.config(host).write_bytes(text.replace(old.encode(), new.encode()))

    def snapshot(self):
        """Every file, with what shows that it was written again."""
        files = (path for path in self.home.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns, path.stat().st_ino) for path in files}


@pytest.fixture
def box(tmp_path, capsys):
    return Box(tmp_path, capsys)


@pytest.fixture(params=AGENTS)
def host(request):
    return request.param
