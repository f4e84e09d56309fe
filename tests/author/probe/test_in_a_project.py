"""What the probe takes from the project: ignored rules, routes, and the dev build's package id."""

import json
from dataclasses import replace

import pytest

from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.lookup import resolve_target
from lzcres_cli.mcp.client.opening import open_session
from lzcres_cli.mcp.client.target import TargetOptions
from lzcres_cli.project.project import Project
from lzcres_cli.project.tree import FolderTree
from support.emulator import app, skill, start_dev
from support.mock_mcp import a_tool, answering, listing, mock, probe, rules_of, target_of
from support.project import HOST, PACKAGE, run, write
from support.servers import sdk_app, serve

PROVIDER = "resources/mcp-providers/default/mcp.yml"
SKILL = "resources/skills/notes/SKILL.md"
SHORT_ROUTE = "routes:\n  - /=http://web:8000"
CALLS_GONE = "Call the MCP tool `add_todo`.\n\nThen call the tool `find_todo`."
BOTH = ["tool-no-description", "tool-missing"]


@pytest.mark.parametrize(
    ("files", "left"),
    [
        ({}, BOTH),
        ({".lzcres.yml": "ignore: [tool-no-description, tool-missing]\n"}, []),
        ({".lzcres.yml": "per-file-ignores: {mcp.yml: [tool-no-description, tool-missing]}\n"}, BOTH[1:]),
        ({PROVIDER: "endpoint: /mcp  # lzcres: ignore[tool-no-description]\n"}, BOTH[1:]),
        ({SKILL: skill("notes", f"{CALLS_GONE} <!-- lzcres: ignore[tool-missing] -->")}, BOTH[:1]),
    ],
)
def test_settings_and_comments_are_respected(files, left, tmp_path, monkeypatch):
    monkeypatch.chdir(write(app(tmp_path), {SKILL: skill("notes", CALLS_GONE)} | files))
    with mock(listing(a_tool(description=""))) as server:
        done = run("probe", "--gateway", server.address, "--strict", "--format", "json", "--timeout", "60")
    assert (rules_of(json.loads(done.stdout)["providers"][0]), done.returncode) == (left, bool(left))


def test_an_ignored_error_does_not_fail_the_provider(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {".lzcres.yml": "ignore: [tool-input-type]\n"}))
    with mock(listing(a_tool(inputSchema={}))) as server:
        assert probe(server)["ok"]


def test_invalid_settings_are_a_usage_error(tmp_path):
    write(app(tmp_path), {".lzcres.yml": "ignore: [no-such-rule]\n"})
    with mock(listing(a_tool())) as server:
        done = run("probe", "--gateway", server.address, "--timeout", "60", cwd=tmp_path)
    assert done.returncode == 2 and ".lzcres.yml:1" in done.stderr


def test_repeats_are_grouped_and_the_size_is_shown():
    tools = [a_tool(f"t{number}", description="") for number in range(397)]
    with mock(listing(*tools)) as server:
        done = run("probe", "--url", server.url(), "--timeout", "60")
    assert "397 tools, 56.7 KB" in done.stdout and done.stdout.count("[tool-no-description]") == 1
    assert len(done.stdout.splitlines()) < 160


def test_the_dev_builds_package_id_finds_the_project(tmp_path):
    write(app(tmp_path), {PROVIDER: "endpoint: /own\n", "lzc-build.dev.yml": f"pkg_id: {PACKAGE}.dev\n"})
    done = run("probe", f"{PACKAGE}.dev", "--dry-run", "--gateway", "127.0.0.1:1", cwd=tmp_path)
    assert f"app.{PACKAGE}.dev.lzcx/own (from this project" in done.stdout


def test_names_the_host_that_the_route_sends(tmp_path):
    project = Project(FolderTree(app(tmp_path, application=SHORT_ROUTE)))
    with serve(sdk_app()) as server, serve(sdk_app(hosts=["web:8000", "127.0.0.1:*"])) as fixed:
        with start_dev(tmp_path, "--backend", server.url("")) as dev:
            report = probe(server, project=project, gateway=dev.gateway, ticket=dev.ticket)
            elsewhere = probe(server, gateway=dev.gateway, ticket=dev.ticket)
        direct = probe(server, project=project, url=server.url())
        assert probe(fixed, project=project, url=fixed.url())["findings"] == []
    assert "the Host `web:8000`" in report["message"] and HOST not in report["message"]
    assert 'allowed_hosts=["web:8000"' in report["hint"]
    assert "sends its own Host" in elsewhere["hint"]
    assert "the Host `web:8000`" in direct["findings"][0]["message"]


@pytest.mark.anyio
async def test_tells_the_apps_own_rejection_from_the_gateways(tmp_path):
    async def failure(endpoint, ticket):
        with pytest.raises(Failure) as raised:
            async with open_session(target_of(server, endpoint, gateway=dev.gateway, ticket=ticket)):
                pass
        return raised.value

    handlers = answering(302, "", {"Location": "/login"})
    handlers |= {"POST /401": lambda c: c.send(401), "POST /403": lambda c: c.send(403)}
    project = app(tmp_path, application=SHORT_ROUTE)
    with mock(handlers) as server, start_dev(project, "--backend", server.url("")) as dev:
        for endpoint in ("/401", "/403"):
            own = await failure(endpoint, dev.ticket)
            assert own.rejected and "The app itself" in own.message and "expired" not in own.hint
        login, stale = await failure("/mcp", dev.ticket), await failure("/401", "dev-" + "0" * 32)
    assert "the app's own login page" in login.hint and not login.rejected
    assert "expired" in stale.hint and "app itself" not in stale.hint and not stale.rejected


def test_discover_does_not_offer_a_route_that_it_lacks():
    done = run("discover", "--via", "external")
    assert done.returncode == 2 and "--domain" not in done.stderr and "gateway" in done.stderr


def test_the_text_of_a_ticket_or_a_body_does_not_say_who_answered():
    with mock(answering(401, "lzcres dev: no")) as server:
        report = probe(server, ticket="dev-" + "0" * 32)
    assert "although a ticket was sent" in report["message"] and "from the app itself" in report["hint"]


@pytest.mark.anyio
async def test_a_failed_handshake_is_explained_by_the_targets_own_project(tmp_path, monkeypatch):
    with mock(answering(502)) as server:
        monkeypatch.chdir(app(tmp_path / "app", application=SHORT_ROUTE))
        options = TargetOptions(connection=Connection(gateway=server.address, timeout=60))
        target = resolve_target(PACKAGE, options)
        for each, explained in ((target, True), (replace(target, project=None), False)):
            with pytest.raises(Failure) as raised:
                async with open_session(each):
                    pass
            assert ("web:8000" in raised.value.hint) == explained
