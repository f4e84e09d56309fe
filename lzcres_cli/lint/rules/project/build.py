"""Rules for the build file and the paths in it."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding, Rename, Severity
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.project.kinds import check_kinds, invalid_kind
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project.buildfile import BUILD_FILE, DEFAULT_MANIFEST
from lzcres_cli.project.project import PACKAGE_FILE, Project
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules import files
from lzcres_cli.project.rules.rule import Symlink
from lzcres_cli.project.rules.shape import check_shape
from lzcres_cli.project.schema import Violation, load_schema
from lzcres_cli.project.tree import Tree

SETTING_INVALID = Rule(
    "build-setting-invalid",
    "error",
    N_(
        "The build file has a key that is no longer supported, an invalid or duplicate variable, or "
        "more than 100 kinds."
    ),
    N_("Each of these makes the build fail."),
    N_("Lazycat's documentation, and the source code of a port of the builder."),
    bad=ex.build("envs:\n  - MODE\n"),
    good=ex.build("envs:\n  - MODE=release\n"),
)
PATH_MISSING = Rule(
    "build-path-missing",
    "warning",
    N_(
        "The build file, the manifest or the content folder is missing, and there is no buildscript "
        "to create it."
    ),
    N_("The build fails unless an earlier step creates the path. `lzcres build` reports this as an error."),
    N_("The builder's source code. Some real projects create these paths in an earlier step."),
    bad=ex.build("contentdir: ./dist\n"),
    good={**ex.build("contentdir: ./dist\n"), "dist/index.html": "Hello\n"},
)
PATH_ESCAPES = Rule(
    "build-path-escapes",
    "warning",
    N_("A folder to be packaged is a symlink that points outside the project."),
    N_(
        "Files from outside the project could be packaged by accident. "
        "`lzcres build` reports this as an error."
    ),
    N_("A safety check added by lzcres. Paths that explicitly use `..` are allowed."),
    bad={**ex.build("contentdir: ./dist\n"), "dist": Symlink("..")},
    good={**ex.build("contentdir: ./dist\n"), "dist/index.html": "Hello\n"},
)
FILE_NAME = Rule(
    "project-file-name",
    "error",
    N_("package.yml, the build file or the manifest has the extension `.yaml`."),
    N_("The builder only looks for `.yml` files, so it treats the file as missing."),
    N_("Lazycat's documentation."),
    bad={"package.yml": None, "package.yaml": ex.IDENTITY},
    good=ex.package(),
)

_REMOVED = ("embed_images", "embed_all_images", "upstream_registry", "upstream_match", "upstream-match")
_CRITICAL_KEYS = ("resource_exports", "envs", "manifest", "contentdir", "buildscript", "package_override")


@check
def check_build_file(subject: ProjectSubject) -> Iterator[Finding]:
    build = subject.project.build
    reporters = {
        ("kind", "pattern"): invalid_kind,
        ("envs", "pattern"): _malformed_variable,
        ("resource_exports", "maxItems"): _too_many,
    }
    for document in build.documents:
        yield from files.report(document.errors)
        if document.root is not None and not isinstance(document.root.value, dict | None):
            yield from check_shape(document.root, load_schema("lzc-build"), _CRITICAL_KEYS, reporters)
    yield from check_shape(build.top, load_schema("lzc-build"), _CRITICAL_KEYS, reporters)
    yield from check_kinds(build.top.items_at("resource_exports"))
    yield from _settings(build.top)


def _malformed_variable(violation: Violation) -> Finding:
    message = _("This `envs` entry is not in the format `KEY=VALUE`.")
    hint = _(
        "Use only letters, digits and `_` in the key. Do not start it with a digit or put a space before `=`."
    )
    return SETTING_INVALID.at(violation.node, message, hint)


def _too_many(violation: Violation) -> Finding:
    message = _("Too many exported kinds: {count:d} (the maximum is 100).", count=len(violation.node.items))
    return SETTING_INVALID.at(
        violation.node.key_span, message, _("Use fewer kinds. Each kind can contain any number of resources.")
    )


def _settings(top: Node) -> Iterator[Finding]:
    for key in _REMOVED:
        if node := top.get(key):
            message = _("The builder no longer supports {key}.", key=key)
            yield SETTING_INVALID.at(node.key_span, message, _("Define each image under `images` instead."))
    for image in top.entries_at("images").values():
        dockerfiles = [key for key in ("dockerfile", "dockerfile-content") if image.get(key)]
        if isinstance(image.value, dict | None) and len(dockerfiles) != 1:
            message = _("An image needs exactly one of `dockerfile` and `dockerfile-content`.")
            hint = _("Use this format: {example!s}.", example="`dockerfile: ./Dockerfile`")
            yield SETTING_INVALID.at(image.key_span, message, hint)
    seen = set()
    for node in top.items_at("envs"):
        name = node.raw.partition("=")[0]
        if name and name in seen:
            message = _("The variable {name} is set twice.", name=name)
            yield SETTING_INVALID.at(node, message, _("Remove one of them."))
        seen.add(name)


@check
def check_file_names(subject: ProjectSubject) -> Iterator[Finding]:
    return _misnamed_files(subject.project)


def _misnamed_files(project: Project) -> Iterator[Finding]:
    """Report each `.yaml` file whose `.yml` counterpart is needed but missing."""
    missing = []
    if not project.package_file and not project.package:
        missing.append(PACKAGE_FILE)
    if not project.build.documents:
        missing.append(BUILD_FILE)
    if not project.manifest and project.manifest_path == DEFAULT_MANIFEST and not project.build.script:
        missing.append(DEFAULT_MANIFEST)
    for name in missing:
        found = name.replace(".yml", ".yaml")
        if project.tree.is_file(found):
            message = _(
                "The file is named {found}, but the builder expects {wanted}.", found=found, wanted=name
            )
            yield FILE_NAME.at(
                project.tree.place(found),
                message,
                _("Rename it to {name}.", name=name),
                unsafe_edits=(Rename(project.tree.label(found), name),),
            )


@check
def check_paths(subject: ProjectSubject) -> Iterator[Finding]:
    project = subject.project
    build = project.build
    if project.packed or not build.parsed:
        return
    severity: Severity = "error" if subject.building else "warning"
    # `project-file-name` explains the missing file, but a build cannot go on without it.
    misnamed = not subject.building and any(_misnamed_files(project))
    if not build.documents:
        if not misnamed:
            hint = _(
                "Create it to define what goes into the package. "
                "`lzcres add` creates it when you add a resource."
            )
            where = project.tree.label(project.build_file)
            yield PATH_MISSING.at(where, _("The build file is missing."), hint, severity=severity)
        return
    may_be_generated = build.script and not subject.building
    for key in ("manifest", "contentdir", "browser-extension", "ai-pod-service"):
        node = build.top.get(key)
        path = build.path(key)
        if node is None or path is None:
            continue
        yield from check_symlink(project, node, path, subject.building)
        if may_be_generated or _exists(project.tree, key, path) or (misnamed and key == "manifest"):
            continue
        harmless = key == "manifest" and project.exports  # it builds as a resource-only package
        yield _dangling(node, _absent_manifest(project) if harmless else severity)
    if may_be_generated:
        return
    parameters = build.top.get("deploy_params")
    if parameters and parameters.raw and not project.parameters_file:
        yield _dangling(parameters, "warning")
    no_manifest = not build.top.get("manifest") and not project.manifest and not misnamed
    exports = build.top.get("resource_exports")
    if no_manifest and (not exports or exports.value == []):
        message = _("Nothing to package: the project has no lzc-manifest.yml and no `resource_exports`.")
        hint = _("Add a manifest, or export a resource with `lzcres add`.")
        yield PATH_MISSING.at(build.top.origin.span(0, 0), message, hint, severity=severity)


def _exists(tree: Tree, key: str, path: str) -> bool:
    """Whether the path that a key of the build file names is of a kind that the builder takes."""
    if key == "manifest":
        return tree.exists(path)
    return tree.is_dir(path) or (key == "browser-extension" and tree.is_file(path))


def _dangling(node: Node, severity: Severity) -> Finding:
    message = _("{key} points to {path}, which does not exist.", key=node.key_span.text, path=node.raw)
    hint = _("Fix the path, or create it before the build or in `buildscript`.")
    return PATH_MISSING.at(node, message, hint, severity=severity)


def _absent_manifest(project: Project) -> Severity:
    """A resource-only project may name a manifest that it does not have. A typo is still a warning."""
    folder, _slash, name = project.manifest_path.rpartition("/")
    others = project.tree.is_file(DEFAULT_MANIFEST) or nearest(name, project.tree.listing(folder))
    return "warning" if others or project.build.top.get("contentdir") else "note"


def check_symlink(project: Project, node: Node, path: str, building: bool) -> Iterator[Finding]:
    if project.tree.escapes(path):
        message = _("{path} points outside the project through a symlink.", path=node.raw)
        hint = _("Copy the files into the project, or use the real path of the folder.")
        yield PATH_ESCAPES.at(node, message, hint, severity="error" if building else "warning")
