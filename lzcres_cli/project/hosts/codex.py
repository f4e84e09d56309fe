"""Codex."""

from collections.abc import Iterator

from lzcres_cli.core.i18n import N_
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.address import TICKET_HEADER
from lzcres_cli.project.hosts.base import (
    STARTUP_SECONDS,
    TICKET_VARIABLE,
    Agent,
    Approval,
    EntryFormat,
    Host,
    HttpServer,
    Setting,
    Setup,
    StdioServer,
    ToolPolicy,
    ToolSupport,
    inside,
    present,
)
from lzcres_cli.project.hosts.defects import NO_METADATA, effects

_FOLDER = ("$CODEX_HOME", "~/.codex")
APPROVAL_MODES: dict[Approval, str] = {"none": "prompt", "read-only": "writes", "all": "approve"}


def _http(server: HttpServer) -> JsonObject:
    entry = {"url": server.url, **present(http_headers=server.headers)}
    if server.needs_ticket:
        entry["env_http_headers"] = {TICKET_HEADER: TICKET_VARIABLE}
    return entry


def _stdio(server: StdioServer) -> JsonObject:
    entry = {"command": server.command, "args": server.args}
    if server.needs_variable:
        entry["env_vars"] = [TICKET_VARIABLE]
    return entry


def _tools(policy: ToolPolicy) -> JsonObject:
    return {"default_tools_approval_mode": APPROVAL_MODES[policy.approve]} if policy.approve else {}


def _settings(setup: Setup) -> Iterator[Setting]:
    if setup.slow_start:  # `required = true` would also wait, but one dead provider would end the run
        yield Setting(("mcp_optional_startup_grace_ms",), STARTUP_SECONDS * 1000)


HOST = Host(
    name="codex",
    title="Codex",
    # Observed with version 0.169.0.
    effects=effects(
        drops=f"{NO_METADATA} bom encoding after-quote tab duplicate-key metadata-type "
        "description-type name-long",
        dropped="unquoted",
        misses="file-name symlink",
        truncates="description-long description-very-long hash dashes-line",
        doubles="nested",
        hides="no-implicit-invocation products",
    ),
    default=True,
    agent=Agent(
        folder=_FOLDER,
        skills=("~/.agents/skills",),
        other_skills=(inside(_FOLDER, "skills"),),
        configs=(inside(_FOLDER, "config.toml"),),
        config_format="TOML",
        keys=("mcp_servers",),
        entry_format=EntryFormat(
            http=_http,
            stdio=_stdio,
            tools=ToolSupport(
                approvals=("none", "read-only", "all"),
                reads_hints=True,
                default=N_(
                    "Codex asks before it runs a tool that is not marked read-only, "
                    "and `codex exec` denies it. Use `--approve all` to run tools without asking."
                ),
                entry=_tools,
            ),
        ),
        settings=_settings,
        tested_version="0.177.3",
    ),
)
