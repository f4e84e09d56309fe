"""Fuzzes lzcres's parsers with atheris, which it installs under .tools. It is not part of CI.

Each kind of failure leaves its shortest input and a traceback in .tools/fuzz/TARGET/found.
The inputs that reached new code are kept, so a later run continues from them.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tomllib
import traceback
from pathlib import Path

import programs

ROOT = Path(__file__).resolve().parent.parent
TARGETS = (
    "openapi", "server-file", "scenario", "snapshot", "events", "yaml", "frontmatter", "manifest", "routes",
    "archive", "reply", "triggers",
)  # fmt: skip
# Coverage does not reach into libyaml or regular expressions, so give the fuzzer their tokens.
WORDS = [
    ": ", "- ", "\n", "\r\n", "\t", "  ", "---\n", "&a ", "*a", "&名 ", "*名", "<<: ", "!!int ", "!!seq ",
    "|+\n", ">-\n", "? ", "\\ud83d\\ude00", "：", "\u3000", "\u2028", "\x85", "\ufeff",
    "2026-13-45 1:02:03", "1e999", "-0x0", ".nan", "#@build if ", "#@build else\n", "#@build end\n",
    "#@build include more.yml\n", "env.A", "profile=dev", "${A}", "{{", "}}", "{{- if .U.a }}",
    "{{ else }}", "{{ end }}", "{{/*", "*/}}", "=http://", "=exec://", "=file://", "[::1]", "data: ",
    "event: endpoint\n", "retry: ", "null", "true", "[]", "{}", "../", "PK\x03\x04", "13 path=../x\n",
]  # fmt: skip


def fuzz_here(name: str, seconds: int) -> None:
    """Run one target inside the environment that has atheris. Never returns."""
    import atheris

    with atheris.instrument_imports(include=["lzcres_cli", "tarfile", "zipfile", "httpx2"]):
        import fuzz_targets

        target, seeds = fuzz_targets.load(name)
    for number, seed in enumerate(seeds):
        Path("inputs", f"seed-{number}").write_bytes(seed)
    Path("words").write_text("".join('"' + "".join(f"\\x{b:02x}" for b in w.encode()) + '"\n' for w in WORDS))

    def one(data: bytes) -> None:
        try:
            target(data)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            path = Path("found", f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}")
            if not path.exists() or len(data) < path.stat().st_size:
                path.write_bytes(data)
                path.with_suffix(".txt").write_text(traceback.format_exc(), errors="backslashreplace")

    flags = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=1024", "-artifact_prefix=found/"]
    if name != "archive":
        flags.append(f"-max_len={max(600, *map(len, seeds))}")  # short texts run many times faster
    atheris.Setup([sys.argv[0], "inputs", "-dict=words", "-print_final_stats=1", *flags], one)
    atheris.Fuzz()


def fuzz(python: Path, name: str, seconds: int) -> bool:
    folder = programs.TOOLS / "fuzz" / name
    shutil.rmtree(folder / "found", ignore_errors=True)
    for part in ("inputs", "found"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    env = {**os.environ, "PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tests'}", "LZCRES_LANG": "en"}
    command = [python, Path(__file__).resolve(), "--here", "--seconds", str(seconds), name]
    with (folder / "log").open("wb") as log:
        code = subprocess.run(command, cwd=folder, env=env, stdout=log, stderr=log).returncode
    count = re.search(rb"number_of_executed_units: (\d+)", (folder / "log").read_bytes())
    found = sorted(path for path in (folder / "found").iterdir() if path.suffix != ".txt")
    print(f"{name}: {int(count[1]) if count else 0:,} executions, {len(found)} kinds of failure", flush=True)
    for path in [*found, *([folder / "log"] if code else [])]:
        print(f"  {path}")
    return not found and not code


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS) + "; default: all")
    parser.add_argument("--seconds", type=int, default=60, help="for each target; default: 60")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if set(arguments.targets) - set(TARGETS) or arguments.seconds < 1:
        parser.error(f"the targets are {', '.join(TARGETS)}, and each takes at least a second")
    if arguments.here:
        fuzz_here(arguments.targets[0], arguments.seconds)
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    python = programs.venv("atheris", "atheris==3.0.0", *dependencies) / "bin/python"
    results = [fuzz(python, name, arguments.seconds) for name in arguments.targets or TARGETS]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
