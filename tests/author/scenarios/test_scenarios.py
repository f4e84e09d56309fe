"""`lzcres test` against the server template behind `dev`, and against mock servers."""

import json
import os
from xml.etree import ElementTree

import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse

from lzcres_cli.author.scaffold.files import project_files
from lzcres_cli.cli import main
from support.emulator import start_dev
from support.mock_mcp import a_tool, usual
from support.project import PACKAGE, run, write
from support.scenarios import FILE, GUEST, SNAPSHOT, returning, text
from support.servers import TICKET, free_port, serve
from support.serving import Api, served


@pytest.fixture(scope="module")
def todo(tmp_path_factory):
    project = write(tmp_path_factory.mktemp("todo"), project_files("server", PACKAGE, "Todo"))
    with start_dev("--run", "python app/server.py", cwd=project) as dev:
        yield project, dev.variables


def test_the_template_passes_twice_and_keeps_the_authors_tasks(todo):
    project, env = todo
    run("call", PACKAGE, "add_task", "title=Milk", cwd=project, env=env)
    before = run("call", PACKAGE, "list_tasks", cwd=project, env=env).stdout
    for _round in range(2):
        done = run("test", "--format", "json", cwd=project, env=env)
        report = json.loads(done.stdout)
        assert (done.returncode, report["changes"], [test["ok"] for test in report["tests"]]) == (
            0,
            [],
            [True],
        )
    assert "Milk" in before and run("call", PACKAGE, "list_tasks", cwd=project, env=env).stdout == before


def test_the_template_finds_a_server_that_mixes_up_users(tmp_path):
    files = project_files("server", PACKAGE, "Todo")
    files["app/server.py"] = files["app/server.py"].replace("        return user\n", '        return "all"\n')
    command = ("dev", "--run", "python app/server.py", "--", "lzcres", "test")
    done = run(*command, cwd=write(tmp_path, files))
    assert done.returncode == 1
    assert "tests/mcp/tasks.yml:9: error[step-failed]" in done.stdout
    assert "expected: a result without" in done.stdout and "got: " in done.stdout


def test_an_invalid_guest_ticket_is_not_the_expected_error(todo, tmp_path):
    project, env = todo
    write(tmp_path, {"a.yml": "steps:\n  - {call: list_tasks, as: guest, expect: {error: true}}\n"})
    done = run("test", tmp_path / "a.yml", cwd=project, env=env | {"LZCRES_GUEST_TICKET": GUEST})
    assert done.returncode == 1 and "unauthorized" in done.stdout and GUEST not in done.stdout


TASKS = {"tasks": [{"id": 1, "title": "牛奶", "done": True}, {"id": 2, "title": "Tea"}], "total": 2}


@pytest.mark.parametrize(
    ("expect", "passes"),
    [
        ("result: {total: 2}", True),
        ("result: {total: '2'}", False),
        ("result: {tasks: [{title: Tea}, {id: 1}]}", True),
        ("result: {tasks: [{id: '${any}'}, {id: 1}]}", True),
        ("result: {tasks: [{id: 1}, {id: 1}]}", False),
        ("result: {tasks: [{done: 1}]}", False),
        ("result: {tasks: []}", False),
        ("result: {other: '${any}'}", False),
        ("contains: [牛奶, Tea]", True),
        ("contains: [牛奶, Coffee]", False),
        ("not_contains: 牛奶", False),
        ("not_contains: Coffee", True),
        ("matches: 'T.a'", True),
        ("matches: '^x'", False),
        ("error: true", False),
        ("error: false", True),
    ],
)
@pytest.mark.parametrize("result", [{"structuredContent": TASKS}, {"content": text(json.dumps(TASKS))}])
def test_expectations(lzcres_test, expect, passes, result):
    code, printed = lzcres_test(f"- {{call: add_todo, expect: {{{expect}}}}}", handlers=returning(**result))
    assert code == (0 if passes else 1), printed


