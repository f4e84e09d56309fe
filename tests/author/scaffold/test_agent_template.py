"""`init --template agent`: run with the server template under `dev`, and started from its package."""

import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import tarfile
from contextlib import closing, contextmanager
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml

from support.agents import URL
from support.emulator import beside_todo, start_dev
from support.packed import pip_from
from support.project import REPOSITORY, SCRIPTS, run
from support.servers import free_port, wait_until

CHAT, TODO = "cloud.lazycat.app.chat", "cloud.lazycat.app.todo"
SERVER = ["--run", "todo:python app/server.py", "--data", "data"]


def scaffold(folder):
    for name, template, package in (("chat", "agent", CHAT), ("todo", "server", TODO)):
        assert run("init", folder / name, "--template", template, "--package", package).returncode == 0
    return folder


@pytest.fixture(scope="module")
def apps(tmp_path_factory):
    return scaffold(tmp_path_factory.mktemp("apps"))


@pytest.fixture(scope="module")
def dev(apps, model):
    env = model.env | {"OPENAI_API_KEY": "model-key-1 "}  # as pasted
    options = [*SERVER, "--run", "chat:python app/agent.py", *(f"--env={name}" for name in env)]
    with start_dev("todo", "chat", *options, cwd=apps, env=env) as running:
        wait_until(
            lambda: (
                running.ask("/", host="chat.localhost").status
                == running.ask("/", host="todo.localhost").status
                == 200
            ),
            "both apps",
        )
        yield running


def post(dev, body, host="chat.localhost", kind="application/json"):
    data = body if isinstance(body, str) else json.dumps(body)
    answer = dev.ask("/chat", host, None, "POST", data, {"Content-Type": kind})
    return answer.status, json.loads(answer.text)


def stored(apps):
    (file,) = (apps / "data").rglob("todo.db")
    with closing(sqlite3.connect(file)) as database:
        return database.execute("SELECT user, title FROM tasks").fetchall()


def test_the_model_reads_the_skill_calls_the_tool_and_the_task_is_stored(dev, apps, model):
    model.requests.clear()
    history = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    status, answer = post(dev, {"message": "记一下: 买牛奶", "history": history})
    assert (status, answer["problems"]) == (200, []) and "买牛奶" in answer["reply"]
    assert ("owner", "买牛奶") in stored(apps)
    steps = [(each["tool"], each["skill"], each["status"]) for each in answer["steps"]]
    assert steps == [("read_skill", "todo-assistant", "ok"), ("add_task", None, "ok")]

    (path, headers, first), _, (*_, last) = model.requests
    assert (path, headers["authorization"]) == ("/v1/chat/completions", "Bearer model-key-1")
    assert "x-hc-user-ticket" not in headers
    assert {"read_skill", "mcp__todo__add_task"} <= {tool["function"]["name"] for tool in first["tools"]}
    assert first["model"] == "scripted" and first["messages"][1:3] == history
    prompt = first["messages"][0]["content"]
    assert "<name>todo-assistant</name>" in prompt and "finish_task" not in prompt
    turns = last["messages"][4:]
    assert [turn["role"] for turn in turns] == ["assistant", "tool", "assistant", "tool"]
    assert turns[1]["content"] == (apps / "todo/resources/skills/todo-assistant/SKILL.md").read_text("utf-8")
    assert [turn["tool_call_id"] for turn in turns[1::2]] == ["call_0", "call_1"]


def test_each_task_is_stored_for_its_user(dev, apps):
    assert post(dev, {"message": "Add: first"})[0] == 200
    assert post(dev, {"message": "Add: second"}, "chat.guest.localhost")[0] == 200
    assert stored(apps)[-2:] == [("owner", "first"), ("guest", "second")]


def test_the_model_cannot_read_outside_a_skill(dev):
    assert "Error: The skill `todo-assistant` has no file" in post(dev, {"message": "escape"})[1]["reply"]


def test_a_model_that_fails_or_never_stops(dev):
    status, answer = post(dev, {"message": "fail"})
    assert status == 502 and "401" in answer["error"] and "wrong key ***" in answer["error"]
    status, answer = post(dev, {"message": "loop"})
    assert status == 502 and "12 rounds" in answer["error"]


def test_bad_requests(dev):
    forged = {"message": "x", "history": [{"role": "system", "content": "x"}]}
    for body in ("{", "[" * 100_000, [], {}, {"message": 1}, {"message": "x", "history": 1}, forged):
        assert post(dev, body)[0] == 400
    assert post(dev, {"message": "x"}, kind="text/plain")[0] == 415
    assert post(dev, {"message": "x" * (1 << 20)})[0] == 413


def test_it_has_no_findings(apps):
    done = run("validate", "--strict", "--format", "json", cwd=apps / "chat")
    assert (done.returncode, json.loads(done.stdout)["findings"]) == (0, [])


def pins(project):
    return set(re.findall(r"^\S+==\S+", (project / "app/requirements.txt").read_text(), re.MULTILINE))


def test_its_pins_are_the_versions_that_are_tested(apps):
    locked = {line.split()[0] for line in (REPOSITORY / "requirements.lock").read_text().splitlines()}
    assert pins(apps / "chat") and pins(apps / "chat") <= locked


