"""`validate` on server files."""

import gzip
import io
import tarfile

import pytest

from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.server_file.kinds import load
from support.linting import check, lay
from support.project import run

API = "version: 1\napi: http://web:8000\n"
TOOLS = "tools:\n  - name: get_note\n    method: GET\n    path: /notes/{id}\n"
STDIO = "version: 1\ncommand: [server]\n"
FILE, TOOL = "server-file-invalid", "server-tool-invalid"
OFF = "server-tool-unclear"
UNCLEAR = ["disabled: true", "enable: false", "Enabled: false", "enabled:", "启用: false", "readonly: false"]


def project(demo, text, folder="content"):
    files = {"content/keep": "", f"{folder}/a.server.yml": text}
    return lay(demo, {**ex.build("contentdir: ./content\n"), **ex.manifest(), **files})


def found(path):
    return [(f.rule, f.place.line) for f in check(path) if f.path.endswith(".server.yml")]


def argument(text, more=""):
    return f"{API}{TOOLS}    arguments:\n      {text}\n{more}"


@pytest.mark.parametrize(
    "text",
    [
        API + TOOLS,
        "\ufeff" + (API + TOOLS).replace("\n", "\r\n"),
        STDIO.replace("server", "server, --port, 80") + "env: {KEY: '{token}', DEBUG: 1}\naccess: users\n",
        API + "description: Notes.\ncommon: &common {group: a}\n" + TOOLS + "    <<: *common\n    x-why: b\n",
        API + "charset: gb18030\nexcluded: [DELETE /notes/all]\n" + TOOLS,
        argument("id: {slashes: encode, empty: true}"),
        argument("enabled: {type: boolean}"),
        argument("q:"),
        argument("q: {type: integer, minimum: 1, as: 'page[size]'}"),
        argument("q: {$ref: '#/$defs/A'}", "$defs: {A: {items: {$ref: '#/$defs/A'}}}"),
        API + TOOLS + "  - {name: get_note, method: GET, path: /old, enabled: false}\n",
    ],
)
def test_valid_files(demo, text):
    assert found(project(demo, text)) == []


@pytest.mark.parametrize(
    ("text", "rule", "line"),
    [
        ("", "key-missing", 1),
        ("version: 1\n", FILE, 1),
        (API + "$defs: {Note: text}\n" + TOOLS, "value-type", 3),
        (API, FILE, 2),
        (API.replace("1", "2") + TOOLS, FILE, 1),
        (API.replace("http://", "") + TOOLS, FILE, 2),
        (API.replace("//", "//me:pw@") + TOOLS, FILE, 2),
        (API + "command: [a]\n" + TOOLS, FILE, 3),
        (API + "access: everyone\n" + TOOLS, FILE, 3),
        (API + "acess: users\n" + TOOLS, FILE, 3),
        (API + "read_only: true\n" + TOOLS, FILE, 3),
        (API + "charset: zlib\n" + TOOLS, FILE, 3),
        (API + "excluded: [/notes/all]\n" + TOOLS, "value-type", 3),
        (API + "excluded: ['GET /notes/{id}']\n" + TOOLS, OFF, 7),
        *((API + TOOLS + f"    {line}\n", OFF, 7) for line in UNCLEAR),
        (argument("id: {enabled: false}"), OFF, 8),
        (argument("id: {slashes: sometimes}"), "value-type", 8),
        (API + TOOLS + "    enabled: false\n    enabled: true\n", "yaml-duplicate-key", 8),
        (API + "timeout: 0\n" + TOOLS, FILE, 3),
        (API + "auth: 'X-Key: ${TOKEN}'\n" + TOOLS, FILE, 3),
        (API + "auth:\n  X-Key: '{token}'\n" + TOOLS, "value-type", 3),
        (API + TOOLS + "    enabled: no\n", "value-type", 7),
        (API + TOOLS.replace("GET", "get"), TOOL, 5),
        (API + TOOLS.replace("get_note", "call_tool"), TOOL, 4),
        (API + TOOLS.replace("get_note", "查看"), TOOL, 4),
        (API + TOOLS.replace("{id}", "{id"), TOOL, 6),
        (API + TOOLS + TOOLS[7:], TOOL, 7),
        (API + TOOLS + "    required: [q]\n", TOOL, 7),
        (argument("id: {in: query}"), TOOL, 6),
        (argument("q: {type: text}"), TOOL, 8),
        (argument("q: {required: true}"), TOOL, 8),
        (argument("q: {$ref: 'other.json'}"), TOOL, 8),
        (argument("q: {in: header, as: X_HC_User_ID}"), TOOL, 8),
        (argument("key: {}", "auth: '?key={token}'"), TOOL, 8),
        (argument("a: {in: whole-body}\n      b: {in: body}"), TOOL, 8),
        ("version: 1\ncommand: server --fast\n", "value-type", 2),
        ("version: 1\ncommand: [server, '--key={token}']\n", FILE, 2),
        (STDIO + "env: {API_KEY: q7Lm2Zx9Rt4Vb8Nk3Hs6Wd1J}\n", "server-credential", 3),
    ],
)
def test_each_mistake_gives_one_finding_on_its_line(demo, text, rule, line):
    assert found(project(demo, text)) == [(rule, line)]


@pytest.mark.parametrize("line", [*UNCLEAR, "enabled: 'no'", "enabled: 1"])
def test_a_tool_that_is_not_understood_is_off(tmp_path, line):
    (path := tmp_path / "a.server.yml").write_text(f"{API}{TOOLS}    {line}\n", "utf-8")
    assert not load(path).operations[0].enabled


@pytest.mark.parametrize(
    ("tool", "read_only", "destructive"),
    [
        ("name: get_note, method: GET, path: /note", True, False),
        ("name: purge_jobs, method: GET, path: /jobs/purge", False, True),
        ("name: purge_jobs, method: GET, path: /jobs/purge, read_only: true", True, False),
        ("name: get_note, method: GET, path: /note, read_only: false", False, True),
        ("name: get_note, method: GET, path: /note, destructive: true", False, True),
        ("name: add_note, method: POST, path: /notes", False, False),
        ("name: replace_config, method: POST, path: /config", False, True),
    ],
)
def test_the_defaults_claim_only_what_is_true(tmp_path, tool, read_only, destructive):
    (path := tmp_path / "a.server.yml").write_text(f"{API}tools: [{{{tool}}}]")
    operation = load(path).operations[0]
    assert (operation.read_only, operation.destructive) == (read_only, destructive)


def test_the_folder_for_generated_content_is_checked(demo):
    assert found(project(demo, API, "mcp-servers")) == [(FILE, 2)]


@pytest.mark.parametrize("compressed", [False, True])
def test_a_file_inside_a_package_is_checked(demo, tmp_path, compressed):
    built, changed = tmp_path / "good.lpk", tmp_path / "bad.lpk"
    assert run("build", "-o", built, cwd=project(demo, API + TOOLS)).returncode == 0
    with tarfile.open(built) as old, tarfile.open(changed, "w") as new:
        for member in old:
            data = (
                old.extractfile(member).read().replace(b"method: GET", b"method: G/T") if member.size else b""
            )
            if member.name.endswith("manifest.yml"):
                data += b"# runs a.server.yml\n"
            if compressed and member.name.endswith("content.tar"):
                member.name, data = member.name + ".gz", gzip.compress(data)
            member.size = len(data)
            new.addfile(member, io.BytesIO(data))
    assert (found(built), found(changed)) == ([], [(TOOL, 5)])
