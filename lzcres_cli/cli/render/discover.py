"""What `lzcres discover` prints, as text and as JSON."""

from collections.abc import Iterable
from dataclasses import asdict

from lzcres_cli.box.discovery.resources import Problem, Resources
from lzcres_cli.cli.output import echo, paint, print_error
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import printable, shorten

_DESCRIPTION = 200


def show(resources: Resources) -> None:
    """Print one value per line, so that paths and URLs can be copied at any terminal width."""
    echo(paint(_("Skills ({count:d})", count=len(resources.skills)), "bold"))
    for skill in resources.skills:
        _entry(skill.package, skill.id, shorten(skill.description, _DESCRIPTION), str(skill.path))
    echo()
    echo(paint(_("MCP providers ({count:d})", count=len(resources.providers)), "bold"))
    for provider in resources.providers:
        _entry(provider.package, provider.id, provider.url, f"mcp__{provider.server}__*")


def _entry(package: str, id: str, main: str, detail: str) -> None:
    title = paint(printable(f"{package}/{id}"), "note")
    echo(f"  {title}\n    {printable(main)}\n    {paint(printable(detail), 'dim')}")


def as_json(resources: Resources, problems: Iterable[Problem]) -> dict[str, object]:
    return {
        "version": 1,
        "root": str(resources.root),
        "skills": [{**asdict(skill), "path": str(skill.path)} for skill in resources.skills],
        "providers": [{**asdict(provider), "url": provider.url} for provider in resources.providers],
        "missing": resources.missing,
        "problems": [asdict(problem) for problem in problems],
    }


def report_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        message = problem.message
        if problem.package is not None:
            message = _("Skipped {resource!s}: {reason!s}", resource=problem.where, reason=message)
        print_error(printable(message), problem.hint, "warning")
