"""The official conformance suite, in a namespace because its servers listen on every interface."""

import json
import os
import subprocess
import sys

import pytest

import programs
from support.namespace import isolated
from support.project import LZCRES, PACKAGE

pytestmark = pytest.mark.extra


def call(tool, *arguments):
    return ["call", PACKAGE, tool, *arguments]


# Each command with the exit code that it must give. The suite may name further calls.
SCENARIOS = {
    "initialize": [(["probe"], 0)],
    "tools_call": [(["probe"], 0), (call("add_numbers", "a=5", "b=3"), 0)],
    "sse-retry": [(call("test_reconnection"), 0)],
    "request-metadata": [(call("no_such_tool"), 2)],
    "http-standard-headers": [(call("test_headers"), 0)],
    "http-custom-headers": [],
    "http-invalid-tool-headers": [(call("valid_tool", "region=a"), 0), (call("invalid_empty_header"), 2)],
    "json-schema-ref-no-deref": [(["probe"], 0)],
}
# The suite appends the address to its client's command line.
CLIENT = """
import json, os, subprocess, sys
program, commands = json.loads(os.environ["COMMANDS"])
for named in json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")).get("toolCalls", []):
    commands.append([["call", "demo", named["name"], "--json", json.dumps(named["arguments"])], 0])
assert commands
for arguments, code in commands:
    assert subprocess.run([program, *arguments, "--timeout", "60", "--url", sys.argv[1]]).returncode == code
"""


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(scenario, tool, tmp_path):
    (tmp_path / "client.py").write_text(CLIENT)
    options = ["--scenario", scenario, "--timeout", 200_000, "-o", tmp_path]
    suite = tool("conformance/node_modules/.bin/conformance")
    done = subprocess.run(
        isolated(suite, "client", "--command", f"{sys.executable} client.py", *options),
        cwd=tmp_path,
        env={
            **os.environ,
            "PATH": programs.node_path(),
            "COMMANDS": json.dumps([LZCRES, SCENARIOS[scenario]]),
        },
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    statuses = {check["status"] for check in json.loads(next(tmp_path.rglob("checks.json")).read_text())}
    assert "SUCCESS" in statuses and not {"FAILURE", "WARNING"} & statuses
