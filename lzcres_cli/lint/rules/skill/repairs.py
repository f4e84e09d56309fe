"""Unsafe fixes that add to a skill's frontmatter, or create it from what the file already says."""

import re

from lzcres_cli.core.source import Edit, Source
from lzcres_cli.formats.yaml import frontmatter
from lzcres_cli.formats.yaml.scalars import double_quoted, yaml_string
from lzcres_cli.project.hosts.spec import MAX_DESCRIPTION, MAX_NAME
from lzcres_cli.project.skill import SkillFile

# Few skills need a repair, so these patterns are not compiled at start-up.
_RULE = r"(?:[-\u2010-\u2015\u2212\uff0d]{2,}|---[a-z]+)[ \t]*"
_KEYS = r"(?:[\w-]+[:：][^\r\n]*+(?:\r?\n|\Z)(?:[ \t]++[^\r\n]*+\r?\n|- [^\r\n]*+\r?\n)*+)++"
# Keys at the top of the file, with a wrong or missing line before or after them.
_BADLY_FENCED = rf"\s*+(?:(?:{_RULE}|```ya?ml)\r?\n)*+({_KEYS})(?:(?:{_RULE}|```)(?:\r?\n|\Z))*+"
# A complete block that comes after a title or a comment.
_MISPLACED = rf"(?m)^---[ \t]*\r?\n({_KEYS})---[ \t]*(?:\r?\n|\Z)"
_KNOWN_KEY = r"(?m)^(?:name|description)[:：]"


def slug(name: str) -> str:
    """Turn a name into lowercase words separated by hyphens."""
    return "-".join(re.findall(r"[^\W_]+", name.lower()))[:MAX_NAME].strip("-")


def repair_frontmatter(skill: SkillFile) -> tuple[Edit, ...]:
    """The edit that gives a skill a frontmatter block, if the result has a description."""
    source = skill.source
    if source is None:
        return ()
    text = source.text
    newline = source.newline
    block = re.match(_BADLY_FENCED, text) or re.compile(_MISPLACED).search(text, 0, 5000)
    if block and re.search(_KNOWN_KEY, block[1]):
        keys = block[1].rstrip("\r\n")
        end = block.end()
        below = text[: block.start()]
        if "```" in below:
            return ()  # the block is probably an example
    elif re.match(rf"\s*+(?:{_RULE}|\+\+\+)", text) or re.search(_KNOWN_KEY, text[:300]):
        return ()  # a second block would hide what the author wrote
    else:
        description = _summary(skill)
        name = slug(skill.id.removesuffix(".skill"))
        if not description or not name:
            return ()
        keys = f"name: {yaml_string(name)}{newline}description: {description}"
        end = 0
        below = newline
    edit = Edit(source.path, 0, end, newline.join(["---", keys, "---", below]), drop_bom=True)
    root = frontmatter.read_frontmatter(Source(source.path, source.edited([edit]).text)).root
    return (edit,) if root and root.entries else ()


def _summary(skill: SkillFile) -> str | None:
    """A description, as YAML: the first paragraph if it is prose, or else the title."""
    text = skill.first_paragraph(MAX_DESCRIPTION + 1).removeprefix("> ")
    if len(text) > MAX_DESCRIPTION or re.match(r"```|~~~|[-*+] |[|<]|\[?!\[|\d+\. |$", text):
        title = re.search(r"(?m)^# +([^\r\n]{1,200})", skill.body[:2000])
        text = title[1].strip() if title else ""
    text = re.sub(r"\*\*|-{3,}", "", text).strip()
    return double_quoted(text) if text else None


def add_description(skill: SkillFile) -> tuple[Edit, ...]:
    text = _summary(skill)
    return set_key(skill, "description", text) if text else ()


def set_key(skill: SkillFile, key: str, value: str) -> tuple[Edit, ...]:
    """The edit that sets a top-level key to a value, which is already YAML."""
    return frontmatter.set_key(skill.source, skill.front, key, value) if skill.source else ()
