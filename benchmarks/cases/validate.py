"""`validate`, beside other linters and at ten times the size."""

from collections.abc import Iterator
from pathlib import Path

import inputs
from measure import CLIENTS, LZCRES, Case, Job, Ratio, benchmark, says

import programs
from lzcres_cli.core.assets import asset_folder

PYTHON_PEERS = programs.TOOLS / "bench-python/bin"
NODE_PEERS = programs.TOOLS / "bench-skill-check/node_modules/.bin"


@benchmark("bench-jsonschema", "bench-python")
def demo(folder: Path) -> Iterator[Case]:
    """Validate the demo project"""
    inputs.project(folder, "demo")
    ours = Job("lzcres validate", [LZCRES, "validate"], folder, says("1 skill", "1 provider"))
    schema = asset_folder("schemas") / "package.schema.json"
    command = [
        programs.TOOLS / "bench-jsonschema/bin/check-jsonschema",
        "--schemafile",
        schema,
        "package.yml",
    ]
    one_file = Job("check-jsonschema, one file", command, folder, says("ok -- validation done"))
    command = [PYTHON_PEERS / "agentskills", "validate", "resources/skills/todo-assistant"]
    one_skill = Job("agentskills validate, one skill", command, folder, says("Valid skill"))
    yield Case([Ratio(ours, one_file, 0.6), Ratio(ours, one_skill, 1.1)])


def _validate_skills(folder: Path, count: int) -> tuple[Job, list[str]]:
    broken = [f"{name}/SKILL.md" for name in inputs.add_skills(inputs.project(folder, "server"), count)]
    check = says(*broken, f"{count + 1} skills")  # the template brings one
    return Job(f"lzcres validate, {count:,} skills", [LZCRES, "validate"], folder, check, code=1), broken


@benchmark("bench-python", "bench-skill-check")
def skills(folder: Path) -> Iterator[Case]:
    """Validate 1,000 real-sized skills"""
    ours, broken = _validate_skills(folder, 1000)
    agnix = Job("agnix", [PYTHON_PEERS / "agnix", "resources/skills"], folder, says(*broken), code=1)
    command = [PYTHON_PEERS / "python", CLIENTS / "skills_ref_loop.py", "resources/skills"]
    check = says("checked 1001", *(path.replace("/SKILL.md", ": Missing") for path in broken))
    loop = Job("skills-ref loop", command, folder, check)
    command = [NODE_PEERS / "skill-check", "check", ".", "--no-security-scan", "--no-installs"]
    skill_check = Job("skill-check", command, folder, says(*broken), code=1)
    size = sum(path.stat().st_size for path in folder.glob("resources/skills/*/SKILL.md"))
    yield Case(
        [Ratio(ours, agnix, 0.45), Ratio(ours, loop, 1), Ratio(ours, skill_check, 1)],
        note=lambda: f"Input: {inputs.skills_source()}, {size / 1e6:.1f} MB of SKILL.md.",
    )


@benchmark()
def many_skills(folder: Path) -> Iterator[Case]:
    """Validate 10,000 skills"""
    whole, tenth = (_validate_skills(folder / str(count), count)[0] for count in (10000, 1000))
    yield Case([Ratio(whole, tenth, 11)], megabytes=200)


@benchmark()
def many_projects(folder: Path) -> Iterator[Case]:
    """Validate 100 projects of 10 skills each"""
    names, broken = [f"app-{number:03}" for number in range(100)], []
    for name in names:
        project = inputs.project(folder / name, "server", f"cloud.lazycat.app.{name}")
        broken.append(f"{name}/resources/skills/{inputs.add_skills(project, 9)[-1]}/SKILL.md")
    command = [LZCRES, "validate", "--no-group"]
    whole, tenth = (
        Job(f"lzcres validate, {n} projects", [*command, *names[:n]], folder, says(*broken[:n]), 1)
        for n in (100, 10)
    )
    yield Case([Ratio(whole, tenth, 11)], megabytes=200)
