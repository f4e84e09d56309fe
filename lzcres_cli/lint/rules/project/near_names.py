"""The rule for a file that nothing reads, because its name is slightly wrong."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding, Rename
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import nearest
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project import tests
from lzcres_cli.project.buildfile import DEV_BUILD_FILE, PARAMETERS_FILE
from lzcres_cli.project.project import PACKAGE_FILE, Project
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.server_file import SERVERS_FOLDER, SUFFIX
from lzcres_cli.project.tree import Tree, join

NOT_READ = Rule(
    "file-not-read",
    "warning",
    N_("A file is named almost like one that lzcres or the builder reads."),
    N_("Nothing reads it, so its settings have no effect and it is not checked."),
    N_("The builder and lzcres look for exact names."),
    bad={"lzcres.yml": "host: codex\n"},
    good={".lzcres.yml": "host: codex\n"},
)

# What people and editors put in place of `.yml` or `.json`.
_EXTENSION = r"(?i)(?:\.(?:ya?ml|json|toml)){1,2}(?:\.txt)?$"


def _spellings(tree: Tree, folder: str, wanted: str) -> list[str]:
    """The other files in a folder that have the name `wanted`, but for case, separators or the extension."""
    names = (name for name in tree.listing(folder) if name != wanted and re.search(_EXTENSION, name))
    return [name for name in names if _stem(name) == _stem(wanted) and tree.is_file(join(folder, name))]


def _stem(name: str) -> str:
    return re.sub(r"[-_. ]", "", re.sub(_EXTENSION, "", name).lower())


def not_read(tree: Tree, path: str, wanted: str) -> Finding:
    folder, _slash, name = path.rpartition("/")
    message = _("Nothing reads {found}: the name must be {wanted}.", found=name, wanted=wanted)
    if tree.exists(join(folder, wanted)):
        hint = _("Move its content to {name}, or delete it.", name=wanted)
        return NOT_READ.at(tree.place(path), message, hint)
    if name.lower().endswith(".toml"):
        return NOT_READ.at(tree.place(path), message, _("Convert it to YAML, and rename it."))
    hint = _("Rename it to {name}.", name=wanted)
    return NOT_READ.at(tree.place(path), message, hint, unsafe_edits=(Rename(tree.label(path), wanted),))


@check
def check_near_names(subject: ProjectSubject) -> Iterator[Finding]:
    """Check the optional files. A required file that is misnamed is reported as missing."""
    project = subject.project
    if project.packed:
        return
    build_text = "\n".join(document.source.text for document in project.build.documents if document.source)
    for path, wanted in (*_configuration(project), *_server_files(project), *_snapshots(project)):
        name = path.rpartition("/")[2]
        used = name == project.build_file or project.script_mentions(name) or name in build_text
        if not used:
            yield not_read(project.tree, path, wanted)


def _configuration(project: Project) -> Iterator[tuple[str, str]]:
    tree = project.tree
    if not tree.exists(DEV_BUILD_FILE):
        for name in _spellings(tree, "", DEV_BUILD_FILE):
            yield name, DEV_BUILD_FILE
    if not project.parameters_file and not project.build.top.get("deploy_params"):
        for name in tree.listing(""):
            near = re.search(_EXTENSION, name) and nearest(_stem(name), [_stem(PARAMETERS_FILE)], 0.85)
            if near and read_document(tree, name).top.get("params"):
                yield name, PARAMETERS_FILE
    if not project.package_file and project.package:
        for name in _spellings(tree, "", PACKAGE_FILE):
            # Other tools have a package.json or a package.yaml too.
            if read_document(tree, name).top.text_at("package"):
                yield name, PACKAGE_FILE


def _server_files(project: Project) -> Iterator[tuple[str, str]]:
    tree = project.tree
    for folder in {project.build.path("contentdir") or SERVERS_FOLDER, SERVERS_FOLDER}:
        for name in tree.listing(folder):
            match = re.fullmatch(r"(?i)([^.].*)[-_.]servers?\.ya?ml(?:\.txt)?", name)
            if match and not name.endswith(SUFFIX):
                keys = read_document(tree, join(folder, name)).top.entries.keys()
                if "version" in keys and keys & {"api", "command", "mcp"}:
                    yield join(folder, name), match[1] + SUFFIX


def _snapshots(project: Project) -> Iterator[tuple[str, str]]:
    for provider in project.providers:
        if project.tree.exists(tests.snapshot_path(provider.id)):
            continue
        names = project.tree.listing(tests.TESTS)
        unread = [
            name for name in names if name.endswith(".json") and not name.endswith(tests.SNAPSHOT_SUFFIX)
        ]
        wanted = provider.id + tests.SNAPSHOT_SUFFIX
        if name := nearest(wanted, unread, 0.9):
            yield join(tests.TESTS, name), wanted
