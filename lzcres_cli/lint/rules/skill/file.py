"""Rules for SKILL.md as a file: problems that stop an agent before it reads any key."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding, ReadProblem
from lzcres_cli.core.i18n import N_, _, sentences
from lzcres_cli.core.source import Span
from lzcres_cli.lint.rules.policy import OBSERVED, Policy
from lzcres_cli.lint.rules.resource.folder import Contents
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.lint.rules.skill.repairs import repair_frontmatter
from lzcres_cli.project.hosts.spec import ADVISED_LINES
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules import files
from lzcres_cli.project.rules.rule import Padded, Saved, Symlink
from lzcres_cli.project.runtime import SKILL_FILE
from lzcres_cli.project.skill import SkillFile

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


def check_skill_file(
    skill: SkillFile, contents: Contents, policy: Policy, exported: bool
) -> Iterator[Finding]:
    tree = skill.tree
    for problem in skill.problems:
        rule, defect = _RULES[problem.kind], _defect(problem)
        if defect is None:
            yield from files.report([problem])
        else:
            fix = repair_frontmatter(skill) if rule in (NO_FRONTMATTER, FENCE) and not problem.edits else ()
            yield from policy.report(
                rule,
                defect,
                problem.where,
                problem.message,
                problem.hint,
                edits=problem.edits,
                unsafe_edits=fix,
            )
    if skill.source is None:
        return
    if (skill.path, "link") in contents:
        message, hint = _("SKILL.md is a symlink."), _("Replace the symlink with a regular file.")
        # The builder rejects a symlink, whichever host is selected.
        yield from (Policy() if exported else policy).report(
            SYMLINK, "symlink", tree.place(skill.path), message, hint
        )
    yield from _size(skill, policy)
    for path, _kind in contents:
        if path.endswith("/" + SKILL_FILE) and path != skill.path:
            message = _("This SKILL.md is inside another skill.")
            hint = _("Rename the file, or move its folder next to the outer skill.")
            yield from policy.report(NESTED, "nested", tree.place(path), message, hint)
    if policy.verdict("file-limits", "error"):
        yield from _file_limits(skill, contents, policy)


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


def _size(skill: SkillFile, policy: Policy) -> Iterator[Finding]:
    text, limit = skill.source.text if skill.source else "", policy.limits.entry_bytes
    hint = _("Move the details into other files, and link to them.")
    if limit and len(text) * 4 > limit and (size := len(text.encode())) > limit:
        message = _("The file is too large ({size} > {limit} bytes).")
        message = message.format(size=f"{size:,}", limit=f"{limit:,}")
        yield from policy.report(TOO_LARGE, "size", skill.tree.place(skill.path), message, hint)
    if (verdict := policy.verdict("lines", "warning")) and (lines := text.count("\n")) > ADVISED_LINES:
        message = _("The file is too long ({count:d} > {limit:d} lines).", count=lines, limit=ADVISED_LINES)
        yield TOO_LARGE.at(
            skill.tree.place(skill.path), sentences(message, verdict[1]), hint, severity=verdict[0]
        )


def _file_limits(skill: SkillFile, contents: Contents, policy: Policy) -> Iterator[Finding]:
    tree, limits, count = skill.tree, policy.limits, 0
    host = _(", ").join(host.title for host in policy.hosts if "file-limits" in host.effects)
    for path, kind in contents:
        hidden = not limits.dot_files and re.search(r"(?:^|/)\.[^/]*", path[len(skill.folder) :])
        if hidden and hidden.end() == len(path) - len(skill.folder):
            message = _("{host!s} does not copy files or folders whose name starts with a dot.", host=host)
            hint = _("If the skill needs it, rename it.")
            yield FILE_LIMITS.at(tree.place(path), message, hint, severity="warning")
        elif kind == "file" and not hidden:
            count += 1
            if limits.file_bytes and (entry := tree.entry(path)) and entry.size > limits.file_bytes:
                message = _("The file is too large ({size} > {limit} bytes).")
                message = message.format(size=f"{entry.size:,}", limit=f"{limits.file_bytes:,}")
                hint = _("Split the file, or have the skill download it when needed.")
                yield from policy.report(FILE_LIMITS, "file-limits", tree.place(path), message, hint)
    if limits.files and count > limits.files:
        message = _("The skill has {count} files, but {host} copies only {limit}.")
        message = message.format(count=count, host=host, limit=limits.files)
        yield FILE_LIMITS.at(
            tree.place(skill.folder), message, _("Merge some files, or put them in an archive.")
        )
