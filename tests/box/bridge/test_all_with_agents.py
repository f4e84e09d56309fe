"""Real agents use `bridge --all` in their first turn, beside a hung, a dead and a sloppy provider."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.agents import ANSWER, PROGRAMS
from support.namespace import isolated
from support.project import SCRIPTS

pytestmark = pytest.mark.extra


@pytest.mark.parametrize("host", ["codex", "claude", "opencode"])
def test_the_first_turn_calls_a_tool(host, tool, tmp_path):
    command = isolated(sys.executable, Path(__file__).with_name("take_turn.py"), host, tool(PROGRAMS[host]))
    env = {"PATH": f"{tool('node/bin')}:{SCRIPTS}:/usr/bin:/bin:/usr/sbin:/sbin", "HOME": str(tmp_path)}
    seen = json.loads(subprocess.check_output(command, env=env, cwd=tmp_path, timeout=600))
    assert sum("odd__" in name for name in seen["tools"]) == 4, seen
    assert "Milk" in "".join(seen["results"]) and ANSWER in seen["output"], seen
