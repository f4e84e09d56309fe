"""Rules that compare what the manifest runs with what is packed."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest, quoted
from lzcres_cli.lint.rules.resource.junk import DEPENDENCIES, check_junk, is_junk
from lzcres_cli.lint.rules.resource.scripts import check_direct_run, check_line_endings
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.buildfile import project_path
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.mentions import Mention, Script, content_path, mentions, script_uses
from lzcres_cli.project.manifest.services import CONTENT_MOUNT
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.files import NOT_CHECKED, after_build
from lzcres_cli.project.rules.fixes import replace_part
from lzcres_cli.project.rules.rule import Executable
from lzcres_cli.project.sidecar import VENDOR_FOLDER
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

_RUN = ("program", "shell", "script")
_ONLY_VENDOR = re.compile(r"lzcres vendor ([\w.][\w./-]*)(?: [^;&|\n]*)?")
_MAX_SCRIPTS = 50


class _Content(NamedTuple):
    project: Project
    tree: Tree
    folder: str | None  # None if nothing is packed
    final: bool  # no step is left that could change it

    def may_generate(self, path: str) -> bool:
        """Whether the buildscript may still create or change `path`."""
        script = "" if self.final else self.project.build.script or ""
        if vendor := _ONLY_VENDOR.fullmatch(script.strip()):  # it writes nothing outside its folder
            folder = join(project_path(vendor[1]), VENDOR_FOLDER)
            return f"{path}/".startswith(f"{folder}/") or folder.startswith(f"{path}/")
        return bool(script)


def check_content(
    project: Project, manifest: Manifest, building: bool, scripts: list[Script]
) -> Iterator[Finding]:
    """Check the packed files, and add the shell scripts that the manifest runs to `scripts`."""
    with ExitStack() as stack:
        run_first = sorted(mentions(manifest, project.services), key=lambda each: each.use not in _RUN)
        if content := _open(project, building, stack):
            yield from _mentioned(content, run_first, scripts)
            yield from _junk(content)
        elif project.packed:
            message = _("The content was not checked: it cannot be read, or is larger than 256 MiB.")
            yield NOT_CHECKED.at(project.tree.label(""), message, _("Run `lzcres validate` on the project."))
        elif project.build.script and project.build.path("contentdir") is not None and not building:
            yield from map(_not_built, run_first[:1])


def _not_built(mention: Mention) -> Finding:
    message = _("{path!s} does not exist yet, so it was not checked.", path=_shown(mention))
    return NOT_CHECKED.at(mention.node, message, after_build())


def _open(project: Project, building: bool, stack: ExitStack) -> _Content | None:
    """The content, or None if it is not known."""
    tree, build = project.tree, project.build
    if project.packed:
        from lzcres_cli.lint.rules.app.packed import CONTENT_FILES, open_content

        if not (name := next(filter(tree.is_file, CONTENT_FILES), None)):
            return _Content(project, tree, None, True)
        inner = open_content(tree, name)
        return _Content(project, stack.enter_context(inner), "", True) if inner else None
    if (folder := build.path("contentdir")) is not None:
        return (
            _Content(project, tree, folder, building)
            if tree.is_dir(folder) and not tree.escapes(folder)
            else None
        )
    # Other rules report a broken build file. A development build gets its files from `lzc-cli project`.
    valid = build.documents and build.parsed and not build.top.get("contentdir")
    misspelled = nearest("contentdir", build.top.entries.keys() - {"contentdir"})
    return (
        _Content(project, tree, None, True) if valid and not misspelled and build.profile != "dev" else None
    )


def _mentioned(content: _Content, found: list[Mention], scripts: list[Script]) -> Iterator[Finding]:
    """Check each file, and follow shell scripts to the files that they run. Collects the `scripts`."""
    if content.folder is None:
        for first in found[:1]:
            message = _(
                "{path!s} is not packed, because the build file has no `contentdir`.", path=_shown(first)
            )
            hint = _("Set `contentdir` in lzc-build.yml to the folder that has these files.")
            yield NOT_PACKED.at(
                first.node,
                message,
                hint,
                severity="error" if first.use in _RUN else "warning",
            )
        return
    tree, seen, direct = content.tree, set(), len(found)
    # A folder with only empty files such as .gitkeep is waiting for a step that lzcres does not know.
    entries = (tree.entry(join(content.folder, name)) for name in tree.listing(content.folder))
    has_files = any(not entry or entry.kind != "file" or entry.size for entry in entries)
    reported: set[str] = set()
    for index, mention in enumerate(found):  # the list grows as scripts are read
        if (key := (mention.path, mention.use, mention.service.name)) in seen:
            continue
        seen.add(key)
        path = join(content.folder, mention.path)
        if missing := _first_missing(tree, content.folder, mention.path):
            # One finding for each missing folder or file, and one for a content folder that is empty.
            cause = missing if has_files else ""
            certain = has_files and index < direct
            if cause not in reported and (finding := _missing(content, mention, missing, certain)):
                reported.add(cause)
                yield finding
        elif mention.use in ("program", "shell") and tree.is_file(path) and not tree.escapes(path):
            yield from _runnable(content, mention, path)
            text = _shell_script(tree, path, mention)
            if text and len(scripts) == _MAX_SCRIPTS:
                message = _(
                    "This runs too many scripts, so some of the files that they use were not checked."
                )
                yield NOT_CHECKED.at(mention.node, message, _("Review them, or try them with `lzcres dev`."))
            elif text:
                scripts.append(Script(mention, text))
                own_folder = posixpath.dirname(f"{CONTENT_MOUNT}/{mention.path}")
                for word, use in script_uses(text, own_folder=own_folder):
                    if use in _RUN and (inner := content_path(word, mention.service)):
                        found.append(mention._replace(path=inner, use=use))


def _first_missing(tree: Tree, folder: str, path: str) -> str | None:
    """The first part of `path` that does not exist. Names are compared exactly, as on the box."""
    for name in filter(None, path.split("/")):
        if (kind := tree.listing(folder).get(name)) in (None, "link"):
            return None if kind else join(folder, name)  # a symlink may point into the image
        folder = join(folder, name)
    return None


def _shown(mention: Mention) -> str:
    return quoted(f"{CONTENT_MOUNT}/{mention.path}".rstrip("/"), 120)


def _missing(content: _Content, mention: Mention, missing: str, certain: bool) -> Finding | None:
    parent, _slash, name = missing.rpartition("/")
    if mention.use == "optional" or (content.may_generate(missing) and name == VENDOR_FOLDER):
        return None
    meant = nearest(name, list(content.tree.listing(parent))[:1000], 0.85)
    # Such as `server`, which is compiled from `server.go`.
    meant = None if meant and meant.startswith(name + ".") and not content.final else meant
    if content.may_generate(missing) and (not meant or content.project.script_mentions(name)):
        return _not_built(mention)
    message = _("{path} is not packed: {missing} does not exist.")
    message = message.format(path=_shown(mention), missing=quoted(content.tree.label(missing), 120))
    hint = did_you_mean(meant) if meant else _("Add the file to the content folder, or fix the path.")
    severity: Severity = "error" if content.final and certain and mention.use in _RUN else "warning"
    edits = replace_part(mention.node, "/" + name, "/" + meant) if meant else ()
    return NOT_PACKED.at(mention.node, message, hint, severity=severity, unsafe_edits=edits)


def _runnable(content: _Content, mention: Mention, path: str) -> Iterator[Finding]:
    tree, direct = content.tree, mention.use == "program"
    start = tree.read(path, 64)
    if b"\0" not in start:
        yield from check_line_endings(tree, path, direct=direct)
    if not direct:
        return
    span = mention.node.span
    if match := re.search(rf"[\w./-]*{re.escape(posixpath.basename(path))}", span.text[:10_000]):
        span = span.source.span(span.start + match.start(), span.start + match.end())
    sets_modes = content.may_generate(path) and content.project.script_mentions("chmod")
    yield from check_direct_run(tree, path, span, check_mode=not sets_modes)
    if (system := _foreign_system(start)) and not content.may_generate(path):
        message = _(
            "{path!s} was built for {system!s}, but a box runs Linux on x86-64.",
            path=_shown(mention),
            system=system,
        )
        hint = _("Build it for linux/amd64.")
        yield WRONG_PLATFORM.at(span, message, hint)


def _foreign_system(start: bytes) -> str | None:
    if start.startswith(b"\x7fELF"):
        return "ARM" if start[18:20] in (b"\xb7\0", b"\x28\0") else None
    if start.startswith((b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")):
        return "macOS"
    portable = start.startswith(b"MZqFpD")  # an Actually Portable Executable also runs on Linux
    return "Windows" if start.startswith(b"MZ") and not portable else None


def _shell_script(tree: Tree, path: str, mention: Mention) -> str | None:
    if mention.use != "shell" and not re.match(rb"#![^\n]*sh\b", tree.read(path, 64)):
        return None
    source, _problems = read_source(tree, path)
    return source.text if source else None


def _junk(content: _Content) -> Iterator[Finding]:
    if content.folder is None:
        return
    tree = content.tree
    walk = tree.walk(
        content.folder, lambda path: is_junk(path) or posixpath.basename(path) in (*DEPENDENCIES, ".git")
    )
    # Running the app during development recreates caches, so they must not fail a strict check.
    for path, kind in walk:
        for finding in check_junk(tree, [(path, kind)]):
            yield replace(finding, severity="note") if path.endswith(("cache__", "_cache")) else finding
