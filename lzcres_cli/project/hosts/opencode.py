"""OpenCode."""

import base64
from collections.abc import Iterator

from lzcres_cli.core.i18n import N_
from lzcres_cli.project.hosts.base import (
    TICKET_VARIABLE,
    Agent,
    EntryFormat,
    Host,
    Setting,
    Setup,
    ToolSupport,
    inside,
)
from lzcres_cli.project.hosts.defects import effects

_FOLDER = ("$XDG_CONFIG_HOME/opencode", "~/.config/opencode")
_TICKET = "{env:" + TICKET_VARIABLE + "}"


def _settings(setup: Setup) -> Iterator[Setting]:
    for name, policy in setup.policies.items():
        if policy.approve:
            yield Setting(("permission", f"{name}_*"), "allow" if policy.approve == "all" else "ask")
        for tool in policy.read_only:
            yield Setting(("permission", f"{name}_{tool}"), "allow")


def _chat_page(folder: str) -> str:
    """Its own first page has no chat box until the user has found a folder to open."""
    return f"/{base64.urlsafe_b64encode(folder.encode(errors='replace')).decode().rstrip('=')}/session"


HOST = Host(
    name="opencode",
    title="OpenCode",
    # Observed with version 1.19.5.
    effects=effects(
        drops="no-frontmatter fence not-mapping syntax punctuation unquoted-bracket after-quote "
        "duplicate-key description-type no-name name-type",
        hides="no-description",
        misses="file-name",
        garbles="encoding",
        truncates="hash",
        merges="name-repeated",
        doubles="nested",
    ),
    agent=Agent(
        folder=_FOLDER,
        skills=inside(_FOLDER, "skills"),
        other_skills=(inside(_FOLDER, "skill"), ("~/.claude/skills",), ("~/.agents/skills",)),
        configs=tuple(inside(_FOLDER, name) for name in ("opencode.json", "opencode.jsonc", "config.json")),
        config_format="JSONC",
        keys=("mcp",),
        entry_format=EntryFormat(
            http=lambda server: {
                "type": "remote",
                "url": server.url,
                "oauth": False,  # a 401 means a bad ticket, and logging in would not fix it
                **server.all_headers(_TICKET),
            },
            stdio=lambda server: {
                "type": "local",
                "command": [server.command, *server.args],
                **server.env("environment", _TICKET),
            },
            tools=ToolSupport(
                approvals=("none", "read-only", "all"),
                default=N_("OpenCode runs these tools without asking. Use `--approve none` to make it ask."),
            ),
        ),
        settings=_settings,
        chat_page=_chat_page,
        last_rule_wins=True,
        reserved_servers=("external", "doom"),  # their rules would match `external_directory` and `doom_loop`
        tested_version="1.19.5",
    ),
)
