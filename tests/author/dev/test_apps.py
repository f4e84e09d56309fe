"""Several projects at once: what each one can see and access."""

import os
import sys

import pytest

from support.emulator import app, echo_backend, start_dev
from support.project import run, write

ROUTES = "routes: [/=http://web:80]"
EXTRA = {
    "agent": "permissions: {required: [lzcapp.user_delegate]}\nimport_resources: [{kind: mcp-providers}]\n",
    "loner": "permissions: {optional: [lzcapp.self_delegate]}\nimport_resources: [{kind: skills}]\n",
    "todo": "",
}


def host(name):
    return f"app.test.{name}.lzcx"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("apps")
    for name, extra in EXTRA.items():
        app(folder / name, f"test.{name}", ROUTES, extra)
    return folder


@pytest.fixture(scope="module")
def dev(folder):
    with echo_backend() as rest, echo_backend() as agent, echo_backend() as loner:
        backends = [rest.url, f"agent:{agent.url}", f"test.loner:web={loner.url}"]
        with start_dev(*EXTRA, *(f"--backend={each}" for each in backends), cwd=folder) as running:
            running.backends = {"todo": rest.url, "agent": agent.url, "loner": loner.url}
            yield running


def ticket_for(dev, name):
    """The ticket that an app receives with a browser request."""
    return dev.ask("/", host=f"{name}.localhost:{dev.port}", ticket=None).seen.headers.get("x-hc-user-ticket")


def test_each_project_has_its_backend(dev):
    assert {name: dev.ask(host=host(name)).seen.backend for name in EXTRA} == dev.backends


def test_a_browser_request_carries_the_user(dev):
    headers = dev.ask(
        host="todo.guest.localhost", headers={"Origin": "http://todo.guest.localhost"}
    ).seen.headers
    assert (headers["x-hc-user-id"], headers["x-hc-source"]) == ("guest", "client")
    assert "x-hc-user-ticket" not in headers  # it has no delegate permission


def test_an_apps_ticket_identifies_the_user_and_the_app(dev):
    for visitor, user in (("agent", "owner"), ("agent.guest", "guest")):
        headers = dev.ask(host=host("todo"), ticket=ticket_for(dev, visitor)).seen.headers
        assert (headers["x-hc-user-id"], headers["x-hc-source"]) == (user, "app:test.agent")


def test_a_lzcx_request_does_not_forward_the_ticket(dev):
    assert "x-hc-user-ticket" not in dev.ask(host=host("agent")).seen.headers


def test_self_delegate_reaches_only_itself(dev):
    ticket = ticket_for(dev, "loner")
    assert dev.ask(host=host("loner"), ticket=ticket).seen.headers["x-hc-source"] == "app:self"
    answer = dev.ask(host=host("todo"), ticket=ticket)
    assert answer.status == 403 and "lzcapp.user_delegate" in answer.text


@pytest.mark.parametrize(
    ("caller", "kinds", "status"),
    [("agent", ["mcp-providers"], 200), ("loner", ["skills"], 403), ("todo", [], 403)],
)
def test_as_applies_the_projects_imports_and_permissions(folder, caller, kinds, status):
    with (
        echo_backend() as backend,
        start_dev(*EXTRA, "--as", caller, "--backend", backend.url, cwd=folder) as dev,
    ):
        assert [name for name in os.listdir(dev.root) if name != ".digest"] == kinds
        assert sorted(path.parent.name for path in dev.root.glob(".digest/*/summary")) == kinds
        assert all(len(list(dev.root.glob(f"{kind}/test.*/*"))) == 3 for kind in kinds)
        assert dev.ask(host=host("todo")).status == status


def test_each_server_runs_in_its_folder_with_its_own_view(folder):
    script = """\
import os, socket
listing = sorted(name for name in os.listdir(os.environ["LZCRES_ROOT"]) if name != ".digest")
domain = os.environ["LAZYCAT_APP_DOMAIN"].replace(os.environ["LZCRES_GATEWAY"].split(":")[1], "N")
print(os.path.basename(os.getcwd()), listing, domain, os.environ.get("LZCRES_TICKET"))
with socket.create_server(("127.0.0.1", int(os.environ["PORT"]))) as server:
    while True:
        server.accept()[0].close()
"""
    write(folder, {"show.py": script})
    runs = ["--run=python ../show.py", "--run=./loner/:python ../show.py"]
    done = run(
        "dev", *EXTRA, *runs, "--", sys.executable, "-c", "", cwd=folder, env={"LZCRES_TICKET": "real"}
    )
    assert done.returncode == 0, done.stderr
    assert "agent | agent ['mcp-providers'] agent.localhost:N None" in done.stderr
    assert "loner | loner ['skills'] loner.localhost:N None" in done.stderr


def test_two_apps_with_one_subdomain(tmp_path):
    first, second = app(tmp_path / "a", "one.demo", ROUTES), app(tmp_path / "b", "two.demo", ROUTES)
    with echo_backend() as backend, start_dev(first, second, "--backend", f"two.demo:{backend.url}") as dev:
        assert dev.ask(host="demo.localhost").status == 502
        assert dev.ask(host="demo2.localhost").status == 200