def test_saved_values_keep_their_type_and_one_session_serves_each_user(lzcres_test):
    seen = []

    def answer(call):
        seen.append((call.rpc, call.headers["X-HC-USER-TICKET"], call.params.get("arguments")))
        return {"content": [], "structuredContent": TASKS} if call.rpc == "tools/call" else usual(call)

    steps = """
- {call: add_todo, save: {id: tasks.-1.id, first: "tasks[0]"}}
- {call: add_todo, as: guest, args: {a: "${id}", b: "#${id} $${id}", c: ["${first}"], d: 2026-01-02}}
- {call: add_todo, args: {e: 9007199254740993}}"""
    assert lzcres_test(steps, handlers={"tools/call": answer, "initialize": answer})[0] == 0
    assert [ticket for rpc, ticket, _ in seen if rpc == "initialize"] == [TICKET, GUEST]
    assert [call[1:] for call in seen if call[0] == "tools/call"] == [
        (TICKET, {}),
        (GUEST, {"a": 2, "b": "#2 ${id}", "c": TASKS["tasks"][:1], "d": "2026-01-02"}),
        (TICKET, {"e": 9007199254740993}),
    ]


def test_after_a_failure_only_cleanup_steps_run(lzcres_test):
    seen = []
    steps = """
- {call: add_todo, args: {n: 1}, save: {x: missing}}
- {call: add_todo, args: {n: 2}}
- {call: add_todo, args: {n: "${x}"}, always: true}
- {call: add_todo, args: {n: 4}, always: true}"""
    handlers = {"tools/call": lambda call: seen.append(call.params["arguments"]["n"]) or {"content": []}}
    code, printed = lzcres_test(steps, handlers=handlers)
    assert (
        (code, seen) == (1, [1, 4]) and f"{FILE}:3:" in printed and "a value to save at `missing`" in printed
    )


@pytest.mark.parametrize(
    ("step", "answer", "passes"),
    [
        ("call: add_todo", lambda call: {"content": text("no"), "isError": True}, True),
        ("call: add_todo", lambda call: call.reply(error={"code": -32602, "message": "no"}), True),
        ("call: add_todo", lambda call: call.send(403, "no"), True),
        ("call: add_todo", lambda call: call.send(502), False),
        ("call: add_todo", lambda call: call.send(500), False),
        ("call: add_todo", lambda call: call.hang_up(), False),
        ("call: add_tood", lambda call: {"content": text("no"), "isError": True}, False),
        ("call: add_todo, args: {titel: a}", lambda call: {"content": text("no"), "isError": True}, False),
    ],
)
def test_what_counts_as_an_expected_error(lzcres_test, step, answer, passes):
    code, printed = lzcres_test(f"- {{{step}, expect: {{error: true}}}}", handlers={"tools/call": answer})
    assert code == (0 if passes else 1), printed


def test_a_result_that_agents_reject_fails_the_step(lzcres_test):
    code, printed = lzcres_test("- call: add_todo", handlers=returning(content=[{"type": "text", "text": 1}]))
    assert code == 1 and "content.0" in printed


def test_a_dead_provider_fails_every_kind_of_step(demo):
    write(demo, {FILE: "steps:\n  - {call: a, expect: {error: true, not_contains: x}}\n"})
    done = run("test", "--update", "--gateway", f"127.0.0.1:{free_port()}", "--format", "json", cwd=demo)
    assert [test["cause"] for test in json.loads(done.stdout)["tests"]] == ["unreachable"] * 2
    assert done.returncode == 1 and not (demo / SNAPSHOT).exists()


