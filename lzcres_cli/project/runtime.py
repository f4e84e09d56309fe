"""The folder layout in which a box makes exported resources available to an importing app."""

import re
from collections.abc import Iterator

from lzcres_cli.project.tree import Tree, join

DEFAULT_ROOT = "/lzcapp/run/resources"
SKILLS = "skills"
PROVIDERS = "mcp-providers"
SKILL_FILE = "SKILL.md"
PROVIDER_FILE = "mcp.yml"
ENTRY_FILES = {SKILLS: SKILL_FILE, PROVIDERS: PROVIDER_FILE}
USER_DELEGATE = "lzcapp.user_delegate"
SELF_DELEGATE = "lzcapp.self_delegate"
KNOWN_KINDS = (SKILLS, PROVIDERS, "browser-extensions", "lightos.webshell", "aipod")
SYSTEM_PACKAGE = "system"
SYSTEM_SKILL = "lazycat-local-resource.skill"


def resource_path(kind: str, package: str, resource_id: str) -> str:
    return f"{kind}/{package}/{resource_id}"


def digest_path(kind: str, package: str, resource_id: str) -> str:
    return f".digest/{kind}/{package}/{resource_id}/digest"


def summary_path(kind: str) -> str:
    return f".digest/{kind}/summary"


def subfolders(tree: Tree, folder: str) -> Iterator[str]:
    """Yield the names of non-hidden subfolders. Symlinks count, because a box may use them."""
    for name, kind in tree.listing(folder).items():
        is_folder = kind == "dir" or (kind == "link" and tree.is_dir(join(folder, name)))
        if is_folder and not name.startswith("."):
            yield name


def entry_file(tree: Tree, folder: str, wanted: str) -> str | None:
    """Return the entry file's actual name: `wanted`, or a mistaken name such as `skill.md.txt`."""
    names = tree.listing(folder)
    if wanted in names:
        return wanted
    pattern = r"skills?\.(md|markdown)(\.txt|\.md)?" if wanted == SKILL_FILE else r"mcp\.ya?ml(\.txt)?"
    return next((name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)), None)
