"""The log of `lzcres relay`. It goes to stderr, because stdout is the agent's."""

from dataclasses import dataclass, field

from lzcres_cli.box.discovery.resources import Problem, Resources, missing_import
from lzcres_cli.box.export.report import ExportReport
from lzcres_cli.cli.output import notice, print_error
from lzcres_cli.cli.render.discover import report_problems
from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import printable
from lzcres_cli.project.runtime import SKILLS


@dataclass(slots=True)
class RelayReporter:
    url: str
    removal: str  # the command that undoes the export
    _shown: set[object] = field(default_factory=set)  # by the last export

    def started(self, agent_port: int) -> None:
        notice(_("Relaying {url!s} to the agent on port {port:d}.", url=self.url, port=agent_port))

    def exported(self, resources: Resources, report: ExportReport) -> None:
        """Show what changed, and the problems and notes that the last export did not have."""
        if report.skills.changed:
            actions = [change.action for change in report.skills.changes]
            message = _(
                "Skills in {path!s}: {add:d} added, {update:d} updated, {remove:d} removed.",
                path=printable(str(report.skills.path)),
                add=actions.count("add"),
                update=actions.count("update"),
                remove=actions.count("remove"),
            )
            notice(message)
        if any(change.action == "add" for change in report.servers.changes):
            message = _(
                "Added an MCP entry to {path!s}. To take it and the skills out, run `{command!s}`.",
                path=printable(str(report.servers.path)),
                command=self.removal,
            )
            notice(message)
        found = (*map(missing_import, resources.missing), *resources.problems, *report.skills.problems)
        problems = [problem for problem in found if problem.kind == SKILLS]
        notes = [*report.skills.notes, *report.servers.notes]
        failures = [(failure.message, failure.hint) for failure in report.failures]
        report_problems(problem for problem in problems if problem not in self._shown)
        for note in notes:
            if note not in self._shown:
                print_error(printable(note), severity="note")
        for failure in failures:
            if failure not in self._shown:
                print_error(*failure)
        self._shown = {*problems, *notes, *failures}

    def problem(self, problem: Problem) -> None:
        report_problems([problem])

    def error(self, error: LzcresError) -> None:
        print_error(error.message, error.hint)
