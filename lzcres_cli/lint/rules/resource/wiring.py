"""Checks that have yet to move beside their rules."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.lint.rules.resource import exposure, junk
from lzcres_cli.lint.rules.resource.copies import check_copies
from lzcres_cli.lint.rules.resource.folder import check_entry_name, check_resource
from lzcres_cli.lint.rules.resource.names import check_file_names
from lzcres_cli.lint.rules.rule import check
from lzcres_cli.lint.rules.skill.hidden_text import check_hidden_text
from lzcres_cli.lint.rules.subjects import (
    FileSubject,
    FolderSubject,
    ProjectSubject,
    ProviderSubject,
    SkillSubject,
)
from lzcres_cli.project import private
from lzcres_cli.project.rules.files import NOT_CHECKED
from lzcres_cli.project.runtime import ENTRY_FILES, SKILLS
from lzcres_cli.project.skill import TEXT_FILES


@check
def _copies(subject: ProjectSubject) -> Iterator[Finding]:
    return check_copies(subject.project)


@check
def _folder(folder: FolderSubject) -> Iterator[Finding]:
    tree = folder.tree
    resource = folder.resource
    if folder.project:
        yield from check_resource(folder.project, resource, folder.contents, folder.building)
        yield from junk.check_junk(tree, folder.contents, dependencies=resource.kind == SKILLS)
    yield from check_file_names(tree, [resource.folder, *(path for path, _kind in folder.own_contents)])
    if folder.entry:
        yield from check_entry_name(
            tree, resource.folder, folder.entry, ENTRY_FILES[resource.kind], folder.policy
        )


@check
def _private(folder: FolderSubject) -> Iterator[Finding]:
    if folder.project:
        yield from exposure.check_private_files(folder.tree, folder.resource.folder)


@check
def _skill(subject: SkillSubject) -> Iterator[Finding]:
    if source := subject.skill.source:
        yield from exposure.check_secrets(source)
        if subject.folder.project:
            yield from exposure.check_private_hosts(source)


@check
def _provider(subject: ProviderSubject) -> Iterator[Finding]:
    if source := subject.provider.document.source:
        yield from exposure.check_secrets(source)


@check
def _file(file: FileSubject) -> Iterator[Finding]:
    tree = file.folder.tree
    resource = file.folder.resource
    named_as_text = file.path.lower().endswith(TEXT_FILES)
    if file.source is None:
        if named_as_text:
            message = _("This file is not UTF-8 text, so it was not checked.")
            yield NOT_CHECKED.at(tree.place(file.path), message, _("Save the file as UTF-8."))
        return
    if exposure.should_scan(file.path.removeprefix(resource.folder)):
        secrets = list(exposure.check_secrets(file.source))
        # A private file is reported as a whole.
        if secrets and not (file.folder.project and private.why_private(tree, resource.folder, file.path)):
            yield from secrets
    # The bytes of a PDF or another binary file can spell anything.
    is_text = named_as_text or "\ufffd" not in file.source.text[:1024]
    if is_text and resource.kind == SKILLS:
        yield from check_hidden_text(file.source)
    if is_text and file.truncated:
        message = _("Only the first 1 MiB of this file was checked.")
        yield NOT_CHECKED.at(tree.place(file.path), message, _("Review the rest, or split the file."))
