"""Rules that match the official linter, whose warnings block `lzc-cli appstore publish`."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.formats.yaml.edit import rename_key
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project.manifest import UNKNOWN
from lzcres_cli.project.project import STATIC_FIELDS, Project
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Padded
from lzcres_cli.project.rules.spelling import near_misses
from lzcres_cli.project.schema import load_schema, mappings

if TYPE_CHECKING:  # a project without a manifest does not load its reader
    from lzcres_cli.project.manifest.manifest import Manifest

STORE_REGISTRY = "registry.lazycat.cloud"
MAX_ICON_BYTES = 204_800
_EVIDENCE = N_(
    "The source code of a port of the official linter. "
    "A package cannot be published if the linter reports any warning."
)
_STORE = ("--store",)
_APP = ex.manifest(image=f"{STORE_REGISTRY}/demo/web:1")

VERSION = Rule(
    "store-version",
    "error",
    N_("The version is not valid SemVer."),
    N_("A box accepts any version, but the store requires three numbers without leading zeros."),
    _EVIDENCE,
    bad={**_APP, "package.yml": "package: cloud.lazycat.app.demo\nversion: 2026.08.15\n"},
    good={**_APP, "package.yml": "package: cloud.lazycat.app.demo\nversion: 2026.8.15\n"},
    flags=_STORE,
)
LOCALES = Rule(
    "store-locales",
    "error",
    N_("The package has no `locales`."),
    N_("The store requires the name and description for each language."),
    _EVIDENCE,
    bad={**_APP, **ex.package()},
    good={**_APP, **ex.package("locales:\n  zh-CN:\n    name: 待办\n")},
    flags=_STORE,
)
ICON = Rule(
    "store-icon",
    "error",
    N_("The icon is missing, is not a PNG file, or is larger than 200 KiB."),
    N_("The build succeeds without a valid icon, but the store rejects the package."),
    _EVIDENCE,
    bad={**_APP, **ex.build()},
    good={**_APP, **ex.build("icon: ./icon.png\n"), "icon.png": Padded("\x89PNG\r\n\x1a\n", 20_000)},
    flags=_STORE,
)
IMAGE = Rule(
    "store-image",
    "error",
    N_("An image is neither in Lazycat's registry nor embedded."),
    N_("The store serves images only from its own registry."),
    _EVIDENCE,
    bad=ex.manifest(),
    good=_APP,
    flags=_STORE,
)
KEY = Rule(
    "store-manifest-key",
    "error",
    N_(
        "The manifest has a key that is unknown to the official linter, is deprecated, or belongs in "
        "package.yml."
    ),
    N_("The app may still run, but the official linter reports a warning, which blocks publishing."),
    _EVIDENCE,
    bad=ex.manifest("  user_app: true\n"),
    good=ex.manifest("  multi_instance: true\n"),
    flags=_STORE,
)

_NUMBER = r"(?:0|[1-9][0-9]*)"
_LABEL = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = (
    rf"v?{_NUMBER}(?:\.{_NUMBER}){{2}}(?:-{_LABEL}(?:\.{_LABEL})*)?(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)
# Keys that our schema allows because they are documented or common, but the official linter does not.
_UNKNOWN_TO_LINT = r"\.lzc-sdk-version|application\.(?:user|run_as|vt)|services\..*\.run_as"
_REPLACEMENTS = {
    "user_app": "multi_instance",
    "health_check": "healthcheck",
    "depends_on": "services.<name>.depends_on",
    "handlers": "injects",
}


@check
def check_store(subject: ProjectSubject) -> Iterator[Finding]:
    project = subject.project
    manifest = project.manifest
    if not subject.store or manifest is None:
        return  # the official linter skips these checks for a resource-only package
    metadata = project.metadata
    version = metadata.get("version")
    if version and version.text and not re.fullmatch(_SEMVER, version.raw):
        message = _("The store does not accept the version {version}.", version=version.raw)
        yield VERSION.at(version, message, _("Use three numbers without leading zeros, such as `1.4.0`."))
    locales = metadata.get("locales")
    if metadata.entries and not (locales and locales.entries):
        hint = _("Use this format: {example!s}.", example="`locales: {zh-CN: {name: ...}, en: {name: ...}}`")
        yield LOCALES.at(locales or metadata.origin.span(0, 0), _("The store requires `locales`."), hint)
    yield from _icon(project)
    yield from _images(project, manifest)
    yield from _keys(project, manifest)


def _icon(project: Project) -> Iterator[Finding]:
    tree = project.tree
    build = project.build
    path = "icon.png" if project.packed else build.path("icon")
    where = build.top.get("icon") or tree.place("icon.png" if project.packed else project.build_file)
    hint = _("Set `icon` in the build file to a PNG of at most 200 KiB.")
    if path is None or not tree.is_file(path):
        if path is None or not build.script:
            yield ICON.at(where, _("The package has no icon."), hint)
        return
    data = tree.read(path, MAX_ICON_BYTES)
    if not path.lower().endswith(".png") or not data.startswith(b"\x89PNG\r\n\x1a\n"):
        yield ICON.at(where, _("The icon is not a PNG file."), hint)
    elif len(data) > MAX_ICON_BYTES:
        yield ICON.at(where, _("The icon is larger than 200 KiB."), hint)


def _images(project: Project, manifest: "Manifest") -> Iterator[Finding]:
    for parent in (manifest.top.get("application"), *manifest.services.values()):
        node = parent.get("image") if parent else None
        if node is None or node.raw.startswith((STORE_REGISTRY, UNKNOWN)):
            continue
        if node.raw.startswith("embed:"):
            yield from _embedded(project, node, node.raw.removeprefix("embed:").partition("@")[0])
        else:
            message = _("The image {image} is not in Lazycat's registry.", image=node.raw)
            yield IMAGE.at(
                node, message, _("Copy it there with `lzc-cli appstore copy-image`, and use the new name.")
            )


def _embedded(project: Project, node: Node, alias: str) -> Iterator[Finding]:
    image = project.images.get(alias)
    hint = _("Define it under `images`, based on an image from Lazycat's registry, and rebuild.")
    if image is None:
        return  # reported by `reference-unknown`
    upstream = image.text_at("upstream" if project.packed else "upstream-match")
    if upstream and not upstream.startswith(STORE_REGISTRY):
        message = _(
            "The embedded image {alias} uses layers from {upstream}, which is not Lazycat's registry.",
            alias=alias,
            upstream=upstream,
        )
        yield IMAGE.at(node, message, hint)
    embedded = (
        layer.text_at("digest") or ""
        for layer in image.items_at("layers")
        if layer.text_at("source") == "embed"
    )
    if not all(project.tree.is_file("images/blobs/" + digest.replace(":", "/")) for digest in embedded):
        yield IMAGE.at(
            node,
            _("A layer of the embedded image {alias} is missing from the package.", alias=alias),
            hint,
        )


def _keys(project: Project, manifest: "Manifest") -> Iterator[Finding]:
    for path, parent, schema in mappings(manifest.top, load_schema("lzc-manifest")):
        meant = dict(near_misses(parent, schema))
        for key, node in parent.entries.items():
            rules = schema["properties"].get(key)
            if rules is None or re.fullmatch(_UNKNOWN_TO_LINT, f"{path}.{key}"):
                message = _("The official linter does not recognize the key {key}.", key=key)
                hint = did_you_mean(meant[node]) if node in meant else _("Remove it.")
                edits = rename_key(parent, node, meant[node]) if node in meant else ()
                yield KEY.at(node.key_span, message, hint, unsafe_edits=edits)
            elif rules.get("deprecated"):
                hint = _("Use {key} instead.", key=_REPLACEMENTS.get(key, f"upstreams[].{key}"))
                same_value = key in ("user_app", "health_check")
                edits = rename_key(parent, node, _REPLACEMENTS[key]) if same_value else ()
                message = _("{key} is deprecated.", key=key)
                yield KEY.at(node.key_span, message, hint, unsafe_edits=edits)
    static = [node for key, node in manifest.top.entries.items() if key in STATIC_FIELDS]
    if static:
        message = _(
            "Package metadata such as {key} belongs in package.yml, not in the manifest.",
            key=static[0].key_span.text,
        )
        dropped = project.package_file and not project.packed  # the builder drops these copies
        yield KEY.at(
            static[0].key_span,
            message,
            _("Move this key and the other package metadata to package.yml."),
            severity="warning" if dropped else "error",
        )
