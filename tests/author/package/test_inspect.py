import json
import os

import pytest

from support.archives import APP, entry, signed, tar, zipped
from support.project import HOST, PACKAGE, run

PACKAGE_YML = f"""package: {PACKAGE}
version: 1.0.0
name: 待办
permissions: {{required: [lzcapp.user_delegate], optional: [net.lan]}}
import_resources: [{{kind: skills}}]
"""
FILES = APP | {
    "package.yml": PACKAGE_YML.encode(),
    "exports/skills/todo/SKILL.md": b"---\nname: todo\ndescription: >\n  Keeps [/mcp]\n  lists.\n---\n",
    "exports/mcp-providers/default/mcp.yml": b"endpoint: /mcp?view=a\n",
}
SAMPLE = tar(FILES, entry("exports/skills/todo/bin/run", bytes(2048), mode=0o755))


@pytest.fixture
def inspect(tmp_path):
    def show(data, *flags, **options):
        (tmp_path / "app.lpk").write_bytes(data)
        return run("inspect", "app.lpk", *flags, cwd=tmp_path, **options)

    return show


def test_text(inspect):
    assert inspect(SAMPLE).stdout == f"""app.lpk (7.5 KiB, v2 tar)
  Package      {PACKAGE}
  Version      1.0.0
  Name         待办
  Type         app
  Subdomain    demo
  Permissions  lzcapp.user_delegate, net.lan (optional)
  Imports      skills

Exports
  mcp-providers/
    default/  22 B
      Address       http://{HOST}/mcp?view=a
      Runtime path  /lzcapp/run/resources/mcp-providers/{PACKAGE}/default
              22 B  mcp.yml
  skills/
    todo/  2.1 KiB
      Description   Keeps [/mcp] lists.
      Runtime path  /lzcapp/run/resources/skills/{PACKAGE}/todo/SKILL.md
              58 B  SKILL.md
           2.0 KiB  bin/run  executable

Other files
        31 B  manifest.yml
       164 B  package.yml

Signature
  none
"""  # fmt: skip


def test_json(inspect):
    report = json.loads(inspect(SAMPLE, "--format", "json").stdout)
    provider, skill = report["exports"]
    assert (report["version"], report["format"], report["metadata"]["version"]) == (1, "v2", "1.0.0")
    assert report["permissions"] == {"required": ["lzcapp.user_delegate"], "optional": ["net.lan"]}
    assert (report["imports"], report["signature"], report["findings"]) == (["skills"], None, [])
    assert provider["url"] == f"http://{HOST}/mcp?view=a"
    assert skill["runtime_path"] == f"/lzcapp/run/resources/skills/{PACKAGE}/todo"
    assert skill["files"][1] == {"path": "bin/run", "size": 2048, "executable": True}


@pytest.mark.parametrize(
    ("name", "format", "package", "valid"),
    [
        ("v1-simple", "v1", "cloud.lazycat.test.v1", None),
        ("v2-simple", "v2", "cloud.lazycat.test.v2", None),
        ("resource-only", "v2", "cloud.lazycat.test.resources", None),
        ("signed-v2", "v2", "cloud.lazycat.test.v2", True),
    ],
)
def test_official_packages(corpus, name, format, package, valid):
    path = corpus / f"lpk/{name}.lpk"
    report = json.loads(run("inspect", path, "--format", "json").stdout)
    assert (report["format"], report["metadata"]["package"]) == (format, package)
    assert report["resource_only"] == (name == "resource-only")
    assert (report["signature"] and report["signature"]["valid"]) == valid
    assert run("validate", path).returncode == 0


def test_a_changed_official_package_fails(inspect, corpus):
    data = (corpus / "lpk/signed-v2.lpk").read_bytes().replace(b"upstream-v2", b"upstream-v3")
    done = inspect(data, "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["signature"]["valid"], report["signature"]["digests_match"]) == (
        1,
        False,
        False,
    )
    assert [key["valid"] for key in report["signature"]["keys"]] == [True]
    assert [f["path"] for f in report["findings"]] == ["app.lpk/manifest.yml"]


def test_a_signature_does_not_identify_the_publisher(inspect):
    assert "does not prove who published it" in inspect(zipped(signed(FILES))).stdout


def test_a_truncated_package_prints_only_an_error(inspect):
    done = inspect(SAMPLE[:4096])
    assert (done.returncode, done.stdout) == (1, "")
    assert "app.lpk: The package is truncated" in done.stderr


def test_an_invalid_id_or_endpoint_gives_no_url(inspect):
    for change in (
        {"exports/mcp-providers/default/mcp.yml": b"endpoint: .other.test/mcp\n"},
        {"package.yml": b"package: other.test/\nversion: 1\n"},
    ):
        assert (
            json.loads(inspect(tar(FILES | change), "--format", "json").stdout)["exports"][0]["url"] is None
        )


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "gbk"])
def test_untrusted_text_is_escaped(inspect, encoding):
    files = FILES | {"package.yml": b'name: "\\e[2J\\u202e"\n', "exports/skills/\x1b[1m/\udcff\n": b""}
    for flags in ((), ("--format", "json")):
        done = inspect(tar(files), *flags, env={"PYTHONIOENCODING": encoding})
        assert done.returncode == 0 and "\x1b" not in done.stdout and "\u202e" not in done.stdout


def test_long_lists_are_truncated_but_keep_the_entry_file(inspect):
    text = inspect(tar(FILES | {f"exports/skills/todo/A/{n}": b"" for n in range(30)})).stdout
    assert "B  SKILL.md" in text and "and 11 more files" in text


def test_paths_that_are_not_regular_files(tmp_path):
    assert run("inspect", tmp_path / "gone.lpk").returncode == 2
    assert "not a package file" in run("inspect", tmp_path).stderr
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.lpk")
        assert run("inspect", tmp_path / "pipe.lpk").returncode == 2
