"""Interleaved whole-process runs, each checked, and the table of results."""

import random
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

STOPWATCH = [sys.executable, "-I", "-S", Path(__file__).with_name("stopwatch.py")]
LZCRES = Path(sysconfig.get_path("scripts"), "lzcres")
CLIENTS = Path(__file__).resolve().with_name("clients")
MOST_SLOWDOWN = 1.1  # beside another lzcres


@dataclass
class Options:
    quick: bool = False  # only check that each benchmark works: small inputs, and no peers
    against: Path | None = None  # another `lzcres` program to compare with


OPTIONS = Options()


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
    def ours(self) -> list[Job]:
        return list(dict.fromkeys(ratio.ours for ratio in self.ratios))

    @property
    def jobs(self) -> list[Job]:
        return list(dict.fromkeys(job for ratio in self.ratios for job in (ratio.ours, ratio.beside)))


@dataclass
class Benchmark:
    prepare: Callable[[Path], AbstractContextManager[Case]]
    peers: Sequence[str]  # names in scripts/install.py
    needs_peers: bool  # even for its own side, so a quick run leaves it out


BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(*peers: str, needs_peers: bool = False) -> Callable[[Callable[[Path], Iterator[Case]]], None]:
    """Register a generator that prepares a case in a folder."""

    def register(prepare: Callable[[Path], Iterator[Case]]) -> None:
        BENCHMARKS[prepare.__name__.replace("_", "-")] = Benchmark(
            contextmanager(prepare), peers, needs_peers
        )

    return register


def sized(full: int, quick: int) -> int:
    return quick if OPTIONS.quick else full


def says(*words: str) -> Callable[[str], bool]:
    return lambda output: all(word in output for word in words)


def run_once(job: Job) -> tuple[float, int]:
    """The seconds, and the peak memory in bytes."""
    with tempfile.TemporaryDirectory() as folder:
        figures = Path(folder, "figures")
        output = Path(folder, "output")
        command = [*map(str, STOPWATCH), figures, *map(str, job.command)]
        with output.open("wb") as file:  # not a pipe, into which some peers cut their output short
            subprocess.run(
                command, cwd=job.cwd, check=True, stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )
        code, seconds, peak = figures.read_text().split()
        text = output.read_text("utf-8", "replace")
    if int(code) != job.code or not job.check(text):
        sys.exit(f"{job.name} did not do its job (exit code {code}). Its output ends:\n{text[-2000:]}")
    return float(seconds), int(peak)


def try_out(case: Case) -> None:
    """Run each of our own jobs once."""
    for job in case.ours:
        run_once(job)
        print(f"ok: {job.name}", flush=True)


def compare_with(other: Path, case: Case) -> None:
    """Add a twin of each job of ours, which runs the other lzcres."""
    for job in case.ours:
        if LZCRES in job.command:
            command = [other if word == LZCRES else word for word in job.command]
            twin = replace(job, name=f"{job.name} (the other lzcres)", command=command, seconds=[])
            case.ratios.append(Ratio(job, twin, MOST_SLOWDOWN))


def measure(case: Case, rounds: int) -> None:
    """One more round comes first, to warm the caches, and does not count."""
    order = case.jobs
    shuffler = random.Random(0)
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
    rows = [("Run", "Seconds", "Peak MB", "Ratio", "Target"), *(_row(case, job) for job in case.jobs)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows] if case.jobs else []
    if case.note:
        lines += ["", case.note()]
    return "\n".join(lines)


def _row(case: Case, job: Job) -> tuple[str, ...]:
    figures = (job.name, spread(job.seconds, 3), f"{job.peak / 1e6:.0f}")
    ratio = next((each for each in case.ratios if each.beside is job), None)
    if ratio is None:
        return *figures, "", verdict(job.peak / 1e6, case.megabytes, " MB")
    values = [ours / theirs for ours, theirs in zip(ratio.ours.seconds, job.seconds, strict=True)]
    return *figures, spread(values, 2), verdict(statistics.median(values), ratio.limit)


def verdict(value: float, limit: float | None, unit: str = "") -> str:
    if limit is None:
        return ""
    return f"at most {limit:.3g}{unit}: {'met' if value <= limit else 'MISSED'}"
