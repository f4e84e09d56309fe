"""99agent, based on its documentation and source. It has no home folder, so lzcres creates one."""

from collections.abc import Iterator

from lzcres_cli.core.i18n import N_
from lzcres_cli.project.hosts.base import (
    NEVER_ASKS,
    Agent,
    EntryFormat,
    Host,
    Setting,
    Setup,
    SkillLimits,
    ToolSupport,
    present,
)
from lzcres_cli.project.hosts.defects import effects

STDIO_ENABLED = "MCP_STDIO_ENABLED"
STDIO_ALLOWLIST = "MCP_STDIO_COMMAND_ALLOWLIST"


def _settings(setup: Setup) -> Iterator[Setting]:
    if setup.bridge:
        yield Setting((STDIO_ENABLED,), "true")
        yield Setting((STDIO_ALLOWLIST,), setup.bridge, is_item=True)


HOST = Host(
    name="99agent",
    title="99agent",
    effects=effects(
        misses="file-name",
        renames="name-mismatch",
        skips="file-limits",
        loads="no-frontmatter name-long name-type name-repeated nested size",
    ),
    complete=False,
    limits=SkillLimits(
        file_bytes=2 << 20, files=200, skills=100, dot_files=False, multiline_description=False
    ),
    agent=Agent(
        folder=("~/99agent",),
        skills=("$SANDBOX_SITE_SKILLS_DIR", "~/99agent/skills"),
        configs=(("~/99agent/mcp.env",),),
        config_format="env",
        keys=("servers",),
        entry_format=EntryFormat(
            http=lambda server: {"url": server.url, **present(headers=server.headers)},
            stdio=lambda server: {"command": server.command, "args": server.args},
            sends_host=False,
            has_variables=False,
            tools=ToolSupport(
                filters_itself=True,
                approvals=("all",),
                default=NEVER_ASKS,
                entry=lambda policy: present(tools=present(allow=policy.allow, deny=policy.deny)),
            ),
        ),
        settings=_settings,
        manifest="vertical.manifest.json",
        server_name=r"(?i)\s*[a-z0-9][a-z0-9_-]{0,31}\s*",
        warning=N_(
            "All of 99agent's users and visitors act with one ticket, so they can read and change that "
            "user's data. Limit the tools with `--allow`, or have the provider check the signed caller."
        ),
        skills_step=N_("Set `SANDBOX_SITE_SKILLS_DIR` to {skills:.200}. Only new sandboxes get the skills."),
        servers_step=N_(
            "Add the variables from {config:.200} to 99agent's environment. "
            "If one is already set, merge the two values."
        ),
        manifest_step=N_(
            "Or, instead of setting `MCP_SERVERS_JSON` and the skills folder, import {path:.200} with "
            "`node dist/main vertical:import` in 99agent's `server` folder."
        ),
        prints_config=True,
    ),
)
