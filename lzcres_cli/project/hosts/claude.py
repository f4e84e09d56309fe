"""Claude Code, at user scope: an entry in a project's file would wait for approval."""

from collections.abc import Iterator

from lzcres_cli.core.i18n import N_
from lzcres_cli.project.hosts.base import (
    STARTUP_SECONDS,
    Agent,
    EntryFormat,
    Host,
    Setting,
    Setup,
    ToolSupport,
    inside,
)
from lzcres_cli.project.hosts.defects import NO_METADATA, effects

_FOLDER = ("$CLAUDE_CONFIG_DIR", "~/.claude")
MAX_DESCRIPTION = 1536


def _settings(setup: Setup) -> Iterator[Setting]:
    if setup.slow_start:
        yield Setting(("env", "MCP_CONNECTION_NONBLOCKING"), "0")
        yield Setting(("env", "MCP_CONNECT_TIMEOUT_MS"), str(STARTUP_SECONDS * 1000))
    for name, policy in setup.policies.items():
        if policy.approve == "all":
            yield Setting(("permissions", "allow"), f"mcp__{name}", is_item=True)
        for tool in policy.read_only:
            yield Setting(("permissions", "allow"), f"mcp__{name}__{tool}", is_item=True)


HOST = Host(
    name="claude",
    title="Claude Code",
    # Observed with version 2.1.358.
    effects=effects(
        degrades=f"{NO_METADATA} after-quote description-type",
        misses="file-name",
        garbles="encoding",
        truncates="description-very-long hash dashes dashes-line when-to-use-long",
        hides="no-model-invocation paths",
        runs="bang",
        renames="name-mismatch",
    ),
    default=True,
    agent=Agent(
        folder=_FOLDER,
        skills=inside(_FOLDER, "skills"),
        commands=inside(_FOLDER, "commands"),
        reserved_skills=("synced",),
        configs=(("$CLAUDE_CONFIG_DIR/.claude.json", "~/.claude.json"),),
        config_format="JSON",
        keys=("mcpServers",),
        reserved_servers=("workspace", "computer-use", "claude-in-chrome"),
        entry_format=EntryFormat(
            http=lambda server: {"type": "http", "url": server.url, **server.all_headers()},
            stdio=lambda server: {
                "type": "stdio",
                "command": server.command,
                "args": server.args,
                **server.env(),
            },
            tools=ToolSupport(
                approvals=("none", "read-only", "all"),
                default=N_(
                    "Claude Code asks before it runs any of these tools, and `claude -p` denies them. "
                    "Use `--approve all` to run tools without asking."
                ),
            ),
        ),
        settings=_settings,
        settings_file=inside(_FOLDER, "settings.json"),
        tested_version="2.1.358",
    ),
)
