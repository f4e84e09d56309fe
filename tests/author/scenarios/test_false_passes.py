"""A step passes only on the tool's own, whole answer, and no file is skipped in silence."""

import json
from xml.etree import ElementTree

import pytest

from lzcres_cli.cli import main
from support.mock_mcp import HELLO, JSON, a_tool, listing, usual
from support.project import write
from support.scenarios import FILE, GUEST, SNAPSHOT, returning, text

STEPS = "steps:\n  - call: add_todo\n    expect: {contains: never}\n"
CUT = "[The result was truncated because it is too long. Ask for less, with a filter or a smaller page.]"
TRUNCATED = [
    {"content": text('{"a": "Tea"}') + text("HTTP 206 Partial Content\nContent-Range: items 0-0/900")},
    {"content": text('{"a": "Tea", "b": []}'), "_meta": {"lzcres/truncated": True}},
    {"content": text(f'{{"a": "Tea", "b\n\n{CUT}')},
    {"content": text('{"a": "Tea", "b') + text("[结果过长，已被截断。请加上筛选条件或减小分页大小。]")},
]


def expecting(expect, step="call: add_todo"):
    return f"- {{{step}, expect: {{{expect}}}}}"


def failing(words, **more):
    return returning(content=text(words), isError=True, **more)


@pytest.mark.parametrize("result", TRUNCATED)
@pytest.mark.parametrize(
    "expect", ["not_contains: Milk", "matches: '^(?!.*Milk)'", "matches: '^[^M]*$'", "result: {b: []}"]
)
def test_a_truncated_result_cannot_show_that_something_is_absent(lzcres_test, result, expect):
    code, printed = lzcres_test(expecting(expect), handlers=returning(**result))
    assert code == 1 and "not checked" in printed


@pytest.mark.parametrize("result", TRUNCATED)
def test_a_truncated_result_can_show_that_something_is_there(lzcres_test, result):
    assert lzcres_test(expecting("contains: Tea, matches: T.a"), handlers=returning(**result))[0] == 0


def test_the_last_item_of_a_truncated_list_is_unknown(lzcres_test):
    handlers = returning(structuredContent={"ids": [1, 2]}, _meta={"lzcres/truncated": True})
    assert lzcres_test("- {call: add_todo, save: {id: ids.0}}", handlers=handlers)[0] == 0
    assert lzcres_test("- {call: add_todo, save: {id: ids.-1}}", handlers=handlers)[0] == 1


@pytest.mark.parametrize(
    "result",
    [
        {"content": text("{}\n" * 1500 + json.dumps({"a": "牛奶"}))},
        {"content": text(json.dumps({"a": "牛奶"}, indent=1)) * 2},
        {"content": text(json.dumps({"body": json.dumps({"a": "牛奶"})}))},
        {"content": [{"type": "resource_link", "uri": "notes://1", "name": "牛奶"}]},
        {"content": [{"type": "resource", "resource": {"uri": "notes://1", "blob": "54mb5aW2"}}]},
    ],
)
def test_text_is_not_absent_because_of_its_form(lzcres_test, result):
    assert lzcres_test(expecting("not_contains: 牛奶"), handlers=returning(**result))[0] == 1


@pytest.mark.parametrize(("pattern", "passes"), [("^(?!.*Milk)", 0), ("^(?!.*Egg)", 1), ("^[A-Za-z]*$", 1)])
def test_a_negative_pattern_holds_for_the_whole_result(lzcres_test, pattern, passes):
    handlers = returning(structuredContent={"tasks": ["Milk", "Tea"]})
    assert lzcres_test(expecting(f"matches: '{pattern}'"), handlers=handlers)[0] == 1 - passes


@pytest.mark.parametrize("key", ["contains", "matches"])
def test_an_empty_saved_value_checks_nothing(lzcres_test, key):
    steps = "- {call: add_todo, save: {x: a}}\n" + expecting(f"{key}: '${{x}}'")
    code, printed = lzcres_test(steps, handlers=returning(structuredContent={"a": ""}))
    assert code == 1 and "checks nothing" in printed


