"""The commands that follow an author's edit, beside themselves in a project a tenth the size."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import inputs
from measure import LZCRES, Case, Job, Ratio, benchmark, says, sized

_TOOL = """\
  - name: get_item{number}
    method: POST
    path: /jsonrpc
    description: Read an item of kind {number}.
    read_only: true
    send: {{jsonrpc: "2.0", id: 1, method: item{number}.get, params: ["{{id}}"]}}
    required: [id]
    arguments: {{id: {{type: integer}}}}
"""


def _jobs(folder: Path, count: int) -> list[Job]:
    inputs.project(folder, "server")
    add = [LZCRES, "add", "mcp", "api"]
    subprocess.run([*add, "--service", "app:9000"], cwd=folder, check=True, capture_output=True)
    tools = "".join(_TOOL.format(number=number) for number in range(count))
    (folder / "app/api.server.yml").write_text(f"version: 1\napi: http://app:9000\ntools:\n{tools}")
    notes = "Run the tests before each commit.\n" * count * 10
    agents = folder / "AGENTS.md"
    workflow = folder / ".github/workflows/lzcres.yml"

    # Each check undoes the work, so that the next round does it again.
    def taught(_output: str) -> bool:
        text = agents.read_text()
        agents.write_text(notes)
        return text.startswith(notes) and "lzcres" in text

    def has_workflow(_output: str) -> bool:
        text = workflow.read_text()
        workflow.unlink()
        return "lzcres" in text

    agents.write_text(notes)
    checks = {
        "validate app/api.server.yml": says("no findings"),
        "add mcp api --dry-run": says("SKILL.md"),
        "add instructions": taught,
        "add ci": has_workflow,
    }
    return [
        Job(f"{command}, {count} tools", [LZCRES, *command.split()], folder, check)
        for command, check in checks.items()
    ]


@benchmark()
def editing(folder: Path) -> Iterator[Case]:
    """A hand-written server file of 300 tools and 3,000 lines of AGENTS.md, beside a tenth of each"""
    many = _jobs(folder / "many", sized(300, 3))
    few = _jobs(folder / "few", sized(30, 2))
    yield Case([Ratio(whole, tenth, 10) for whole, tenth in zip(many, few, strict=True)])
