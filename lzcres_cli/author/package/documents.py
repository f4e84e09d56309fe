"""Generates the YAML files of a package. The official builder also rewrites them instead of copying."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from lzcres_cli.author.package.blockers import require_packable
from lzcres_cli.author.package.items import ArchiveItem, text_item
from lzcres_cli.author.package.yaml_writer import write_yaml
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.project.lpk.archive import LpkFormat
from lzcres_cli.project.manifest import UNKNOWN
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.project import PACKAGE_FILE, PACKED_MANIFEST, STATIC_FIELDS, Project

_TOP_KEY = re.compile(r"""(["']?)([\w-]+)\1[ \t]*:(?:\s|$)""")
_CONTINUES = re.compile(r"[\s#]|-\s")
_CONTROL = re.compile(r"\{\{|[ \t]*\{\{-?\s*(?:if|else|end|range|with)\b[^}]*\}\}\s*$")


def package_format(project: Project) -> LpkFormat:
    top = project.build.top
    if project.package_file or project.resource_only:
        return "v2"
    if any(top.get(key) for key in ("images", "pkg_id", "pkg_name")):
        return "v2"
    # These two count only if they are not empty.
    overrides = (top.get("envs"), top.get("package_override"))
    return "v2" if any(node and node.value for node in overrides) else "v1"


def read_metadata(project: Project) -> Node:
    """Return the contents of the packed package.yml, or raise CheckFailed if they are not usable."""
    require_packable(project)
    metadata = project.metadata
    manifest = project.manifest
    if manifest and manifest.document.root is None and not project.package_file:
        # The builder packs a manifest that does not parse, so its static fields are read on their own.
        lines = (line for key, line in _keyed_lines(manifest) if key in STATIC_FIELDS)
        static = read_yaml(Source(manifest.document.path, "".join(lines)))[0]
        metadata = replace(metadata, value=(static.entries if static else {}) | metadata.entries)
    for key in ("package", "version"):
        if not (metadata.text_at(key) or "").strip():
            message = _("Cannot build a package without {key}.", key=key)
            raise CheckFailed(message, _("Add it to `package.yml`."))
    if manifest and manifest.templated and not project.package_file:
        fixed_keys = STATIC_FIELDS if package_format(project) == "v2" else ("package", "version")
        for key in fixed_keys:
            if _templated(metadata.get(key)):
                message = _(
                    "{key} cannot use a template: the box needs it before it renders templates.", key=key
                )
                raise CheckFailed(message, _("Replace the template with a fixed value."))
    return metadata


def _templated(node: Node | None) -> bool:
    return node is not None and (
        UNKNOWN in node.raw or any(map(_templated, (*node.items, *node.entries.values())))
    )


def document_items(project: Project, metadata: Node) -> Iterator[ArchiveItem]:
    is_v2 = package_format(project) == "v2"
    if is_v2:
        yield text_item(PACKAGE_FILE, write_yaml(metadata))
    if manifest := project.manifest:
        version = metadata.get("version") if project.environ.get("LZC_VERSION") and not is_v2 else None
        dropped = STATIC_FIELDS if is_v2 else ()
        yield text_item(PACKED_MANIFEST, _manifest_text(manifest, dropped, version))
    if override := project.build.top.get("compose_override"):
        yield text_item("compose.override.yml", write_yaml(override))


def _manifest_text(manifest: Manifest, dropped: Collection[str], version: Node | None) -> str:
    top = manifest.top
    changed = {"version": version} if version else {}
    if top.entries and not manifest.templated and not manifest.document.errors:
        kept = {key: node for key, node in top.entries.items() if key not in dropped}
        return write_yaml(replace(top, value=kept | changed))
    # A template is not valid YAML, so it is edited line by line.
    new = write_yaml(replace(top, value=changed)) if changed else ""
    parts = []
    for key, line in _keyed_lines(manifest):
        if key in changed:
            parts.append(new)
            new = ""  # a value of several lines is replaced once
        elif key not in dropped:
            parts.append(line)
    text = "".join(parts)
    return text.rstrip("\n") + "\n" + new if new else text


def _keyed_lines(manifest: Manifest) -> Iterator[tuple[str, str]]:
    """Yield each line with its top-level key. A template line such as `if` or `end` has no key."""
    key = ""
    for line in re.findall(r"[^\n]*\n|[^\n]+", re.sub(r"\r\n?", "\n", manifest.text)):
        if _CONTROL.match(line):
            yield "", line
            continue
        if not _CONTINUES.match(line):
            match = _TOP_KEY.match(line)
            key = match[2] if match else ""
        yield key, line
