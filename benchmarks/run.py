"""Times lzcres beside its peers, on Linux: python benchmarks/run.py [NAME...]

The peers are installed under .tools. Then everything runs in a network namespace that has only loopback,
with an empty home folder, so no peer can report, update itself or call a scanner. The build needs 2 GB free
in the temporary folder.
"""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"

if __name__ == "__main__":
    if not VENV.exists():
        sys.exit("Run `python scripts/run.py demo` first: it sets up .venv.")
    python = VENV / "bin/python"
    # The benchmarks install their peers with the project's scripts, and start apps as the tests do.
    paths = [str(ROOT / "scripts"), str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")])]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    os.execve(python, [python, Path(__file__).with_name("suite.py"), *sys.argv[1:]], env)