@pytest.mark.parametrize("as_text", [True, False])
@pytest.mark.parametrize(
    ("sent", "wanted", "passes"),
    [
        ("1.000000000000000001", "1.000000000000000001", True),
        ("1.000000000000000001", "1.0", False),
        ("1.0", "1.000000000000000001", False),
        ("19.90", "19.9", True),
        ("2.0", "2", True),
        ("9007199254740993.0", "9007199254740992", False),
        ("9007199254740993", "9007199254740993", True),
    ],
)
def test_numbers_are_compared_by_their_digits(lzcres_test, as_text, sent, wanted, passes):
    value = f'{{"n": {sent}}}'
    result = (
        json.dumps({"content": text(value)})
        if as_text
        else f'{{"content": [], "structuredContent": {value}}}'
    )

    def answer(call):
        call.send(200, call.envelope(result="RESULT").replace('"RESULT"', result), JSON)

    code, printed = lzcres_test(expecting(f"result: {{n: {wanted}}}"), handlers={"tools/call": answer})
    assert code == (0 if passes else 1), printed
    assert passes or (f"expected: result.n = {wanted}\n" in printed and f"got: {sent}\n" in printed)


@pytest.mark.parametrize(
    "words",
    [
        "Cannot connect to the API at web:80: All connection attempts failed.",
        "无法连接 web:80 上的 API：被拒绝。",
        "The API at web:80 did not finish responding within 60 s.",
        "HTTP 401 Unauthorized\nThe app rejected the credentials.",
        "HTTP 500 Oops",
        "Error executing tool add_todo",
        "connect ECONNREFUSED 127.0.0.1:5432",
    ],
)
def test_an_error_that_looks_like_an_outage_counts_only_if_the_step_names_it(lzcres_test, words):
    code, printed = lzcres_test(expecting("error: true, not_contains: Milk"), handlers=failing(words))
    assert code == 1 and "the tool's own error" in printed
    assert lzcres_test(expecting(f"error: true, contains: '{words[:8]}'"), handlers=failing(words))[0] == 0


@pytest.mark.parametrize(
    "words",
    ["HTTP 404 Not Found", "HTTP 403 Forbidden", "Error executing tool add_todo: Task 500 not found."],
)
def test_the_tools_own_error_counts(lzcres_test, words):
    assert lzcres_test(expecting("error: true"), handlers=failing(words))[0] == 0


def test_an_outage_that_a_sidecar_reports_never_counts(lzcres_test):
    step = expecting("error: true, contains: 'no'")
    assert lzcres_test(step, handlers=failing("no", _meta={"lzcres/unreachable": True}))[0] == 1
    sidecar = {
        "initialize": lambda call: HELLO | {"capabilities": {"experimental": {"lzcres/health": {}}}},
        "lzcres/health": lambda call: {"problems": [{"message": "The token is not set."}]},
    }
    code, printed = lzcres_test(step, handlers=sidecar | failing("HTTP 403 no"))
    assert code == 1 and "The token is not set." in printed


@pytest.mark.parametrize("code", [-32601, -32603])
def test_a_protocol_error_is_not_the_tools(lzcres_test, code):
    handlers = {"tools/call": lambda call: call.reject(code, "no")}
    assert lzcres_test(expecting("error: true"), handlers=handlers)[0] == 1


def test_a_rejected_guest_counts_only_if_the_owner_is_admitted(lzcres_test):
    def owner_only(call):
        return call.send(403, "no") if call.headers["X-HC-USER-TICKET"] == GUEST else usual(call)

    step = expecting("error: true", "call: add_todo, as: guest")
    nobody = {"*": lambda call: call.send(403, "no")}
    assert lzcres_test(step, handlers={"*": owner_only})[0] == 0
    assert lzcres_test(step.replace("add_todo", "gone"), handlers={"*": owner_only})[0] == 1
    assert lzcres_test(step, handlers=nobody)[0] == 1
    assert lzcres_test(expecting("error: true"), handlers=nobody)[0] == 1


