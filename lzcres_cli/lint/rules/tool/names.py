"""Rules for a tool's name."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.tool.listed import ToolSubject, example
from lzcres_cli.mcp.protocol.names import ILLEGAL_IN_FUNCTION, MAX_FUNCTION_NAME

NAME_LONG = Rule(
    "tool-name-long",
    "warning",
    N_("A tool's name is longer than 64 characters once an agent adds its prefix."),
    N_(
        "Agents rename a tool to `mcp__<server>__<tool>`. "
        "lzcres calculates the length with the server name that `export` writes."
    ),
    N_("Reported in anthropics/claude-code#20643 and microsoft/vscode#243602."),
    example("add_todo_to_the_list_of_the_current_user_api_v1_todos_post"),
    example(),
    "tool",
)
NAME_CHARACTERS = Rule(
    "tool-name-characters",
    "warning",
    N_("A tool's name contains characters that model APIs reject."),
    N_("MCP allows a dot, but the OpenAI and Anthropic APIs allow only letters, digits, `_` and `-`."),
    N_("Reported in openai/codex#8174 and github/copilot-cli#2581."),
    example("todo.add"),
    example(),
    "tool",
)
NAME_REPEATED = Rule(
    "tool-name-repeated",
    "warning",
    N_("Two tools have the same name."),
    N_("Only one of them can be called, and some clients reject the whole tool list."),
    N_("MCP recommends unique names. mcporter 0.12.3 was observed to fail on duplicates."),
    example(copies=2),
    example(),
    "tool",
)


@check
def check_length(tool: ToolSubject) -> Iterator[Finding]:
    prefix = f"mcp__{tool.server}__"
    limit = MAX_FUNCTION_NAME - len(prefix)
    if len(tool.name) > limit:
        message = _(
            "Tool name {tool} has {length:d} characters. With the prefix {prefix}, it exceeds the "
            "64-character limit of Claude Code and the OpenAI API.",
            tool=tool.name,
            length=len(tool.name),
            prefix=prefix,
        )
        hint = _("Shorten the name to {limit:d} characters or fewer.", limit=limit)
        yield NAME_LONG.at(tool.where, message, hint)


@check
def check_characters(tool: ToolSubject) -> Iterator[Finding]:
    if not tool.name or ILLEGAL_IN_FUNCTION.search(tool.name):
        suggestion = ILLEGAL_IN_FUNCTION.sub("_", tool.name).strip("_") or "add_todo"
        message = _("The OpenAI and Anthropic APIs reject the tool name {tool}.", tool=tool.name)
        hint = _("Use only ASCII letters, digits, `_` and `-`, for example {example}.", example=suggestion)
        yield NAME_CHARACTERS.at(tool.where, message, hint)


@check
def check_copies(tool: ToolSubject) -> Iterator[Finding]:
    if tool.copies > 1:
        message = _(
            "{count:d} tools are named {tool}. Only one can be called, and mcporter rejects the tool list.",
            count=tool.copies,
            tool=tool.name,
        )
        hint = _("Give each tool a unique name, or remove the duplicate registration.")
        yield NAME_REPEATED.at(tool.where, message, hint)
