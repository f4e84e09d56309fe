"""Formats the list of skills for a system prompt."""

import html
from collections.abc import Iterable

from lzcres_cli.box.discovery.resources import Skill
from lzcres_cli.core.safe import printable, shorten
from lzcres_cli.project.hosts.spec import MAX_DESCRIPTION, MAX_NAME

# The model reads this text, so it is not translated.
_INTRO = (
    "These skills are installed. When one fits the task, first read the file at its path, then follow it."
)


def skills_prompt(skills: Iterable[Skill]) -> str:
    """List each skill's name, description and path, in the given order. Empty if there are no skills."""
    entries = [
        "<skill>\n"
        f"<name>{_escape(shorten(skill.name, MAX_NAME))}</name>\n"
        f"<description>{_escape(shorten(skill.description, MAX_DESCRIPTION))}</description>\n"
        f"<path>{_escape(str(skill.path))}</path>\n"
        "</skill>"
        for skill in skills
    ]
    return "\n".join([_INTRO, "", "<available_skills>", *entries, "</available_skills>"]) if entries else ""


def _escape(text: str) -> str:
    """Escape text from another app, so that it cannot close a tag or add a fake skill."""
    return html.escape(printable(text), quote=False)
