"""The rule for keys that are in the wrong file, or at the wrong level of the manifest."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.source import Edit
from lzcres_cli.formats.yaml.edit import remove_key, set_value
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project.buildfile import BUILD_FILE, DEFAULT_MANIFEST
from lzcres_cli.project.project import PACKAGE_FILE
from lzcres_cli.project.rules import examples as ex

if TYPE_CHECKING:  # a project without a manifest does not load its reader
    from lzcres_cli.project.manifest.manifest import Manifest

KEY_MISPLACED = Rule(
    "key-misplaced",
    "warning",
    N_("A key is in the wrong file, or at the wrong level of the manifest."),
    N_(
        "The key is ignored there. "
        "Imports and permissions belong in package.yml, and exports belong in lzc-build.yml."
    ),
    N_("Lazycat's documentation and the builder's source code."),
    bad=ex.build("import_resources:\n  - kind: skills\n"),
    good=ex.package("import_resources:\n  - kind: skills\n"),
)

_CORRECT_FILE = {
    "import_resources": PACKAGE_FILE,
    "permissions": PACKAGE_FILE,
    "admin_only": PACKAGE_FILE,
    "hidden_from_launcher": PACKAGE_FILE,
    "resource_exports": BUILD_FILE,
}
_Place = tuple[Document | None, tuple[str, ...]]  # the document is None if it cannot be edited


@check
def check_files(subject: ProjectSubject) -> Iterator[Finding]:
    """Report the keys that belong in another file."""
    project = subject.project
    build = project.build
    manifest = project.manifest
    documents = {
        BUILD_FILE: build.documents[0] if build.documents else None,
        PACKAGE_FILE: project.package_file,
    }
    mappings = [(BUILD_FILE, build.top, ""), (PACKAGE_FILE, project.metadata, "")]
    if manifest:
        documents[DEFAULT_MANIFEST] = manifest.document if manifest.editable else None
        mappings += [(DEFAULT_MANIFEST, manifest.top, ""), (DEFAULT_MANIFEST, manifest.top, "application")]
    for file, top, parent in mappings:
        for key, correct in _CORRECT_FILE.items():
            # A legacy manifest is packed as it is, so the box may still read these two there.
            legacy = not project.package_file and key in ("admin_only", "hidden_from_launcher")
            keys = (parent, key) if parent else (key,)
            if correct != file and not legacy and (node := top.get(*keys)):
                yield KEY_MISPLACED.at(
                    node.key_span,
                    _("{key} is ignored in this file.", key=key),
                    _("Move it to the top level of {file!s}.", file=correct),
                    unsafe_edits=_move((documents[file], keys), (documents[correct], (key,))),
                )


@check
def check_levels(subject: ProjectSubject) -> Iterator[Finding]:
    if subject.project.manifest:
        yield from misplaced_keys(subject.project.manifest)


def misplaced_keys(manifest: "Manifest") -> Iterator[Finding]:
    """Report the keys that are at the wrong level of the manifest."""
    document = manifest.document if manifest.editable else None
    moves: list[tuple[tuple[str, ...], tuple[str, ...], str]] = [
        ((key,), ("application", key), _("Indent it under `application`."))
        for key in ("routes", "upstreams", "public_path")
    ]
    moves.append((("application", "services"), ("services",), _("Move it to the top level.")))
    for wrong, right, hint in moves:
        if node := manifest.top.get(*wrong):
            message = _("{key} is ignored at this level.", key=node.key_span.text)
            edits = _move((document, wrong), (document, right))
            yield KEY_MISPLACED.at(node.key_span, message, hint, unsafe_edits=edits)


def _move(old: _Place, new: _Place) -> tuple[Edit, ...]:
    """The next step of a move: copy the value, or remove it once the copy exists, so it cannot be lost."""
    origin, old_keys = old
    target, new_keys = new
    if not (origin and origin.source and target and target.source and os.access(target.source.path, os.W_OK)):
        return ()
    node = origin.top.get(*old_keys)
    copy = target.top.get(*new_keys)
    if node is None or "${" in node.span.text:  # the builder has replaced the variable
        return ()
    if copy is None:
        return set_value(target, new_keys, node.plain())
    return remove_key(origin, old_keys) if copy.plain() == node.plain() else ()


@check
def check_stale_copies(subject: ProjectSubject) -> Iterator[Finding]:
    """Report manifest keys that differ from package.yml. Editing these copies has no effect."""
    manifest = subject.project.manifest
    package_file = subject.project.package_file
    if manifest is None or package_file is None:
        return
    for key in ("package", "version"):
        copy = manifest.top.get(key)
        real = package_file.top.get(key)
        if copy and real and copy.raw != real.raw:
            message = _(
                "{key} is ignored here because package.yml sets it to {value}.", key=key, value=real.raw
            )
            severity: Severity = "warning" if key == "package" else "note"
            edits = remove_key(manifest.document, (key,)) if manifest.editable else ()
            yield KEY_MISPLACED.at(copy, message, _("Remove it."), severity=severity, unsafe_edits=edits)
