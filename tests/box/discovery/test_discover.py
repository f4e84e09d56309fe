import json
import shutil

from support.project import HOST, PACKAGE, run, write
from support.servers import TICKET, free_port, guarded, sdk_app, serve


def test_text(root):
    write(root, {"skills/z/x/SKILL.md": '---\ndescription: "[/mcp] \\e[2J"\n---\n', "skills/z/y/README": ""})
    done = run("discover", env={"LZCRES_ROOT": str(root), "COLUMNS": "40"})
    assert done.returncode == 0
    assert done.stdout.splitlines() == [
        "Skills (3)",
        "  system/lazycat-local-resource.skill",
        "    Start here.",
        f"    {root / 'skills/system/lazycat-local-resource.skill/SKILL.md'}",
        f"  {PACKAGE}/todo",
        "    管理待办",
        f"    {root / 'skills' / PACKAGE / 'todo/SKILL.md'}",
        "  z/x",
        "    [/mcp] \\x1b[2J",
        f"    {root / 'skills/z/x/SKILL.md'}",
        "",
        "MCP providers (1)",
        f"  {PACKAGE}/default",
        f"    http://{HOST}/mcp?view=default",
        "    mcp__demo__*",
    ]
    assert done.stderr.startswith("warning: Skipped skills/z/y: The folder has no `SKILL.md`.\n")


def test_json_names_the_missing_import(root):
    shutil.rmtree(root / "skills")
    write(root, {f".digest/mcp-providers/{PACKAGE}/default/digest": "d1\n"})
    report = json.loads(run("discover", "--root", root, "--format", "json").stdout)
    (problem,) = report.pop("problems")
    provider = {"package": PACKAGE, "id": "default", "endpoint": "/mcp?view=default", "server": "demo"}
    assert report == {
        "version": 1,
        "root": str(root),
        "skills": [],
        "providers": [provider | {"digest": "d1", "url": f"http://{HOST}/mcp?view=default"}],
        "missing": ["skills"],
    }
    assert problem.keys() == {"kind", "package", "id", "message", "hint", "cause"}
    assert problem["cause"] == "not-imported"
    assert "`- kind: skills` under `import_resources`" in problem["hint"]


def test_the_prompt_is_utf8_and_needs_only_skills(root):
    shutil.rmtree(root / "mcp-providers")
    done = run("discover", "--root", root, "--format", "prompt", env={"PYTHONIOENCODING": "gbk"})
    assert done.stdout.index("Start here.") < done.stdout.index("管理待办") and done.stderr == ""


def test_lists_the_functions_of_working_providers(root):
    write(root, {"mcp-providers/org.other/default/mcp.yml": "endpoint: /mcp"})
    options = ["--root", root, "--format", "openai-tools", "--allow", "add*", "--deny", "mcp__demo__add"]
    with serve(guarded(sdk_app())) as gateway:
        done = run("discover", *options, "--gateway", gateway.address, env={"LZCRES_TICKET": TICKET})
    assert done.returncode == 0
    assert [tool["function"]["name"] for tool in json.loads(done.stdout)] == ["mcp__demo__add_todo"]
    assert done.stderr.count("Skipped") == 1 and "mcp-providers/org.other/default" in done.stderr


def test_fails_if_no_provider_responds(root):
    done = run(
        "discover", "--root", root, "--format", "openai-tools", "--gateway", f"127.0.0.1:{free_port()}"
    )
    assert (done.returncode, done.stdout) == (1, "[]\n") and PACKAGE in done.stderr


def test_usage_errors(root):
    done = run("discover", "--root", root / "absent")
    assert done.returncode == 2 and "import_resources" in done.stderr
    done = run("discover", "--root", root, "--deny", "*")
    assert done.returncode == 2 and "openai-tools" in done.stderr
