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
from lzcres_cli.lint.validate import Validation

_MAX_ROUNDS = 5  # a rename can reveal more to fix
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

    def edit(self, path: str, fixes: list[tuple[Edit, ...]]) -> bool:
        """Apply fixes to the planned text of a file. Return whether it changed."""
        if path not in self.before:
            self.before[path] = Path(path).read_bytes()
        old = self.after.get(path, self.before[path])
        source, problem = decode(path, old)
        if problem:
            return False
        fixes = _compatible_fixes(fixes)
        new = source.edited(edit for fix in fixes for edit in fix).encode()
        if new == old:
            return False
        self.after[path] = new
        self.counts[path] += len(fixes)
        return True


@dataclass(frozen=True, slots=True)
class Written:
    """The outcome of fixing one file's text, or of one operation."""

    path: str
    count: int = 1
    operation: FileOperation | None = None
    error: str = ""


def apply_fixes(validation: Validation, unsafe: bool) -> tuple[list[Written], list[Finding]]:
    """Write the fixes. Return what was written or failed, and the findings that remain."""
    written: list[Written] = []
    for _round in range(_MAX_ROUNDS):
        plan = plan_fixes(validation.check, unsafe)
        steps = list(write_fixes(plan))
        written += [step for step in steps if not (step.error and step in written)]
        if not plan.operations and not any(step.error for step in steps):
            return written, plan.findings
        validation.paths = [_after_renames(path, steps) for path in validation.paths]
        if not any(step.operation and not step.error for step in steps):
            break
    return written, validation.check()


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
        changed = [plan.edit(path, fixes) for path, fixes in by_file.items()]
        if not any(changed):
            break
        plan.findings = check(plan.after)
    operations = {change for f in plan.findings for change in fix_of(f) if not isinstance(change, Edit)}
    # What is inside a folder changes before the folder is renamed.
    plan.operations = sorted(operations, key=lambda each: (-each.path.count("/"), repr(each)))
    plan.findings = [finding for finding in plan.findings if operations.isdisjoint(fix_of(finding))]
    return plan


def _compatible_fixes(fixes: list[tuple[Edit, ...]]) -> list[tuple[Edit, ...]]:
    """The fixes that can be applied in full, because they do not touch an earlier one."""
    kept = []
    edits: set[Edit] = set()
    for fix in dict.fromkeys(fixes):
        combined = edits.union(fix)
        if len(compatible(combined)) == len(combined):
            kept.append(fix)
            edits = combined
    return kept


def write_fixes(plan: FixPlan) -> Iterator[Written]:
    """Carry out a plan. A file that cannot be changed does not stop the others."""
    for path, after in sorted(plan.after.items()):
        try:
            _write(Path(path), plan.before[path], after)
        except OSError as error:
            yield Written(path, 0, error=os_reason(error))
        else:
            yield Written(path, plan.counts[path])
    for operation in plan.operations:
        try:
            _perform(operation)
        except OSError as error:
            yield Written(operation.path, 0, operation, os_reason(error))
        else:
            yield Written(operation.path, 1, operation)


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
    only_case_differs = target.name.lower() == path.name.lower()
    is_same_file = only_case_differs and target.name not in os.listdir(path.parent)
    if os.path.lexists(target) and not is_same_file:
        raise OSError(None, _("{name!s} already exists", name=target.name))
    rename(path, target)


def _after_renames(path: Path, done: Iterable[Written]) -> Path:
    """Where a path is now, if it or a folder above it was renamed."""
    path = Path(os.path.abspath(path))
    for step in done:
        old = os.path.abspath(step.path)
        if isinstance(step.operation, Rename) and not step.error and path.is_relative_to(old):
            path = Path(os.path.abspath(step.operation.target), path.relative_to(old))
    return path
