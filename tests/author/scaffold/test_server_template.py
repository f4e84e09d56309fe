"""`init --template server`: run under `dev`, and started from its package."""

import asyncio
import json
import os
import re
import shlex
import subprocess
import tarfile

import httpx2
import pytest
import yaml

from support.emulator import TIMEOUT, manifest, start_dev
from support.packed import pip_from
from support.project import HOST, PACKAGE, REPOSITORY, run, write
from support.servers import free_port, wait_until

RUN = ["--run", "python app/server.py"]
TOOLS = {"add_task", "list_tasks", "finish_task", "delete_task"}


def scaffold(folder, *options):
    assert run("init", folder, "--template", "server", *options).returncode == 0
    return folder


@pytest.fixture
def project(tmp_path):
    return scaffold(tmp_path / "todo")


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    with start_dev(scaffold(tmp_path_factory.mktemp("todo")), *RUN) as running:
        yield running


def message(tool, **arguments):
    return {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": tool, "arguments": arguments},
    }


def headers(ticket):
    return {"Host": HOST, "X-HC-USER-TICKET": ticket, "Accept": "application/json, text/event-stream"}


def result(response):
    assert response.status_code == 200, response.text
    return json.loads(re.search(r"^data: (.*)", response.text, re.MULTILINE)[1])["result"]


def call(dev, ticket, tool, **arguments):
    url, body = f"http://{dev.gateway}/mcp", message(tool, **arguments)
    return result(httpx2.post(url, json=body, headers=headers(ticket), trust_env=False, timeout=TIMEOUT))


def probe(project):
    done = run("dev", *RUN, "--", "lzcres", "probe", PACKAGE, "--strict", "--format", "json", cwd=project)
    return done, json.loads(done.stdout)["providers"][0]


@pytest.mark.parametrize(
    "options", [(), ("--lang", "zh", "--package", "com.example.a-b", "--name", "待办: #1")]
)
def test_it_has_no_findings_and_builds(tmp_path, options):
    project = scaffold(tmp_path, *options)
    done = run("validate", "--strict", "--format", "json", cwd=project)
    assert (done.returncode, json.loads(done.stdout)["findings"]) == (0, [])
    assert run("build", cwd=project, env=pip_from(None)).returncode == 0
    text = (project / "resources/skills/todo-assistant/SKILL.md").read_text("utf-8")
    assert set(re.findall(r"`(\w+_tasks?)`", text)) == TOOLS


def test_the_probe_passes_under_dev(project):
    before = sorted(project.rglob("*"))
    done = run("dev", *RUN, "--", "lzcres", "probe", PACKAGE, "--strict", cwd=project)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(tool in done.stdout for tool in TOOLS)
    manual = (REPOSITORY / "docs/reference/probe.md").read_text("utf-8")
    sample, real = (re.sub(r" +\d+ ms|:\d+", "", text) for text in (manual, done.stdout))
    assert real in sample
    assert sorted(project.rglob("*")) == before


def test_call_adds_a_task_that_a_second_user_cannot_see(project):
    kept = [*RUN, "--data", "../data"]
    done = run("dev", *kept, "--", "lzcres", "call", PACKAGE, "add_task", "title=买牛奶", cwd=project)
    assert done.returncode == 0, done.stderr
    with start_dev(*kept, cwd=project) as dev:  # a new run, so the task was really stored
        listing = ["call", PACKAGE, "list_tasks", "--gateway", dev.gateway, "--ticket"]
        owner, guest = (run(*listing, ticket, cwd=project) for ticket in (dev.ticket, dev.guest_ticket))
    assert (owner.returncode, guest.returncode) == (0, 0)
    assert "买牛奶" in owner.stdout and "买牛奶" not in guest.stdout


def test_only_its_user_can_finish_or_delete_a_task(dev):
    def mine(**arguments):
        tasks = call(dev, dev.ticket, "list_tasks", **arguments)["structuredContent"]["tasks"]
        return [each for each in tasks if each["id"] == task["id"]]

    task = call(dev, dev.ticket, "add_task", title="'; DROP TABLE tasks; --")["structuredContent"]
    for tool in ("finish_task", "delete_task"):
        assert call(dev, dev.guest_ticket, tool, task_id=task["id"])["isError"]
    assert mine() == [task]
    call(dev, dev.ticket, "finish_task", task_id=task["id"])
    assert (mine(), mine(include_done=True)) == ([], [task | {"done": True}])
    call(dev, dev.ticket, "delete_task", task_id=task["id"])
    assert mine(include_done=True) == []


def test_it_answers_under_its_own_domain_too(dev):
    sent = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    host = f"demo.localhost:{dev.port}"
    answer = dev.ask(host=host, method="POST", body=json.dumps(message("list_tasks")), headers=sent)
    assert answer.status == 200 and '"tasks"' in answer.text
    assert dev.ask("/", host=host).status == 200


def test_200_concurrent_calls_get_their_own_answers(dev):
    tickets = (dev.ticket, dev.guest_ticket)

    async def add_all():
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        async with httpx2.AsyncClient(trust_env=False, timeout=120, limits=limits) as client:
            url = f"http://{dev.gateway}/mcp"
            calls = (
                client.post(url, json=message("add_task", title=f"n{n}"), headers=headers(tickets[n % 2]))
                for n in range(200)
            )
            return await asyncio.gather(*calls)

    titles = [f"n{n}" for n in range(200)]
    assert [result(each)["structuredContent"]["title"] for each in asyncio.run(add_all())] == titles
    stored = call(dev, dev.guest_ticket, "list_tasks")["structuredContent"]["tasks"]
    assert sorted(task["title"] for task in stored) == sorted(titles[1::2])


