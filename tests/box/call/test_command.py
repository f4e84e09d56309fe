"""The command line of `call`: the optional package, `--describe`, `--caller` and warnings."""

import json

import pytest

from lzcres_cli.box.call.arguments import read_caller, split_package
from lzcres_cli.cli.render.call import render_tool
from lzcres_cli.core.errors import UsageError
from lzcres_cli.mcp.protocol.caller import verify_caller
from support.mock_mcp import a_tool, listing, mock
from support.project import HOST, PACKAGE, run, write
from support.servers import TICKET

NULLS = {"tools/call": lambda c: {"content": [{"type": "text", "text": "two notes", "annotations": None}]}}


@pytest.mark.parametrize(
    ("line", "own", "url", "expected"),
    [
        ("a.b add x=1", None, False, ("a.b", "add", ["x=1"])),
        ("a.b add x=1", "c.d", False, ("a.b", "add", ["x=1"])),
        ("notes search", "c.d", True, ("notes", "search", [])),
        ("a.b x=1", None, False, ("a.b", "x=1", [])),
        ("search", "c.d", False, (None, "search", [])),
        ("todo.list x=1 y=2", "c.d", False, (None, "todo.list", ["x=1", "y=2"])),
        ("add_task Milk", "c.d", False, (None, "add_task", ["Milk"])),
        ("add x=1", None, True, (None, "add", ["x=1"])),
    ],
)
def test_the_package_is_optional(line, own, url, expected):
    assert split_package(line.split(), own, url) == expected


@pytest.mark.parametrize(("line", "own"), [("c.d", "c.d"), ("add", None), ("add_task x=1", None)])
def test_a_missing_package_or_tool(line, own):
    with pytest.raises(UsageError, match="package id and a tool"):
        split_package(line.split(), own, False)


def test_the_package_comes_from_the_project(demo):
    with mock() as server:
        done = run("call", "add_todo", "title=Milk", "--gateway", server.address, cwd=demo)
    assert json.loads(done.stdout) == {"title": "Milk"}
    assert {headers["Host"] for *_, headers in server.seen} == {HOST}


def test_describe_does_not_call():
    with mock() as server:
        done = run("call", "add_todo", "--describe", "--url", server.url(), "--format", "json")
    assert json.loads(done.stdout)["definition"] == a_tool()
    assert "tools/call" not in [rpc for _, _, rpc, _ in server.seen]


def test_arguments_are_described():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
    properties = {
        "title": {"type": "string", "description": "What to do.\nKeep it \x1b[2Jshort."},
        "level": {"anyOf": [{"type": "string", "enum": ["低", "high"]}, {"type": "null"}], "default": None},
        "tags": {"type": "array", "items": {"type": ["string", "integer"]}},
        "chain": {"$ref": "#/$defs/Node"},
        "other": True,
    }
    schema = {"type": "object", "properties": properties, "required": ["title"], "$defs": {"Node": node}}
    assert render_tool(a_tool(inputSchema=schema)).splitlines() == [
        "add_todo",
        "  Add a todo.",
        "",
        "Arguments:",
        "  title: string (required)",
        "      What to do.",
        "      Keep it \\x1b[2Jshort.",
        '  level: "低" | "high" | null (default: null)',
        "  tags: (string | integer)[] (optional)",
        "  chain: {next?: {next?: object}} (optional)",
        "  other: any (optional)",
    ]


def test_the_caller_is_signed_and_the_secret_is_not_sent():
    with mock() as server:
        arguments = ["add_todo", "--caller", "user:7", "--url", server.url()]
        assert run("call", *arguments, env={"LZCRES_IDENTITY_SECRET": "s3cret"}).returncode == 0
    caller = verify_caller(server.posted[-1][1]["params"]["_meta"], "s3cret")
    assert (caller.kind, caller.id) == ("user", "7") and "s3cret" not in str(server.posted)


@pytest.mark.parametrize("text", ["7", "user:", "admin:7", ""])
def test_an_invalid_caller(text):
    with pytest.raises(UsageError, match="KIND:ID"):
        read_caller(text)


def test_a_result_that_some_clients_reject_is_printed_with_a_warning(tmp_path):
    with mock(NULLS) as server:
        arguments = ["call", PACKAGE, "add_todo", "--url", server.url()]
        done = run(*arguments, cwd=tmp_path)
        ignored = run(*arguments, cwd=write(tmp_path, {".lzcres.yml": "ignore: [reply-invalid]\n"}))
    assert (done.returncode, done.stdout) == (0, "two notes\n")
    assert "`content.0.annotations`" in done.stderr and "TypeScript" in done.stderr
    assert ignored.stderr == ""


@pytest.mark.parametrize("content", [[{"type": "text", "text": f"Saved {TICKET}"}], f"Saved {TICKET}"])
def test_an_invalid_result_is_still_shown(content):
    handlers = listing(a_tool(outputSchema={"type": "object"})) | {
        "tools/call": lambda c: {"content": content}
    }
    with mock(handlers) as server:
        done = run("call", "add_todo", "--url", server.url(), "--ticket", TICKET)
    assert done.returncode == 1 and "Saved ***" in done.stdout and "result is invalid" in done.stderr
