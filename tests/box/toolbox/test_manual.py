"""The public names, and the examples in the pages about importing."""

import os
import re
import shutil
import subprocess
import sys

import pytest

import lzcres_cli
from lzcres_cli.mcp.protocol.names import function_names, server_names
from support.manual import code_blocks
from support.project import REPOSITORY, run, write

API, DISCOVER, BRIDGE = (REPOSITORY / f"docs/reference/{name}.md" for name in ("api", "discover", "bridge"))


def test_the_public_names():
    types = ["Agent", "Changes", "LzcresError", "Model", "Problem", "Provider", "Resources", "Skill"]
    types += ["Step", "ToolUse", "Toolbox"]
    functions = ["changes", "connect", "discover", "open_toolbox", "skills_prompt", "verify_caller"]
    assert lzcres_cli.__all__ == [*types, *functions]
    for name in lzcres_cli.__all__:
        assert getattr(lzcres_cli, name).__doc__ and re.search(rf"`{name}[`(]", API.read_text("utf-8"))
    assert not hasattr(lzcres_cli, "Connection")


def test_only_what_is_used_is_imported():
    program = (
        "import sys, lzcres_cli; print([name for name in sys.modules if name.startswith('lzcres_cli.')]);"
        "lzcres_cli.discover, lzcres_cli.changes, lzcres_cli.skills_prompt;"
        "print([name for name in ('mcp', 'httpx2', 'typer', 'rich') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["[]", "[]"]


def test_the_table_of_function_names():
    page = DISCOVER.read_text("utf-8")
    rows = re.findall(r"^\| `(\S+)` \| `(\S+)` \| `(\S+)` \| `(mcp__\S+)` \|$", page, re.MULTILINE)
    assert len(rows) == 4
    for package, provider, tool, function in rows:
        assert (
            function_names(server_names([(package, provider)])[package, provider], [tool])[tool] == function
        )


def test_the_librarys_examples_print_what_the_page_says(tmp_path):
    write(tmp_path, {"example.py": "\n".join(code_blocks(API, "python"))})
    run("init", "todo", "--template", "server", "--package", "cloud.lazycat.app.todo", cwd=tmp_path)
    done = run("dev", "todo", "--run", "python app/server.py", "--", "python", "example.py", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "".join(code_blocks(API, "text"))), done.stderr


@pytest.mark.skipif(not (shutil.which("sh") and shutil.which("curl")), reason="needs sh and curl")
def test_the_commands_for_importing(tmp_path, model):
    def shell(block):
        options = {"cwd": tmp_path, "env": os.environ | model.env, "encoding": "utf-8", "timeout": 300}
        done = subprocess.run(["sh", "-ec", block], capture_output=True, **options)
        assert done.returncode == 0, f"{block}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    commands = [block for page in (DISCOVER, BRIDGE, API) for block in code_blocks(page, "sh")]
    found, bridged, chatted = map(shell, commands)
    assert "<name>todo-assistant</name>" in found and '"server": "todo"' in found
    assert "mcp__todo__add_task" in found and "mcp__todo__delete_task" not in found
    assert '"protocolVersion":"2025-11-25"' in bridged
    reply, _, stored = chatted.partition('"problems":[]}')
    assert '{"reply":"Done: ' in reply and "buy milk" in stored
    assert list((tmp_path / "chat").glob("*.lpk"))
