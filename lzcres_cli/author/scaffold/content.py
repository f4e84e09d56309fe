"""Adds the content folder and the `lzcres vendor` step to the build files."""

import re

from lzcres_cli.author.scaffold.add import OUTPUT_FOLDERS, Addition
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.formats.yaml.edit import remove_key, surround_lines
from lzcres_cli.project.buildfile import BUILD_FILE, DEV_BUILD_FILE, project_path
from lzcres_cli.project.project import Project
from lzcres_cli.project.server_file import SERVERS_FOLDER, SUFFIX
from lzcres_cli.project.sidecar import server_file_path
from lzcres_cli.project.tree import join

_STEP = re.compile(r"""\blzcres vendor (?:"[^"\n]*"|[^\s;&|)]+)""")


def choose_server_path(project: Project, server_id: str) -> str:
    """Where the server file is, or belongs: in the content folder, unless a build would overwrite it."""
    content = _content_folder(project)
    folder = SERVERS_FOLDER if _is_generated(project, content) else content
    return server_file_path(project, server_id) or join(folder, server_id + SUFFIX)


def _content_folder(project: Project) -> str:
    if (content := project.build.path("contentdir")) is not None:
        return content
    # An existing folder was not in the package, and may not be meant for it.
    return next((name for name in ("content", "lzc-content") if not project.tree.exists(name)), "mcp-content")


def _is_generated(project: Project, content: str) -> bool:
    if project.build.path("contentdir") is None:
        return False
    if content.startswith(("..", "/")) or project.tree.escapes(content) or project.tree.is_file(content):
        return True
    if not project.tree.is_dir(SERVERS_FOLDER) and _STEP.search(project.build.script or ""):
        return False  # as decided for an earlier server file
    is_output = not project.tree.is_dir(content) or not set(content.split("/")).isdisjoint(OUTPUT_FOLDERS)
    return bool(project.build.script) and (is_output or (bool(content) and project.script_mentions(content)))


def add_build_step(addition: Addition, server_path: str, tracked: bool) -> None:
    """Make each build file pack the sidecar, after whatever its buildscript does.

    Tracked files are packed already. At most, they have to be copied into a generated content folder.
    """
    changes = addition.changes
    servers = server_path.rpartition("/")[0]
    if addition.project.build.path("contentdir") is None:
        changes.set(BUILD_FILE, ("contentdir",), f"./{_content_folder(addition.project)}")
    main = changes.document(BUILD_FILE).top
    for path in (BUILD_FILE, DEV_BUILD_FILE):
        own = changes.document(path).top.entries
        if path == DEV_BUILD_FILE and own.keys().isdisjoint(("buildscript", "contentdir")):
            continue
        settings = main.entries | own
        content = settings.get("contentdir")
        script = settings.get("buildscript")
        if content is None or not content.text:
            message = _(
                "{path!s} turns off `contentdir`, so the MCP server will not start in a dev build.", path=path
            )
            addition.notices.append(message)
            continue
        folder = project_path(content.text)
        text = (script and script.text) or ""
        option = "" if folder == servers else f" --servers {_word(servers)}"
        found = _STEP.search(text)
        if tracked:
            _use_tracked(addition, path, text, servers, folder)
        elif not found:
            _append_step(addition, path, text, f"lzcres vendor {_word(folder)}{option}")
        elif option and "--servers" not in text:
            changes.set(path, ("buildscript",), text[: found.end()] + option + text[found.end() :])


def packs_more(project: Project) -> bool:
    """Whether the buildscript's `lzcres vendor` also packs something other than sidecars."""
    return bool(
        re.search(
            _STEP.pattern + r"[^;&|\n]* (?:-r|--requirements|--relay|--npm)\b", project.build.script or ""
        )
    )


def _use_tracked(addition: Addition, path: str, script: str, servers: str, content: str) -> None:
    copy = "" if content == servers else f"cp -R {_word(servers + '/.')} {_word(content)}"
    step = re.search(_STEP.pattern + r"[^;&|\n]*", script)
    if step is None:
        if copy and copy not in script:
            _append_step(addition, path, script, copy)
        return
    before = script[: step.start()]
    after = script[step.end() :]
    if copy or after.strip():
        rest = f"{before}{copy or 'true'} {after}".strip()
    else:
        rest = re.sub(r"(?:\ntest \$\? -eq 0)? *&& *\Z", "", before).strip()
    document = addition.changes.document(path)
    if rest:
        addition.changes.set(path, ("buildscript",), rest)
    else:
        addition.changes.edit(path, document, remove_key(document, ("buildscript",)))


def _word(path: str) -> str:
    """Quote a path in the one way that both sh and cmd understand."""
    if re.search(r'["`%\\]|\$(?!\{\w+\})', path) or not path.isprintable():
        message = _("Cannot use the folder {path} in a buildscript.", path=path)
        raise UsageError(message, _("Rename the folder, and update `contentdir`."))
    path = f"./{path}" if path.startswith("-") else path or "."
    return path if re.fullmatch(r"[\w./-]+", path) else f'"{path}"'


def _append_step(addition: Addition, path: str, script: str, step: str) -> None:
    """Run `step` if the script succeeds. Parentheses keep its `cd` and `exit` from affecting the step."""
    script = script.strip()
    changes = addition.changes
    # In sh, `(...) && step` would turn off a `set -e` inside the parentheses.
    closing = [")", f"test $? -eq 0 && {step}"]
    document = changes.document(path)
    node = document.top.get("buildscript")
    if script and node and node.style == "|":
        changes.edit(path, document, surround_lines(node, ["("], closing))
    elif re.search(r"[\n;#]|(?<!&)&\Z|\bset -", script):
        changes.set(path, ("buildscript",), "\n".join(["(", script, *closing]))
    elif re.search(r"\b(cd|pushd|exit|exec|source)\b|^\. ", script):
        changes.set(path, ("buildscript",), f"( {script} ) && {step}")
    else:
        changes.set(path, ("buildscript",), f"{script} && {step}" if script else step)
