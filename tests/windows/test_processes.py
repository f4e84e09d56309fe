"""Scripts, process trees and shell lines, on Windows."""

import json
import socket

import pytest

from install_wine import PYTHON
from support.project import write
from support.servers import wait_until

pytestmark = pytest.mark.extra

# The first process starts a second and exits, so no parent leads to the one that listens.
ORPHAN = """\
import os, socket, subprocess, sys, time
if len(sys.argv) == 1:
    subprocess.run([sys._base_executable, __file__, "parent"])
    time.sleep(300)
elif sys.argv[1] == "parent":
    subprocess.Popen([sys._base_executable, __file__, "orphan"])
else:
    server = socket.create_server(("127.0.0.1", int(os.environ.get("PORT", 0))))
    with open("port.new", "w") as file:
        print(server.getsockname()[1], file=file)
    os.replace("port.new", "port")
    server.settimeout(300)
    while True:
        server.accept()[0].close()
"""
# Runs lzcres until a file named `kill` appears, then ends it as the Task Manager does.
KILLED = """\
import os, runpy, threading, time
def kill():
    while not os.path.exists("kill"):
        time.sleep(0.05)
    os.kill(os.getpid(), 9)
threading.Thread(target=kill, daemon=True).start()
runpy.run_module("lzcres_cli", run_name="__main__")
"""


def listening(project):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", int((project / "port").read_text()))) == 0


def with_script(project, script):
    text = (project / "lzc-build.yml").read_text("utf-8")
    return write(project, {"lzc-build.yml": f"{text}buildscript: {json.dumps(script)}\n"})


def test_a_multi_line_buildscript_is_rejected(windows, project):
    with_script(project, "echo one\nexit 3\n")
    assert "Windows uses cmd" in windows.lzcres("build", code=2).stderr
    assert not list(project.glob("*.lpk"))


def test_a_buildscript_runs_in_cmd(windows, project):
    with_script(project, "echo %OS%> ran && exit 3\n")
    assert "exit code 3" in windows.lzcres("build", code=1).stderr
    assert (project / "ran").read_text().strip() == "Windows_NT"


@pytest.mark.parametrize("command", [["build"], ["dev", "--run", "python orphan.py"]], ids=["build", "dev"])
def test_killing_lzcres_stops_the_whole_tree(windows, project, command):
    with_script(write(project, {"orphan.py": ORPHAN}), "python orphan.py")
    with windows.start(PYTHON, "-c", KILLED, *command) as process:
        wait_until((project / "port").exists, "the orphan")
        assert listening(project)
        write(project, {"kill": ""})
        assert process.wait(60) == 9
        wait_until(lambda: not listening(project), "the orphan to stop")


def test_dev_stops_the_whole_tree_when_its_command_ends(windows, project):
    write(project, {"orphan.py": ORPHAN})
    windows.lzcres("dev", "--run", "python orphan.py", "--", "cmd", "/c", "exit 4", code=4)
    wait_until(lambda: not listening(project), "the orphan to stop")


def test_the_variables_of_dev_work_in_cmd(windows, project):
    with windows.start(PYTHON, "-c", KILLED, "dev", env={"PROMPT": "$P$G"}) as dev:
        lines = [dev.stdout.readline().decode("gbk").strip() for _variable in range(4)]
        found = json.loads(windows.cmd(*lines, "lzcres discover --format json").stdout)
        write(project, {"kill": ""})
        shown = dev.communicate(timeout=60)[1].decode("gbk")
    assert "todo-assistant" in [skill["id"] for skill in found["skills"]]
    assert "$env:LZCRES_ROOT = 'C:" in shown


def test_hints_are_quoted_for_cmd(windows):
    words = ["我的 项目", "it's", "a&b", "a,b", "$HOME", "dir with space\\", "http://x/?a=1&b=2"]
    code = "import sys; from lzcres_cli.core.safe import shell_word as q; print(*map(q, sys.argv[1:]))"
    line = windows.python(code, *words, env={"PROMPT": "$P$G"}).stdout.strip()
    write(windows.folder, {"show.py": "import json, sys; print(json.dumps(sys.argv[1:]))"})
    assert json.loads(windows.cmd(f"python show.py {line}").stdout) == words
