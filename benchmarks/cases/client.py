"""`probe` and `call`, beside other MCP clients and through `dev`."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import CLIENTS, LZCRES, Case, Job, Ratio, benchmark, says, sized
from servers import peak_megabytes, todo_server

import programs
from lzcres_cli.author.scaffold.files import DEFAULT_PACKAGE
from lzcres_cli.project.address import TICKET_HEADER, lzcx_host

NODE_PEERS = programs.TOOLS / "bench-inspector/node_modules/.bin"


@benchmark("bench-inspector")
def probe(folder: Path) -> Iterator[Case]:
    """Probe one server"""
    with todo_server(folder) as (address, _variables, _pid):
        url = f"http://{address}/mcp"
        check = says("add_task", "delete_task")
        ours = Job("lzcres probe", [LZCRES, "probe", DEFAULT_PACKAGE, "--url", url], folder, check)
        options = ["--cli", url, "--transport", "http", "--method", "tools/list"]
        command = [NODE_PEERS / "mcp-inspector", *options]
        inspector = Job("MCP Inspector CLI", command, folder, check)
        script = Job("mcp SDK script", [sys.executable, CLIENTS / "sdk_list.py", url], folder, check)
        yield Case([Ratio(ours, inspector, 0.5), Ratio(ours, script, 0.25)])


@benchmark()
def call(folder: Path) -> Iterator[Case]:
    """Call one tool"""
    with todo_server(folder) as (address, _variables, _pid):
        url = f"http://{address}/mcp"
        command = [LZCRES, "call", DEFAULT_PACKAGE, "list_tasks", "--url", url, "-H", "X-HC-User-ID: owner"]
        ours = Job("lzcres call", command, folder, says('"tasks"'))
        script = Job(
            "mcp SDK script", [sys.executable, CLIENTS / "sdk_list.py", url], folder, says("add_task")
        )
        yield Case([Ratio(ours, script, 0.35)])


@benchmark()
def dev(folder: Path) -> Iterator[Case]:
    """A call through `dev`"""
    calls = sized(300, 3)
    with todo_server(folder) as (address, variables, pid):
        gateway = variables["LZCRES_GATEWAY"]
        ticket = variables["LZCRES_TICKET"]
        call = [LZCRES, "call", DEFAULT_PACKAGE, "list_tasks"]
        check = says('"tasks"')
        through = Job(
            "lzcres call, through dev", [*call, "--gateway", gateway, "--ticket", ticket], folder, check
        )
        command = [*call, "--url", f"http://{address}/mcp", "-H", "X-HC-User-ID: owner"]
        direct = Job("lzcres call, direct", command, folder, check)

        repeat = [sys.executable, CLIENTS / "repeat_call.py"]
        check = says(f"answered {calls}\n")
        command = [*repeat, gateway, calls, f"Host={lzcx_host(DEFAULT_PACKAGE)}", f"{TICKET_HEADER}={ticket}"]
        many_through = Job(f"{calls} calls, through dev", command, folder, check)
        many_direct = Job(
            f"{calls} calls, direct", [*repeat, address, calls, "X-HC-User-ID=owner"], folder, check
        )

        def note() -> str:
            pairs = zip(many_through.seconds, many_direct.seconds, strict=True)
            added = statistics.median(a - b for a, b in pairs) / calls
            peak = peak_megabytes(pid)
            return f"The gateway adds {added * 1000:.1f} ms to a call, and peaked at {peak:.0f} MB."

        yield Case([Ratio(through, direct), Ratio(many_through, many_direct)], note=note)
