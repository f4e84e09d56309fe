"""`export`, beside itself with a tenth of the providers."""

import os
import shutil
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import LZCRES, Case, Job, Ratio, benchmark, run_once, sized

from lzcres_cli.project.hosts.registry import AGENTS

FEW = 200
MANY = 2000
CPU_LIMIT = 1  # seconds, for FEW


def _root(folder: Path, count: int) -> Path:
    root = folder / f"root-{count}"
    for number in range(count):
        provider = root / f"mcp-providers/cloud.lazycat.app.n{number}/default"
        provider.mkdir(parents=True)
        (provider / "mcp.yml").write_text("endpoint: /mcp\n")
    return root


def _added(count: int, home: Path) -> Callable[[str], bool]:
    def check(output: str) -> bool:
        shutil.rmtree(home)  # so that every run starts with an empty home
        return f"{count} added" in output

    return check


def _cpu_seconds(job: Job) -> float:
    before = os.times()
    run_once(job)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def _cpu_note(jobs: dict[str, Job]) -> str:
    seconds = {host: statistics.median(_cpu_seconds(job) for _run in range(3)) for host, job in jobs.items()}
    figures = ", ".join(f"{host} {value:.2f}" for host, value in seconds.items())
    verdict = "met" if max(seconds.values()) <= CPU_LIMIT else "MISSED"
    return f"CPU seconds for {FEW} providers, median of 3 runs: {figures}. At most {CPU_LIMIT}: {verdict}."


@benchmark()
def export(folder: Path) -> Iterator[Case]:
    """Export 2,000 providers to each agent, beside 200"""
    small = sized(FEW, 2)
    large = sized(MANY, 3)
    roots = {count: _root(folder, count) for count in (small, large)}

    def job(host: str, count: int) -> Job:
        home = folder / "home"
        flags = ["--root", roots[count], "--dest", home, "--approve", "all", "--deny", "delete_task"]
        return Job(f"{host}, {count:,}", [LZCRES, "export", host, *flags], folder, _added(count, home))

    few = {host: job(host, small) for host in AGENTS}
    ratios = [Ratio(job(host, large), few[host], MANY / FEW) for host in AGENTS]
    yield Case(ratios, note=lambda: _cpu_note(few))