@pytest.mark.parametrize(
    ("steps", "line", "words"),
    [
        ("- call: a\n  expcet: {error: true}", 3, "Did you mean `expect`?"),
        ("- call: a\n  expect:\n    zzz: 1", 4, "Allowed keys"),
        ("- call: a\n  expect:\n  contains: x", 3, "`expect` is empty"),
        ("- call: a\n  expect: {result: {}}", 3, "`result` is empty"),
        ("- call: a\n  expect: {contains: ['']}", 3, "`contains` is empty"),
        ("- call: a\n  expect: {error: 'true'}", 3, "true or false"),
        ("- call: a\n  expect: {matches: '('}", 3, "Invalid regular expression"),
        ("- call: a\n  expect: {matches: 'Milk|'}", 3, "checks nothing"),
        ("- call: a\n  expect: {matches: '^.*$'}", 3, "checks nothing"),
        ("- call: a\n  expect: {result: '${any}'}", 3, "checks nothing"),
        ("- call: a\n  expect: {not_contains: []}", 3, "is empty"),
        ("- call: a\n---\nsteps: [{call: b}]", 3, "document"),
        ("- call: a\n  as: gest", 3, "guest"),
        ("- call: a\n- expect: {error: true}", 3, "either `call` or `ask`"),
        ("- call: a\n  args: {b: '${task}'}\n  save: {task: id}", 3, "No earlier step saves `task`"),
        ("- call: a\n  expect: {error: true}\n  expect: {error: false}", 4, "Duplicate key"),
        ("- call: a\n  user: 7", 3, "only be used with `ask`"),
        ("- call：a", 2, "colon"),
        ("", 1, "`steps` is empty"),
    ],
)
def test_an_invalid_scenario_is_reported_by_test_and_validate(lzcres_test, capsys, steps, line, words):
    code, printed = lzcres_test(steps)
    assert code == 1 and f"{FILE}:{line}:" in printed and words in printed, printed
    assert main.run(["validate"]) == 1 and f"{FILE}:{line}:" in capsys.readouterr().out


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_scenario_saved_on_windows(lzcres_test, encoding):
    saved = "steps:\r\n  - call: add_todo\r\n    expect: {contains: 买一瓶牛奶}\r\n".encode(encoding)
    assert lzcres_test(saved, handlers=returning(content=text("买一瓶牛奶")))[0] == 0


def test_a_scenario_that_cannot_be_decoded_does_not_pass(lzcres_test):
    saved = "steps:\n  - call: add_todo\n    expect: {not_contains: 买一瓶牛奶}\n".encode("gbk")
    code, printed = lzcres_test(saved, handlers=returning(content=text("买一瓶牛奶")))
    assert code == 1 and f"{FILE}:3:" in printed and "not UTF-8" in printed


def test_usage_errors(lzcres_test, monkeypatch):
    code, printed = lzcres_test(None)
    assert code == 2 and "--update" in printed
    assert lzcres_test(None, "missing.yml")[0] == 2
    for ticket, words in (("", "is not set"), (TICKET, "the same ticket")):
        monkeypatch.setenv("LZCRES_GUEST_TICKET", ticket)
        code, printed = lzcres_test("- {call: add_todo, as: guest}")
        assert code == 2 and words in printed


@pytest.mark.parametrize("form", ["text", "json", "junit", "github"])
def test_a_servers_text_stays_text_and_tickets_are_masked(lzcres_test, form):
    handlers = returning(content=text(f"\x1b[2J</a>&\n::error::x {TICKET} {GUEST}"), isError=True)
    code, printed = lzcres_test("- {call: add_todo, as: guest}", "--format", form, handlers=handlers)
    assert code == 1 and "\x1b" not in printed and "\n::error::x" not in printed and "no error" in printed
    if form == "junit":
        assert ElementTree.fromstring(printed).find("testsuite/testcase[@line='2']/failure") is not None
    if form == "github":
        assert printed.startswith(f"::error file={FILE},line=2,")


def test_the_snapshot_follows_a_release(lzcres_test, demo):
    def listing(*tools):
        return {"tools/list": lambda call: {"tools": list(tools)}}

    old, new = a_tool(description=f"添加 {TICKET}"), a_tool("create_todo")
    assert lzcres_test(None, "--update", handlers=listing(old))[0] == 0
    assert "添加 ***" in (demo / SNAPSHOT).read_text("utf-8")
    assert lzcres_test(None, handlers=listing(old, new))[0] == 0
    code, printed = lzcres_test(None, "--format", "json", handlers=listing(new))
    assert code == 1
    assert [(c["tool"], c["breaking"]) for c in json.loads(printed)["changes"]] == [
        ("add_todo", True),
        ("create_todo", False),
    ]
    assert 'failures="1"' in lzcres_test(None, "--format", "junit", handlers=listing(new))[1]
    write(demo, {SNAPSHOT: (demo / SNAPSHOT).read_bytes().replace(b"\n", b"\r\n")})
    assert lzcres_test(None, "--update", handlers=listing(new))[0] == 0
    assert b"\r\n" in (demo / SNAPSHOT).read_bytes()
    assert json.loads((demo / SNAPSHOT).read_bytes())["removed"]["tools"] == ["add_todo"]
    os.rename(demo / "resources/mcp-providers/default", demo / "resources/mcp-providers/other")
    code, printed = lzcres_test(None, handlers=listing(new))
    assert code == 1 and "`create_todo` was removed" in printed


