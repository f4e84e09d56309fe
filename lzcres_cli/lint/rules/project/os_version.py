"""The rule that compares `min_os_version` with the features that a project uses."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.formats.yaml.edit import set_text, set_value
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import examples as ex

Version = tuple[int, ...]
RESOURCES_SINCE = (1, 5, 2)
_PERMISSIONS_SINCE = {
    "lzcapp.self_delegate": RESOURCES_SINCE,
    "lzcapp.user_delegate": RESOURCES_SINCE,
    "user.notify": (1, 6, 0),
    "fuse.mount": (1, 6, 1),
    "vt.display": (1, 6, 1),
}

TOO_LOW = Rule(
    "min-os-version",
    "warning",
    N_("`min_os_version` allows an lzcos version that lacks a feature the app uses."),
    N_(
        "The app can be installed on that version, but the feature silently does not work. "
        "This is only a note if the key is not set, or if the feature is older than 1.5.2."
    ),
    N_("Lazycat's documentation. A real app exports a provider with `min_os_version: 1.5.0`."),
    bad=ex.package("min_os_version: 1.5.0\n"),
    good=ex.package("min_os_version: 1.5.2\n"),
)


def parse_version(text: str) -> Version | None:
    """Parse an lzcos version. `v1.5.2` and `1.5.2-beta.2` both count as 1.5.2."""
    match = re.match(r"[vV]?([0-9]{1,9})(?:\.([0-9]{1,9}))?(?:\.([0-9]{1,9}))?", text.strip())
    return tuple(int(part or 0) for part in match.groups()) if match else None


def _needs(project: Project) -> Iterator[tuple[Version, str]]:
    if project.exports:
        yield RESOURCES_SINCE, "resource_exports"
    if project.imports:
        yield RESOURCES_SINCE, "import_resources"
    for permission in project.permissions:
        if permission.raw in _PERMISSIONS_SINCE:
            yield _PERMISSIONS_SINCE[permission.raw], permission.raw
    if project.metadata.text_at("hidden_from_launcher") == "true":
        yield (1, 5, 3), "hidden_from_launcher"
    manifest = project.manifest
    if manifest is None:
        return
    for parameter in project.parameters.values():
        yield (1, 3, 8), "params"
        if "$random(" in (parameter.default or ""):
            yield (1, 5, 0), "$random"
    containers = [manifest.top.get("application"), *manifest.services.values()]
    if any(container and container.get("run_as") for container in containers):
        yield (1, 6, 0), "run_as"
    if manifest.top.get("application", "entries"):
        yield (1, 4, 3), "entries"
    for route in manifest.routing.routes:
        if route.upstream:
            yield (1, 3, 8), "upstreams"
            if not route.trims:
                yield (1, 3, 9), "disable_trim_location"


@check
def check_os_version(subject: ProjectSubject) -> Iterator[Finding]:
    project = subject.project
    needed, feature = max(_needs(project), key=lambda need: need[0], default=((), ""))
    version = ".".join(map(str, needed or RESOURCES_SINCE))
    hint = _("Set `min_os_version: {version!s}`.", version=version)
    declared = project.metadata.get("min_os_version")
    if declared is None:
        package = project.metadata.get("package")
        if package and needed >= RESOURCES_SINCE:
            message = _(
                "{feature} requires lzcos {version!s}, but `min_os_version` is not set.",
                feature=feature,
                version=version,
            )
            file = project.package_file
            where = file.top.origin.span(0, 0) if file else package.key_span
            is_overridden = "min_os_version" in project.build.top.entries_at("package_override")
            edits = set_value(file, ("min_os_version",), version) if file and not is_overridden else ()
            yield TOO_LOW.at(where, message, hint, severity="note", unsafe_edits=edits)
        return
    if not declared.string:
        return  # a number is reported by `value-retyped`
    lowest = parse_version(declared.raw)
    if lowest is None:
        message = _("{value} is not a valid version.", value=declared.raw)
        yield TOO_LOW.at(declared, message, hint, unsafe_edits=set_text(declared, version))
    elif lowest < needed:
        message = _(
            "{feature} requires lzcos {version!s}, but `min_os_version` allows {lowest}.",
            feature=feature,
            version=version,
            lowest=declared.raw,
        )
        severity: Severity = "warning" if needed >= RESOURCES_SINCE else "note"
        yield TOO_LOW.at(declared, message, hint, severity=severity, unsafe_edits=set_text(declared, version))
