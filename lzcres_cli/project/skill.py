"""A skill: a folder with a SKILL.md."""

import re
from typing import NamedTuple

from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.frontmatter import Frontmatter, read_frontmatter
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.runtime import SKILL_FILE
from lzcres_cli.project.tree import FolderTree, Tree, join

TEXT_FILES = (".md", ".markdown", ".mdx", ".txt")  # the documents of a skill
# Says where copied skills came from. It is in the source folder, where builders skip hidden files.
RECORD_FILE = ".lzcres-copies.json"


class SkillFile(NamedTuple):
    tree: Tree
    folder: str
    id: str  # the folder's name
    path: str  # of its SKILL.md
    source: Source | None
    front: Frontmatter
    problems: list[ReadProblem]

    def field(self, key: str) -> Node | None:
        return self.front.root.get(key) if self.front.root else None

    def _words(self, key: str) -> str | None:
        node = self.field(key)
        words = node.raw.split() if node else []
        return " ".join(words) or None

    @property
    def name(self) -> str:
        """The declared name, or the folder's."""
        return self._words("name") or self.id

    @property
    def description(self) -> str | None:
        """The description on one line, as agents show it."""
        return self._words("description")

    @property
    def body(self) -> str:
        return self.source.text[self.front.body_start :] if self.source else ""

    def first_paragraph(self, limit: int = 120) -> str:
        """The first text that is not a heading. 99agent shows it for a skill without frontmatter."""
        for block in re.split(r"\n[ \t]*\n", re.sub(r"\r\n?", "\n", self.body)):
            block = re.sub(r"(?s)\A.*\n {0,3}(?:=+|-+)[ \t]*(?:\n|\Z)", "", block)  # an underlined heading
            lines = (line for line in block.split("\n") if not re.match(r" {0,3}#{1,6}(\s|$)", line))
            if words := " ".join(lines).split():
                return " ".join(words)[:limit]
        return ""


def read_skill(tree: Tree, folder: str, file: str = SKILL_FILE) -> SkillFile:
    path = join(folder, file)
    source, problems = read_source(tree, path)
    front = read_frontmatter(source) if source else Frontmatter()
    name = folder.rpartition("/")[2]
    if not name and isinstance(tree, FolderTree):
        name = tree.root.name
    return SkillFile(tree, folder, name, path, source, front, problems + front.problems)
