"""Rules for the source folders of exports, and for resources that are not exported."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Edit
from lzcres_cli.formats.yaml.edit import append_item, replace_part
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.project.build import check_symlink
from lzcres_cli.lint.rules.project.kinds import check_kind, meant_kind
from lzcres_cli.lint.rules.resource.folder import NESTED
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project.project import PACKED_EXPORTS, Export, Project
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.spelling import misspelling
from lzcres_cli.project.runtime import ENTRY_FILES, PROVIDERS, SKILLS, subfolders
from lzcres_cli.project.schema import load_schema
from lzcres_cli.project.tree import Tree, join

SOURCE_MISSING = Rule(
    "export-source-missing",
    "error",
    N_("The `source` of an export is not a folder, or contains no resources."),
    N_(
        "The build fails. If a buildscript may create the folder, this is only a note, "
        "and `lzcres build` checks again after the script has run."
    ),
    N_("Lazycat's documentation."),
    bad=ex.build(exports="  - kind: skills\n    source: ./skills\n"),
    good=ex.build(),
)
NOT_FOLDER = Rule(
    "export-not-folder",
    "error",
    N_("A source folder contains an entry that is not a folder."),
    N_(
        "Each entry in a source folder is one resource and must be a folder. "
        "Only names that start with a dot are skipped."
    ),
    N_("Lazycat's documentation."),
    bad={"resources/skills/README.md": "Our skills\n"},
    good={"resources/README.md": "Our skills\n"},
)
NOT_EXPORTED = Rule(
    "resources-not-exported",
    "warning",
    N_("A folder under `resources` contains skills or providers, but is not exported."),
    N_("The package is built without these resources, so agents cannot find them."),
    N_("Lazycat's documentation: only the folders listed in `resource_exports` are packaged as resources."),
    bad=ex.build(exports=""),
    good=ex.build(),
)

_USUAL_FOLDERS = ((SKILLS, f"resources/{SKILLS}"), (PROVIDERS, f"resources/{PROVIDERS}"), (SKILLS, SKILLS))


def is_misplaced(tree: Tree, export: Export) -> bool:
    """Whether `source` is one level too low (a single resource) or too high (all kinds)."""
    entry = ENTRY_FILES.get(export.kind)
    if entry is None:
        return False
    names = tree.listing(export.source)
    if entry in names:
        return True
    inner = tree.listing(join(export.source, export.kind)) if export.kind in names else {}
    return entry not in inner and "dir" in inner.values()


def _misplaced(tree: Tree, export: Export) -> Finding:
    entry = ENTRY_FILES[export.kind]
    if entry not in tree.listing(export.source):
        where = (export.node and export.node.get("source")) or tree.label(export.source)
        message = _(
            "`source` is one level too high, so the folder {name} is treated as a resource.", name=export.kind
        )
        hint = _("Set `source` to {source}.", source=join(export.source, export.kind))
        return NESTED.at(where, message, hint)
    message = _(
        "{file!s} is directly in the source folder, but each resource needs its own folder.", file=entry
    )
    hint = _(
        "Move it to {path}, or set `source` to the parent folder.", path=join(export.source, "<id>", entry)
    )
    return NOT_FOLDER.at(tree.place(join(export.source, entry)), message, hint)


@check
def check_exports(subject: ProjectSubject) -> Iterator[Finding]:
    project = subject.project
    tree = project.tree
    for export in project.exports:
        node = export.node.get("source") if export.node else None
        if node is None:
            yield from check_kind(tree.place(export.source), export.kind)
        else:
            yield from check_symlink(project, node, export.source, subject.building)
        if is_misplaced(tree, export):
            yield _misplaced(tree, export)
        elif any(not name.startswith(".") for name in tree.listing(export.source)):
            yield from check_stray_entries(tree, export.source)
        else:
            yield _no_source(project, export, subject.building)
    if project.packed:
        yield from check_stray_entries(tree, PACKED_EXPORTS)
    else:
        yield from _unexported(project)


def check_stray_entries(tree: Tree, folder: str) -> Iterator[Finding]:
    """Report the entries of `folder` that are neither folders nor hidden."""
    for name, kind in tree.listing(folder).items():
        if kind != "dir" and not name.startswith("."):
            if kind == "link":
                message = _("This is a symlink, but a resource must be a real folder.")
                hint = _("Replace the symlink with a copy of the folder.")
            else:
                message = _(
                    "This is not a folder, "
                    "but the builder treats every entry in a source folder as a resource."
                )
                hint = _("Move it into a resource's folder, or out of the source folder.")
            yield NOT_FOLDER.at(tree.place(join(folder, name)), message, hint)


def _no_source(project: Project, export: Export, building: bool) -> Finding:
    tree = project.tree
    where = (export.node and export.node.get("source")) or tree.place(export.source)
    parent, _slash, name = export.source.rpartition("/")
    close = None if tree.exists(export.source) else nearest(name, subfolders(tree, parent))
    may_be_generated = project.build.script and not building
    if may_be_generated and not close and not tree.is_file(export.source):
        message = _(
            "{path} is empty or does not exist yet, so its resources were not checked.", path=export.source
        )
        hint = _(
            "If the buildscript creates them, check them with `lzcres build`, or run `lzcres validate` on "
            "the built package."
        )
        return SOURCE_MISSING.at(where, message, hint, severity="note")
    hint = _("Fix the path or create the folder. `source` is relative to the project folder.")
    edits: tuple[Edit, ...] = ()
    if tree.is_dir(export.source):
        message = _("{path} contains no resources.", path=export.source)
        hint = _("Add one with `lzcres add`, or remove this export.")
    elif tree.exists(export.source):
        message = _("{path} is not a folder.", path=export.source)
    else:
        message = _("The folder {path} does not exist.", path=export.source)
    if close:
        hint = did_you_mean(join(parent, close))
        edits = replace_part(where, name, close) if isinstance(where, Node) else ()
    severity: Severity = "warning" if may_be_generated else "error"
    return SOURCE_MISSING.at(where, message, hint, severity=severity, unsafe_edits=edits)


def _unexported(project: Project) -> Iterator[Finding]:
    if project.build.profile == "dev" or not _exports_are_known(project):
        return
    for kind, folder in _USUAL_FOLDERS:
        same_kind = [export for export in project.exports if kind in (export.kind, meant_kind(export.kind))]
        if not _is_left_out(project, kind, folder, same_kind):
            continue
        message = _("The resources in this folder are not exported.")
        edits: tuple[Edit, ...] = ()
        if same_kind:
            hint = _("Move them to {path}, which is exported.", path=same_kind[0].source)
        else:
            line = f"- {{kind: {kind}, source: ./{folder}}}"
            hint = _("Add {line} to `resource_exports` in lzc-build.yml.", line=line)
            item = {"kind": kind, "source": f"./{folder}"}
            edits = append_item(project.build.documents[0], ("resource_exports",), item)
        where = project.tree.place(folder)
        if folder == SKILLS:  # a top-level `skills` folder is often meant for the author's coding agent
            yield NOT_EXPORTED.at(where, message, hint, severity="note")
        else:
            yield NOT_EXPORTED.at(where, message, hint, unsafe_edits=edits)


def _exports_are_known(project: Project) -> bool:
    """False if `resource_exports` has a mistake, which another rule reports."""
    build = project.build
    if not build.documents or not build.parsed:
        return False
    declared = build.top.get("resource_exports")
    if declared and (not isinstance(declared.value, list) or len(declared.items) != len(project.exports)):
        return False
    in_manifest = project.manifest and project.manifest.top.get("resource_exports")
    if in_manifest or project.metadata.get("resource_exports"):
        return False
    return not misspelling(build.top, load_schema("lzc-build"), "resource_exports")


def _is_left_out(project: Project, kind: str, folder: str, same_kind: list[Export]) -> bool:
    """Whether a folder has resources that no export packs, and no other finding explains why."""
    tree = project.tree
    names = list(subfolders(tree, folder))
    if not any(ENTRY_FILES[kind] in tree.listing(f"{folder}/{name}") for name in names):
        return False
    exported = {name for export in same_kind for name in subfolders(tree, export.source)}
    if exported.issuperset(names):  # `add skill` leaves the originals of its copies
        return False
    if project.script_mentions(folder):
        return False
    if any(re.match(rf"{folder}\b", export.source) for export in project.exports):
        return False
    return all(tree.is_dir(each.source) and not folder.startswith(each.source + "/") for each in same_kind)