def unpack(folder, wheels=None):
    """Build the chat app and unpack its content as a box does. Returns the manifest's service."""
    done = run("build", "-o", "chat.lpk", cwd=folder / "chat", env=pip_from(wheels))
    assert done.returncode == 0, done.stderr
    with tarfile.open(folder / "chat/chat.lpk") as lpk:
        assert "deploy_params.yml" in lpk.getnames()
        with tarfile.open(fileobj=lpk.extractfile("content.tar")) as content:
            content.extractall(folder / "lzcapp/pkg/content", filter="data")
        return yaml.safe_load(lpk.extractfile("manifest.yml"))["services"]["web"]


@contextmanager
def started(folder, command, env):
    """The packed chat app behind `dev`, after it has stored a task."""
    port = free_port()
    backend = ["--backend", f"{CHAT}:http://127.0.0.1:{port}"]
    with start_dev("todo", "chat/chat.lpk", *SERVER, *backend, cwd=folder) as dev:
        place = {"LZCRES_GATEWAY": dev.gateway, "LZCRES_ROOT": str(dev.root), "PORT": str(port)}
        with subprocess.Popen(
            command, env=env | place | {"LISTEN_ADDRESS": "127.0.0.1"}, cwd=folder
        ) as process:
            try:
                for host in ("chat.localhost", "todo.localhost"):
                    wait_until(
                        lambda host=host: process.poll() is not None or dev.ask("/", host).status == 200,
                        host,
                        300,
                    )
                assert post(dev, {"message": "Add: packed"})[0] == 200
                assert stored(folder) == [("owner", "packed")]
                yield
            finally:
                process.terminate()


def test_the_package_carries_the_library(tmp_path, model):
    """Runs without `site`, and hides every installed package that is not in requirements.txt."""
    unpack(scaffold(tmp_path))
    content = tmp_path / "lzcapp/pkg/content"
    library = tmp_path / "library"
    shutil.unpack_archive(content / "lzcres-vendor/lzcres.zip", library)
    assert "MIT" in (library / "lzcres_cli/LICENSE").read_text()
    named = {pin.partition("==")[0] for pin in pins(tmp_path / "chat")}
    hidden = [
        module
        for module, owners in packages_distributions().items()
        if module != "lzcres_cli" and not named & {owner.lower().replace("_", "-") for owner in owners}
    ]
    assert "typer" in hidden and "lzcres" not in named
    program = (
        f"import runpy, sys, sitecustomize; sys.modules.update(dict.fromkeys({hidden!r}));"
        f"runpy.run_path({str(content / 'agent.py')!r}, run_name='__main__')"
    )
    paths = [os.environ["PYTHONPATH"], str(library), sysconfig.get_path("purelib")]
    env = os.environ | model.env | {"PYTHONPATH": os.pathsep.join(paths)}
    with started(tmp_path, [sys.executable, "-S", "-c", program], env):
        assert (library / "lzcres_cli/box/toolbox/toolbox.py").exists()


@pytest.mark.extra
def test_the_manifests_command_starts_the_packed_content(tmp_path, tool, model):
    """Uses a bare Python, like the image. Only `/lzcapp` and the addresses are changed."""
    python, wheels = tool("image-python/bin/python3"), tool("agent-wheels")
    service = json.dumps(unpack(scaffold(tmp_path), wheels)).replace("/lzcapp/", f"{tmp_path}/lzcapp/")
    for param in yaml.safe_load((tmp_path / "chat/lzc-deploy-params.yml").read_text("utf-8"))["params"]:
        service = service.replace(f"{{{{ .U.{param['id']} }}}}", model.env[f"OPENAI_{param['id'].upper()}"])
    env = dict(line.split("=", 1) for line in json.loads(service)["environment"])
    env |= {"PATH": f"{python.parent}{os.pathsep}{os.defpath}", "PIP_CONFIG_FILE": os.devnull}
    env |= {"PIP_NO_INDEX": "1", "TMPDIR": str(tmp_path)}
    with started(tmp_path, shlex.split(json.loads(service)["command"]), env):
        assert list(tmp_path.glob("lzcres-*/app/*/mcp/__init__.py"))


@pytest.mark.extra
def test_the_page_shows_steps_and_markdown_in_chinese(tmp_path, tool):
    tool("chromium")
    run("--lang", "zh", "init", tmp_path / "chat", "--template", "agent", "--package", CHAT)
    chat = [tmp_path / "chat", "--run", f"{tmp_path / 'chat'}:python app/agent.py"]
    chat += [f"--env=OPENAI_BASE_URL={URL}", "--env=OPENAI_MODEL=m"]
    script = [tool("playwright/bin/python"), Path(__file__).with_name("browse_chat.py")]
    seen = beside_todo(tmp_path, SCRIPTS, *chat, "--", *script)
    assert (seen["title"], seen["steps"]) == ("对话", ["已运行 add_task", "未运行 delete_task"])
    assert set(seen["tags"]) == {"p", "strong", "a", "ul", "li", "code", "table", "tr", "th", "td"}
    assert seen["tags"].count("a") == 1 and "<img src=x" in seen["text"]
