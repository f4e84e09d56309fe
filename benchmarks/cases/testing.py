"""`test`, beside one `call`."""

from collections.abc import Iterator
from pathlib import Path

from measure import LZCRES, Case, Job, Ratio, benchmark, says, sized
from servers import todo_server


@benchmark()
def steps(folder: Path) -> Iterator[Case]:
    """Run a scenario of 100 steps, and one of 1,000"""
    with todo_server(folder) as (address, _variables, _pid):
        route = ["--url", f"http://{address}/mcp", "-H", "X-HC-User-ID: owner"]
        jobs = []
        for count in (sized(100, 2), sized(1000, 3)):
            step = "  - {call: list_tasks, expect: {result: {tasks: []}}}\n"
            (folder / f"{count}.yml").write_text("steps:\n" + step * count)
            command = [LZCRES, "test", f"{count}.yml", *route]
            jobs.append(Job(f"lzcres test, {count:,} steps", command, folder, says(f"({count} steps)")))
        call = Job("lzcres call", [LZCRES, "call", "list_tasks", *route], folder, says('"tasks"'))
        yield Case([Ratio(jobs[0], call, 3), Ratio(jobs[1], jobs[0], 11)])
