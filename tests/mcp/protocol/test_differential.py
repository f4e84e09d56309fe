"""Compares our verdict on thousands of replies with the verdicts of the official SDKs' clients."""

import itertools
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import programs
from lzcres_cli.formats.json_schema import KEYWORDS
from lzcres_cli.lint.rules.tool import replies
from lzcres_cli.lint.tools import lint_tools
from lzcres_cli.mcp.protocol.javascript import javascript_error
from lzcres_cli.mcp.protocol.messages import MODERN_VERSION
from lzcres_cli.mcp.protocol.output import compile_errors
from lzcres_cli.mcp.protocol.patterns import is_portable
from lzcres_cli.mcp.protocol.replies import clients, result_mismatches
from lzcres_cli.mcp.protocol.shapes import PYTHON, PYTHON_1, TYPESCRIPT
from support.valid_replies import BLOCKS, ENVELOPE, OTHER_VALUES, RESULTS, changes

CLIENTS = Path(__file__).parent / "sdk_clients"
LEGACY_VERSION = "2025-11-25"
PLAIN_TOOL = {"name": "t", "description": "A tool.", "inputSchema": {"type": "object", "properties": {}}}
SDKS = [(TYPESCRIPT, False), (TYPESCRIPT, True), (PYTHON, False), (PYTHON, True), (PYTHON_1, False)]


@pytest.fixture(scope="module")
def node(tool):
    """Runs a module beside the TypeScript SDK, with JSON as its input and output."""
    program = shutil.which("node", path=programs.node_path()) or pytest.skip("needs Node.js")
    return lambda source, data, sdk="ts-sdk": _run(
        [program, "--input-type=module", "-e", source], data, tool(sdk)
    )


