"""`test`, beside one `call`."""

import json
from collections.abc import Iterator
from pathlib import Path

import inputs
from measure import LZCRES, Case, Job, Ratio, benchmark, says, sized
from servers import free_port, todo_server

from support.scripted_model import calls, reads, scripted_model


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


@benchmark()
def ask(folder: Path) -> Iterator[Case]:
    """An `ask` step with an instant model, which reads a skill and calls a tool"""
    turns = (reads("todo-assistant"), calls(("mcp__demo__list_tasks", {})), "Nothing to do.")
    with todo_server(folder) as (address, _variables, _pid), scripted_model(*turns) as model:
        route = ["--url", f"http://{address}/mcp", "-H", "X-HC-User-ID: owner"]
        env = ["env", *(f"{name}={value}" for name, value in model.env.items())]
        step = "  - {ask: Anything to do, expect: {skill: todo-assistant, calls: [{tool: list_tasks}]}}\n"
        jobs = []
        for count in (1, sized(10, 2)):
            (folder / f"{count}.yml").write_text("steps:\n" + step * count)
            command = [*env, LZCRES, "test", f"{count}.yml", *route]
            jobs.append(Job(f"lzcres test, {count} ask steps", command, folder, says("1 passed")))
        call = Job("lzcres call", [LZCRES, "call", "list_tasks", *route], folder, says('"tasks"'))
        yield Case([Ratio(jobs[0], call, 3), Ratio(jobs[1], jobs[0], 10)])


@benchmark()
def triggers(folder: Path) -> Iterator[Case]:
    """A trigger list of 200 queries, beside 20, with an instant model"""
    inputs.project(folder, "server")
    with scripted_model(reads("todo-assistant"), "Yes.") as model:
        env = ["env", *(f"{name}={value}" for name, value in model.env.items())]
        jobs = []
        for count in (sized(200, 2), sized(20, 1)):
            queries = [{"query": f"Is task {n} done?", "should_trigger": True} for n in range(count)]
            path = folder / f"{count}/todo-assistant.json"
            path.parent.mkdir()
            path.write_text(json.dumps(queries))
            command = [*env, LZCRES, "test", path, "--gateway", f"127.0.0.1:{free_port()}"]
            jobs.append(Job(f"lzcres test, {count} queries", command, folder, says(" passed, 0 failed")))
        yield Case([Ratio(*jobs, 10)])
