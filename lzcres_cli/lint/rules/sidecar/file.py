"""Runs the checks of a server file. They live beside the file's model, because `serve` runs them too."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.lint.rules.rule import check
from lzcres_cli.lint.rules.subjects import ServerFileSubject
from lzcres_cli.project.server_file.checks import check_server_file


@check
def check_file(subject: ServerFileSubject) -> Iterator[Finding]:
    return check_server_file(subject.file)
