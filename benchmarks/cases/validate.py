"""`validate`, beside other linters and at ten times the size."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import inputs
from measure import CLIENTS, LZCRES, Case, Job, Ratio, benchmark, says, sized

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
    yield Case([Ratio(ours, one_file, 0.6), Ratio(ours, one_skill, 1.45)])


def _beside_linters(folder: Path, sources: dict[str, Path], reported: list[str], limit: float) -> Case:
    """Every linter must name the skills in `reported`, which shows that it did the work."""
    inputs.copy_skills(inputs.project(folder, "skills"), sources)
    skills = folder / "resources/skills"
    last = skills / "zz-no-description"
    last.mkdir()
    (last / "SKILL.md").write_text(f"---\nname: {last.name}\n---\nText.\n")
    count = len(list(skills.iterdir()))
    check = says(last.name, *reported)
    ours = Job("lzcres validate", [LZCRES, "validate"], folder, says(last.name, f"{count} skills"), code=1)
    agnix = Job("agnix", [PYTHON_PEERS / "agnix", skills], folder, check, code=1)
    command = [PYTHON_PEERS / "python", CLIENTS / "skills_ref_loop.py", skills]
    loop = Job("skills-ref loop", command, folder, check)
    command = [NODE_PEERS / "skill-check", "check", ".", "--no-security-scan", "--no-installs"]
    skill_check = Job("skill-check", command, folder, check, code=1)
    sizes = [path.stat().st_size for path in skills.rglob("*") if path.is_file()]
    return Case(
        [Ratio(ours, agnix, limit), Ratio(ours, loop), Ratio(ours, skill_check)],
        note=lambda: f"Input: {len(sources)} skills, {len(sizes)} files, {sum(sizes) / 1e6:.1f} MB.",
    )


def skills(folder: Path) -> Iterator[Case]:
    """Validate 410 public skills as they are"""
    sources = {source.name: source for source in inputs.public_skills()[: sized(410, 10)]}
    yield _beside_linters(folder, sources, [], 1.2)


def skills_with_findings(folder: Path) -> Iterator[Case]:
    """Validate 1,000 public skills, each in a folder that differs from its name"""
    repeated = itertools.islice(itertools.cycle(inputs.public_skills()), sized(1000, 10))
    sources = {f"skill-{number:05}": source for number, source in enumerate(repeated)}
    yield _beside_linters(folder, sources, ["skill-00000"], 1.5)


if inputs.public_skills():
    benchmark("bench-python", "bench-skill-check")(skills)
    benchmark("bench-python", "bench-skill-check")(skills_with_findings)


def _validate_synthetic(folder: Path, count: int) -> Job:
    broken = inputs.add_synthetic_skills(inputs.project(folder, "server"), count)
    check = says(*broken, f"{count + 1} skills")  # the template brings one
    return Job(f"lzcres validate, {count:,} skills", [LZCRES, "validate"], folder, check, code=1)


@benchmark()
def many_skills(folder: Path) -> Iterator[Case]:
    """Validate 10,000 synthetic skills"""
    whole = _validate_synthetic(folder / "whole", sized(10000, 30))
    tenth = _validate_synthetic(folder / "tenth", sized(1000, 3))
    yield Case([Ratio(whole, tenth, 11)], megabytes=200)


@benchmark()
def many_projects(folder: Path) -> Iterator[Case]:
    """Validate 100 projects of 10 skills each"""
    names = [f"app-{number:03}" for number in range(sized(100, 2))]
    broken = []
    for name in names:
        project = inputs.project(folder / name, "server", f"cloud.lazycat.app.{name}")
        broken.append(f"{name}/resources/skills/{inputs.add_synthetic_skills(project, 9)[-1]}/SKILL.md")

    def job(count: int) -> Job:
        command = [LZCRES, "validate", "--no-group", *names[:count]]
        return Job(f"lzcres validate, {count} projects", command, folder, says(*broken[:count]), code=1)

    yield Case([Ratio(job(len(names)), job(sized(10, 1)), 11)], megabytes=200)
