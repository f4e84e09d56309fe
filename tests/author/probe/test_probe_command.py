"""`lzcres probe`, as installed."""

import base64
import json
import re
import signal
import subprocess
import sys
import threading
from urllib.parse import quote

import pytest

from lzcres_cli.core.safe import width
from lzcres_cli.project.project import Project
from lzcres_cli.project.tree import FolderTree
from support.mock_mcp import HELLO, JSON, a_tool, answering, listing, mock, only_at, probe, probe_mock, usual
from support.project import HOST, LZCRES, PACKAGE, run, write
from support.servers import TICKET, guarded, sdk_app, serve, wait_until

PROVIDERS = "resources/mcp-providers"


def probe_command(server, *arguments, **options):
    return run("probe", PACKAGE, "--gateway", server.address, "--timeout", 60, *arguments, **options)


def test_init_validate_and_probe_a_server_that_insists_on_host_and_ticket(tmp_path):
    assert run("init", cwd=tmp_path).returncode == 0
    write(tmp_path, {f"{PROVIDERS}/default/mcp.yml": "endpoint: /mcp?view=all\n"})
    assert run("validate", "--strict", cwd=tmp_path).returncode == 0
    seen = []
    with serve(guarded(sdk_app(hosts=[HOST]), seen=seen)) as server:
        variables = {"LZCRES_GATEWAY": server.address, "LZCRES_TICKET": f" {TICKET}\n"}
        done = run("probe", PACKAGE, "--strict", "--timeout", 60, cwd=tmp_path, env=variables)
        assert {path for _, path, _ in seen} == {"/mcp?view=all"}
        rejected = probe_command(server, "--format", "json", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert (
        re.sub(r" +\d+ ms", " N ms", done.stdout)
        == f"""\
{PACKAGE}/default
  ok   address N ms  http://{HOST}/mcp?view=all (from this project's mcp.yml)
  ok   connection N ms  {server.address}, the gateway, with Host kept
  ok   login N ms  ticket sent
  ok   handshake N ms  todo 1.2.3, MCP 2025-11-25, 2026-07-28, over Streamable HTTP
  ok   tools N ms  3 tools, 0.8 KB
  ok   clients              Codex, Claude Code, TypeScript SDK

  Tool      Arguments     Description
  add       a, b          Add two numbers.
  add_todo  title, done?  Add a todo.
  fail                    Always fails.

1 provider works: no findings. No tool was called.
"""
    )
    result = json.loads(rejected.stdout)
    assert (rejected.returncode, result["version"], result["ok"]) == (1, 1, False)
    expected = {
        "package": PACKAGE,
        "id": "default",
        "url": f"http://{HOST}/mcp?view=all",
        "via": "gateway",
        "ok": False,
        "cause": "unauthorized",
        "protocol_versions": [],
        "server": None,
        "tools": [],
        "findings": [],
    }
    assert result["providers"][0].items() >= expected.items()


def test_probe_loads_no_heavy_library(demo):
    script = "import sys; from lzcres_cli.cli.main import run; print(run(sys.argv[1:]), *sys.modules)"
    with mock() as server:
        command = [sys.executable, "-c", script, "probe", "--gateway", server.address, "--timeout", "60"]
        output = subprocess.run(command, cwd=demo, capture_output=True, text=True).stdout
    code, *modules = output.splitlines()[-1].split()
    assert code == "0" and "httpx2" in modules
    assert not {"mcp", "mcp_types", "pydantic", "jsonschema", "rich"} & set(modules)


def test_every_provider_is_probed_at_once(demo):
    write(
        demo,
        {f"{PROVIDERS}/admin/mcp.yml": "endpoint: /admin\n", f"{PROVIDERS}/bad/mcp.yml": "endpoint: x\n"},
    )
    both = threading.Barrier(2, timeout=50)
    with mock({"initialize": lambda call: (both.wait(), HELLO)[1]}) as server:
        done = probe_command(server, "--format", "json", cwd=demo)
        text = probe_command(server, cwd=demo).stdout
    causes = [(p["id"], p["cause"]) for p in json.loads(done.stdout)["providers"]]
    assert (done.returncode, causes) == (1, [("admin", None), ("bad", "bad-endpoint"), ("default", None)])
    assert re.findall(r"^\S+/(\w+)$|^  \w+ +(tools)", text, re.MULTILINE) == [
        ("admin", ""),
        ("", "tools"),
        ("bad", ""),
        ("default", ""),
        ("", "tools"),
    ]
    assert text.endswith("1 of 3 providers failed.\n")


def test_a_dry_run_touches_no_network(demo):
    with mock() as server:
        done = probe_command(server, "--dry-run", "--format", "json", cwd=demo)
    (plan,) = json.loads(done.stdout)["providers"]
    assert (done.returncode, server.seen) == (0, [])
    assert (plan["url"], plan["connect"]) == (f"http://{HOST}/mcp?view=default", server.address)


def test_strict_and_ignore(demo):
    write(demo, {"resources/skills/todo-assistant/SKILL.md": "Over MCP,\ncall `finish_task`.\n"})
    with mock(listing(a_tool("todo.add"))) as server:
        warned = probe_command(server, "--strict", cwd=demo)
        ignored = probe_command(server, "--strict", "--ignore", "tool-name-characters,tool-missing", cwd=demo)
        misspelt = probe_command(server, "--ignore", "tool-name-charcters")
    assert (warned.returncode, ignored.returncode, misspelt.returncode) == (1, 0, 2)
    assert "SKILL.md:2:7: warning[tool-missing]" in warned.stdout and "`--strict`" in warned.stdout
    assert "tool-name-characters" in misspelt.stderr


@pytest.mark.parametrize(
    ("routing", "words"),
    [
        ("routes:\n    - /mcp=http://web:80", "(lzc-manifest.yml:4) turns `/mcp` into `/`"),
        (
            "upstreams:\n    - {location: /mcp, backend: 'http://web:80'}",
            "`{location: /mcp, backend: http://web:80, disable_trim_location: true}`",
        ),
        ("routes:\n    - /=file:///lzcapp/pkg/content/dist", "static files"),
        ("routes:\n    - /mcp/=http://web:80/mcp/", "No route in the manifest covers `/mcp`"),
        ("routes:\n    - /=http://web:80", "must match"),
    ],
)
def test_the_route_that_stripped_the_path(demo, monkeypatch, routing, words):
    monkeypatch.chdir(write(demo, {"lzc-manifest.yml": f"application:\n  subdomain: demo\n  {routing}\n"}))
    with mock(answering(404)) as server:
        assert words in probe(server, project=Project(FolderTree(demo)))["hint"]


def test_proxy_variables_are_ignored():
    with mock() as proxy, mock() as server:
        variables = {name: proxy.url("") for name in ("HTTP_PROXY", "http_proxy")}
        variables |= {"ALL_PROXY": f"socks5://{proxy.address}", "NO_PROXY": "", "no_proxy": ""}
        assert probe_command(server, "--ticket", TICKET, env=variables).returncode == 0
    assert proxy.seen == []


def test_a_named_proxy_gets_the_logical_address():
    with mock() as proxy:
        report = probe(proxy, proxy=f"http://me:a-password@{proxy.address}")
    _method, path, _rpc, headers = proxy.seen[0]
    assert (report["ok"], report["via"], path) == (True, "proxy", f"http://{HOST}/mcp")
    assert base64.b64decode(headers["Proxy-Authorization"].split()[1]) == b"me:a-password"


@pytest.mark.parametrize("status", [302, 307, 308])
def test_the_ticket_follows_no_redirect_to_another_origin(status):
    with mock() as other:
        report = probe_mock(answering(status, "", {"Location": other.url()}), ticket=TICKET)
    assert (report["cause"], other.seen) == ("redirected", [])


ECHOED = "tk/7f3a9c1e+5b2d4086a1c3"
ECHOES = {
    "body": answering(401, "x" * 280 + ECHOED + quote(ECHOED, safe=""), {"WWW-Authenticate": ECHOED}),
    "location": answering(302, "", {"Location": f"/login/{quote(ECHOED)}?t={quote(ECHOED, safe='')}"}),
    "error": {"initialize": lambda call: call.reject(-1, "x" * 185 + ECHOED)},
    "escaped": answering(400, json.dumps({"got": ECHOED}).replace("/", "\\/"), JSON),
    "tools": listing(a_tool("x" * 62 + ECHOED, description="y" * 20 + ECHOED, _meta={ECHOED: 1})),
    "cut off": {"*": lambda c: (c.send(200, ECHOED[:15], JSON | {"Content-Length": 99}), c.hang_up())},
}


@pytest.mark.parametrize("name", ECHOES)
def test_an_echoed_ticket_is_masked_before_truncating(name):
    assert "7f3a" not in json.dumps(probe_mock(ECHOES[name], ticket=ECHOED))


def test_verbose_shows_the_exchanges_without_secrets(tmp_path):
    write(tmp_path, {"ticket": ECHOED})
    with mock(ECHOES["tools"]) as server:
        flags = [
            "--ticket-file",
            tmp_path / "ticket",
            "-H",
            "Authorization: Bearer my-own-9921",
            "-H",
            "A: b",
        ]
        done = probe_command(server, "--verbose", *flags)
    assert server.seen[0][3]["Authorization"] == "Bearer my-own-9921"
    for line in (
        "> POST /mcp",
        "> x-hc-user-ticket: ***",
        "> authorization: ***",
        "> a: b",
        "< 200",
        "serverInfo",
    ):
        assert line in done.stderr
    assert not re.search("7f3a|9921", done.stdout + done.stderr)


@pytest.mark.parametrize("env", [{}, {"COLUMNS": "40"}, {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}])
def test_a_servers_text_stays_text(env):
    nasty = "[/mcp] :smile: \x1b[2J\u202e\ud800\r\nerror: forged"
    handlers = listing(
        a_tool("a", description=nasty), a_tool("b", description="添加待办" * 40), a_tool(nasty)
    )
    with mock(
        handlers | {"initialize": lambda c: HELLO | {"serverInfo": {"name": nasty, "version": "1"}}}
    ) as server:
        done = probe_command(server, "-v", env=env)
    assert done.returncode == 0 and "[/mcp] :smile: \\x1b[2J" in done.stdout
    assert not re.search("[\x1b\u202e\r]|^error: forged", done.stdout + done.stderr, re.MULTILINE)
    assert all(
        width(line) <= int(env.get("COLUMNS", 120)) for line in done.stdout.splitlines() if "添" in line
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_stages_show_as_they_pass_and_ctrl_c_closes_the_session():
    def session(call):
        call.reply(result=HELLO, headers={"Mcp-Session-Id": "s1"})

    with mock({"initialize": session, "tools/list": lambda call: call.hang(), "*": usual}) as server:
        command = [LZCRES, "probe", PACKAGE, "--gateway", server.address, "--timeout", "100"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **pipes
        ) as process:
            assert any("handshake" in line for line in process.stdout)
            wait_until(lambda: server.seen[-1][2] == "tools/list", "the request")
            process.send_signal(signal.SIGINT)
            assert (process.wait(60), process.stderr.read()) == (130, "")
    assert server.seen[-1][0] == "DELETE"


def test_a_wrong_guess_says_so(tmp_path):
    with mock(only_at("/api/v1/agent")) as server:
        done = probe_command(server, cwd=tmp_path)
    assert done.returncode == 1 and "a guess: no mcp.yml" in done.stdout and "--endpoint PATH" in done.stdout


def test_an_unknown_package_is_not_blamed_on_the_path_alone(tmp_path):
    with mock(answering(404)) as server:
        done = run("probe", "cloud.lazycat.app.dmeo", "--gateway", server.address, cwd=tmp_path)
    assert "hint: Check the package id." in done.stdout and "--endpoint PATH" in done.stdout
