"""Checks that have yet to move beside their rules."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.lint.rules.rule import check
from lzcres_cli.lint.rules.sidecar.file import check_server_file
from lzcres_cli.lint.rules.subjects import ServerFileSubject


@check
def _file(subject: ServerFileSubject) -> Iterator[Finding]:
    return check_server_file(subject.file)