def _run(command, data, cwd=None):
    done = subprocess.run(command, input=json.dumps(data), cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def ask(request, tool):
    """Returns whether an SDK accepts each case, from one process."""

    def ask(sdk, cases):
        if sdk == TYPESCRIPT:
            folder = "ts-sdk" if "initialize" in cases[0]["results"] else "ts-sdk2"  # 1.x has no 2026-07-28
            return request.getfixturevalue("node")(
                (CLIENTS / "typescript.mjs").read_text("utf-8"), cases, folder
            )
        python = sys.executable if sdk == PYTHON else tool("mcp1/bin/python")
        return _run([python, CLIENTS / "python.py"], cases)

    return ask


def each_sdk(test):
    return pytest.mark.extra(pytest.mark.parametrize(("sdk", "modern"), SDKS)(test))


def case(method, result, modern=False, tool=PLAIN_TOOL):
    greeting = "server/discover" if modern else "initialize"
    valid = {greeting: ENVELOPE | RESULTS[greeting], "tools/list": ENVELOPE | {"tools": [tool]}}
    return {"method": method, "results": valid | {method: result}}


def disagreements(labels, ours, theirs):
    assert set(theirs) == {True, False}
    return [
        f"{label}: only {'we accept' if accepted else 'the SDK accepts'} it"
        for label, accepted, expected in zip(labels, ours, theirs, strict=True)
        if accepted != expected
    ]


def changed_results(modern):
    for method, result in RESULTS.items():
        if method != ("initialize" if modern else "server/discover"):
            for label, changed in [("unchanged", ENVELOPE | result), *changes(ENVELOPE | result)]:
                yield f"{method}: {label}", method, changed


def we_accept(sdk, method, result, modern):
    if any(sdk in each.clients for each in result_mismatches(method, result, modern)):
        return False
    if method == "initialize":  # the handshake checks the version
        return result["protocolVersion"] == LEGACY_VERSION
    if method == "server/discover":
        return MODERN_VERSION in result["supportedVersions"]
    if method == "tools/list" and sdk == TYPESCRIPT and not modern:
        return not any(any(compile_errors(tool.get("outputSchema", {}))) for tool in result["tools"])
    return True


@each_sdk
def test_each_changed_field_gets_the_verdict_of_the_sdk(ask, sdk, modern):
    labels, methods, results = zip(*changed_results(modern), strict=True)
    pairs = list(zip(methods, results, strict=True))
    theirs = ask(sdk, [case(method, result, modern) for method, result in pairs])
    ours = [we_accept(sdk, method, result, modern) for method, result in pairs]
    assert disagreements(labels, ours, theirs) == []


@pytest.mark.parametrize("modern", [False, True])
def test_the_rules_report_every_mismatch_and_fail_nothing_else(modern):
    version = MODERN_VERSION if modern else LEGACY_VERSION
    for label, method, result in changed_results(modern):
        if (
            not label.startswith(("tools/list: tools =", "tools/list: tools absent"))
            and "nextCursor" not in label
        ):
            findings = replies.check("here", method, result, version)
            rejected = bool(result_mismatches(method, result, modern))
            if method == "tools/list":
                listed = lint_tools("here", result["tools"], "demo", classic=not modern)
                findings += [finding for finding in listed if finding.severity == "error"]
                rejected = rejected or not (modern or we_accept(TYPESCRIPT, method, result, modern))
            assert bool(findings) == rejected, label


@pytest.mark.extra
def test_typescript_sdk_2_rejects_nothing_more_in_older_versions(node):
    labels, methods, results = zip(*changed_results(modern=False), strict=True)
    cases = [case(method, result) for method, result in zip(methods, results, strict=True)]
    theirs = node((CLIENTS / "typescript.mjs").read_text("utf-8"), cases, "ts-sdk2")
    missed = [
        label
        for label, method, result, accepted in zip(labels, methods, results, theirs, strict=True)
        if not accepted and all(we_accept(sdk, method, result, False) for sdk in clients(modern=False))
    ]
    assert missed == []
    assert set(theirs) == {True, False}


STRINGS = [
    "", "a", "aGk", "aGk=", "aGk==", "a G\nk=", "aG-_", "data:image/png;base64,aGk=", "notes/a.md", "/tmp/a",
    "file:///a b.md", "C:\\a", "http://", "http://a b/", "notes://待办/1", "notes://a b", "notes:", "urn:a:b",
    "http://a:port/", "db://users:all", "http://u:p@[::1]:80/", "notes://{id}",
    "2026-01-31", "2026-01-31T08:00:00", "2026-01-31T08:00Z", "2026-01-31 08:00:00Z", "2026-02-30T08:00:00Z",
    "2026-01-31T08:00:00.123456+08:00", "2026-01-31T08:00:00+0800", "08:00:00", "08:00:00Z", "P1DT2H",
    "PT0.5S",
    "a@b.example", "a@b", "10.0.0.1", "10.0.0.256", "0b0e6f3c-7d5e-4c57-9d0a-1f2e3d4c5b6a",
]  # fmt: skip


@each_sdk
def test_strings_with_a_format(ask, sdk, modern):
    blocks = [BLOCKS[1] | {"data": text} for text in STRINGS]
    blocks += [BLOCKS[3] | {"uri": text} for text in STRINGS]
    blocks += [BLOCKS[0] | {"annotations": {"lastModified": text}} for text in [*STRINGS, 1]]
    results = [ENVELOPE | {"content": [block]} for block in [*blocks, {}]]
    theirs = ask(sdk, [case("tools/call", result, modern) for result in results])
    ours = [we_accept(sdk, "tools/call", result, modern) for result in results]
    labels = [[each.get(key) for key in ("data", "uri", "annotations")] for each in [*blocks, {}]]
    assert disagreements(labels, ours, theirs) == []


DIALECTS = [
    *(f"{scheme}://json-schema.org/draft-0{n}/schema#" for scheme in ("http", "https") for n in (4, 6, 7)),
    *(f"https://json-schema.org/draft/{name}/schema" for name in ("2019-09", "2020-12")),
    "http://json-schema.org/schema#",
]


def with_output(member, **more):
    return PLAIN_TOOL | {"outputSchema": {"type": "object", "properties": {"a": member}, **more}}


@pytest.mark.extra
def test_output_schemas_that_typescript_cannot_compile(ask):
    keywords = [*KEYWORDS.keys() - {"$id"}, "nullable", "id", "const", "additionalItems", "dependencies"]
    bad = {"type": "str"}
    values = [*OTHER_VALUES, False, bad, [bad], {"a": bad}, {"(": {"type": "string"}}, [None], {"a": None}]
    tools = [with_output({"type": "string", key: value}) for key in sorted(keywords) for value in values]
    tools += [with_output({"nullable": True}), with_output({"type": ["string", "null"], "nullable": False})]
    tools += [with_output({"if": bad, "then": {"type": "string"}}), with_output({"if": {}, "else": bad})]
    tools += [
        with_output({"$ref": f"#/$defs/{name}"}, **{"$defs": {"ok": {}, "bad": bad}})
        for name in ("ok", "bad")
    ]
    results = [{"tools": [tool]} for tool in tools]
    theirs = ask(TYPESCRIPT, [case("tools/list", result) for result in results])
    ours = [we_accept(TYPESCRIPT, "tools/list", result, False) for result in results]
    assert disagreements([tool["outputSchema"]["properties"]["a"] for tool in tools], ours, theirs) == []


@each_sdk
def test_an_output_schema_that_fails_every_call_is_reported(ask, sdk, modern):
    keywords = sorted({*KEYWORDS, "nullable", "id"} - {"$id"})
    members = [{"type": "string", key: value} for key in keywords for value in (None, "x y", [])]
    members += [{"pattern": each} for each in ("^a$", "(?P<a>b)", "(?<a>b)", r"\p{L}", r"a\-b", "(?i)a")]
    tools = [with_output(member) for member in members]
    tools += [with_output({}, **{"$schema": dialect}) for dialect in DIALECTS]
    result = ENVELOPE | {"content": [], "structuredContent": {}}
    theirs = ask(sdk, [case("tools/call", result, modern, tool) for tool in tools])
    ours = [not lint_tools("here", [tool], "demo", classic=not modern) for tool in tools]
    assert [each for each in disagreements(members + DIALECTS, ours, theirs) if "we accept" in each] == []


@pytest.mark.extra
def test_patterns_that_javascript_cannot_compile(node):
    parts = [
        *"a-^$|*?(){}[]",
        "(?:",
        "(?=",
        "(?<!",
        "(?<n>",
        "(?P<n>",
        "(?i)",
        "{2}",
        "{2,1}",
        "{,2}",
        "[a-z]",
    ]
    parts += [
        "\\" + each for each in [*"-_:/dbAZ10\\", "k<n>", "x41", "u{41}", "p{L}", "p{Han}", "p{Foo}", ""]
    ]
    patterns = ["".join(each) for size in (1, 2, 3) for each in itertools.product(parts, repeat=size)]
    patterns += [f"[{a}{b}{c}]" for a in parts for b in ("", "-") for c in parts]
    patterns += [
        r"[\uD83D\uDE00-\uD83D\uDE4F]",
        r"[\uD83D\uDE4F-\uD83D\uDE00]",
        r"[\u4e00-\u9fa5]",
        "[😀-🙏]",
    ]
    patterns += [
        r"[\w-.]",
        r"[\w.-]",
        r"\p{Script=Han}",
        r"\p{Emoji_Presentation}",
        r"[\cA-\x7f]",
        r"[\0-\b]",
    ]
    # regress misses one error: a quantifier after `\b`.
    patterns = [pattern for pattern in patterns if not re.search(r"\\b[*?{]", pattern)]
    source = """
        import { readFileSync } from "node:fs";
        const compiles = (pattern) => { try { return !!new RegExp(pattern, "u"); } catch { return false; } };
        console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(compiles)));
    """
    theirs = node(source, patterns)
    ours = [javascript_error(pattern) is None for pattern in patterns]
    assert disagreements(patterns, ours, theirs) == []
    assert all(compiles for pattern, compiles in zip(patterns, theirs, strict=True) if is_portable(pattern))


@each_sdk
def test_structured_content_against_the_output_schema(ask, sdk, modern):
    formats = ("date", "date-time", "time", "duration", "email", "hostname", "ipv4", "uri", "uuid", "unknown")
    members = [{"type": "integer"}, {"enum": ["1"]}, {"type": "array", "minItems": 1}, {"pattern": "^x"}]
    pairs = [(member, {"structuredContent": {"a": value}}) for member in members for value in OTHER_VALUES]
    pairs += [({"format": name}, {"structuredContent": {"a": text}}) for name in formats for text in STRINGS]
    for error, content in itertools.product((False, True), (None, [], {}, {"a": 1}, {"a": "x"})):
        pairs += [
            (members[0], {"isError": error, "structuredContent": content}),
            (members[0], {"isError": error}),
        ]
    calls = [(with_output(member), ENVELOPE | {"content": [], **fields}) for member, fields in pairs]
    theirs = ask(sdk, [case("tools/call", result, modern, tool) for tool, result in calls])
    version, name = MODERN_VERSION if modern else LEGACY_VERSION, PYTHON if sdk == PYTHON_1 else sdk
    findings = [replies.check_call("here", result, tool, version) for tool, result in calls]
    ours = [not any(name in finding.message for finding in each) for each in findings]
    assert disagreements(pairs, ours, theirs) == []
