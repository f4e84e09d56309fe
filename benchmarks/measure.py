"""Interleaved whole-process runs, each checked, and the table of results."""

import random
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

STOPWATCH = [sys.executable, "-I", "-S", Path(__file__).with_name("stopwatch.py")]
LZCRES = Path(sysconfig.get_path("scripts"), "lzcres")
CLIENTS = Path(__file__).resolve().with_name("clients")
CASES = {}  # by name: a context manager that prepares the case, and its peers


@dataclass(eq=False)
class Job:
    name: str
    command: Sequence[object]
    cwd: Path
    check: Callable[[str], object]  # given all its output: did it really do the work?
    code: int = 0
    seconds: list[float] = field(default_factory=list)
    peak: int = 0


@dataclass
class Ratio:
    ours: Job
    beside: Job
    limit: float | None = None


@dataclass
class Case:
    ratios: list[Ratio]
    megabytes: int | None = None  # the most that our jobs may take
    note: Callable[[], str] | None = None

    @property
    def jobs(self) -> list[Job]:
        return list(dict.fromkeys(job for ratio in self.ratios for job in (ratio.ours, ratio.beside)))


def benchmark(*peers: str) -> Callable[[Callable[[Path], Iterator[Case]]], None]:
    """Register a generator that prepares a case in a folder. Peers are names in scripts/install.py."""

    def register(prepare: Callable[[Path], Iterator[Case]]) -> None:
        CASES[prepare.__name__.replace("_", "-")] = (contextmanager(prepare), peers)

    return register


def says(*words: str) -> Callable[[str], bool]:
    return lambda output: all(word in output for word in words)


def run_once(job: Job) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        figures, output = Path(folder, "figures"), Path(folder, "output")
        with output.open("wb") as file:  # not a pipe, into which some peers cut their output short
            command = [*map(str, STOPWATCH), figures, *map(str, job.command)]
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            subprocess.run(command, cwd=job.cwd, check=True, **streams)
        code, seconds, peak = figures.read_text().split()
        text = output.read_text("utf-8", "replace")
    if int(code) != job.code or not job.check(text):
        sys.exit(f"{job.name} did not do its job (exit code {code}). Its output ends:\n{text[-2000:]}")
    return float(seconds), int(peak)


def measure(case: Case, rounds: int) -> None:
    """One more round comes first, to warm the caches, and does not count."""
    order, shuffler = case.jobs, random.Random(0)
    for number in range(rounds + 1):
        shuffler.shuffle(order)
        for job in order:
            seconds, peak = run_once(job)
            if number:
                job.seconds.append(seconds)
                job.peak = max(job.peak, peak)


def spread(values: Sequence[float], digits: int) -> str:
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f}-{max(values):.{digits}f})"


def report(case: Case) -> str:
    """A Markdown table. A ratio is taken within each round, so a slow minute hits both sides."""
    rows = [("Run", "Seconds", "Peak MB", "Ratio", "Target")]
    for job in case.jobs:
        ratio = next((each for each in case.ratios if each.beside is job), None)
        shown = target = ""
        if ratio:
            values = [a / b for a, b in zip(ratio.ours.seconds, job.seconds, strict=True)]
            shown = spread(values, 2)
            target = _verdict(statistics.median(values), ratio.limit, "") if ratio.limit else ""
        elif case.megabytes:
            target = _verdict(job.peak / 1e6, case.megabytes, " MB")
        rows.append((job.name, spread(job.seconds, 3), f"{job.peak / 1e6:.0f}", shown, target))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    return "\n".join(lines + (["", case.note()] if case.note else []))


def _verdict(value: float, limit: float, unit: str) -> str:
    return f"at most {limit:g}{unit}: {'met' if value <= limit else 'MISSED'}"
