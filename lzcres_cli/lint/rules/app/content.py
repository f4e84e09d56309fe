"""Rules that compare what the manifest runs with what is packed."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.yaml.edit import replace_part
from lzcres_cli.lint.rules.resource.junk import DEPENDENCIES, check_junk, is_junk
from lzcres_cli.lint.rules.resource.scripts import check_direct_run, check_line_endings
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import AppSubject
from lzcres_cli.project.content import Content, UsedFile, named_files
from lzcres_cli.project.manifest.mentions import Mention
from lzcres_cli.project.manifest.services import CONTENT_MOUNT
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.files import NOT_CHECKED, after_build
from lzcres_cli.project.rules.rule import Executable
from lzcres_cli.project.sidecar import VENDOR_FOLDER, is_released_by_action, sidecars
from lzcres_cli.project.tree import Tree, join

_START = {**ex.service("    command: sh /lzcapp/pkg/content/start.sh\n"), "app/start.sh": "exec serve\n"}
_SERVER = {**ex.service("    command: /lzcapp/pkg/content/server\n"), **ex.build("contentdir: ./app\n")}

NOT_PACKED = Rule(
    "content-missing",
    "error",
    N_("The manifest or a start script uses a file in /lzcapp/pkg/content that is not packed."),
    N_(
        "That folder contains only the files of `contentdir`. This is only a warning if the file is not "
        "run, or if an earlier step may create it. What a buildscript creates is checked by `lzcres build`."
    ),
    N_("Lazycat's documentation."),
    bad=_START,
    good={**_START, **ex.build("contentdir: ./app\n")},
)
WRONG_PLATFORM = Rule(
    "program-wrong-platform",
    "warning",
    N_("A program that the manifest runs was built for another system or processor."),
    N_("A box runs Linux on x86-64, so the program fails with `exec format error`."),
    N_("The file's header."),
    bad={**_SERVER, "app/server": Executable("MZ\0")},
    good={**_SERVER, "app/server": Executable("#!/bin/sh\nexec serve\n")},
)


@check
def check_unknown_content(app: AppSubject) -> Iterator[Finding]:
    if app.content:
        return
    project = app.project
    if project.packed:
        message = _("The content was not checked: it cannot be read, or is larger than 256 MiB.")
        yield NOT_CHECKED.at(project.tree.label(""), message, _("Run `lzcres validate` on the project."))
        return
    waits_for_build = project.build.script and project.build.path("contentdir") is not None
    named = named_files(project)
    if named and waits_for_build and not app.building:
        yield _not_built(named[0])


@check
def check_no_content(app: AppSubject) -> Iterator[Finding]:
    if app.content is None or app.content.folder is not None:
        return
    if named := named_files(app.project):
        first = named[0]
        message = _(
            "{path:.120} is not packed, because the build file has no `contentdir`.", path=_on_box(first)
        )
        hint = _("Set `contentdir` in lzc-build.yml to the folder that has these files.")
        yield NOT_PACKED.at(first.node, message, hint, severity="error" if first.is_run else "warning")


@check
def check_missing_files(app: AppSubject) -> Iterator[Finding]:
    content = app.content
    if content is None or content.folder is None:
        return
    has_files = _has_files(content.tree, content.folder)
    reported: set[str] = set()
    for file in content.used_files:
        # One finding for each missing folder or file, and one for a content folder that is empty.
        cause = file.missing if has_files else ""
        if not file.missing or cause in reported:
            continue
        if finding := _missing(content, file.mention, file.missing, certain=has_files and file.in_manifest):
            reported.add(cause or "")
            yield finding


@check
def check_started_files(app: AppSubject) -> Iterator[Finding]:
    if app.content is None:
        return
    for file in app.content.used_files:
        if not file.missing and app.content.is_started(file.mention, file.path):
            yield from _runnable(app.content, file)
        if file.skipped:
            message = _("This runs too many scripts, so some of the files that they use were not checked.")
            yield NOT_CHECKED.at(file.mention.node, message, _("Review them, or try them with `lzcres dev`."))


@check
def check_leftovers(app: AppSubject) -> Iterator[Finding]:
    if app.content is None or app.content.folder is None:
        return
    tree = app.content.tree
    for path, kind in tree.walk(app.content.folder, skip=_is_not_entered):
        for finding in check_junk(tree, [(path, kind)]):
            # Running the app during development recreates caches, so they must not fail a strict check.
            yield replace(finding, severity="note") if path.endswith(("cache__", "_cache")) else finding


def _is_not_entered(path: str) -> bool:
    return is_junk(path) or posixpath.basename(path) in (*DEPENDENCIES, ".git")


def _has_files(tree: Tree, folder: str) -> bool:
    """A folder with only empty files such as .gitkeep is waiting for a step that lzcres does not know."""
    entries = (tree.entry(join(folder, name)) for name in tree.listing(folder))
    return any(not entry or entry.kind != "file" or entry.size for entry in entries)


def _on_box(mention: Mention) -> str:
    return f"{CONTENT_MOUNT}/{mention.path}".rstrip("/")


def _not_built(mention: Mention) -> Finding:
    message = _("{path:.120} does not exist yet, so it was not checked.", path=_on_box(mention))
    return NOT_CHECKED.at(mention.node, message, after_build())


def _missing(content: Content, mention: Mention, missing: str, certain: bool) -> Finding | None:
    parent, _slash, name = missing.rpartition("/")
    if mention.use == "optional" or (content.may_generate(missing) and name == VENDOR_FOLDER):
        return None
    is_sidecar = any(each.service == mention.service.name for each in sidecars(content.project))
    if name == VENDOR_FOLDER and is_sidecar and is_released_by_action(content.project):
        return None  # `sidecar-not-packed` says more
    meant = nearest(name, list(content.tree.listing(parent))[:1000], 0.85)
    if meant and meant.startswith(name + ".") and not content.final:
        meant = None  # such as `server`, which is compiled from `server.go`
    if content.may_generate(missing) and (not meant or content.project.script_mentions(name)):
        return _not_built(mention)
    message = _(
        "{path:.120} is not packed: {missing:.120} does not exist.",
        path=_on_box(mention),
        missing=content.tree.label(missing),
    )
    hint = did_you_mean(meant) if meant else _("Add the file to the content folder, or fix the path.")
    severity: Severity = "error" if content.final and certain and mention.is_run else "warning"
    edits = replace_part(mention.node, "/" + name, "/" + meant) if meant else ()
    return NOT_PACKED.at(mention.node, message, hint, severity=severity, unsafe_edits=edits)


def _runnable(content: Content, file: UsedFile) -> Iterator[Finding]:
    tree = content.tree
    path = file.path
    direct = file.mention.use == "program"
    start = tree.read(path, 64)
    if b"\0" not in start:
        yield from check_line_endings(tree, path, direct=direct)
    if not direct:
        return
    span = file.mention.node.span
    if match := re.search(rf"[\w./-]*{re.escape(posixpath.basename(path))}", span.text[:10_000]):
        span = span.source.span(span.start + match.start(), span.start + match.end())
    sets_modes = content.may_generate(path) and content.project.script_mentions("chmod")
    yield from check_direct_run(tree, path, span, check_mode=not sets_modes)
    system = _foreign_system(start)
    if system and not content.may_generate(path):
        message = _(
            "{path:.120} was built for {system!s}, but a box runs Linux on x86-64.",
            path=_on_box(file.mention),
            system=system,
        )
        yield WRONG_PLATFORM.at(span, message, _("Build it for linux/amd64."))


def _foreign_system(start: bytes) -> str | None:
    if start.startswith(b"\x7fELF"):
        return "ARM" if start[18:20] in (b"\xb7\0", b"\x28\0") else None
    if start.startswith((b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")):
        return "macOS"
    portable = start.startswith(b"MZqFpD")  # an Actually Portable Executable also runs on Linux
    return "Windows" if start.startswith(b"MZ") and not portable else None
