"""Checks that have yet to move beside their rules."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.lint.rules.provider.endpoint import check_endpoint
from lzcres_cli.lint.rules.provider.file import check_provider
from lzcres_cli.lint.rules.rule import check
from lzcres_cli.lint.rules.subjects import ProviderSubject


@check
def _file(subject: ProviderSubject) -> Iterator[Finding]:
    yield from check_provider(subject.provider)
    if subject.provider.document.source and subject.folder.project:
        yield from check_endpoint(subject.folder.project, subject.provider)
