"""Rules that need only the manifest."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest, quoted
from lzcres_cli.core.source import Edit
from lzcres_cli.formats.yaml.scalars import yaml_string
from lzcres_cli.lint.rules.project.misplaced import misplaced_keys
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.manifest.gotemplate import UNKNOWN
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules import files
from lzcres_cli.project.rules.fixes import set_text
from lzcres_cli.project.rules.shape import KEY_MISSING, VALUE_TYPE, check_shape, type_word
from lzcres_cli.project.schema import Violation, load_schema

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


def check_manifest(manifest: Manifest) -> Iterator[Finding]:
    document = manifest.document
    # The builder rewrites a plain manifest, but packages a template unchanged.
    for finding in files.report(document.problems if manifest.templated else document.errors):
        # Lazycat's own example has an unquoted `!/admin`. It builds, but its effect on a box is unknown.
        tagged = (
            finding.rule == files.UNQUOTED.name and finding.place and finding.place.marked.startswith("!")
        )
        yield replace(finding, severity="warning") if tagged else finding
    if document.root is None:
        return
    reporters = {
        ("routes", "pattern"): _route,
        ("subdomain", "pattern"): _subdomain,
        ("command", "type"): _command,
        ("entrypoint", "type"): _command,
    }
    for finding in check_shape(document.root, load_schema("lzc-manifest"), ("subdomain",), reporters):
        if finding.rule != KEY_MISSING.name or not (
            manifest.generates_lines or "subdomain" in manifest.skipped_text
        ):
            yield finding
    yield from misplaced_keys(manifest)
    yield from _upstreams(manifest)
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


def _upstreams(manifest: Manifest) -> Iterator[Finding]:
    for route in manifest.routing.routes:
        misspelled = route.upstream and not route.target and nearest("backend", route.node.entries)
        if (
            route.upstream
            and route.scheme in ("", "exec")
            and (route.target or not route.command)  # Lazycat's own example has only a command
            and not misspelled
            and not route.target.startswith((UNKNOWN, "$"))
        ):
            message = _(
                "This upstream needs a `backend` that starts with `http://`, `https://` or `file://`."
            )
            hint = _("Use this format: {example!s}.", example="`- {location: /, backend: http://web:8000}`")
            yield ROUTE_INVALID.at(route.backend, message, hint)


def _subdomain(violation: Violation) -> Finding:
    node = violation.node
    message = _("The subdomain {name} is not a valid part of a host name.", name=node.raw)
    fixed = re.sub("[^a-z0-9]+", "-", node.raw.lower())[:63].strip("-")
    hint = did_you_mean(fixed) if fixed else _("Use up to 63 letters, digits and hyphens.")
    return VALUE_TYPE.at(node, message, hint, severity="warning", unsafe_edits=set_text(node, fixed))


def _command(violation: Violation) -> Finding:
    node = violation.node
    message = _("{key} must be {wanted}, but it is {found}.")
    message = message.format(key=quoted(violation.key), wanted=_("text"), found=type_word(node))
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
