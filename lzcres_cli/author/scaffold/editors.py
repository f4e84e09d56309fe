"""Connects YAML files to their schemas, for editors that use yaml-language-server.

The schemas are copied into the project, and each file names its own by a relative path in a comment. That
works offline, in every clone, and without settings for a particular editor.
"""

import posixpath
from pathlib import PurePosixPath

from lzcres_cli.core.assets import asset_folder

SCHEMA_FOLDER = ".schemas"
_MARKER = "# yaml-language-server:"
_SCHEMAS = {
    "tests/mcp/*.yml": "scenario",
    "package.yml": "package",
    "lzc-build*.yml": "lzc-build",
    "lzc-manifest.yml": "lzc-manifest",
    "lzc-deploy-params.yml": "lzc-deploy-params",
    "mcp.yml": "mcp",
    "*.server.yml": "server",
    ".lzcres.yml": "lzcres",
}


def schema_files() -> dict[str, str]:
    """The text of each schema, keyed by its path in a project."""
    names = sorted(f"{name}.schema.json" for name in _SCHEMAS.values())
    return {f"{SCHEMA_FOLDER}/{name}": (asset_folder("schemas") / name).read_text("utf-8") for name in names}


def schema_for(path: str) -> str | None:
    """The project path of the schema for a file, if it has one."""
    name = next((name for pattern, name in _SCHEMAS.items() if PurePosixPath(path).match(pattern)), None)
    return f"{SCHEMA_FOLDER}/{name}.schema.json" if name and not path.startswith(("../", "/")) else None


def with_schema(path: str, text: str) -> str:
    """Add the schema comment to a file's text, unless it has one or needs none."""
    if (schema := schema_for(path)) is None or _MARKER in text:
        return text
    relative = posixpath.join("../" * path.count("/") or "./", schema)
    return f"{_MARKER} $schema={relative}" + ("\r\n" if "\r\n" in text else "\n") + text
