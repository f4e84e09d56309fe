"""Snapshots of servers that are past their tool budget, and the package's version."""

import json
from xml.etree import ElementTree

import pytest

from lzcres_cli.cli import main
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import text_result
from lzcres_cli.mcp.server.toolset import Budget, Toolset
from support.mock_mcp import a_tool, listing
from support.project import write
from support.scenarios import FILE, SNAPSHOT
from support.serving import Api, served

FORMATS = ["text", "json", "junit", "github"]


def searching(numbers, whole=True, finds=True):
    """A server with a budget of 40. Without `whole`, it is a sidecar that an older lzcres packed."""
    toolset = Toolset([ServedTool(a_tool(f"get_{n}"), pinned=n == 0) for n in numbers], Budget(40))

    def call_tool(call):
        name = call.params["name"]
        if not finds and name != "call_tool":
            return call.reject(-32602, f"Unknown tool: {name}")
        found = toolset.resolve(name, call.params["arguments"])
        if found is None:
            return call.reject(-32602, toolset.unknown(name))
        return found if isinstance(found, dict) else text_result(f"ran {found[0].name}")

    def list_tools(call):
        return toolset.whole if whole and call.params.get("_meta") else {"tools": toolset.listed}

    return {"tools/list": list_tools, "tools/call": call_tool}


@pytest.fixture
def changes(lzcres_test):
    """The exit code, the breaking changes, the safe ones, and the rules of the findings."""

    def test(handlers, *flags):
        code, printed = lzcres_test(None, "--format", "json", *flags, handlers=handlers)
        report = json.loads(printed)
        kinds = ({c["tool"] for c in report["changes"] if c["breaking"] is kind} for kind in (True, False))
        return code, *kinds, [finding["rule"] for finding in report["findings"]]

    return test


def names(*bounds):
    return {f"get_{n}" for n in range(*bounds)}


def test_a_real_sidecar_loses_42_of_120_tools(demo, tmp_path_factory, monkeypatch, capsys):
    def lzcres_test(count, *flags):
        tools = "".join(f"- {{name: get_{n}, method: GET, path: /{n}}}\n" for n in range(count))
        with served(tmp_path_factory.mktemp("api"), f"version: 1\napi: {api.url}\ntools:\n{tools}") as server:
            owner = ["-H", "X-HC-User-ID: owner", "-H", "X-HC-User-Role: ADMIN"]
            return main.run(["test", "--url", server.url, *owner, *flags]), capsys.readouterr().out

    monkeypatch.chdir(write(demo, {FILE: "steps: [{call: get_7, expect: {result: {path: /7}}}]\n"}))
    with Api() as api:
        assert lzcres_test(120, "--update")[0] == 0
        code, printed = lzcres_test(78)
    assert code == 1 and "1 passed, 0 failed. Changes: 42 breaking, 0 safe." in printed


@pytest.mark.parametrize("whole", [True, False])
def test_crossing_the_budget_removes_nothing(changes, whole):
    changes(searching(range(39), whole), "--update")
    code, breaking, safe, findings = changes(searching(range(45), whole), "--update")
    assert (code, breaking) == (0, set())
    assert (safe, findings) == ((names(39, 45), []) if whole else (set(), ["snapshot-partial"]))
    assert changes(searching(range(38), whole))[1] == (names(38, 45) if whole else {"get_38"})


@pytest.mark.parametrize("count", [30, 120])
def test_a_partial_snapshot_says_so_until_it_is_updated(changes, demo, capsys, count):
    changes(searching(range(120), whole=False), "--update")
    assert main.run(["validate", "--strict", "--format", "json"]) == 0
    assert "snapshot-partial" in capsys.readouterr().out
    assert changes(searching(range(count))) == (0, set(), set(), ["snapshot-partial"])
    assert changes(searching(range(1, count)))[:2] == (1, {"get_0"})
    assert changes(searching(range(count)), "--update") == (0, set(), set(), [])
    recorded = json.loads((demo / SNAPSHOT).read_text())
    assert ({tool["name"] for tool in recorded["tools"]}, recorded["removed"]["tools"]) == (names(count), [])
    assert changes(searching(range(count))) == (0, set(), set(), [])


@pytest.mark.parametrize("form", FORMATS)
def test_a_partial_comparison_is_not_shown_as_a_pass(lzcres_test, form):
    handlers = searching(range(50), whole=False)
    lzcres_test(None, "--update", handlers=handlers)
    code, printed = lzcres_test(None, "--format", form, handlers=handlers)
    assert code == 0 and "partial" in printed and "not checked" in printed and "no changes" not in printed
    assert form != "junit" or ElementTree.fromstring(printed).find("testsuite/testcase/skipped") is not None


def test_a_server_with_no_whole_list_is_searched_if_that_is_reliable(changes):
    changes(searching(range(50)), "--update")
    assert changes(searching(range(48), whole=False)) == (1, names(48, 50), set(), ["snapshot-partial"])
    assert changes(searching(range(50), whole=False, finds=False)) == (0, set(), set(), ["snapshot-partial"])


def test_a_partial_snapshot_reports_no_tool_of_a_skill_as_removed(changes, demo, capsys):
    changes(searching(range(50), whole=False), "--update")
    recorded = json.loads((demo / SNAPSHOT).read_text()) | {"removed": {"tools": ["get_7"]}}
    skill = next(demo.glob("resources/skills/*/SKILL.md"))
    skill.write_text(skill.read_text("utf-8") + "\nCall the MCP tool `get_7`.\n", "utf-8")
    write(demo, {SNAPSHOT: json.dumps(recorded)})
    assert main.run(["validate", "--strict"]) == 0, capsys.readouterr().out


@pytest.mark.parametrize("server", [{}, {"whole": False}, {"whole": False, "finds": False}])
def test_a_scenario_calls_inner_tools_and_notices_an_unknown_one(lzcres_test, server):
    handlers = searching(range(50), **server)
    for step in ("call: get_7", "call: call_tool, args: {name: get_7}"):
        assert lzcres_test(f"- {{{step}, expect: {{contains: ran get_7}}}}", handlers=handlers)[0] == 0
        gone = step.replace("get_7", "get_77")
        code, printed = lzcres_test(f"- {{{gone}, expect: {{error: true}}}}", handlers=handlers)
        assert code == 1 and "has no tool `get_77`" in printed


@pytest.mark.parametrize("form", FORMATS)
def test_accepting_a_breaking_change_under_the_same_version_is_said(lzcres_test, form):
    lzcres_test(None, "--update", handlers=listing(a_tool("a"), a_tool("b")))
    code, printed = lzcres_test(None, "--update", "--format", form, handlers=listing(a_tool("a")))
    assert code == 0 and "1 breaking change was accepted. The package's version is still `0.0.1`." in printed


def test_a_new_version_or_a_safe_change_gets_no_remark(changes, demo):
    changes(listing(a_tool("a")), "--update")
    assert changes(listing(a_tool("a"), a_tool("b")), "--update")[3] == []
    write(demo, {"package.yml": (demo / "package.yml").read_text("utf-8").replace("0.0.1", "1.0.0")})
    assert changes(listing(a_tool("b")), "--update") == (0, {"a"}, set(), [])


def test_a_snapshot_without_a_version_gets_a_reminder(lzcres_test, demo):
    write(demo, {SNAPSHOT: json.dumps({"version": 1, "tools": [a_tool("a")]})})
    assert "does not say whether that is new" in lzcres_test(None, "--update")[1]
