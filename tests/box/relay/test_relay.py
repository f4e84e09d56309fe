"""`lzcres relay` in front of a small agent. test_agents.py runs the real ones."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client

from lzcres_cli.box.relay.agent import agent_environment
from lzcres_cli.box.relay.owner import OWNER_FILE, Owner
from lzcres_cli.core.errors import UsageError
from support import in_process
from support.apps import install, mock_apps, notes_app
from support.emulator import skill
from support.mock_mcp import a_tool
from support.namespace import isolated
from support.project import LZCRES, write
from support.relay import signed_in, start_relay
from support.servers import TICKET, wait_until
from support.websockets import TEXT, connect, exchange, read_frame

SKILL = "skills/cloud.lazycat.app.notes/notes/SKILL.md"
SEARCH = ["search_tools", "call_read_tool", "call_tool"]


def tuned(module, name, seconds):
    """A prefix that runs the command with another value for one of its waits."""
    change = f"import lzcres_cli.box.{module} as module; module.{name} = {seconds}"
    start = "import runpy, sys; del sys.argv[0]; runpy.run_module('lzcres_cli', run_name='__main__')"
    return [sys.executable, "-c", f"{change}; {start}"]


PATIENT = tuned("toolbox.imported", "FIRST_WAIT", 90)  # a busy machine cannot connect in two seconds
HASTY = tuned("relay.tools", "TICKET_WAIT", 0.05)


@pytest.fixture
def run_relay(monkeypatch, tmp_path):
    """Runs a relay to its end in this process, whose memory is left readable."""
    monkeypatch.setattr("lzcres_cli.cli.commands.relay.protect_memory", lambda: True)

    def run_here(*arguments, **variables):
        env = {"HOME": tmp_path, "CODEX_HOME": "", "PORT": "0", "LZCRES_ROOT": tmp_path} | variables
        return in_process.run(["relay", *map(str, arguments)], None, env)

    return run_here


def gateway(server):
    return "--gateway", f"127.0.0.1:{server.port}"


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    """One relay for Alice, in front of a real SDK server."""
    home, root = tmp_path_factory.mktemp("home"), install(tmp_path_factory.mktemp("root"), "notes")
    write(root, {SKILL: skill("notes")})
    env = {"LAZYCAT_APP_DEPLOY_UID": "alice", "LZCRES_TICKET": TICKET, "LZCRES_GUEST_TICKET": TICKET}
    env["LAZYCAT_APP_DOMAIN"] = "agent.box.example"
    with notes_app() as app:
        options = ("--export", "codex", "--root", root, *gateway(app), "--deny", "delete_*")
        with start_relay(home, *options, env=env) as relay:
            relay.home, relay.root, relay.app = home, root, app
            wait_until(relay.tools, "the tools")
            yield relay


def test_the_agent_gets_the_request_without_credentials(relay):
    headers = {
        "Cookie": "a=1; HC-Auth-Token=login; b=2",
        "Lzc-Api-Auth-Token": "login",
        "Host": "app.example",
    }
    response = relay.get("/a%2Fb?c=d", headers | {"Authorization": "Basic own"})
    seen = response.json()
    assert (
        seen["path"] == "/a%2Fb?c=d" and TICKET not in response.text and "login" not in str(seen["headers"])
    )
    kept = {
        "cookie": "a=1; b=2",
        "host": "app.example",
        "authorization": "Basic own",
        "x-hc-user-id": "alice",
    }
    assert seen["headers"].items() >= kept.items()


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("cookie", "HC-Auth-Token=login", None),
        ("cookie", 'hc-auth-token=login;HC-Auth-Token ="login"; a=1', "a=1"),
        ("cookie", "a=1, HC-Auth-Token=login", "a=1"),
        ("cookie", "My-HC-Auth-Token=1; a=1,2", "My-HC-Auth-Token=1; a=1,2"),
        ("x_hc_user_ticket", "ticket", None),
        ("lzc_api-auth_token", "login", None),
    ],
)
def test_credentials_are_removed_in_any_spelling(relay, name, value, kept):
    assert relay.get("/", {name: value}).json()["headers"].get(name) == kept


def test_a_websocket_passes_without_credentials(relay):
    with connect(relay.port, "/ws", signed_in() | {"Cookie": "HC-Auth-Token=login"}) as (head, stream):
        assert " 101 " in head
        assert not {"cookie", "x-hc-user-ticket"} & json.loads(read_frame(stream)[1])["headers"].keys()
        assert exchange(stream, TEXT, b"hello") == (TEXT, b"hello")


def test_the_apps_own_page_is_accepted_behind_a_route_that_replaces_host(relay):
    assert relay.get("/", {"Host": "web:8000", "Origin": "https://agent.box.example"}).status_code == 200


def test_a_stream_is_not_buffered(relay):
    with relay.client.stream("GET", f"{relay.url}/stream", headers=signed_in()) as response:
        lines = response.iter_lines()
        assert next(lines) == '"first"'
        relay.get("/resume")
        assert list(lines) == ['"second"']


@pytest.mark.parametrize(
    ("headers", "status", "advice"),
    [
        ({"X-HC-USER-TICKET": "other"}, 401, "X-HC-User-ID"),
        (signed_in("bob", "other"), 403, "`multi_instance: true`"),
        (signed_in("alice", "other") | {"Origin": "https://site.example"}, 403, "origin"),
        (signed_in("alice", "other") | {"X-HC-SOURCE": "app:cloud.lazycat.app.todo"}, 403, "`--allow-apps`"),
        (signed_in("alice", "other") | {"X-HC-SOURCE": "app:self"}, 403, "`--allow-apps`"),
        (signed_in("alice", "other") | {"Sec-Fetch-Site": "cross-site"}, 403, "another site"),
        (signed_in("alice", "x" * 17_000), 400, "not a valid ticket"),
    ],
)
def test_a_rejected_request_reaches_neither_the_agent_nor_the_ticket(relay, headers, status, advice):
    response = relay.client.get(relay.url, headers=headers)
    assert response.status_code == status and advice in response.text
    with connect(relay.port, "/", headers) as (head, _stream):
        assert f" {status} " in head
    result = relay.mcp("tools/call", {"name": "notes__list_notes"}, ticket=None)["result"]
    assert result["structuredContent"] == {
        "notes": ["milk", "[lzcres:hidden-secret]"]
    }  # the provider echoes TICKET


@pytest.mark.parametrize(
    ("fetch", "others", "status"),
    [
        ("none navigate document", {}, 200),
        ("same-origin cors empty", {"X-HC-SOURCE": "client"}, 200),
        ("cross-site navigate document", {"Referer": "https://site.example/"}, 200),
        ("same-site navigate iframe", {"Referer": "https://box.example/"}, 200),
        ("same-site navigate iframe", {"Referer": "https://todo.box.example/"}, 403),
        ("cross-site navigate iframe", {}, 403),
        ("cross-site navigate object", {}, 403),
        ("cross-site no-cors image", {}, 403),
        ("same-site no-cors script", {"Accept": "text/html"}, 403),
        ("", {"Referer": "https://agent.box.example/a"}, 200),
        ("", {"Referer": "http://site.example/", "Accept": "text/html,*/*"}, 200),
        ("", {"Referer": "http://site.example/"}, 403),
        ("", {"Referer": "http://["}, 403),
    ],
)
def test_another_site_may_only_open_the_app(relay, fetch, others, status):
    headers = dict(zip(("Sec-Fetch-Site", "Sec-Fetch-Mode", "Sec-Fetch-Dest"), fetch.split(), strict=False))
    assert relay.get("/config", headers | others).status_code == status


def test_an_app_does_not_become_the_user_unless_apps_are_allowed(tmp_path):
    app = {"X-HC-SOURCE": "app:cloud.lazycat.app.todo"}
    for flags, status in (([], 403), (["--allow-apps"], 200)):
        with start_relay(tmp_path, "--root", tmp_path, *flags) as relay:
            assert relay.get("/", app).status_code == status
        assert bool(list(tmp_path.rglob(OWNER_FILE))) == (status == 200)


@pytest.mark.parametrize(
    ("sockets", "shown"),
    [
        ("('0.0.0.0', port)", "`0.0.0.0:"),
        ("('0.0.0.0', 4096)", "`0.0.0.0:4096`"),
    ],
)
def test_an_agent_that_listens_beyond_loopback_is_stopped(tmp_path, sockets, shown):
    script = "import os, signal, socket; port = int(os.environ['PORT']); "
    script += f"held = socket.create_server({sockets}); signal.pause()"
    agent = ("sh", "-c", '"$@"; true', "sh", sys.executable, "-c", script)
    command = isolated(LZCRES, "relay", "--root", tmp_path, "--listen", "0.0.0.0", "--", *agent)
    env = {**os.environ, "HOME": str(tmp_path)}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and shown in done.stderr and "without the relay" in done.stderr


def test_only_the_agents_own_sockets_count():
    script = """
