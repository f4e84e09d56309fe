"""The types that describe a host."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from lzcres_cli.core.i18n import N_
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.address import TICKET_HEADER

TICKET_VARIABLE = "LZCRES_TICKET"
TICKET = "${" + TICKET_VARIABLE + "}"
# Alternatives for one path. The first whose variable is set is used; the last starts with `~`.
Location = tuple[str, ...]
NEVER_ASKS = N_("{host!s} runs these tools without asking. Use `--deny` to hide some of them.")
Approval = Literal["none", "read-only", "all"]  # the tools that run without asking
ConfigFormat = Literal["JSON", "JSONC", "JSON5", "TOML", "YAML", "env"]
STARTUP_SECONDS = 30  # how long an agent is told to wait for a server that is still starting


class HttpServer(NamedTuple):
    """A provider that the agent connects to directly."""

    url: str
    headers: dict[str, str]  # contains Host if the URL is the gateway's
    needs_ticket: bool = True  # False for the relay, which adds the ticket itself

    def all_headers(self, ticket: str = TICKET) -> JsonObject:
        headers = {**self.headers, TICKET_HEADER: ticket} if self.needs_ticket else self.headers
        return present(headers=headers)


class StdioServer(NamedTuple):
    """A provider that the agent reaches by starting `lzcres bridge`."""

    command: str
    args: list[str]
    needs_variable: bool  # False if the bridge reads the ticket from a file

    def env(self, key: str = "env", ticket: str = TICKET) -> JsonObject:
        return {key: {TICKET_VARIABLE: ticket}} if self.needs_variable else {}


class ToolPolicy(NamedTuple):
    """What the user chose for one server's tools. The patterns match the tools' own names."""

    allow: tuple[str, ...] = ()  # empty means all; patterns are only for an agent that `filters_itself`
    deny: tuple[str, ...] = ()
    approve: Approval | None = None
    read_only: tuple[str, ...] = ()  # the tools that `read-only` approves, if they are known


class ToolSupport(NamedTuple):
    """Which modes of `--approve` an agent can express, and how."""

    approvals: tuple[Approval, ...] = ()
    reads_hints: bool = False  # if not, `read-only` needs `ToolPolicy.read_only`
    filters_itself: bool = False  # it often cannot start the bridge, so it applies simple patterns itself
    default: str = ""  # what the agent does without `--approve`, as a sentence
    entry: Callable[[ToolPolicy], JsonObject] = lambda _policy: {}  # the keys to add to an entry


class EntryFormat(NamedTuple):
    """How an agent writes one MCP entry."""

    http: Callable[[HttpServer], JsonObject]
    stdio: Callable[[StdioServer], JsonObject]
    sends_host: bool = True
    has_variables: bool = True
    tools: ToolSupport = ToolSupport()


class Setting(NamedTuple):
    """A value outside the MCP entries."""

    keys: tuple[str, ...]
    value: Any
    is_item: bool = False  # the value is one item of the list at `keys`


class Setup(NamedTuple):
    """What an agent's settings must allow for."""

    policies: Mapping[str, ToolPolicy]  # by the name of the entry
    bridge: str | None  # the program that the entries start
    slow_start: bool  # the servers may not answer before the agent's first turn


class SkillLimits(NamedTuple):
    entry_bytes: int | None = None  # the size of SKILL.md
    file_bytes: int | None = None
    files: int | None = None
    skills: int | None = None
    dot_files: bool = True
    multiline_description: bool = True


class Agent(NamedTuple):
    """Where an agent is installed, and how `export` adds skills and MCP entries to it."""

    folder: Location  # lzcres-export.json is kept here
    skills: Location
    configs: tuple[Location, ...]  # the agent loads all; lzcres edits an existing one or creates the first
    config_format: ConfigFormat
    keys: tuple[str, ...]  # the path to the table of MCP entries
    entry_format: EntryFormat
    settings: Callable[[Setup], Iterable[Setting]] = lambda _setup: ()
    settings_file: Location | None = None  # if the settings are not in the same file as the entries
    # What the user must still change, given the config file's value and the names of lzcres's entries.
    config_steps: Callable[[Mapping[str, Any], Sequence[str]], Iterable[str]] | None = None
    chat_page: Callable[[str], str] | None = None  # of its web interface, given its working folder
    last_rule_wins: bool = False  # the order of the settings matters
    manifest: str | None = None  # the name of a 99agent vertical manifest to write in `folder`
    server_name: str | None = None  # a regular expression; an entry with another name disables all entries
    warning: str | None = None  # shown whenever there are entries
    tested_version: str | None = None  # the version that `export` was tested with
    other_skills: tuple[Location, ...] = ()  # also loaded, so the names in them are taken
    commands: Location | None = None  # a skill would hide the command with the same name
    reserved_skills: tuple[str, ...] = ()
    reserved_servers: tuple[str, ...] = ()
    include_key: str | None = None  # includes entries from files that lzcres does not read
    # For an agent that does not read these locations by itself: the manual steps to print.
    skills_step: str | None = None
    servers_step: str | None = None
    manifest_step: str | None = None
    prints_config: bool = False


class Host(NamedTuple):
    """Something that loads skills: an agent, an upload form or the specification."""

    name: str
    title: str
    effects: Mapping[str, str]  # defect -> what the host does with such a skill
    complete: bool = True  # whether a defect that is not in `effects` is known to be harmless
    default: bool = False  # whether `validate` checks for it when there is no `--host`
    limits: SkillLimits = SkillLimits()
    agent: Agent | None = None


def present(**values: Any) -> JsonObject:
    """The values that are not empty, with tuples as lists."""
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items() if value}


def inside(location: Location, name: str) -> Location:
    return tuple(f"{folder}/{name}" for folder in location)
