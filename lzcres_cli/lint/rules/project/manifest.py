"""Rules that need only the manifest."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Edit
from lzcres_cli.formats.yaml.edit import set_text
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.scalars import yaml_string
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project.manifest import UNKNOWN
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules import files
from lzcres_cli.project.rules.shape import KEY_MISSING, VALUE_TYPE, check_shape, must_be
from lzcres_cli.project.schema import Violation, load_schema

if TYPE_CHECKING:  # a project without a manifest does not load its reader
    from lzcres_cli.project.manifest.manifest import Manifest
    from lzcres_cli.project.manifest.routing import Route

ROUTE_INVALID = Rule(
    "route-invalid",
    "warning",
    N_("A route is not in the format `LOCATION=TARGET`, or an upstream has no valid `backend`."),
    N_("The router can forward only to an `http://`, `https://`, `exec://` or `file://` target."),
    N_("Lazycat's documentation. The builder does not check routes."),
    bad=ex.manifest("  routes:\n    - /=web:8000\n"),
    good=ex.manifest(),
)
PUBLIC_GLOB = Rule(
    "public-path-glob",
    "warning",
    N_("A `public_path` entry contains `*`."),
    N_(
        "Entries match by prefix and `*` is a literal character, so the entry does not make any real "
        "path public."
    ),
    N_("A real app had to fix this problem."),
    bad=ex.manifest(ex.ROUTES + "  public_path:\n    - /share/*\n"),
    good=ex.manifest(ex.ROUTES + "  public_path:\n    - /share/\n"),
)


@check
def check_manifest(subject: ProjectSubject) -> Iterator[Finding]:
    manifest = subject.project.manifest
    if manifest is None:
        yield from _not_generated_yet(subject.project, subject.building)
        return
    yield from _syntax(manifest)
    if manifest.document.root is not None:
        yield from _shape(manifest, manifest.document.root)
        yield from _upstreams(manifest)
        yield from _public_paths(manifest)


def _not_generated_yet(project: Project, building: bool) -> Iterator[Finding]:
    named = project.build.top.get("manifest")
    script = project.build.top.get("buildscript")
    if script and not building and (named or not project.exports):
        message = _(
            "The manifest {path} does not exist yet, so the app was not checked.", path=project.manifest_path
        )
        yield files.NOT_CHECKED.at(named or script, message, files.after_build())


def _syntax(manifest: "Manifest") -> Iterator[Finding]:
    # The builder rewrites a plain manifest, but packages a template unchanged.
    problems = manifest.document.problems if manifest.templated else manifest.document.errors
    for finding in files.report(problems):
        # Lazycat's own example has an unquoted `!/admin`. It builds, but its effect on a box is unknown.
        if finding.rule == files.UNQUOTED.name and finding.place and finding.place.marked.startswith("!"):
            yield replace(finding, severity="warning")
        else:
            yield finding


def _shape(manifest: "Manifest", root: Node) -> Iterator[Finding]:
    reporters = {
        ("routes", "pattern"): _route,
        ("subdomain", "pattern"): _subdomain,
        ("command", "type"): _command,
        ("entrypoint", "type"): _command,
    }
    has_unseen_keys = manifest.generates_lines or "subdomain" in manifest.skipped_text
    for finding in check_shape(root, load_schema("lzc-manifest"), ("subdomain",), reporters):
        if not (has_unseen_keys and finding.rule == KEY_MISSING.name):
            yield finding


def _public_paths(manifest: "Manifest") -> Iterator[Finding]:
    for node in manifest.routing.public:
        if "*" in node.raw:
            message = _(
                "`public_path` does not support wildcards, so {entry} does not match any real path.",
                entry=node.raw,
            )
            prefix = node.raw.partition("*")[0] or "/"
            hint = _("Use {prefix} instead. Entries match by prefix.", prefix=prefix)
            # `/*.png` must not become `/`, which makes everything public.
            edits = set_text(node, prefix) if node.raw.rstrip("*") == prefix else ()
            yield PUBLIC_GLOB.at(node, message, hint, unsafe_edits=edits)


def _upstreams(manifest: "Manifest") -> Iterator[Finding]:
    for route in manifest.routing.routes:
        if route.upstream and _lacks_backend(route):
            message = _(
                "This upstream needs a `backend` that starts with `http://`, `https://` or `file://`."
            )
            hint = _("Use this format: {example!s}.", example="`- {location: /, backend: http://web:8000}`")
            yield ROUTE_INVALID.at(route.backend, message, hint)


def _lacks_backend(upstream: "Route") -> bool:
    if upstream.target:
        return upstream.scheme in ("", "exec") and not upstream.target.startswith((UNKNOWN, "$"))
    # Lazycat's own example has only a command, and a misspelled key has a rule of its own.
    return not upstream.command and not nearest("backend", upstream.node.entries)


def _subdomain(violation: Violation) -> Finding:
    node = violation.node
    message = _("The subdomain {name} is not a valid part of a host name.", name=node.raw)
    fixed = re.sub("[^a-z0-9]+", "-", node.raw.lower())[:63].strip("-")
    hint = did_you_mean(fixed) if fixed else _("Use up to 63 letters, digits and hyphens.")
    return VALUE_TYPE.at(node, message, hint, severity="warning", unsafe_edits=set_text(node, fixed))


def _command(violation: Violation) -> Finding:
    node = violation.node
    message = must_be(violation, _("text"))
    line = shlex.join(item.raw for item in node.items or [node]).replace(UNKNOWN, "{{...}}")
    fixed = f"{violation.key}: {yaml_string(line)}"
    edits: tuple[Edit, ...] = ()
    if node.verbatim and not node.entries and not re.search("[#&]", node.span.text.replace("&&", "")):
        key = node.key_span
        edits = (key.source.span(key.start, node.span.end).replace(fixed),)
    hint = _("Use this format: {example:.120}.", example=fixed)
    return VALUE_TYPE.at(node.key_span, message, hint, severity="warning", unsafe_edits=edits)


def _route(violation: Violation) -> Finding:
    message = _("The route {route} does not have a valid target.", route=violation.node.raw)
    return ROUTE_INVALID.at(
        violation.node, message, _("Use this format: {example!s}.", example="`/=http://web:8000`")
    )
