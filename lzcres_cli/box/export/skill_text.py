"""Builds the SKILL.md of a copy: the original if all agents can load it, otherwise a fixed version."""

from typing import Any

from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.emit import block
from lzcres_cli.formats.yaml.scalars import yaml_string
from lzcres_cli.project.hosts.spec import MAX_DESCRIPTION
from lzcres_cli.project.skill import SkillFile


def loadable(
    skill: SkillFile, source: Source, name: str, multiline_description: bool, app: str | None = None
) -> bytes:
    """UTF-8 without a BOM, with valid frontmatter that has a description and this name.

    If `app` is given, the description starts with it: some agents show only the first few words.
    """
    text = None if app else _edited(skill, source, name, multiline_description)
    return (text or _rewritten(skill, source, name, app)).encode(errors="replace")


def _edited(skill: SkillFile, source: Source, name: str, multiline_description: bool) -> str | None:
    """The text with at most its name changed; None if more is needed."""
    root, description, old = skill.front.root, skill.field("description"), skill.field("name")
    if root is None or description is None or not (description.string or "").strip():
        return None
    if any(problem.kind not in ("bom", "encoding") for problem in skill.problems):
        return None
    if (metadata := skill.field("metadata")) and not isinstance(metadata.value, dict):
        return None
    if not multiline_description and any(end in description.span.text for end in "\r\n"):
        return None
    if old and old.string == name:
        return source.text
    start = root.span.start
    if "name" not in root.entries and not root.style and source.position(start)[1] == 1:
        line = f"name: {yaml_string(name)}{source.newline}"
        return source.text[:start] + line + source.text[start:]
    edits = old.rewrite(yaml_string(name)) if old and old.text is not None else ()
    return source.edited(edits).text if edits else None


def _rewritten(skill: SkillFile, source: Source, name: str, app: str | None) -> str:
    fields: dict[str, Any] = {"name": name, "description": skill.description}
    if not fields["description"]:
        words = [item.raw for item in node.items] if (node := skill.field("description")) else []
        fields["description"] = ", ".join(filter(None, words))[:MAX_DESCRIPTION] or skill.first_paragraph()
    if app:
        limit = max(MAX_DESCRIPTION, len(fields["description"]))
        fields["description"] = f"[{app}] {fields['description']}"[:limit]
    for key, value in (skill.front.root.entries if skill.front.root else {}).items():
        if key not in fields and (key != "metadata" or isinstance(value.value, dict)):
            fields[key] = value.plain()
    head = source.newline.join(("---", *block(fields), "---"))
    return head + (skill.body if skill.front.body_start else source.newline * 2 + skill.body)
