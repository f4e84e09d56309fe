"""Check `min_os_version` against the features that a project uses."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import quoted
from lzcres_cli.formats.yaml.edit import set_value
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.fixes import set_text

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
    yield from (
        (_PERMISSIONS_SINCE[n.raw], n.raw) for n in project.permissions if n.raw in _PERMISSIONS_SINCE
    )
    if project.metadata.text_at("hidden_from_launcher") == "true":
        yield (1, 5, 3), "hidden_from_launcher"
    if manifest := project.manifest:
        for parameter in project.parameters.values():
            yield ((1, 5, 0), "$random") if "$random(" in (parameter.default or "") else ((1, 3, 8), "params")
        if manifest.top.get("application", "run_as") or any(
            s.get("run_as") for s in manifest.services.values()
        ):
            yield (1, 6, 0), "run_as"
        if manifest.top.get("application", "entries"):
            yield (1, 4, 3), "entries"
        for route in manifest.routing.routes:
            if route.upstream:
                yield ((1, 3, 8), "upstreams") if route.trims else ((1, 3, 9), "disable_trim_location")


def _overridden(project: Project) -> list[str]:
    override = project.build.top.get("package_override")
    return list(override.entries) if override else []


def check_os_version(project: Project) -> Iterator[Finding]:
    needed, feature = max(_needs(project), key=lambda need: need[0], default=((), ""))
    version = ".".join(map(str, needed or RESOURCES_SINCE))
    hint = _("Set `min_os_version: {version!s}`.", version=version)
    declared, anchor = project.metadata.get("min_os_version"), project.metadata.get("package")
    if declared is None and anchor and needed >= RESOURCES_SINCE:
        message = _("{feature} requires lzcos {version}, but `min_os_version` is not set.")
        where = project.package_file.top.origin.span(0, 0) if project.package_file else anchor.key_span
        file = project.package_file
        edits = (
            set_value(file, ("min_os_version",), version)
            if file and "min_os_version" not in _overridden(project)
            else ()
        )
        message = message.format(feature=quoted(feature), version=version)
        yield TOO_LOW.at(where, message, hint, severity="note", unsafe_edits=edits)
    elif declared is None or not declared.string:
        return  # a number is reported by `value-retyped`
    elif (lowest := parse_version(declared.raw)) is None:
        message = _("{value} is not a valid version.", value=declared.raw)
        yield TOO_LOW.at(declared, message, hint, unsafe_edits=set_text(declared, version))
    elif lowest < needed:
        message = _("{feature} requires lzcos {version}, but `min_os_version` allows {lowest}.")
        message = message.format(feature=quoted(feature), version=version, lowest=quoted(declared.raw))
        yield TOO_LOW.at(
            declared,
            message,
            hint,
            severity="warning" if needed >= RESOURCES_SINCE else "note",
            unsafe_edits=set_text(declared, version),
        )
