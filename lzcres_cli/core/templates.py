"""Renders the file templates in `templates/`.

A template is a folder. `@@field@@` in a file or a path is filled in, `dot-x` becomes `.x`, and
`NAME.zh.EXT` is used instead of `NAME.EXT` when the language is Chinese. Code has only one copy: its
comments are translated by the tables `comments.zh.yml` in `templates/` and in the template's folder.
"""

import re
from collections.abc import Mapping
from pathlib import Path

import yaml

from lzcres_cli.core.assets import asset_folder
from lzcres_cli.core.i18n import language


def render(template: str, fields: Mapping[str, str]) -> dict[str, str]:
    """Return the rendered files of a template, keyed by their paths in the project."""

    def fill(text: str) -> str:
        return re.sub(r"@@(\w+)@@", lambda match: fields[match[1]], text)

    folder = asset_folder("templates") / template
    comments = _comments(folder.parent) | _comments(folder)
    files = {}
    for path in sorted(folder.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts and not path.stem.endswith(".zh"):
            translated = path.with_name(f"{path.stem}.{language()}{path.suffix}")
            name = re.sub(r"(^|/)dot-", r"\1.", path.relative_to(folder).as_posix())
            text = (translated if translated.exists() else path).read_text("utf-8")
            for english in sorted(comments, key=len, reverse=True):
                text = text.replace(english, comments[english])
            files[fill(name)] = fill(text)
    return files


def _comments(folder: Path) -> dict[str, str]:
    table = folder / f"comments.{language()}.yml"
    if not table.exists():
        return {}
    return dict(yaml.safe_load(table.read_bytes()))
