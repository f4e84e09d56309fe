"""`lzcres ask`, and the loop under it, with a real MCP server and a scripted model."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.apps import notes_app
from support.project import LZCRES, run
from support.scripted_model import KEY, calls, reads, scripted_model
from support.servers import TICKET, free_port, wait_until
from support.serving import Api, served

ADD = ("mcp__notes__add_note", {"title": "牛奶"})
DELETE = ("mcp__notes__delete_note", {"id": 7})
LIST = ("mcp__notes__list_notes", {})


@pytest.fixture(scope="module")
def server():
    with notes_app() as running:
        yield running


@pytest.fixture
def ask(tmp_path, server):
    server.events.clear()
    assert run("init", tmp_path, "--package", "cloud.lazycat.app.notes").returncode == 0

    def ask(model, *flags, env=None):
        address = ["--gateway", server.address, "--ticket", TICKET]
        done = run("ask", "记一下牛奶", *address, *flags, cwd=tmp_path, env=model.env | (env or {}))
        assert KEY not in done.stdout + done.stderr and TICKET not in done.stdout + done.stderr
        assert TICKET not in json.dumps(model.seen)
        return done

    return ask


def results(model):
    return [each["content"] for each in model.requests[-1]["messages"] if each["role"] == "tool"]


def test_it_shows_each_step_and_the_totals(ask):
    with scripted_model(reads("todo-assistant"), calls(ADD, LIST), f"已添加。\x1b[2J {KEY}") as model:
        done = ask(model, "--approve", "all")
    lines = done.stdout.splitlines()
    assert done.returncode == 0 and lines[0].startswith("skill todo-assistant ")
    assert lines[1] == 'call add_note {"title":"牛奶"}' and lines[2].startswith("  ok added 牛奶")
    assert "已添加。" in done.stdout and "\x1b" not in done.stdout
    assert lines[-1].startswith("Skills read: 1. Calls: 2. Tokens: 300.")
    assert model.seen[0]["path"] == "/v1/chat/completions"
    assert model.seen[0]["headers"]["authorization"] == f"Bearer {KEY}"
    assert "name: todo-assistant" in results(model)[0]


def test_only_reading_runs_by_default(ask, server):
    with scripted_model(calls(DELETE, ADD, LIST), "No.") as model:
        report = json.loads(ask(model, "--format", "json").stdout)
    assert [each["status"] for each in report["steps"]] == ["declined", "declined", "ok"]
    assert (report["reply"], report["calls"], server.events) == ("No.", 3, [])
    assert "declined" in results(model)[0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("typed", "events"), [(b"y\n", ["deleted 7"]), (b"\n", [])])
def test_the_person_at_the_terminal_decides(ask, tmp_path, server, typed, events):
    ours, theirs = os.openpty()
    os.write(ours, typed)
    with scripted_model(calls(DELETE), "Done.") as model:
        command = [LZCRES, "ask", "x", "--gateway", server.address, "--ticket", TICKET]
        terminal = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.DEVNULL}
        subprocess.run(command, cwd=tmp_path, env=os.environ | model.env, timeout=60, check=True, **terminal)
    assert b'Run delete_note {"id":7}? [y/N]' in os.read(ours, 4096) and server.events == events
    os.close(ours)
    os.close(theirs)


def test_it_copes_with_what_real_models_do(ask):
    odd = calls((ADD[0], '{"title": '), ("add_nte", {}), LIST, reasoning_content="Let me think.")
    del odd["tool_calls"][1]["id"]
    odd["tool_calls"][2] = {"id": "c0", "function": {"name": LIST[0], "arguments": {}}}
    busy = (429, {"Retry-After": "0"}, b"{}")
    parts = {"content": [{"type": "text", "text": "<think>Hm.</think> Fine."}], "tool_calls": []}
    with scripted_model(busy, odd, busy, parts) as model:
        report = json.loads(ask(model, "--approve", "all", "--format", "json").stdout)
    assert ([each["status"] for each in report["steps"]], report["reply"]) == (
        ["invalid", "invalid", "ok"],
        "Fine.",
    )
    _system, _user, sent, *answers = model.requests[-1]["messages"]
    assert sent["reasoning_content"] == "Let me think."
    ids = [call["id"] for call in sent["tool_calls"]]
    assert len(set(ids)) == 3 and [each["tool_call_id"] for each in answers] == ids
    assert [call["function"]["arguments"] for call in sent["tool_calls"]] == ["{}"] * 3
    assert "not JSON" in answers[0]["content"] and "no tool named" in answers[1]["content"]


def test_rounds_and_calls_are_bounded(ask):
    with scripted_model(calls(*[LIST] * 17)) as model:
        done = ask(model)
    assert (done.returncode, len(model.seen)) == (1, 12) and "12 rounds" in done.stderr
    assert "at most 16" in results(model)[-1] and "milk" in results(model)[-2]


def test_without_skills(ask):
    with scripted_model() as model:
        ask(model, "--without-skills")
    assert "skill" not in json.dumps(model.requests)


@pytest.mark.parametrize(
    ("turn", "words"),
    [
        ((401, {}, f'{{"error": {{"message": "bad key {KEY}"}}}}'.encode()), "bad key ***"),
        ((429, {"Retry-After": "3600"}, b"{}"), "no credit"),
        ((200, {}, b"<html>"), "ends in /v1"),
        ((200, {}, b'{"choices": [7]}'), "instead of a reply"),
        ((200, {}, b" " * (9 << 20)), "8 MiB"),
    ],
    ids=["key", "busy", "page", "shape", "size"],
)
def test_a_model_that_does_not_answer_is_exit_2(ask, turn, words):
    with scripted_model(turn) as model:
        done = ask(model)
    assert done.returncode == 2 and words in done.stderr


def test_the_key_goes_only_to_its_own_address(ask):
    with Api() as other, scripted_model((307, {"Location": other.url}, b"")) as model:
        assert ask(model, env={"HTTP_PROXY": other.url, "no_proxy": ""}).returncode == 2
        ask(model, env={"LZCRES_MODEL_KEY": "", "OPENAI_API_KEY": KEY})
    assert other.seen == [] and "authorization" not in model.seen[-1]["headers"]


def test_what_is_missing_is_named(ask):
    with scripted_model() as model:
        unset = ask(model, env={"LZCRES_MODEL": ""})
        down = ask(model, "--gateway", f"127.0.0.1:{free_port()}")
    assert unset.returncode == 2 and "LZCRES_MODEL_URL" in unset.stderr
    assert (down.returncode, model.seen) == (1, [])


def test_a_call_through_search_is_a_call_of_the_tool_inside(tmp_path):
    tools = "".join(f"  - {{name: get_{n}, method: GET, path: /{n}}}\n" for n in range(50))
    tools += "  - {name: wipe, method: DELETE, path: /}\n"
    file = f"version: 1\napi: http://web\naccess: users\ntools:\n{tools}"
    with Api() as api, served(tmp_path, file, "--api", api.url) as sidecar:

        def inside(request):
            runner = next(
                each["function"]["name"]
                for each in request["tools"]
                if each["function"]["name"].endswith("_call_tool")
            )
            return calls((runner, {"name": "get_7"}), (runner, {"name": "wipe"}))

        with scripted_model(inside, "Done.") as model:
            address = ["--url", sidecar.url, "-H", "X-HC-User-ID: ann", "-H", "X-HC-User-Role: NORMAL"]
            done = run("ask", "x", *address, "--format", "json", cwd=tmp_path, env=model.env)
    assert done.returncode == 0, done.stderr
    steps = [(each["tool"], each["status"]) for each in json.loads(done.stdout)["steps"]]
    assert steps == [("get_7", "ok"), ("wipe", "declined")]
    assert [each["path"] for each in api.seen] == ["/7"]


@pytest.mark.extra
def test_a_real_small_model(box, tmp_path, tool):
    """This tests the loop, not the skill: what so small a model chooses is only printed."""
    template = Path(__file__).with_name("smollm2.jinja")
    options = ["--jinja", "--chat-template-file", template, "--temp", "0", "--n-predict", "200", "-c", "8192"]
    box.start(
        tool("llama/bin/llama-server"), "-m", tool("model/model.gguf"), *options, "--port", "8090", port=8090
    )
    wait_until(lambda: "model loaded" in box.log, "the model", 300)
    run("init", tmp_path / "todo", "--template", "server")
    dev = [LZCRES, "dev", "--run", f"{sys.executable} app/server.py", "--"]
    ask = [LZCRES, "ask", "Add a task: buy milk.", "--approve", "all", "--timeout", "600", "--format", "json"]
    env = {"LZCRES_MODEL_URL": "http://127.0.0.1:8090/v1", "LZCRES_MODEL": "smollm2"}
    done = box.run(*dev, *ask, env=env, cwd=tmp_path / "todo", timeout=1800)
    print(done.stdout)
    assert done.returncode == 0, done.stderr + box.log[-2000:]
    report = json.loads(done.stdout)
    assert report["reply"] and report["tokens"] > 500 and "ok" in [each["status"] for each in report["steps"]]
