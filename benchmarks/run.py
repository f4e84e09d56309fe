"""Times lzcres beside its peers, on Linux: python benchmarks/run.py [NAME...] [--rounds N]

The peers are installed under .tools. Then everything runs in a network namespace that has only loopback,
with an empty home folder, so no peer can report, update itself or call a scanner. LZCRES_CORPUS swaps the
synthetic skills for real ones. The build needs 2 GB free in the temporary folder.
"""

import argparse
import compileall
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import CASES, measure, report

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
UNSHARE = ["unshare", "--map-root-user", "--net"]
QUIET = {"DO_NOT_TRACK": "1", "AGNIX_TELEMETRY": "0", "NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
sys.path.append(str(ROOT / "scripts"))


def isolate(names: list[str]) -> None:
    """Install the peers while there is a network, then start again without one."""
    from install import install

    install(peer for name in names for peer in CASES[name][1])
    tools = shutil.which("unshare") and shutil.which("ip")
    if not tools or subprocess.run([*UNSHARE, "true"]).returncode:
        sys.exit("The benchmarks need a network namespace: Linux with unshare and ip.")
    again = [sys.executable, __file__, *sys.argv[1:], "--isolated"]
    os.execvp("unshare", [*UNSHARE, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *again])


def benchmark(names: list[str], rounds: int) -> None:
    import programs

    compileall.compile_dir(ROOT / "lzcres_cli", quiet=1)  # as pip has done for the peers
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}.", end=" ")
    print(f"Median (least-most) of {rounds} rounds. A ratio is the time of lzcres over that row's.")
    with tempfile.TemporaryDirectory(prefix="lzcres-bench-") as home:
        kept = {name: os.environ[name] for name in ("LZCRES_CORPUS", "TMPDIR") if name in os.environ}
        path = f"{Path(sys.executable).parent}{os.pathsep}{programs.node_path()}"
        os.environ.clear()
        os.environ.update(QUIET, **kept, HOME=home, PATH=path, LANG="C.UTF-8")
        for name in names:
            prepare = CASES[name][0]
            print(f"\n## {prepare.__doc__} ({name})\n", flush=True)
            with tempfile.TemporaryDirectory(dir=home) as folder, prepare(Path(folder)) as case:
                measure(case, rounds)
                print(f"{report(case)}\n\nLoad average: {os.getloadavg()[0]:.1f}.", flush=True)


def main() -> None:
    for path in sorted(ROOT.glob("benchmarks/cases/*.py")):
        importlib.import_module(f"cases.{path.stem}")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(CASES)}")
    parser.add_argument("--rounds", type=int, default=9, help="default: 9")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in CASES]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from {', '.join(CASES)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.isolated:
        benchmark(options.names or list(CASES), options.rounds)
    else:
        isolate(options.names or list(CASES))


if __name__ == "__main__":
    if not VENV.exists() and not importlib.util.find_spec("lzcres_cli"):
        sys.exit("Run `python scripts/run.py demo` first: it sets up .venv.")
    if VENV.exists() and Path(sys.prefix).resolve() != VENV.resolve():
        os.execv(VENV / "bin/python", [VENV / "bin/python", __file__, *sys.argv[1:]])
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
