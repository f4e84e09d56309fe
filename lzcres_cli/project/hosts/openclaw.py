"""OpenClaw."""

from lzcres_cli.project.hosts.base import (
    NEVER_ASKS,
    Agent,
    EntryFormat,
    Host,
    SkillLimits,
    ToolSupport,
    inside,
)
from lzcres_cli.project.hosts.defects import NO_METADATA, effects

_FOLDER = ("$OPENCLAW_STATE_DIR", "$OPENCLAW_HOME/.openclaw", "~/.openclaw")

HOST = Host(
    name="openclaw",
    title="OpenClaw",
    # Observed with version 2026.9.6.
    effects=effects(
        drops=f"{NO_METADATA} unquoted-bracket tab duplicate-key size",
        dropped="unquoted",
        misses="file-name",
        garbles="encoding",
        truncates="hash",
        merges="name-repeated",
        hides="os requires no-model-invocation",
    ),
    default=True,
    limits=SkillLimits(entry_bytes=256_000),
    agent=Agent(
        folder=_FOLDER,
        skills=inside(_FOLDER, "skills"),
        other_skills=(inside(_FOLDER, "workspace/skills"), ("~/.agents/skills",)),
        configs=(("$OPENCLAW_CONFIG_PATH", *inside(_FOLDER, "openclaw.json")),),
        config_format="JSON5",
        keys=("mcp", "servers"),
        include_key="$include",
        entry_format=EntryFormat(
            http=lambda server: {"url": server.url, "transport": "streamable-http", **server.all_headers()},
            stdio=lambda server: {"command": server.command, "args": server.args, **server.env()},
            sends_host=False,
            tools=ToolSupport(approvals=("all",), default=NEVER_ASKS),
        ),
        tested_version="2026.9.6",
    ),
)
