"""What a run of `lzcres test` found."""

from dataclasses import dataclass, field

from lzcres_cli.author.scenarios.snapshot import ToolChange
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.findings import Finding
from lzcres_cli.mcp.client.failure import Failure

STEP_FAILED = "step-failed"


@dataclass(frozen=True, slots=True)
class AskResult:
    """How a model did on one request. `calls` and `tokens` are the means of its runs."""

    line: int
    runs: int
    passed: int
    calls: float
    tokens: int


@dataclass
class Result:
    """How one file ended."""

    path: str
    steps: int = 0
    seconds: float = 0
    cause: str = ""  # empty if it passed
    line: int | None = None
    message: str = ""
    hint: str = ""
    details: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # why the file is invalid
    asks: list[AskResult] = field(default_factory=list)
    skipped: int = 0  # of its steps

    @property
    def is_skipped(self) -> bool:
        return 0 < self.skipped == self.steps

    @property
    def ok(self) -> bool:
        return not self.cause

    @classmethod
    def of_error(cls, path: str, error: CheckFailed) -> "Result":
        if isinstance(error, Failure):
            return cls(
                path,
                cause=error.cause,
                message=error.message,
                hint=error.hint,
                details=error.evidence_lines(),
            )
        return cls(path, cause=STEP_FAILED, message=error.message, hint=error.hint)


@dataclass
class Report:
    update: bool  # the changes are accepted
    results: list[Result] = field(default_factory=list)
    changes: list[ToolChange] = field(default_factory=list)
    compared: list[str] = field(default_factory=list)  # providers
    written: list[str] = field(default_factory=list)  # paths
    findings: list[Finding] = field(default_factory=list)  # what was not checked, and advice

    @property
    def ok(self) -> bool:
        breaking = not self.update and any(change.breaking for change in self.changes)
        return not breaking and all(result.ok for result in self.results)

    def changes_of(self, provider: str) -> list[ToolChange]:
        return [change for change in self.changes if change.provider == provider]


def not_checked(path: str, message: str, hint: str) -> Finding:
    return Finding("not-checked", "warning", path, None, message, hint)
