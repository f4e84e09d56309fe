"""`ask` steps and trigger lists, with the server template under `dev` and a scripted model."""

import json
import shutil
import time
from xml.etree import ElementTree

import pytest

from support.emulator import start_dev
from support.linting import check
from support.project import run, write
from support.scenarios import FILE
from support.scripted_model import calls, reads, scripted_model
from support.servers import free_port

SKILL = reads("todo-assistant")
TRIGGERS = "tests/skills/meeting-notes.json"
QUERIES = [{"query": "整理会议记录", "should_trigger": True}, {"query": "Weather?", "should_trigger": False}]


def add(title):
    return "mcp__demo__add_task", {"title": title}


@pytest.fixture(scope="module")
def todo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("todo")
    run("init", folder, "--template", "server")
    shutil.rmtree(folder / "tests")
    with start_dev("--run", "python app/server.py", cwd=folder) as dev:
        env = {
            "LZCRES_GATEWAY": dev.gateway,
            "LZCRES_TICKET": dev.ticket,
            "LZCRES_GUEST_TICKET": dev.guest_ticket,
        }

        def test(steps, turns, *flags):
            write(folder, {FILE: f"steps:\n{steps}\n"})
            with scripted_model(*turns) as model:
                done = run("test", *flags, cwd=folder, env=env | (model.env if turns else {}))
            return done.returncode, done.stdout + done.stderr

        yield test


MILK = """
- ask: Put milk on my list.
  runs: 3
  must_pass: 2
  expect:
    skill: todo-assistant
    calls: [{tool: add_task, args: {title: Milk}}]
    not_calls: [delete_task]
    max_calls: 3
    contains: milk
- call: list_tasks
  expect: {contains: Milk, not_contains: Beer}
"""
GOOD = [SKILL, calls(add("Milk")), "I added milk."]


def test_enough_runs_pass_and_an_unexpected_write_does_not_run(todo):
    code, text = todo(MILK, [*GOOD, calls(add("Beer")), "No.", *GOOD], "--format", "json")
    assert code == 0, text
    assert json.loads(text)["tests"][0]["asks"] == [
        {"line": 3, "runs": 3, "passed": 2, "calls": 1, "tokens": 267}
    ]


@pytest.mark.parametrize("form", ["text", "json", "junit", "github"])
def test_a_failure_shows_what_the_model_did(todo, form):
    code, text = todo(MILK, [SKILL, calls(add("Beer")), "Cheers."], "--format", form)
    assert code == 1
    for words in (
        "0 of 3 runs passed",
        "skill todo-assistant",
        "call add_task",
        "Beer",
        "(declined)",
        "Cheers.",
    ):
        assert words in text


@pytest.mark.parametrize(
    ("expect", "turns", "words"),
    [
        ("skill: todo-assistant", ["Hi"], "`todo-assistant` is read"),
        ("skill: false", [SKILL, "Hi"], "no skill is read"),
        ("skill: todo", ["Hi"], "no skill `todo`"),
        ("not_calls: [delete_task]", [calls(("mcp__demo__delete_task", {"id": 1})), "Hi"], "no call of"),
        ("not_calls: [delete_tsak]", ["Hi"], "no tool named `delete_tsak`"),
        ("max_calls: 0", [calls(("mcp__demo__list_tasks", {})), "Hi"], "at most 0"),
        ("calls: [{tool: list_tasks}]", [calls(("list_tasks", {})), "Hi"], "in this order"),
        (
            "calls: [{tool: list_tasks}, {tool: add_task}]",
            [calls(add("A"), ("mcp__demo__list_tasks", {})), "Hi"],
            "in this order",
        ),
        ("contains: milk", ["<think>milk</think>Hi"], "a result with `milk`"),
        ("not_contains: x", [SKILL], "12 rounds"),
    ],
)
def test_each_expectation_can_fail(todo, expect, turns, words):
    code, text = todo(f"- ask: Hello\n  expect: {{{expect}}}", turns)
    assert code == 1 and words in text


def test_an_entry_permits_one_write_and_the_guest_has_its_own_list(todo):
    steps = """
- {ask: Hi, as: guest, expect: {calls: [{tool: add_task}]}}
- {call: list_tasks, as: guest, expect: {contains: Tea, not_contains: Rum}}
- {call: list_tasks, expect: {not_contains: Tea}}
"""
    code, text = todo(steps, [calls(add("Tea"), add("Rum")), "Done."])
    assert code == 0, text


def test_without_skills_the_other_expectations_stay(todo):
    steps = "- {ask: Hi, expect: {skill: todo-assistant, contains: bare}}"
    turn = lambda request: "skills" if "<skill>" in request["messages"][0]["content"] else "bare"  # noqa: E731
    assert todo(steps, [turn], "--without-skills")[0] == 0