def test_the_error_for_a_renamed_argument_does_not_count(lzcres_test):
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
    handlers = listing(a_tool(inputSchema=schema)) | failing("`id` is required")
    code, printed = lzcres_test(
        expecting("error: true", "call: add_todo, args: {task: 1}"), handlers=handlers
    )
    assert code == 1 and "no argument `task`" in printed
    assert lzcres_test(expecting("error: true"), handlers=handlers)[0] == 0


@pytest.mark.parametrize("form", ["text", "json", "junit", "github"])
def test_a_result_that_was_not_checked_is_reported(lzcres_test, form):
    schema = {"type": "object", "properties": {"a": {"$ref": "#/$defs/Gone"}}}
    handlers = listing(a_tool(outputSchema=schema)) | returning(structuredContent={"a": 1})
    code, printed = lzcres_test("- call: add_todo", "--format", form, handlers=handlers)
    assert code == 0 and "The result was not checked" in printed


def test_scenarios_in_folders_run_and_test_data_does_not(lzcres_test, demo, capsys):
    write(demo, {"tests/mcp/sub/deep/b.yaml": STEPS, "tests/mcp/data/compose.yml": "services: {}\n"})
    for paths in ([], ["tests/mcp"], ["tests/mcp/sub/"]):
        code, printed = lzcres_test(None, *paths, "--format", "json")
        report = json.loads(printed)
        assert (code, report["findings"]) == (1, [])
        assert [test["path"] for test in report["tests"]] == ["tests/mcp/sub/deep/b.yaml"]
    assert main.run(["validate", "--strict"]) == 0
    write(demo, {"tests/mcp/sub/c.yml": STEPS.replace("steps", "step")})
    assert main.run(["validate"]) == 1 and "tests/mcp/sub/c.yml:1:" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("path", "content", "severity"),
    [
        ("tests/mcp/b.yml.txt", STEPS, "warning"),
        ("tests/mcp/sub/b", STEPS, "warning"),
        ("tests/mcp/.b.yml", STEPS, "warning"),
        ("tests/mcp/b.json", json.dumps({"steps": [{"call": "a"}]}, indent=2), "warning"),
        ("tests/mcp/sub/default.tools.json", "{}", "warning"),
        ("tests/b.yml", STEPS, "note"),
        ("test/mcp/b.yml", STEPS, "note"),
        ("tests/mcp/a.yml.bak", STEPS, None),
        ("tests/mcp/README.md", STEPS, None),
        ("tests/pipeline.yml", "steps:\n  - script: make\n", None),
    ],
)
def test_a_file_that_would_be_skipped_is_reported(lzcres_test, demo, capsys, path, content, severity):
    write(demo, {path: content})
    tested = json.loads(lzcres_test("- call: add_todo", "--format", "json")[1])
    main.run(["validate", "--format", "json"])
    for report in (tested, json.loads(capsys.readouterr().out)):
        found = [(f["path"], f["severity"]) for f in report["findings"] if f["rule"] == "scenario-skipped"]
        assert found == ([(path, severity)] if severity else [])


def test_nothing_to_test_names_the_skipped_file(lzcres_test, demo):
    write(demo, {"tests/mcp/b.yml.txt": STEPS})
    code, printed = lzcres_test(None)
    assert code == 2 and "tests/mcp/b.yml.txt" in printed


def test_a_path_that_runs_nothing_is_not_a_pass(lzcres_test, demo):
    lzcres_test(None, "--update")
    assert lzcres_test(None, "resources/skills")[0] == 2
    write(demo, {FILE: "provider: other\n" + STEPS})
    printed = lzcres_test(None, FILE, "--provider", "default", "--format", "junit")[1]
    assert ElementTree.fromstring(printed).find(f"testsuite/testcase[@name='{FILE}']/skipped") is not None


def test_a_provider_without_a_snapshot_is_reported(lzcres_test, demo):
    lzcres_test(None, "--update")
    write(demo, {"resources/mcp-providers/other/mcp.yml": "endpoint: /other\n"})
    code, printed = lzcres_test(None)
    assert code == 0 and f"ok {SNAPSHOT}" in printed and "other.tools.json: warning[not-checked]" in printed
