"""The probe's verdict says what it knows, and what it did not check."""

import json

import pytest

from lzcres_cli.cli import main
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.toolset import Budget, Toolset
from support.emulator import app, skill
from support.mock_mcp import HELLO, a_tool, listing, mock, probe, probe_mock, rules_of
from support.project import write
from support.servers import free_port
from support.serving import TOKEN, Api, served

OWNER = ["-H", "X-HC-User-ID: owner", "-H", "X-HC-User-Role: ADMIN"]
SERVER_FILE = """\
version: 1
api: {api}
auth: "Authorization: Bearer {{token}}"
tools: [{{name: get_notes, method: GET, path: /notes, description: Get the notes.}}]
"""


@pytest.fixture
def lzcres_probe(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *flags: (main.run(["probe", "--timeout", "60", *flags]), capsys.readouterr().out)


@pytest.mark.parametrize(
    ("alive", "token", "cause"), [(0, TOKEN, "connect"), (1, "", "token"), (1, TOKEN, "")]
)
def test_a_sidecar_reports_why_it_cannot_run_its_tools(lzcres_probe, tmp_path, alive, token, cause):
    with Api() as api:
        text = SERVER_FILE.format(api=api.url if alive else f"http://127.0.0.1:{free_port()}")
        with served(tmp_path, text, token=token) as server:
            code, printed = lzcres_probe("--url", server.url, *OWNER, "--strict")
            report = json.loads(lzcres_probe("--url", server.url, *OWNER, "--format", "json")[1])
    assert (code, report["providers"][0]["healthy"], api.seen) == (int(bool(cause)), not cause, [])
    assert ("1 provider works" in printed) == (not cause)
    assert cause in printed.partition("[server-unhealthy]")[2]


def test_a_health_report_that_fails_is_a_warning():
    greeting = HELLO | {"capabilities": {"tools": {}, "experimental": {"lzcres/health": {}}}}
    report = probe_mock({"initialize": lambda call: greeting, "lzcres/health": lambda call: call.send(500)})
    assert [(f["rule"], f["severity"]) for f in report["findings"]] == [("server-not-checked", "warning")]
    assert report["healthy"] is None


def test_another_server_is_not_asked_and_the_verdict_says_that_no_tool_was_called(lzcres_probe):
    with mock() as server:
        code, printed = lzcres_probe("--url", server.url(), "--strict")
    assert code == 0 and printed.endswith("No tool was called.\n")
    assert not {"lzcres/health", "tools/call"} & {seen[2] for seen in server.seen}


def test_a_host_check_that_gets_no_answer_says_so():
    with mock({"ping": lambda call: call.hang_up()}) as server:
        assert rules_of(probe(server, url=server.url())) == ["server-not-checked"]


def test_tools_without_annotations_get_one_note():
    bare = [a_tool(f"t{n}", annotations={"title": "A"}) for n in range(7)]
    (finding,) = probe_mock(listing(a_tool(), *bare))["findings"]
    assert finding["severity"] == "note" and finding["message"].startswith("7 tools have no annotations")


@pytest.mark.parametrize(("whole", "rule"), [(True, "tool-missing"), (False, "server-not-checked")])
def test_skills_are_checked_against_the_whole_list(lzcres_probe, tmp_path, whole, rule):
    toolset = Toolset([ServedTool(a_tool(f"get_{n}")) for n in range(50)], Budget(40))
    body = "Call the MCP tool `search_tools`, then call `call_tool`. Call `get_7`. Call `find_todo`."
    write(app(tmp_path), {"resources/skills/notes/SKILL.md": skill("notes", body)})

    def list_tools(call):
        asked = "lzcres/whole-list" in call.params.get("_meta", {})
        return toolset.whole if whole and asked else {"tools": toolset.listed}

    with mock({"tools/list": list_tools}) as server:
        printed = lzcres_probe("--gateway", server.address, "--format", "json")[1]
    (report,) = json.loads(printed)["providers"]
    assert (report["tool_count"], rules_of(report)) == (3, [rule])
    assert ("`find_todo`" in report["findings"][0]["message"]) == whole
