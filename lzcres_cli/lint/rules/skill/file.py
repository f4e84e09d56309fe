"""Rules for SKILL.md as a file: problems that stop an agent before it reads any key."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding, ReadProblem
from lzcres_cli.core.i18n import N_, _, sentences
from lzcres_cli.core.source import Span
from lzcres_cli.lint.rules.policy import OBSERVED, Policy
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.skill.repairs import repair_frontmatter
from lzcres_cli.lint.rules.subjects import (
    SkillSubject,
)
from lzcres_cli.project.hosts.spec import ADVISED_LINES
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules import files
from lzcres_cli.project.rules.rule import Padded, Saved, Symlink
from lzcres_cli.project.runtime import SKILL_FILE

NO_FRONTMATTER = Rule(
    "skill-frontmatter-missing",
    "error",
    N_("A SKILL.md has no frontmatter."),
    N_(
        "Agents choose skills by the description in the frontmatter. "
        "Only 99agent works without it, by using the first paragraph."
    ),
    OBSERVED,
    bad={ex.SKILL: ex.NAME + ex.DESCRIPTION},
    good=ex.skill(),
)
FENCE = Rule(
    "skill-frontmatter-fence",
    "error",
    N_("The frontmatter does not start on the first line, or is not closed."),
    N_("Agents treat the file as having no frontmatter."),
    OBSERVED,
    bad={ex.SKILL: "\n" + ex.skill_text()},
    good=ex.skill(),
)
BOM = Rule(
    "skill-bom",
    "error",
    N_("A SKILL.md starts with a byte order mark."),
    N_(
        "Some Windows editors add this invisible character. "
        "Codex then reports missing frontmatter and ignores the skill."
    ),
    OBSERVED,
    bad={ex.SKILL: Saved(ex.skill_text(), "UTF-8-SIG")},
    good=ex.skill(),
)
SYMLINK = Rule(
    "skill-symlink",
    "error",
    N_("SKILL.md is a symlink."),
    N_("Codex does not follow the symlink, and the builder does not export it."),
    OBSERVED,
    bad={ex.SKILL: Symlink("text.md"), f"{ex.SKILL_FOLDER}/text.md": ex.skill_text()},
    good=ex.skill(),
)
TOO_LARGE = Rule(
    "skill-too-large",
    "error",
    N_("A SKILL.md is larger than 256,000 bytes."),
    N_("OpenClaw ignores the skill. With `--host spec`, a file longer than 500 lines gets a warning."),
    OBSERVED,
    bad={ex.SKILL: Padded(ex.skill_text(), 300_000)},
    good=ex.skill(),
)
NESTED = Rule(
    "skill-nested",
    "warning",
    N_("A skill contains a second SKILL.md."),
    N_("Codex lists it as a separate skill, and other agents never load it."),
    OBSERVED,
    bad={f"{ex.SKILL_FOLDER}/references/SKILL.md": ex.skill_text()},
    good={f"{ex.SKILL_FOLDER}/references/guide.md": "How to sort tasks\n"},
)
FILE_LIMITS = Rule(
    "skill-file-limits",
    "error",
    N_("A skill has files that 99agent does not copy."),
    N_(
        "99agent copies at most 200 files per skill and skips files larger than 2 MB. "
        "It also skips names that start with a dot, which is reported as a warning."
    ),
    N_("99agent's documentation."),
    bad={f"{ex.SKILL_FOLDER}/data.csv": Padded("task,done\n", 2_200_000)},
    good={f"{ex.SKILL_FOLDER}/data.csv": "task,done\n"},
    flags=("--host", "99agent"),
)

_RULES = {**files.BY_KIND, "no-frontmatter": NO_FRONTMATTER, "fence": FENCE, "bom": BOM}


@check
def check_readable(subject: SkillSubject) -> Iterator[Finding]:
    for problem in subject.skill.problems:
        defect = _defect(problem)
        if defect is None:
            yield from files.report([problem])
            continue
        rule = _RULES[problem.kind]
        needs_repair = rule in (NO_FRONTMATTER, FENCE) and not problem.edits
        yield from subject.folder.policy.report(
            rule,
            defect,
            problem.where,
            problem.message,
            problem.hint,
            edits=problem.edits,
            unsafe_edits=repair_frontmatter(subject.skill) if needs_repair else (),
        )


def _defect(problem: ReadProblem) -> str | None:
    if problem.kind in ("unreadable", "too-large", "limit", "portability"):
        return None
    if problem.kind == "unquoted" and isinstance(problem.where, Span):
        first = problem.where.text[:1]
        if "\n" in problem.where.text:
            return "syntax"  # agents repair only values of one line
        if first in ('"', "'"):
            return "after-quote"
        if first in "[{@`":
            return "unquoted-bracket"
        return "syntax" if first in "*%!|>," else "unquoted"
    return problem.kind


@check
def check_symlink(subject: SkillSubject) -> Iterator[Finding]:
    skill = subject.skill
    folder = subject.folder
    if skill.source and (skill.path, "link") in folder.own_contents:
        # The builder rejects a symlink, whichever host is selected.
        policy = Policy() if folder.project else folder.policy
        message = _("SKILL.md is a symlink.")
        hint = _("Replace the symlink with a regular file.")
        yield from policy.report(SYMLINK, "symlink", skill.tree.place(skill.path), message, hint)


@check
def check_nested(subject: SkillSubject) -> Iterator[Finding]:
    skill = subject.skill
    if skill.source is None:
        return
    for path, _kind in subject.folder.own_contents:
        if path.endswith("/" + SKILL_FILE) and path != skill.path:
            message = _("This SKILL.md is inside another skill.")
            hint = _("Rename the file, or move its folder next to the outer skill.")
            yield from subject.folder.policy.report(NESTED, "nested", skill.tree.place(path), message, hint)


@check
def check_size(subject: SkillSubject) -> Iterator[Finding]:
    skill = subject.skill
    policy = subject.folder.policy
    if skill.source is None:
        return
    hint = _("Move the details into other files, and link to them.")
    size = len(skill.source.text.encode())
    limit = policy.limits.entry_bytes
    if limit and size > limit:
        yield from policy.report(
            TOO_LARGE, "size", skill.tree.place(skill.path), _too_large(size, limit), hint
        )
    verdict = policy.verdict("lines", "warning")
    if verdict is None:
        return
    severity, reason = verdict
    lines = skill.source.text.count("\n")
    if lines > ADVISED_LINES:
        message = _("The file is too long ({count:d} > {limit:d} lines).", count=lines, limit=ADVISED_LINES)
        yield TOO_LARGE.at(skill.tree.place(skill.path), sentences(message, reason), hint, severity=severity)


def _too_large(size: int, limit: int) -> str:
    return _("The file is too large ({size:,} > {limit:,} bytes).", size=size, limit=limit)


@check
def check_file_limits(subject: SkillSubject) -> Iterator[Finding]:
    skill = subject.skill
    policy = subject.folder.policy
    if skill.source is None or not policy.verdict("file-limits", "error"):
        return
    tree = skill.tree
    limits = policy.limits
    host = policy.affected("file-limits")
    count = 0
    for path, kind in subject.folder.own_contents:
        *folders, name = path.removeprefix(skill.folder).split("/")
        if not limits.dot_files and any(folder.startswith(".") for folder in folders):
            continue  # its folder is reported
        if not limits.dot_files and name.startswith("."):
            message = _("{host!s} does not copy files or folders whose name starts with a dot.", host=host)
            hint = _("If the skill needs it, rename it.")
            yield FILE_LIMITS.at(tree.place(path), message, hint, severity="warning")
        elif kind == "file":
            count += 1
            entry = tree.entry(path)
            if entry and limits.file_bytes and entry.size > limits.file_bytes:
                message = _too_large(entry.size, limits.file_bytes)
                hint = _("Split the file, or have the skill download it when needed.")
                yield from policy.report(FILE_LIMITS, "file-limits", tree.place(path), message, hint)
    if limits.files and count > limits.files:
        message = _(
            "The skill has {count:d} files, but {host!s} copies only {limit:d}.",
            count=count,
            host=host,
            limit=limits.files,
        )
        hint = _("Merge some files, or put them in an archive.")
        yield FILE_LIMITS.at(tree.place(skill.folder), message, hint)
