"""Rules for the scripts that a skill tells the agent to run."""

import re
from collections.abc import Iterator
from itertools import islice

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.lint.rules.resource.scripts import check_direct_run, check_line_endings
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.skill.paths import intended_file, is_placeholder
from lzcres_cli.lint.rules.subjects import (
    Contents,
    SkillSubject,
)
from lzcres_cli.project.commands import ScriptRun, find_scripts
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.files import NOT_CHECKED
from lzcres_cli.project.skill import SkillFile
from lzcres_cli.project.tree import join

_MAX_MISSING = 50
_WRITES = r"(?i)>\s*$|\b(?:tee|create|write|save|cp)\b|创建|保存|写入"
_SAMPLES = r"(?:assets|references?|examples?|templates?|docs|tests?)/"  # may never be run
_SCRIPT_FILE = re.compile(r"\.(?:sh|bash|zsh)$|(?:bin|scripts)/[^.]+$")
_AGENT_FOLDER = r"(?:^|/)\.\w+/(?:workspace/)?skills/|^\$\{?[A-Z]+_HOME\}?/skills/"
_AGENT_VARIABLE = r"\$\{?(?P<name>CLAUDE_PLUGIN_ROOT|(?P<host>CLAUDE|HERMES)_SKILL_DIR)\}?/"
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
    N_(
        "Each agent installs skills in a different place, and sets different variables, so the path exists "
        "for only one of them. `${CLAUDE_PLUGIN_ROOT}` is empty outside a Claude Code plugin, "
        "which is a warning for an exported skill or with another `--host`."
    ),
    N_("The Agent Skills specification: paths are relative to the skill folder."),
    bad={**ex.skill(body="Run `python3 ~/.claude/skills/todo-assistant/scripts/find.py`.\n"), **_FIND},
    good={**ex.skill(body="Run `python3 scripts/find.py` in this skill's folder.\n"), **_FIND},
)


@check
def check_scripts(subject: SkillSubject) -> Iterator[Finding]:
    skill = subject.skill
    if skill.source is None:
        return
    runs, unread = find_scripts(skill.source, skill.front.body_start, skill.id)
    if unread:
        message = _("The file names too many scripts, so the commands from here on were not checked.")
        yield NOT_CHECKED.at(unread, message, _("Move some of the content to other files."))
    files = {path for path, kind in subject.folder.own_contents if kind == "file"}
    yield from _unable_to_start(subject, runs, files)
    yield from _missing_scripts(subject, runs, files)
    yield from islice(_tied_to_one_agent(subject, runs, files), 1)


def _unable_to_start(subject: SkillSubject, runs: list[ScriptRun], files: set[str]) -> Iterator[Finding]:
    skill = subject.skill
    named = set()
    direct: dict[str, ScriptRun] = {}
    for run in runs:
        path = join(skill.folder, run.path)
        named.add(path)
        if run.direct and path in files:
            direct.setdefault(path, run)
    for path in sorted(files):
        if path in direct or _SCRIPT_FILE.search(path):
            is_sample = path not in named and re.match(_SAMPLES, path.removeprefix(skill.folder).lstrip("/"))
            yield from check_line_endings(skill.tree, path, "warning" if is_sample else "error")
    for path, run in direct.items():
        mode_may_change = subject.folder.is_generated or "chmod " in skill.body
        yield from check_direct_run(skill.tree, path, run.span, check_mode=not mode_may_change)


def _tied_to_one_agent(subject: SkillSubject, runs: list[ScriptRun], files: set[str]) -> Iterator[Finding]:
    skill = subject.skill
    host = subject.folder.policy.host
    for run in runs:
        hint = _("Use a path that is relative to the skill folder, and say so in the text.")
        variable = re.match(_AGENT_VARIABLE, run.span.text)
        if variable is None:
            if re.search(_AGENT_FOLDER, run.prefix) and join(skill.folder, run.path) in files:
                message = _(
                    "This command works only if the skill is installed in {folder}.", folder=run.prefix
                )
                yield INSTALL_PATH.at(run.span, message, hint)
        elif f"{variable['name']}=" in skill.body:
            continue  # the skill sets it itself
        elif not variable["host"]:
            message = _(
                "This command works only in a Claude Code plugin, which sets {name}.", name=variable["name"]
            )
            is_no_plugin = subject.folder.project is not None or host not in (None, "claude")
            yield INSTALL_PATH.at(run.span, message, hint, severity="warning" if is_no_plugin else "note")
        elif host and host != variable["host"].lower():
            message = _("Only another agent sets {name}, so this path is incomplete.", name=variable["name"])
            yield INSTALL_PATH.at(run.span, message, hint)


def _missing_scripts(subject: SkillSubject, runs: list[ScriptRun], files: set[str]) -> Iterator[Finding]:
    skill = subject.skill
    missing: dict[str, ScriptRun] = {}
    for run in runs:
        path = join(skill.folder, run.path)
        if path in files:
            continue
        may_exist = subject.folder.is_generated or skill.tree.exists(path)
        if not may_exist or path.lower() in map(str.lower, files):
            missing.setdefault(path, run)
    for run in islice(missing.values(), _MAX_MISSING):
        yield from _missing(skill, run, subject.folder.own_contents)


def _missing(skill: SkillFile, run: ScriptRun, contents: Contents) -> Iterator[Finding]:
    is_in_skill = run.prefix not in ("", "./") or run.path.startswith("scripts/")
    if not is_in_skill or is_placeholder(run.path) or _is_written_first(skill.body, run.path):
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
    return any(re.search(_WRITES, before[-60:].rpartition("\n")[2]) for before in body.split(path, 20)[:-1])
