"""Sets up .venv from the lock file, given only Python, and runs one job in it.

setup      nothing more
demo       scaffold a todo app, validate it, serve it, list its tools and test it
test       the tests that need only Python; further arguments go to pytest
test-sdks  install the official MCP SDKs (needs Node.js or micromamba), and compare our verdicts with theirs
test-all   install Node, nginx, other MCP SDKs and real agents, then run every test
lint       ruff, mypy and import-linter
"""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")


def run(program: str, *arguments: object, cwd: object = ROOT) -> None:
    env = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    if code := subprocess.run([BIN / program, *map(str, arguments)], cwd=str(cwd), env=env).returncode:
        sys.exit(code)


def set_up() -> None:
    inputs = b"".join((ROOT / name).read_bytes() for name in ("requirements.lock", "pyproject.toml"))
    wanted, stamp = hashlib.sha256(inputs + bytes(ROOT)).hexdigest(), VENV / "lzcres.installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Setting up .venv", file=sys.stderr, flush=True)
    subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    run("python", "-m", "pip", "install", "-q", "-r", "requirements.lock")
    run("python", "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "-e", ".")
    stamp.write_text(wanted)


def demo(_arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory(prefix="lzcres-demo-") as folder:
        run("lzcres", "init", "--template", "server", cwd=folder)
        run("lzcres", "validate", "--strict", cwd=folder)
        probe = ["lzcres", "probe", "cloud.lazycat.app.demo", "--strict"]
        run("lzcres", "dev", "--run", "python app/server.py", "--", *probe, cwd=folder)
        run("lzcres", "dev", "--run", "python app/server.py", "--", "lzcres", "test", cwd=folder)


def pytest(*arguments: str) -> None:
    run("python", "-m", "pytest", "-n", "auto", *arguments)


def test(arguments: list[str]) -> None:
    pytest("-m", "not extra", *arguments)


def test_sdks(arguments: list[str]) -> None:
    run("python", "scripts/install.py", "mcp1", "ts-sdk", "ts-sdk2")
    run("python", "-m", "pytest", "-m", "extra", "tests/mcp/protocol/test_differential.py", *arguments)


def test_all(arguments: list[str]) -> None:
    run("python", "scripts/install.py")
    pytest("--hypothesis-profile", "thorough", *arguments)


def lint(_arguments: list[str]) -> None:
    run("ruff", "check", ".")
    run("ruff", "format", "--check", ".")
    run("mypy", "--strict")
    run("lint-imports")


JOBS = {
    "setup": lambda _arguments: None,
    "demo": demo,
    "test": test,
    "test-sdks": test_sdks,
    "test-all": test_all,
    "lint": lint,
}

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is run by whatever Python is there
        sys.exit("lzcres needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    set_up()
    run("python", "-m", "compileall", "-q", "lzcres_cli")  # even where Python is told to write no bytecode
    JOBS[sys.argv[1]](sys.argv[2:])