def test_a_route_that_strips_the_prefix_fails_here(project):
    write(
        project, {"lzc-manifest.yml": manifest("upstreams: [{location: /mcp, backend: 'http://web:8000'}]")}
    )
    done, provider = probe(project)
    assert (done.returncode, provider["cause"]) == (1, "not-found")
    assert "/mcp=http://web:8000" in provider["message"] + provider["hint"]
    assert "/mcp=http://web:8000 -> /\n" in done.stderr


@pytest.mark.parametrize(
    "route",
    [
        "routes: ['/=http://web:8000']",
        "routes: ['/=http://web.a.dev.lzcapp:8000']",
        "upstreams: [{location: /, backend: 'http://web:8000'}]",
    ],
)
def test_it_works_with_the_package_id_of_a_dev_build(project, route):
    write(
        project,
        {"lzc-build.dev.yml": "package_override: {package: a.dev}\n", "lzc-manifest.yml": manifest(route)},
    )
    assert run("build", "-f", "lzc-build.dev.yml", "-o", "dev.lpk", cwd=project).returncode == 0
    server = shlex.join(["python", (project / "app/server.py").as_posix()])
    command = ["dev", "dev.lpk", "--run", server, "--", "lzcres", "probe", "a.dev"]
    done = run(*command, cwd=project)
    assert done.returncode == 0 and "add_task" in done.stdout, done.stdout + done.stderr


def test_the_default_host_check_fails_here_until_the_upstream_changes_the_host(project):
    server = project / "app/server.py"
    server.write_text(re.sub(r" +transport_security=.*\n", "", server.read_text("utf-8")), "utf-8")
    upstream = "upstreams: [{location: /, backend: 'http://127.0.0.1:8000', use_backend_host: %s}]"
    write(project, {"lzc-manifest.yml": manifest(upstream % "false")})
    done, provider = probe(project)
    assert (done.returncode, provider["cause"]) == (1, "host-rejected")
    write(project, {"lzc-manifest.yml": manifest(upstream % "true")})
    assert probe(project)[0].returncode == 0


def test_its_pins_are_the_versions_that_are_tested(project):
    locked = {line.split()[0] for line in (REPOSITORY / "requirements.lock").read_text().splitlines()}
    pins = {line for line in (project / "app/requirements.txt").read_text().splitlines() if "==" in line}
    assert any(pin.startswith("mcp==") for pin in pins) and pins <= locked


@pytest.mark.extra
def test_its_workflow_passes_actionlint(project, tool):
    command = [tool("actionlint/bin/actionlint"), ".github/workflows/ci.yml"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.extra
@pytest.mark.parametrize("packed_wheels", [False, True])
def test_the_manifests_command_starts_the_packed_content(project, tmp_path, tool, packed_wheels):
    """Uses a bare Python, like the image. Only `/lzcapp`, the address and the port are changed."""
    python, wheels = tool("image-python/bin/python3"), tool("template-wheels")
    done = run("build", "-o", "todo.lpk", cwd=project, env=pip_from(wheels if packed_wheels else None))
    assert done.returncode == 0 and ("Cannot download" not in done.stderr) == packed_wheels
    box = tmp_path / "lzcapp"
    with tarfile.open(project / "todo.lpk") as lpk:
        service = yaml.safe_load(lpk.extractfile("manifest.yml"))["services"]["web"]
        with tarfile.open(fileobj=lpk.extractfile("content.tar")) as content:
            content.extractall(box / "pkg/content", filter="data")
    version = subprocess.check_output([python, "-V"], text=True).split()[1]
    assert service["image"] == f"python:{version.rpartition('.')[0]}-slim"
    content = sorted((box / "pkg").rglob("*"))

    port = free_port()
    env = dict(line.replace("/lzcapp", str(box)).split("=", 1) for line in service["environment"])
    assert env["LISTEN_ADDRESS"] == "0.0.0.0"
    env |= {
        "PATH": f"{python.parent}{os.pathsep}{os.defpath}",
        "LISTEN_ADDRESS": "127.0.0.1",
        "PORT": str(port),
        "TMPDIR": str(tmp_path),
    }
    env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": f"http://127.0.0.1:{free_port()}"}
    index = {} if packed_wheels else {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels)}
    command = shlex.split(service["command"].replace("/lzcapp", box.as_posix()))

    with start_dev(project / "todo.lpk", "--backend", f"web=http://127.0.0.1:{port}") as dev:
        for number, extra in enumerate((index, {}), 1):  # the second start needs no index
            with subprocess.Popen(command, env=env | extra, cwd="/") as process:
                try:
                    wait_until(
                        lambda: process.poll() is not None or dev.ask("/").status == 200, "the server", 300
                    )
                    assert call(dev, dev.ticket, "add_task", title="x")["structuredContent"]["id"] == number
                finally:
                    process.terminate()
    assert (box / "var/todo.db").exists()
    assert sorted((box / "pkg").rglob("*")) == content  # it is read-only on a box


def test_the_probe_can_use_the_gateway_as_a_proxy(dev):
    proxy = ["--proxy", f"http://{dev.gateway}", "--ticket", dev.ticket, "--endpoint", "/mcp"]
    done = run("probe", PACKAGE, *proxy)
    assert done.returncode == 0 and "add_task" in done.stdout
