"""Runs under `lzcres dev` in a network namespace: exports, then asks a real agent what it sees.

Usage: ask_agent.py HOST PROGRAM ROUTE ANSWERS_FILE
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from support.agents import forward_port_80, require_isolation

HOST, PROGRAM, ROUTE, ANSWERS = sys.argv[1:]
HOME = Path.home()
CLEAN = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR", "LANG")}
# There is no network here, so waiting for it only costs time.
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "npm_config_offline": "true",
    "NO_COLOR": "1",
    "COLUMNS": "200",
}
# Makes the agent save its file in its own way, with lzcres's entry in it.
SAVE = {
    "codex": ["mcp", "add", "theirs", "--", "true"],
    "claude": ["mcp", "add", "--scope", "user", "theirs", "--", "true"],
    "opencode": ["mcp", "add", "theirs", "--", "true"],
    "openclaw": ["mcp", "set", "theirs", '{"command": "true"}'],
    "hermes": ["config", "set", "mcp_servers.theirs.command", "theirs"],
}


def agent(*words, env):
    done = subprocess.run(
        [PROGRAM, *words], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=240
    )
    return done.stdout + done.stderr


def ask_codex(method, env):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PROGRAM, "app-server"], env=env, **pipes) as server:

        def ask(id, method, params):
            print(json.dumps({"id": id, "method": method, "params": params}), file=server.stdin, flush=True)
            return next(line for line in server.stdout if json.loads(line).get("id") == id)

        ask(1, "initialize", {"clientInfo": {"name": "lzcres-tests", "version": "1"}})
        return ask(2, method, {})


def skills(env):
    if HOST == "codex":
        return ask_codex("skills/list", env)
    if HOST == "claude":  # its first event lists the skills; then it stops for want of an account
        events = agent("-p", "hello", "--output-format", "stream-json", "--verbose", env=env)
        return next(line for line in events.splitlines() if '"subtype":"init"' in line)
    words = {"opencode": "debug skill", "openclaw": "skills list --json", "hermes": "skills list"}
    return agent(*words[HOST].split(), env=env)


def connect(env):
    if HOST == "codex":
        return ask_codex("mcpServerStatus/list", env)
    words = {"openclaw": "mcp probe todo --json", "hermes": "mcp test todo"}
    return agent(*words.get(HOST, "mcp list").split(), env=env)


def export(root, flags):
    return subprocess.check_output(["lzcres", "export", HOST, "--root", root, *flags], env=CLEAN, text=True)


def with_ticket(ticket):
    if ROUTE == "ticket-file":
        (HOME / "ticket").write_text(ticket)
        return CLEAN | QUIET
    return CLEAN | QUIET | {"LZCRES_TICKET": ticket}


def main():
    require_isolation()
    if ROUTE == "lzcx":
        forward_port_80(os.environ["LZCRES_GATEWAY"])
    root = shutil.copytree(os.environ["LZCRES_ROOT"], HOME.parent / "root", dirs_exist_ok=True)
    flags = [] if ROUTE == "lzcx" else ["--gateway", os.environ["LZCRES_GATEWAY"]]
    flags += ["--ticket-file", HOME / "ticket"] if ROUTE == "ticket-file" else []
    export(root, flags)
    ticket = os.environ["LZCRES_TICKET"]
    answers = {"connected": connect(with_ticket(ticket)), "rejected": connect(with_ticket("not-a-ticket"))}
    if ROUTE == "lzcx":
        answers["skills"] = skills(with_ticket(ticket))
    answers["saved"] = agent(*SAVE[HOST], env=with_ticket(ticket))
    answers["again"] = export(root, flags)
    shutil.rmtree(root / "mcp-providers")
    answers["uninstalled"] = export(root, flags)
    Path(ANSWERS).write_text(json.dumps(answers))


main()