import os, socket, subprocess
from lzcres_cli.box.relay.exposure import exposed
os.setsid()
agent = socket.create_server(("127.0.0.1", 1))
with socket.create_server(("0.0.0.0", 2)) as other:
    child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[other.fileno()])
print(exposed(os.getpid(), 1))
with socket.create_server(("::", 3), family=socket.AF_INET6):
    print(exposed(os.getpid(), 1))
"""
    assert subprocess.check_output(isolated(sys.executable, "-c", script), text=True) == "None\n[::]:3\n"


def test_the_sdk_uses_the_endpoint_in_the_agents_config(relay):
    (entry,) = tomllib.loads((relay.home / ".codex/config.toml").read_text())["mcp_servers"].values()
    assert entry == {"url": relay.get().json()["env"]["LZCRES_MCP_URL"]}

    async def use():
        async with Client(entry["url"]) as client:
            listed = await client.list_tools()
            return listed.tools, await client.call_tool("notes__add_note", {"title": "牛奶"})

    tools, result = asyncio.run(use())
    assert [tool.name for tool in tools] == ["notes__list_notes", "notes__add_note", "notes__reindex"]
    assert result.content[0].text == "added 牛奶"
    assert relay.client.post(entry["url"].rsplit("/", 2)[0] + "/mcp", json={}).status_code == 404
    assert not [path for path in relay.home.rglob("*") if path.is_file() and TICKET in path.read_text()]


def test_skills_follow_the_root(relay):
    copy = relay.home / ".agents/skills/notes/SKILL.md"
    assert "Read the notes." in copy.read_text()
    write(relay.root, {SKILL: skill("notes", "A new body, under the same description.")})
    wait_until(lambda: "1 updated" in relay.log, "the update")
    assert "A new body" in copy.read_text()
    shutil.rmtree((relay.root / SKILL).parent)
    wait_until(lambda: not copy.exists(), "the removal")


def test_requests_wait_while_the_agent_restarts_its_server(relay):
    relay.get("/restart")
    assert relay.mcp("ping")["result"] == {}


def test_an_agent_that_lists_once_before_any_ticket_can_still_use_every_tool(tmp_path):
    root = install(tmp_path / "root", "todo")
    with mock_apps(todo=[a_tool("add_task", description="Add a task.")]) as apps:
        apps.ticket = TICKET
        with start_relay(
            tmp_path, "--root", root, *gateway(apps), env={"LIST_AT_START": "1"}, prefix=HASTY
        ) as relay:
            wait_until(lambda: "listed" in relay.log and relay.log.endswith("\n"), "the list")
            listed, early = json.loads(relay.log.partition("listed ")[2])
            assert [tool["name"] for tool in listed["result"]["tools"]] == SEARCH
            assert "todo" in listed["result"]["tools"][0]["description"]
            assert early["result"]["isError"] and "Open this app in a browser" in str(early)
            wait_until(relay.tools, "the tools")
            found = relay.mcp("tools/call", {"name": "search_tools", "arguments": {"query": "add task"}})
            (tool,) = found["result"]["structuredContent"]["tools"]
            call = {"name": "call_tool", "arguments": {"name": tool["name"], "arguments": {"a": 1}}}
            assert relay.mcp("tools/call", call)["result"]["content"][0]["text"] == '["add_task", {"a": 1}]'


def test_an_agent_that_follows_changes_is_told_of_the_real_tools(tmp_path):
    root, changed = install(tmp_path / "root", "todo"), asyncio.Event()

    async def on_message(message):
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            changed.set()

    async def agent(url):
        async with Client(url, mode="legacy", message_handler=on_message) as client, asyncio.timeout(90):
            before = await client.list_tools()
            await asyncio.to_thread(relay.get)
            await changed.wait()
            while (after := await client.list_tools()).tools == []:  # a busy machine connects late
                await asyncio.sleep(0.1)
            return [[tool.name for tool in listed.tools] for listed in (before, after)]

    with (
        mock_apps(todo=[a_tool("add")]) as apps,
        start_relay(tmp_path, "--root", root, *gateway(apps), prefix=HASTY) as relay,
    ):
        url = relay.get(ticket=None).json()["env"]["LZCRES_MCP_URL"]
        assert asyncio.run(agent(url)) == [SEARCH, ["todo__add"]]


def test_the_first_request_has_the_tools_and_their_approvals_and_a_new_ticket_is_used(tmp_path):
    root, call = install(tmp_path / "root", "todo"), {"name": "todo__add"}
    with mock_apps(todo=[a_tool("get", annotations={"readOnlyHint": True}), a_tool("add")]) as apps:
        options = ("--root", root, *gateway(apps), "--export", "claude", "--approve", "read-only")
        with start_relay(tmp_path, *options, "--timeout", "90", prefix=PATIENT) as relay:
            assert relay.tools() == ["todo__get", "todo__add"]
            allowed = json.loads((tmp_path / ".claude/settings.json").read_text())["permissions"]["allow"]
            assert [rule.split("__", 2)[2] for rule in allowed if "todo" in rule] == ["todo__get"]
            apps.ticket = "renewed-ticket"
            assert relay.mcp("tools/call", call)["result"]["isError"]
            assert not relay.mcp("tools/call", call, ticket=apps.ticket)["result"].get("isError")


def test_a_restart_keeps_the_first_user_and_their_settings_and_updates_the_url(tmp_path):
    config = tmp_path / ".codex/config.toml"
    for first, second in (("alice", "bob"), ("bob", "alice")):
        with start_relay(tmp_path, "--root", tmp_path, "--export", "codex") as relay:
            statuses = {user: relay.get(user=user).status_code for user in (first, second)}
            url = relay.get().json()["env"]["LZCRES_MCP_URL"]
        if first == "alice":
            config.write_text(config.read_text().replace("\nurl =", "\ntool_timeout_sec = 9\nurl ="))
        assert list(tomllib.loads(config.read_text())["mcp_servers"].values()) == [
            {"url": url, "tool_timeout_sec": 9}
        ]
        assert statuses == {"alice": 200, "bob": 403}


def test_the_box_names_the_user_and_a_damaged_record_admits_nobody(tmp_path):
    assert Owner("", tmp_path).admits("张三") and Owner("", tmp_path).user == "张三"
    assert not Owner("bob", tmp_path).admits("张三")
    for damaged in ("", "[]", '{"version": 2, "user": "a"}', '{"version": 1, "user": ""}'):
        with pytest.raises(UsageError, match="damaged"):
            Owner("", write(tmp_path, {OWNER_FILE: damaged}))


def test_requests_wait_for_the_agent_and_the_relay_exits_with_its_code(tmp_path):
    gate = tmp_path / "gate"
    with (
        start_relay(tmp_path, "--root", tmp_path, env={"GATE": str(gate)}) as relay,
        ThreadPoolExecutor() as pool,
    ):
        waiting = pool.submit(relay.get, "/exit")
        wait_until(lambda: list(tmp_path.rglob(OWNER_FILE)), "the request")
        gate.touch()
        assert waiting.result().json()["path"] == "/exit"
        assert relay.process.wait(60) == 7


def test_requests_wait_until_the_agent_answers_and_not_only_listens(tmp_path):
    with start_relay(tmp_path, "--root", tmp_path, env={"IGNORE_FIRST": "1"}) as relay:
        assert relay.get().status_code == 200


def test_the_wait_has_a_limit(tmp_path):
    with start_relay(tmp_path, "--root", tmp_path, "--wait", "0.1", env={"GATE": "missing"}) as relay:
        response = relay.get()
    assert response.status_code == 503 and "`{port}`" in response.text


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_agent_stops_with_the_relay(tmp_path, number):
    with start_relay(tmp_path, "--root", tmp_path) as relay:
        pid = relay.get().json()["pid"]
        with connect(relay.port, "/", signed_in()):
            relay.process.send_signal(number)
            assert relay.process.wait(60) in (143, -signal.SIGKILL)

    def stopped():
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
        return not state.strip() or b"Z" in state

    wait_until(stopped, "the agent's exit")


def test_the_port_is_filled_in(run_relay):
    script = "import os, sys; print(sys.argv[1] == '--port=' + os.environ['PORT'] != '--port=0')"
    assert run_relay("--", sys.executable, "-c", script, "--port={port}").stdout == "True\n"


def test_an_empty_listen_address_means_loopback(run_relay):
    assert "http://127.0.0.1:" in run_relay("--listen", "", "--", "true").stderr


def test_the_endpoint_is_not_reached_through_a_proxy():
    env = agent_environment({"https_proxy": "p", "HTTP_PROXY": "p", "no_proxy": "lan"}, 1, "url")
    assert env["NO_PROXY"] == env["no_proxy"] == "lan,127.0.0.1"


@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs setpriv")
def test_the_agent_cannot_read_the_relays_memory(tmp_path):
    prefix = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
    with start_relay(tmp_path, "--root", tmp_path, prefix=prefix) as relay:
        assert relay.get("/parent").json() == []


@pytest.mark.extra
def test_as_the_first_process_of_a_container_it_collects_orphans(tmp_path):
    script = (
        'orphan=$(sh -c "sleep 0.1 >/dev/null & echo \\$!"); while [ -e /proc/$orphan ]; do sleep 0.1; done'
    )
    relay = [LZCRES, "relay", "--root", tmp_path, "--", "sh", "-c", f"{script}; exit $((PPID + 4))"]
    command = isolated("unshare", "--pid", "--kill-child", "--mount-proc", *relay)
    assert subprocess.run(command, env={**os.environ, "HOME": str(tmp_path)}, timeout=120).returncode == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "no-such-agent"], "Cannot start `no-such-agent`"),
        (["--export", "json", "--", "true"], "leave out `--export`"),
        (["--export", "codex", "--", "true"], "config.toml"),
        (["--approve", "all", "--", "true"], "only applies with `--export`"),
        (["--root", "missing", "--", "true"], "is not a folder"),
    ],
)
def test_it_says_why_it_cannot_start(tmp_path, run_relay, arguments, message):
    write(tmp_path, {".codex/config.toml": "[broken"})
    done = run_relay(*arguments)
    assert done.returncode == 2 and message in done.stderr, done.stderr


def test_an_invalid_port_variable_is_named(run_relay):
    done = run_relay("--", "true", PORT="x")
    assert done.returncode == 2 and "'PORT') must be a number, not 'x'." in done.stderr


def test_an_expired_ticket_says_to_open_the_app(tmp_path):
    root = install(tmp_path / "root", "notes")
    with (
        mock_apps() as server,
        start_relay(tmp_path, "--root", root, *gateway(server), prefix=PATIENT) as relay,
    ):
        [name] = relay.tools()
        server.ticket = "a-newer-ticket"
        for _call in range(2):  # the second finds the provider disconnected
            text = json.dumps(relay.mcp("tools/call", {"name": name}))
            assert "open this app's page" in text and "user_delegate" not in text


def test_opencode_opens_on_its_chat_and_its_skills_need_no_ticket(tmp_path):
    root = write(tmp_path / "root", {SKILL: skill("notes", "Send X-HC-USER-TICKET.")})
    with start_relay(tmp_path, "--root", root, "--export", "opencode") as relay:
        page = relay.get(headers={"Accept": "text/html"})
        assert page.status_code == 302 and page.headers["Location"].endswith("/session")
        assert relay.get().status_code == relay.get("/?a", {"Accept": "text/html"}).status_code == 200
    assert "You have no ticket" in (tmp_path / ".config/opencode/skills/notes/SKILL.md").read_text()
