"""Rules for the scripts that a skill tells the agent to run."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.lint.rules.resource.folder import Contents
from lzcres_cli.lint.rules.resource.scripts import check_direct_run, check_line_endings
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.lint.rules.skill.paths import intended_file, is_placeholder
from lzcres_cli.project.commands import ScriptRun, first_unread_script, script_runs
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.files import NOT_CHECKED
from lzcres_cli.project.skill import SkillFile
from lzcres_cli.project.tree import join

_MAX_MISSING = 50
_WRITES = re.compile(r"(?i)>\s*$|\b(?:tee|create|write|save|cp)\b|创建|保存|写入")
_SAMPLES = re.compile(r"(?:assets|references?|examples?|templates?|docs|tests?)/")  # may never be run
_RUN = ex.skill(body="```sh\npython3 scripts/find.py milk\n```\n")
_FIND = {f"{ex.SKILL_FOLDER}/scripts/find.py": "print('milk')\n"}

MISSING = Rule(
    "skill-script-missing",
    "warning",
    N_("SKILL.md tells the agent to run a script that the skill does not contain."),
    N_(
        "The command fails. This is a warning if the path names the skill folder or nearly matches a file. "
        "Otherwise it is a note, because it may be an example or refer to the user's own project."
    ),
    N_("Reported by users of a published skill, and confirmed by its maintainer."),
    bad={**_RUN, f"{ex.SKILL_FOLDER}/find.py": "print('milk')\n"},
    good={**_RUN, **_FIND},
)
INSTALL_PATH = Rule(
    "skill-install-path",
    "note",
    N_("A command assumes that the skill is installed in one agent's folder."),
    N_("Each agent installs skills in a different place, so the path exists for only one of them."),
    N_("The Agent Skills specification: paths are relative to the skill folder."),
    bad={**ex.skill(body="Run `python3 ~/.claude/skills/todo-assistant/scripts/find.py`.\n"), **_FIND},
    good={**ex.skill(body="Run `python3 scripts/find.py` in this skill's folder.\n"), **_FIND},
)


def check_scripts(skill: SkillFile, contents: Contents, generated: bool) -> Iterator[Finding]:
    """Check a skill's scripts. With `generated`, a buildscript may still add them or change their modes."""
    if skill.source is None:
        return
    tree, runs = skill.tree, list(script_runs(skill.source, skill.front.body_start, skill.id))
    if unread := first_unread_script(skill.source, skill.front.body_start):
        message = _("The file names too many scripts, so the commands from here on were not checked.")
        yield NOT_CHECKED.at(unread, message, _("Move some of the content to other files."))
    files = {path for path, kind in contents if kind == "file"}
    direct: dict[str, ScriptRun] = {}
    missing: dict[str, ScriptRun] = {}
    fixed_places = []
    for run in runs:
        if (path := join(skill.folder, run.path)) in files:
            if run.direct:
                direct.setdefault(path, run)
            if re.search(r"(?:^|/)\.\w+/(?:workspace/)?skills/", run.prefix):
                fixed_places.append(run)
        elif (not generated and not tree.exists(path)) or path.lower() in map(str.lower, files):
            missing.setdefault(path, run)
    named = {join(skill.folder, run.path) for run in runs}
    for path in sorted(files):
        if (
            path in direct
            or path.endswith((".sh", ".bash", ".zsh"))
            or re.search(r"(?:bin|scripts)/[^.]+$", path)
        ):
            sample = path not in named and _SAMPLES.match(path.removeprefix(skill.folder).lstrip("/"))
            yield from check_line_endings(tree, path, "warning" if sample else "error")
    for path, run in direct.items():
        yield from check_direct_run(
            tree, path, run.span, check_mode=not (generated or "chmod " in skill.body)
        )
    for run in list(missing.values())[:_MAX_MISSING]:
        yield from _missing(skill, run, contents)
    for run in fixed_places[:1]:
        message = _("This command works only if the skill is installed in {folder}.", folder=run.prefix)
        yield INSTALL_PATH.at(
            run.span,
            message,
            _("Use a path that is relative to the skill folder, and say so in the text."),
        )


def _missing(skill: SkillFile, run: ScriptRun, contents: Contents) -> Iterator[Finding]:
    if not (run.prefix not in ("", "./") or run.path.startswith("scripts/")) or is_placeholder(run.path):
        return
    if _is_written_first(skill.body, run.path):
        return
    span = run.span.source.span(run.span.start + len(run.prefix), run.span.end)
    close = intended_file(skill, run.path, contents)
    # Agents expand these names. Authors also use others, such as `{skill_path}`, for a plugin's folder.
    bundled = close or re.search(r"SKILL_DIR|baseDir|skills/", run.prefix)
    yield MISSING.at(
        span,
        _("The agent is told to run {path}, which is not in the skill.", path=run.path),
        did_you_mean(close) if close else _("Add the script to the skill, or say where the agent finds it."),
        severity="warning" if bundled else "note",
        unsafe_edits=(span.replace(close),) if close and " " not in close else (),
    )


def _is_written_first(body: str, path: str) -> bool:
    """Whether the skill has the agent create the script."""
    return any(_WRITES.search(before[-60:].rpartition("\n")[2]) for before in body.split(path, 20)[:-1])