@pytest.mark.parametrize(
    "content", ["<<<<<<< HEAD\n", "[]", '{"version": 1, "tools": [1]}', '{"version": 2}']
)
def test_a_damaged_snapshot_is_not_overwritten(lzcres_test, demo, content):
    write(demo, {SNAPSHOT: content})
    code, printed = lzcres_test(None, "--update")
    assert code == 2 and SNAPSHOT in printed and (demo / SNAPSHOT).read_text() == content


@pytest.mark.parametrize(
    ("status", "reply", "expect", "passes"),
    [
        (201, {"text": "Milk", "error": None}, "contains: Milk", True),
        (200, {"data": {"text": "Milk"}}, "not_contains: Milk", False),
        (200, {"text": "", "error": {"code": "x", "message": "No credit"}}, "error: true", True),
        (200, {"text": "", "error": {"code": "late"}, "timedOut": True}, "error: true", False),
        (401, {"message": f"wrong token {GUEST}"}, "error: true", False),
    ],
)
def test_an_ask_step(lzcres_test, monkeypatch, status, reply, expect, passes):
    seen = []

    async def gateway(scope, receive, send):
        request = Request(scope, receive)
        seen.append((request.url.path, request.headers["x-channel-service-token"], await request.json()))
        await JSONResponse(reply, status)(scope, receive, send)

    with serve(gateway, lifespan="off") as server:
        monkeypatch.setenv("LZCRES_99AGENT_URL", server.url("/"))
        monkeypatch.setenv("CHANNEL_SERVICE_TOKEN", GUEST)
        code, printed = lzcres_test(f"- {{ask: 我的待办, user: 7, expect: {{{expect}}}}}")
    assert code == (0 if passes else 1), printed
    body = {"channel": "lzcres", "userId": 7, "text": "我的待办", "timeoutMs": 60000}
    assert seen == [("/api/channel-gateway/inbound", GUEST, body)]


def test_tools_past_the_budget_are_found_by_name(demo, tmp_path_factory, monkeypatch, capsys):
    def lzcres(numbers, *commands):
        tools = "".join(f"- {{name: get_{n}, method: GET, path: /{n}, description: Get.}}\n" for n in numbers)
        with served(tmp_path_factory.mktemp("api"), f"version: 1\napi: {api.url}\ntools:\n{tools}") as server:
            flags = ["--url", server.url, "-H", "X-HC-User-ID: owner", "-H", "X-HC-User-Role: ADMIN"]
            return [(main.run([*command, *flags]), capsys.readouterr().out) for command in commands]

    monkeypatch.chdir(demo)
    with Api() as api:
        lzcres([0, 1], ["test", "--update"])
        write(demo, {FILE: "steps: [{call: get_7}, {call: gte_7, expect: {error: true}}]\n"})
        (_code, tested), called = lzcres(range(1, 60), ["test", "--format", "json"], ["call", "get_50"])
    report = json.loads(tested)
    assert [change["tool"] for change in report["changes"] if change["breaking"]] == ["get_0"]
    assert "has no tool `gte_7`" in report["tests"][0]["message"]
    assert called[0] == 0 and "/50" in called[1]


def test_misspelled_keys_and_variables_have_an_unsafe_fix(demo):
    steps = 'steps:\n  - {call: a, save: {task: id}}\n  - {call: b, expect: {contains: "${task}"}}\n'
    for right, wrong in (("contains", "contians"), ("${task}", "${taks}")):
        write(demo, {FILE: steps.replace(right, wrong)})
        main.run(["validate", str(demo), "--fix", "--unsafe-fixes"])
        assert (demo / FILE).read_text() == steps
