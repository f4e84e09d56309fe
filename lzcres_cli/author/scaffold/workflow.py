"""A GitHub workflow that checks a project as far as a runner can."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.core.i18n import _
from lzcres_cli.core.templates import render
from lzcres_cli.formats.yaml.scalars import yaml_string
from lzcres_cli.project import tests
from lzcres_cli.project.manifest.services import CONTENT_MOUNT
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_document, read_source
from lzcres_cli.project.sidecar import is_released_by_action, sidecars
from lzcres_cli.project.tree import join
from lzcres_cli.project.triggers import trigger_files

WORKFLOWS = ".github/workflows"
_ON_A_RUNNER = re.compile(r"\s*(?:lzcres|npm) ")


class Checks(NamedTuple):
    """What a workflow does. The defaults suit a project that only has files to validate and pack."""

    strict: bool = True
    builds: bool = True
    needs_node: bool = False
    requirements: str = ""  # a file that the app's own server needs
    commands: tuple[str, ...] = ()  # they run after the build


def server_commands(run: str, package: str, flags: str = "") -> tuple[str, ...]:
    dev = f'lzcres dev --run "{run}" --'
    return f"{dev} lzcres probe {package} --strict", f"{dev} lzcres test --format github{flags}"


def workflow_text(checks: Checks, folder: str = "") -> str:
    """`folder` is where the project is in its repository."""
    steps = []
    if checks.needs_node:
        steps += ["- uses: actions/setup-node@v4", "  with:", '    node-version: "24"']
    runs = [f"python -m pip install -r {checks.requirements}"] if checks.requirements else []
    runs.append(f"lzcres validate{' --strict' if checks.strict else ''} --format github")
    runs += ["lzcres build -o app.lpk"] if checks.builds else []
    steps += [f"- run: {yaml_string(line)}" for line in [*runs, *checks.commands]]
    if checks.builds:
        path = yaml_string(join(folder, "app.lpk"))
        steps += ["- uses: actions/upload-artifact@v4", "  with:", "    name: lpk", f"    path: {path}"]
    defaults = (
        f"    defaults:\n      run:\n        working-directory: {yaml_string(folder)}\n" if folder else ""
    )
    fields = {"defaults": defaults, "steps": "\n".join(f"      {line}" for line in steps)}
    return render("workflow", fields)["ci.yml"]


def add_workflow(addition: Addition) -> None:
    project = addition.project
    here = Path(os.path.abspath(addition.folder))
    top = next((each for each in (here, *here.parents) if (each / ".git").exists()), here)
    folder = join(here.relative_to(top).as_posix())
    workflows = Path(os.path.relpath(top / WORKFLOWS, here)).as_posix()
    for name in project.tree.listing(workflows):
        source, _problems = read_source(project.tree, f"{workflows}/{name}")
        if source and "lzcres validate" in source.text and folder in source.text:
            return
    name = "-".join(["lzcres", *re.findall(r"[^\W_]+", folder)])
    addition.changes.new[f"{workflows}/{name}.yml"] = workflow_text(_checks(addition), folder)
    addition.notices.append(_("Set the repository variable LZCRES_SOURCE, as the workflow's comment says."))


def _checks(addition: Addition) -> Checks:
    project = addition.project
    lines = re.split(r"&&|\n", (project.build.script or "").strip())
    has_tools = all(_ON_A_RUNNER.match(line) for line in lines if line)
    builds = has_tools and not (project.build.top.get("images") or is_released_by_action(project))
    strict = all(each.severity == "note" for each in addition.findings())
    if not strict:
        addition.notices.append(_("The project has findings, so the workflow does not use `--strict` yet."))
    if not builds:
        addition.notices.append(
            _("The workflow does not build, because that takes more than lzcres and npm.")
        )
    run, requirements = _own_server(project)
    needs_node = builds and any("npm " in line for line in lines)
    if run and project.providers and (builds or not project.build.script):
        commands = server_commands(run, project.package or "", " --skip-ask" if _asks(project) else "")
        has_tests = tests.scenario_files(project.tree) or tests.snapshot_providers(project.tree)
        return Checks(strict, builds, needs_node, requirements, commands if has_tests else commands[:1])
    # The app behind a sidecar is not there, but its tools can still be compared with their snapshot.
    recorded = {each.id for each in sidecars(project)} >= set(tests.snapshot_providers(project.tree))
    snapshots = [tests.snapshot_path(each) for each in tests.snapshot_providers(project.tree) if recorded]
    if tests.scenario_files(project.tree):
        addition.notices.append(_("The workflow runs no scenarios, because it cannot start the app."))
    compare = (f"lzcres dev -- lzcres test {shlex.join(snapshots)} --format github",) if snapshots else ()
    return Checks(strict, builds, needs_node, "", compare)


def _own_server(project: Project) -> tuple[str, str]:
    """The command that starts the app's own script here, and its requirements file."""
    content = project.build.path("contentdir")
    programs = {".py": "python", ".js": "node", ".cjs": "node", ".mjs": "node"}
    ours = {each.service for each in sidecars(project)}
    services = [each for name, each in project.services.items() if name not in ours and each.command]
    script = services[0].command[-1] if len(services) == 1 else ""
    program = programs.get(os.path.splitext(script)[1])
    if content is None or program is None or not re.fullmatch(rf"{CONTENT_MOUNT}/[\w./-]+", script):
        return "", ""
    requirements = join(content, "requirements.txt")
    path = join(content, script.removeprefix(f"{CONTENT_MOUNT}/"))
    return f"{program} {shlex.quote(path)}", shlex.quote(requirements) if project.tree.is_file(
        requirements
    ) else ""


def _asks(project: Project) -> bool:
    documents = (read_document(project.tree, path) for path in tests.scenario_files(project.tree))
    steps = (step for document in documents for step in document.top.items_at("steps"))
    return bool(trigger_files(project.tree)) or any(step.get("ask") for step in steps)