def test_with_no_model(todo):
    steps = "- call: list_tasks\n" + MILK.replace("Milk", "Oats")
    code, text = todo(steps, [])
    assert code == 2 and "LZCRES_MODEL_URL" in text and "--skip-ask" in text
    code, text = todo(steps, [], "--skip-ask")
    assert code == 0 and "2 steps were skipped." in text
    # This model could not have changed anything, so the next step does not depend on it.
    assert todo("- ask: Hi\n- {call: list_tasks, expect: {contains: Oats}}", [], "--skip-ask")[0] == 1


def test_a_timeout_is_no_miss(todo):
    code, text = todo(MILK, [lambda _request: time.sleep(3) or "Late."], "--timeout", "1.5")
    assert code == 2 and "did not reply" in text


@pytest.fixture
def skills(tmp_path):
    run("init", tmp_path, "--template", "skills")
    return write(tmp_path, {TRIGGERS: json.dumps(QUERIES, indent=1)})


def triggered(folder, turns, *flags):
    with scripted_model(*turns) as model:
        return run("test", "--gateway", f"127.0.0.1:{free_port()}", *flags, cwd=folder, env=model.env)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_most_runs_decide_a_trigger(skills, encoding):
    write(
        skills,
        {
            TRIGGERS: json.dumps(QUERIES, indent="\t", ensure_ascii=False)
            .replace("\n", "\r\n")
            .encode(encoding)
        },
    )
    hit = [reads("meeting-notes"), "Done."]
    done = triggered(skills, [*hit, "No.", *hit, "No.", *hit, "No."], "--format", "json")
    asks = json.loads(done.stdout)["tests"][0]["asks"]
    assert (done.returncode, [(each["line"], each["passed"]) for each in asks]) == (0, [(3, 2), (7, 2)])


def test_a_missed_trigger_is_shown(skills):
    done = triggered(skills, ["I know already."], TRIGGERS)
    assert done.returncode == 1 and f"{TRIGGERS}:3" in done.stdout
    assert "did not trigger the skill in 3 of 3" in done.stdout and "I know already." in done.stdout
    assert triggered(skills, ["No."], "tests").returncode == 1


def test_a_named_trigger_list_runs_from_any_folder_with_no_provider(tmp_path):
    run("init", tmp_path, "--template", "server")
    queries = json.dumps(QUERIES[1:])
    write(tmp_path, {"evals/todo-assistant.json": queries, "evals/queries.json": queries})
    done = triggered(tmp_path, ["No."], "evals/todo-assistant.json")
    assert (done.returncode, "1 passed, 0 failed" in done.stdout) == (0, True)
    done = triggered(tmp_path, ["No."], "evals/queries.json")
    assert (done.returncode, "after its skill. Available: " in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("paths", "compares"),
    [("tests/skills", False), ("tests", True), ("tests/skills tests/mcp/default.tools.json", True)],
)
def test_the_snapshot_is_left_out_only_beside_nothing_but_trigger_lists(tmp_path, paths, compares):
    run("init", tmp_path, "--template", "server")
    (tmp_path / "tests/mcp/tasks.yml").unlink()
    write(tmp_path, {"tests/skills/todo-assistant.json": json.dumps(QUERIES[1:])})
    done = triggered(tmp_path, ["No."], *paths.split())  # no provider runs, so a comparison fails
    assert (done.returncode, "default.tools.json" in done.stdout) == (int(compares), compares)


def test_skipped_triggers_are_not_passes(skills):
    assert "0 passed, 0 failed. 2 steps were skipped." in run("test", "--skip-ask", cwd=skills).stdout
    suite = ElementTree.fromstring(run("test", "--skip-ask", "--format", "junit", cwd=skills).stdout)[0]
    assert suite.get("skipped") == "1"


@pytest.mark.parametrize(
    "files",
    [
        {TRIGGERS: '[{"query": "a", "should_trigger": "yes"}]'},
        {TRIGGERS: '[{"query": "a", "should_trigger": true},]'},
        {TRIGGERS: '{"query": "a", "should_trigger": true}'},
        {FILE: "steps: [{ask: a, runs: 2, must_pass: 3}]"},
        {FILE: "steps: [{ask: a, runs: 0}]"},
        {FILE: "steps: [{ask: a, user: 7, expect: {skill: a}}]"},
        {FILE: "steps: [{call: a, expect: {max_calls: 1}}]"},
        {FILE: "steps: [{ask: a, expect: {calls: [add_task]}}]"},
        {FILE: "steps: [{ask: a, expect: {calls: [{tool: a, arg: {}}]}}]"},
        {FILE: "steps: [{ask: a, expect: {error: true}}]"},
    ],
)
def test_validate_finds_what_cannot_run(skills, files):
    assert check(skills) == []
    assert [each.severity for each in check(write(skills, files))] == ["error"]


def test_build_points_out_tests_inside_a_skill(skills):
    write(skills, {"resources/skills/meeting-notes/evals/evals.json": "[]"})
    done = run("build", cwd=skills)
    assert done.returncode == 0 and "skill-tests-packed" in done.stdout
