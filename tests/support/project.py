"""Making projects, and running the installed command on them."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from support import in_process

REPOSITORY = Path(__file__).parents[2]
SCRIPTS = Path(sysconfig.get_path("scripts"))
LZCRES = str(SCRIPTS / ("lzcres.exe" if sys.platform == "win32" else "lzcres"))
PACKAGE = "cloud.lazycat.app.demo"
HOST = f"app.{PACKAGE}.lzcx"


def run(*arguments, cwd=None, env=None, **options):
    """Run `lzcres`, and fail the test if it crashes. `options` go to subprocess, and force a process."""
    arguments = list(map(str, arguments))
    env = env or {}
    if not options and in_process.is_possible(arguments, env):
        done = in_process.run(arguments, cwd, env)
    else:
        options = {"timeout": 120, "encoding": "utf-8", "errors": "replace", **options}
        done = subprocess.run(
            [LZCRES, *arguments], cwd=cwd, env=os.environ | env, capture_output=True, **options
        )
    assert "Traceback" not in done.stderr and "lzcres hit a bug" not in done.stderr, done.stderr
    return done


def write(folder, files):
    """Write text or bytes by relative path, with line ends exactly as given."""
    for name, content in files.items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def read_files(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def commit_all(folder):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "test"]):
        subprocess.run(["git", *identity, *command], cwd=folder, check=True)
