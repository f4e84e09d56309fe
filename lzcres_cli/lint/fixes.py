"""Plans fixes in memory, and writes them to disk."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lzcres_cli.core.atomic import rename, write_atomic
from lzcres_cli.core.decode import decode
from lzcres_cli.core.findings import Change, Finding, MakeExecutable, Rename
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.core.source import Edit, compatible

_MAX_PASSES = 50
FileOperation = Rename | MakeExecutable


@dataclass
class FixPlan:
    """The changes that fix what can be fixed. Paths are the labels that findings have."""

    findings: list[Finding]  # those that remain
    before: dict[str, bytes] = field(default_factory=dict)
    after: dict[str, bytes] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)  # of the fixes in each file's text
    operations: list[FileOperation] = field(default_factory=list)

    @property
    def total(self) -> int:
        return self.counts.total() + len(self.operations)


@dataclass(frozen=True, slots=True)
class Written:
    """The outcome of fixing one file's text, or of one operation."""

    path: str
    count: int = 1
    operation: FileOperation | None = None
    error: str = ""


def plan_fixes(check: Callable[[Mapping[str, bytes]], list[Finding]], unsafe: bool = False) -> FixPlan:
    """Edit text in memory until no fix remains, because one fix can reveal another.

    `check` returns the findings, given the new contents of the edited files.
    """

    def fix_of(finding: Finding) -> tuple[Change, ...]:
        return finding.edits or (finding.unsafe_edits if unsafe else ())

    plan = FixPlan(check({}))
    for _pass in range(_MAX_PASSES):
        by_file: dict[str, list[tuple[Edit, ...]]] = {}
        # Safe fixes go first: an unsafe one may only be a guess at the same problem.
        for fix in map(fix_of, sorted(plan.findings, key=lambda finding: not finding.edits)):
            edits = [change for change in fix if isinstance(change, Edit)]
            for path in {edit.path for edit in edits}:
                by_file.setdefault(path, []).append(tuple(edit for edit in edits if edit.path == path))
        if not [path for path, fixes in by_file.items() if _edit(plan, path, fixes)]:
            break
        plan.findings = check(plan.after)
    operations = {change for f in plan.findings for change in fix_of(f) if not isinstance(change, Edit)}
    # What is inside a folder changes before the folder is renamed.
    plan.operations = sorted(operations, key=lambda each: (-each.path.count("/"), repr(each)))
    plan.findings = [finding for finding in plan.findings if operations.isdisjoint(fix_of(finding))]
    return plan


def _edit(plan: FixPlan, path: str, fixes: list[tuple[Edit, ...]]) -> bool:
    """Apply each fix in full, unless it touches an earlier one. Return whether the file changed."""
    edits: set[Edit] = set()
    count = 0
    for fix in dict.fromkeys(fixes):
        if len(compatible(edits.union(fix))) == len(edits.union(fix)):
            edits.update(fix)
            count += 1
    if path not in plan.before:
        plan.before[path] = Path(path).read_bytes()
    old = plan.after.get(path, plan.before[path])
    source, problem = decode(path, old)
    if problem or (new := source.edited(edits).encode()) == old:
        return False
    plan.after[path] = new
    plan.counts[path] += count
    return True


def write_fixes(plan: FixPlan) -> Iterator[Written]:
    """Carry out a plan. A file that cannot be changed does not stop the others."""
    steps: list[tuple[str, FileOperation | None]] = [(path, None) for path in sorted(plan.after)]
    for path, operation in steps + [(operation.path, operation) for operation in plan.operations]:
        try:
            if operation:
                _perform(operation)
            else:
                _write(Path(path), plan.before[path], plan.after[path])
        except OSError as error:
            yield Written(path, 0, operation, os_reason(error))
        else:
            yield Written(path, 1 if operation else plan.counts[path], operation)


def _write(path: Path, before: bytes, after: bytes) -> None:
    if path.read_bytes() not in (before, after):  # it may have been fixed already, through a symlink
        raise OSError(None, _("the file changed while it was being checked"))
    write_atomic(path, after)


def _perform(operation: FileOperation) -> None:
    path = Path(operation.path)
    if isinstance(operation, MakeExecutable):
        mode = path.stat().st_mode
        path.chmod(mode | (mode & 0o444) >> 2)
        return
    target = Path(operation.target)
    # Where names are not case-sensitive, the new name can "exist" without being listed.
    same_but_for_case = target.name.lower() == path.name.lower() and target.name not in os.listdir(
        path.parent
    )
    if os.path.lexists(target) and not same_but_for_case:
        raise OSError(None, _("{name!s} already exists", name=target.name))
    rename(path, target)


def after_renames(path: Path, done: Iterable[Written]) -> Path:
    """Where a path is now, if it or a folder above it was renamed."""
    path = Path(os.path.abspath(path))
    for step in done:
        old = os.path.abspath(step.path)
        if isinstance(step.operation, Rename) and not step.error and path.is_relative_to(old):
            path = Path(os.path.abspath(step.operation.target), path.relative_to(old))
    return path
