"""Hermes Agent."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lzcres_cli.core.i18n import _, listed
from lzcres_cli.project.hosts.base import (
    NEVER_ASKS,
    STARTUP_SECONDS,
    Agent,
    EntryFormat,
    Host,
    Location,
    Setting,
    Setup,
    ToolSupport,
    inside,
)
from lzcres_cli.project.hosts.defects import NO_METADATA, effects

_FOLDER: Location
if sys.platform == "win32":
    _FOLDER = ("$HERMES_HOME", "$LOCALAPPDATA/hermes", "~/AppData/Local/hermes")
else:
    _FOLDER = ("$HERMES_HOME", "~/.hermes")
# A built-in toolset hides the tools of a server with the same name, unless `mcp-<name>` is enabled too.
_TOOLSETS = (
    "browser", "clarify", "coding", "cronjob", "debugging", "delegation", "discord", "file", "homeassistant",
    "kanban", "memory", "project", "safe", "search", "skills", "spotify", "terminal", "todo", "tts", "video",
    "vision", "web", "yuanbao",
)  # fmt: skip


def _settings(setup: Setup) -> Iterator[Setting]:
    if setup.slow_start:
        yield Setting(("mcp_discovery_timeout",), STARTUP_SECONDS)
    if hidden := [f"mcp-{name}" for name in _TOOLSETS if name in setup.policies]:
        yield Setting(("platform_toolsets", "cli"), ["hermes-cli", *hidden])


def _config_steps(config: Mapping[str, Any], names: Sequence[str]) -> Iterator[str]:
    """A platform's list that names any server hides the other servers."""
    platforms = config.get("platform_toolsets")
    if not isinstance(platforms, dict):
        return
    servers = [name for name in config.get("mcp_servers") or () if name not in _TOOLSETS]
    for platform, toolsets in platforms.items():
        if not isinstance(toolsets, list) or not any(name in toolsets for name in servers):
            continue
        hidden = [name for name in names if name not in toolsets and f"mcp-{name}" not in toolsets]
        if hidden:
            yield _(
                "Add {names!s} to {key}. Hermes offers only the MCP servers in that list.",
                names=listed(f"mcp-{name}" if name in _TOOLSETS else name for name in hidden),
                key=f"platform_toolsets.{platform}",
            )


HOST = Host(
    name="hermes",
    title="Hermes",
    # Observed with version 0.19.0.
    effects=effects(
        drops="encoding",
        degrades=NO_METADATA.replace(" syntax", ""),  # it then reads the frontmatter line by line
        misses="file-name name-type",
        truncates="description-over-60 description-long description-very-long hash",
        hides="platforms environments toolsets-text",
        merges="name-repeated",
    ),
    default=True,
    agent=Agent(
        folder=_FOLDER,
        skills=inside(_FOLDER, "skills"),
        configs=(inside(_FOLDER, "config.yaml"),),
        config_format="YAML",
        keys=("mcp_servers",),
        entry_format=EntryFormat(
            http=lambda server: {"url": server.url, **server.all_headers()},
            stdio=lambda server: {"command": server.command, "args": server.args, **server.env()},
            tools=ToolSupport(approvals=("all",), default=NEVER_ASKS),
        ),
        settings=_settings,
        config_steps=_config_steps,
        tested_version="0.19.0",
    ),
)
