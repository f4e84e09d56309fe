"""Instructions for a coding agent that works on the project: a few lines in AGENTS.md, and a skill."""

import re

from lzcres_cli.author.scaffold.changes import PendingChanges
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Source
from lzcres_cli.core.templates import render
from lzcres_cli.formats.splice import terminated
from lzcres_cli.mcp.protocol.names import fingerprint
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.tree import Tree

USUAL_FOLDER = ".agents/skills"
_OTHER_FOLDER = ".agents"  # for a project that exports the usual one
SKILL_ID = "lzcres"
OWN_SKILLS = (f"{USUAL_FOLDER}/{SKILL_ID}", f"{_OTHER_FOLDER}/{SKILL_ID}")
_MARK = re.compile(r"\n<!-- lzcres add instructions: (\w+) -->\n\Z")


def add_instructions(changes: PendingChanges, tree: Tree, exports_usual_folder: bool) -> list[str]:
    """Returns notices. The skill is updated unless it was edited; the author's other text always stays."""
    path = f"{_OTHER_FOLDER if exports_usual_folder else USUAL_FOLDER}/{SKILL_ID}/SKILL.md"
    files = render("instructions", {"skill": path})
    # Claude Code reads CLAUDE.md instead.
    for name in ("AGENTS.md", *(["CLAUDE.md"] if tree.is_file("CLAUDE.md") and not _is_link(tree) else [])):
        old = _read(tree, name)
        if path not in old.text and "@AGENTS.md" not in old.text:
            before = terminated(old.text) + old.newline if old.text else ""
            text = before + files["AGENTS.md"].replace("\n", old.newline)
            changes.edited[name] = Source(old.path, text, old.bom)
    old = _read(tree, path)
    text = old.text.replace("\r\n", "\n")
    if text and not _is_unedited(text):
        return [_("Kept your edits to {path!s}. To get the current text, delete it.", path=path)]
    new = f"{files['SKILL.md']}\n<!-- lzcres add instructions: {fingerprint(files['SKILL.md'])} -->\n"
    if new != text:
        changes.edited[path] = Source(old.path, new.replace("\n", old.newline), old.bom)
    return []


def _is_link(tree: Tree) -> bool:
    return "link" in (tree.listing("").get(name) for name in ("AGENTS.md", "CLAUDE.md"))


def _read(tree: Tree, path: str) -> Source:
    if not tree.exists(path):
        return Source(tree.label(path), "")
    source, problems = read_source(tree, path)
    if source is None or any(problem.kind == "encoding" for problem in problems):
        raise UsageError(f"{tree.label(path)}: {problems[0].message}", problems[0].hint)
    return source


def _is_unedited(text: str) -> bool:
    mark = _MARK.search(text)
    return bool(mark and mark[1] == fingerprint(text[: mark.start()]))
