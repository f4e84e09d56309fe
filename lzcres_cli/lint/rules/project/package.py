"""Rules for the package metadata: the id, permissions and imports."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.yaml.edit import append_item, set_text
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.scalars import double_quoted
from lzcres_cli.lint.rules.project.kinds import check_kinds, invalid_kind
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project.address import is_package_id
from lzcres_cli.project.project import PACKAGE_FILE, Project
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules import files
from lzcres_cli.project.rules.shape import check_shape
from lzcres_cli.project.runtime import PROVIDERS, SELF_DELEGATE, USER_DELEGATE
from lzcres_cli.project.schema import Violation, load_schema

_IMPORT = "import_resources:\n  - kind: mcp-providers\n"

FILE_MISSING = Rule(
    "package-file-missing",
    "error",
    N_("A package has neither a manifest nor a package.yml."),
    N_(
        "Only these files can set the package id and version. "
        "This is only a note for a legacy project that has a manifest and exports."
    ),
    N_("The source code of a port of the builder."),
    bad={"package.yml": None},
    good=ex.package(),
)
ID_INVALID = Rule(
    "package-id-invalid",
    "error",
    N_("The package id is invalid."),
    N_(
        "The id becomes part of a host name, so it must consist of lowercase labels separated by "
        "dots, each starting with a letter."
    ),
    N_("The builder's source code."),
    bad={"package.yml": "package: cloud.lazycat.app.My_App\nversion: 1.0.0\n"},
    good={"package.yml": "package: cloud.lazycat.app.my-app\nversion: 1.0.0\n"},
)
PERMISSION_UNKNOWN = Rule(
    "permission-unknown",
    "warning",
    N_("A permission id is not in the list of known lzcos permissions."),
    N_(
        "An unknown permission has no effect. "
        "This is not an error, because a newer lzcos version may support it."
    ),
    N_("Lazycat's documentation. A real app requests the unknown permission `net`."),
    bad=ex.package("permissions:\n  required: [net]\n"),
    good=ex.package("permissions:\n  required: [net.internet]\n"),
)
PERMISSION_REPEATED = Rule(
    "permission-repeated",
    "warning",
    N_("A permission is both required and optional."),
    N_("It is undefined which of the two applies."),
    N_("Lazycat's documentation."),
    bad=ex.package("permissions:\n  required: [net.lan]\n  optional: [net.lan]\n"),
    good=ex.package("permissions:\n  required: [net.lan]\n"),
)
DELEGATE_MISSING = Rule(
    "delegate-missing",
    "warning",
    N_("An app imports `mcp-providers` but does not have permission to call them."),
    N_(
        "Importing only makes the mcp.yml files visible. Without `lzcapp.user_delegate`, the app does "
        "not receive the ticket that it needs to call the providers."
    ),
    N_("Lazycat's Skill / MCP specification."),
    bad=ex.package(_IMPORT),
    good=ex.package(_IMPORT + "permissions:\n  required:\n    - lzcapp.user_delegate\n"),
)


@check
def check_package(subject: ProjectSubject) -> Iterator[Finding]:
    project = subject.project
    document = project.package_file or (project.manifest and project.manifest.document)
    if project.package_file:
        # The builder rewrites this file, so syntax that only other parsers reject is harmless.
        yield from files.report(project.package_file.errors)
    elif not project.package and project.tree.is_file("package.yaml"):
        return  # reported by `project-file-name`
    elif project.resource_only or (project.packed and not document):
        hint = _("Create it with the keys `package` and `version`.")
        yield FILE_MISSING.at(project.tree.label(PACKAGE_FILE), _("package.yml is missing."), hint)
    elif project.exports and document and not project.packed:
        message = _(
            "Without package.yml, the project may be built in the legacy zip format, which has no "
            "documented support for exports."
        )
        hint = _("Move `package`, `version` and the other package metadata from the manifest to package.yml.")
        yield FILE_MISSING.at(project.tree.label(PACKAGE_FILE), message, hint, severity="note")
    if not document or document.root is None or not (project.package_file or document.root.entries):
        return
    reporters = {
        ("package", "pattern"): _invalid_id,
        ("kind", "pattern"): invalid_kind,
        ("required", "enum"): _unknown,
        ("optional", "enum"): _unknown,
    }
    root = project.metadata if document.root.entries else document.root
    yield from check_shape(
        root, load_schema("package"), ("package", "version", "import_resources"), reporters
    )
    yield from check_kinds(root.items_at("import_resources"))
    yield from _curly_version(root)
    yield from _repeated_permissions(project)
    yield from _delegate(project)


def _curly_version(metadata: Node) -> Iterator[Finding]:
    node = metadata.get("version")
    if node and (match := re.fullmatch(r"[“”‘’]([^“”‘’]*)[“”‘’]", node.raw)):
        fixed = double_quoted(match[1])
        message = _("YAML does not treat curly quotes as quotes, so they become part of the version.")
        yield files.PUNCTUATION.at(node, message, _("Use {fixed}.", fixed=fixed), edits=node.rewrite(fixed))


def _invalid_id(violation: Violation) -> Finding:
    package = violation.node.raw
    guess = re.sub(r"[_ ]+", "-", package.strip().lower())
    rule = _(
        "Use lowercase labels separated by dots, each starting with a letter, such as "
        "`cloud.lazycat.app.my-app`."
    )
    message = _("{package} is not a valid package id.", package=package)
    if not is_package_id(guess):
        return ID_INVALID.at(violation.node, message, rule)
    return ID_INVALID.at(
        violation.node, message, did_you_mean(guess), unsafe_edits=set_text(violation.node, guess)
    )


def _meant_permission(word: str) -> str | None:
    permissions = load_schema("package")["properties"]["permissions"]
    known: list[str] = permissions["properties"]["required"]["items"]["enum"]
    related = [name for name in known if word in name.split(".")]
    return related[0] if related else nearest(word, known, 0.6)


def _unknown(violation: Violation) -> Finding:
    meant = _meant_permission(violation.node.raw)
    message = _("Unknown permission {permission}.", permission=violation.node.raw)
    hint = (
        did_you_mean(meant) if meant else _("Remove it, or check it against Lazycat's list of permissions.")
    )
    return PERMISSION_UNKNOWN.at(violation.node, message, hint, unsafe_edits=set_text(violation.node, meant))


def _repeated_permissions(project: Project) -> Iterator[Finding]:
    required = {node.string for node in project.metadata.items_at("permissions", "required")}
    for node in project.metadata.items_at("permissions", "optional"):
        if node.string and node.string in required:
            message = _("{permission} is both required and optional.", permission=node.raw)
            yield PERMISSION_REPEATED.at(node, message, _("Remove one of them."))


def _delegate(project: Project) -> Iterator[Finding]:
    imported = next((node for node in project.imports if node.raw == PROVIDERS), None)
    if imported is None:
        return
    requested = {_meant_permission(node.raw) for node in project.permissions[:100]}
    # If the permission is listed in the wrong format, another rule reports that.
    written = [node.plain() for key, node in project.metadata.entries.items() if key.startswith("perm")]
    if USER_DELEGATE in requested or USER_DELEGATE in str(written):
        return
    hint = _("Add `lzcapp.user_delegate` to `permissions.required`.")
    if SELF_DELEGATE in requested:
        message = _(
            "With only `lzcapp.self_delegate`, the app can call its own providers "
            "but not those of other apps."
        )
        yield DELEGATE_MISSING.at(imported, message, hint, severity="note")
        return
    overridden = project.build.top.entries_at("package_override").keys() & {"permissions", "import_resources"}
    document = None if overridden else project.package_file
    edits = append_item(document, ("permissions", "required"), USER_DELEGATE) if document else ()
    message = _("The app imports `mcp-providers` but does not have permission to call them.")
    yield DELEGATE_MISSING.at(imported, message, hint, unsafe_edits=edits)
