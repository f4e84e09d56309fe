"""Shared parts of rule examples. An example's files are added to the project that `init` creates."""

from lzcres_cli.project.rules.rule import Example

SKILL_FOLDER = "resources/skills/todo-assistant"
SKILL = f"{SKILL_FOLDER}/SKILL.md"
MCP = "resources/mcp-providers/default/mcp.yml"
IDENTITY = "package: cloud.lazycat.app.demo\nversion: 1.0.0\n"
NAME = "name: todo-assistant\n"
DESCRIPTION = "description: Sort the user's tasks.\n"
SKILLS_EXPORT = "  - kind: skills\n    source: ./resources/skills\n"
PROVIDERS_EXPORT = "  - kind: mcp-providers\n    source: ./resources/mcp-providers\n"


def skill_text(front: str = NAME + DESCRIPTION, body: str = "") -> str:
    return f"---\n{front}---\n{body}"


def skill(front: str = NAME + DESCRIPTION, body: str = "") -> Example:
    return {SKILL: skill_text(front, body)}


def package(more: str = "") -> Example:
    return {"package.yml": IDENTITY + more}


def build(more: str = "", exports: str = SKILLS_EXPORT) -> Example:
    return {"lzc-build.yml": f"{more}resource_exports:\n{exports}{PROVIDERS_EXPORT}"}


ROUTES = "  routes:\n    - /=http://web:8000\n"


def manifest(application: str = ROUTES, image: str = "python:3") -> Example:
    text = f"application:\n  subdomain: demo\n{application}services:\n  web:\n    image: {image}\n"
    return {"lzc-manifest.yml": text}


def service(keys: str, application: str = ROUTES) -> Example:
    """A manifest whose service `web` has more keys."""
    return manifest(application, f"python:3\n{keys}".removesuffix("\n"))
