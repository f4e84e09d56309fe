"""The benchmarks' command line. run.py starts it in the project's environment."""

import argparse
import compileall
import importlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import BENCHMARKS, OPTIONS, Case, compare_with, measure, report, try_out

from install import install
from programs import ROOT, node_path

UNSHARE = ["unshare", "--map-root-user", "--net"]
QUIET = {"DO_NOT_TRACK": "1", "AGNIX_TELEMETRY": "0", "NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
KEPT = ("LZCRES_CORPUS", "LZCRES_PUBLIC_SKILLS", "TMPDIR")


def isolate(names: list[str]) -> None:
    """Install the peers while there is a network, then start again without one."""
    install(peer for name in names for peer in BENCHMARKS[name].peers)
    tools = shutil.which("unshare") and shutil.which("ip")
    if not tools or subprocess.run([*UNSHARE, "true"]).returncode:
        sys.exit("The benchmarks need a network namespace: Linux with unshare and ip.")
    again = [sys.executable, __file__, *sys.argv[1:], "--isolated"]
    os.execvp("unshare", [*UNSHARE, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *again])


def prepared(names: list[str]) -> Iterator[Case]:
    for name in names:
        prepare = BENCHMARKS[name].prepare
        print(f"\n## {prepare.__doc__} ({name})\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="lzcres-bench-") as folder, prepare(Path(folder)) as case:
            yield case


def run(names: list[str], rounds: int) -> None:
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}.", end=" ")
    print(f"Median (least-most) of {rounds} rounds. A ratio is the time of lzcres over that row's.")
    with tempfile.TemporaryDirectory(prefix="lzcres-bench-") as home:
        kept = {name: os.environ[name] for name in KEPT if name in os.environ}
        path = f"{Path(sys.executable).parent}{os.pathsep}{node_path()}"
        os.environ.clear()
        os.environ.update(QUIET, **kept, HOME=home, PATH=path, LANG="C.UTF-8")
        for case in prepared(names):
            if OPTIONS.against:
                compare_with(OPTIONS.against, case)
            measure(case, rounds)
            print(f"{report(case)}\n\nLoad average: {os.getloadavg()[0]:.1f}.", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run.py", description="Time lzcres beside its peers.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(BENCHMARKS)}")
    parser.add_argument("--rounds", type=int, default=9, help="default: 9")
    parser.add_argument("--against", type=Path, metavar="LZCRES", help="also time another lzcres program")
    parser.add_argument("--quick", action="store_true", help="only check that each benchmark still works")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark {name}; choose from {', '.join(BENCHMARKS)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> None:
    for path in sorted(ROOT.glob("benchmarks/cases/*.py")):
        importlib.import_module(f"cases.{path.stem}")
    arguments = parse_arguments()
    names = arguments.names or list(BENCHMARKS)
    OPTIONS.quick = arguments.quick
    OPTIONS.against = arguments.against and arguments.against.absolute()
    compileall.compile_dir(ROOT / "lzcres_cli", quiet=1)  # as pip has done for the peers
    if arguments.quick:
        for case in prepared([name for name in names if not BENCHMARKS[name].needs_peers]):
            try_out(case)
    elif arguments.isolated:
        run(names, arguments.rounds)
    else:
        isolate(names)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
