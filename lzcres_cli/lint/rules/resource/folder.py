"""Rules for a resource folder: whether it can be packed, and whether agents find its entry file."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding, Rename, Severity
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.lint.rules.project.kinds import check_name
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import (
    Contents,
    FolderSubject,
)
from lzcres_cli.project.project import Project, Resource
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Symlink
from lzcres_cli.project.runtime import ENTRY_FILES, SKILL_FILE, entry_file
from lzcres_cli.project.tree import join

EMPTY = Rule(
    "resource-empty",
    "error",
    N_("A resource folder contains no files."),
    N_("The build fails."),
    N_("Lazycat's documentation."),
    bad={ex.SKILL: None},
    good=ex.skill(),
)
SPECIAL_FILE = Rule(
    "resource-special-file",
    "error",
    N_("A resource contains a symlink, a pipe or a device."),
    N_("Only folders and regular files can be exported."),
    N_("The source code of a port of the builder."),
    bad={f"{ex.SKILL_FOLDER}/guide.md": Symlink("SKILL.md")},
    good={f"{ex.SKILL_FOLDER}/guide.md": "How to sort tasks\n"},
)
NESTED = Rule(
    "resource-nested",
    "error",
    N_("SKILL.md or mcp.yml is nested too deeply in its resource folder."),
    N_(
        "The box adds the package folder to the path itself. "
        "With an extra folder the package still builds, but no agent finds the resource."
    ),
    N_("Lazycat's Skill / MCP specification. A real app was published with this mistake for eight weeks."),
    bad={"resources/mcp-providers/cloud.lazycat.app.demo/tasks/mcp.yml": "endpoint: /mcp\n"},
    good={"resources/mcp-providers/tasks/mcp.yml": "endpoint: /mcp\n"},
)
ENTRY_MISSING = Rule(
    "entry-file-missing",
    "error",
    N_("A skill has no SKILL.md, or a provider has no mcp.yml."),
    N_("The package builds, but agents ignore the resource."),
    N_("Lazycat's Skill / MCP specification."),
    bad={"resources/skills/notes/README.md": "Notes\n"},
    good={"resources/skills/notes/SKILL.md": ex.skill_text("name: notes\ndescription: Keep notes.\n")},
)
ENTRY_NAME = Rule(
    "entry-file-name",
    "error",
    N_("The name of SKILL.md or mcp.yml is misspelled."),
    N_(
        "Agents look for the exact name. "
        "File names on the box are case-sensitive, even if they are not on your computer."
    ),
    N_("Observed with four agents."),
    bad={ex.SKILL: None, f"{ex.SKILL_FOLDER}/skill.md": ex.skill_text()},
    good=ex.skill(),
)


@check
def check_entry_name(subject: FolderSubject) -> Iterator[Finding]:
    found = subject.entry
    wanted = ENTRY_FILES.get(subject.resource.kind)
    if not found or not wanted or found == wanted:
        return
    path = join(subject.resource.folder, found)
    where = subject.tree.place(path)
    message = _("The file is named {found}, but must be named {wanted}.", found=found, wanted=wanted)
    hint = _("Rename it to {name}.", name=wanted)
    fix = (Rename(subject.tree.label(path), wanted),)
    if wanted == SKILL_FILE:
        yield from subject.policy.report(ENTRY_NAME, "file-name", where, message, hint, unsafe_edits=fix)
    else:
        yield ENTRY_NAME.at(where, message, hint, unsafe_edits=fix)


@check
def check_exported_folder(subject: FolderSubject) -> Iterator[Finding]:
    if subject.project:
        yield from check_resource(subject.project, subject.resource, subject.contents, subject.building)


def check_resource(
    project: Project, resource: Resource, contents: Contents, building: bool
) -> Iterator[Finding]:
    """Check what the builder requires of a resource. A build also runs this on the files that it packs."""
    tree = project.tree
    wanted = ENTRY_FILES.get(resource.kind, "")
    label = tree.label(resource.folder)
    yield from check_name(label, resource.id)
    for path, kind in contents:
        if kind in ("link", "special") and path != join(resource.folder, wanted):
            message = _("The builder does not allow a symlink, a pipe or a device in a resource.")
            hint = _("Replace it with a regular file, or remove it.")
            yield SPECIAL_FILE.at(tree.place(path), message, hint)
    if wanted and entry_file(tree, resource.folder, wanted):
        return
    deeper = [path for path, _kind in contents if wanted and path.lower().endswith("/" + wanted.lower())]
    for path in deeper:
        yield _nested(project, resource, path)
    severity: Severity = "warning" if not building and project.script_mentions(resource.folder) else "error"
    if all(kind == "dir" for _path, kind in contents):
        if wanted:
            hint = _("Add {file!s}, or remove the folder.", file=wanted)
        else:
            hint = _("Add a file, or remove the folder.")
        yield EMPTY.at(label, _("This resource contains no files."), hint, severity=severity)
    elif wanted and not deeper:
        message = _("This resource has no {file!s}, so agents ignore it.", file=wanted)
        hint = _("Add {file!s}, or move the folder out of the source folder.", file=wanted)
        yield ENTRY_MISSING.at(label, message, hint, severity=severity)


def _nested(project: Project, resource: Resource, path: str) -> Finding:
    source = resource.folder.rpartition("/")[0]
    *levels, name, file = path[len(source) :].strip("/").split("/")
    message = _(
        "{file!s} is nested too deeply: agents look for it directly in the resource folder {id}.",
        file=file,
        id=resource.id,
    )
    hint = _(
        "Remove the extra level {level}: move the folder {name} to {path:.200}.",
        level="/".join(levels),
        name=name,
        path=join(source, name),
    )
    return NESTED.at(project.tree.place(path), message, hint)
