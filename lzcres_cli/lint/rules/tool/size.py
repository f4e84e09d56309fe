"""Rules for the number and size of tools."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.tool.listed import ToolListSubject, ToolSubject, example
from lzcres_cli.project.rules.rule import Example

MAX_TOOLS = 128
MAX_BYTES = 200_000
MAX_DESCRIPTION = 2048
_SENT_TO_MODEL = ("name", "description", "inputSchema")


def _numbered(count: int) -> Example:
    schema = {"type": "object", "properties": {}}
    fields = {"description": "A tool.", "inputSchema": schema, "annotations": {"readOnlyHint": True}}
    tools = [{"name": f"t{n}", **fields} for n in range(count)]
    return {"tools.json": json.dumps(tools) + "\n"}


LIST_LARGE = Rule(
    "tool-list-large",
    "warning",
    N_("A server lists more than 128 tools, or more than 200 KB of definitions."),
    N_(
        "Most agents send every tool with every request. The OpenAI Chat Completions API accepts 128 tools "
        "and the Gemini API 512, counting the agent's own. The size limit is advice, not an API's limit."
    ),
    N_("Reported in anomalyco/opencode#4909, google-gemini/gemini-cli#19083 and bethington/ghidra-mcp#440."),
    _numbered(MAX_TOOLS + 1),
    example(),
    "tool",
)
DESCRIPTION_LONG = Rule(
    "tool-description-long",
    "note",
    N_("A tool's description is longer than 2048 characters."),
    N_("Claude Code truncates the description without a warning, so the model never reads the rest."),
    N_("Reported in anthropics/claude-code#41593 and anthropics/claude-code#87650."),
    example(description="Add a todo. " * 171),
    example(),
    "tool",
)


def size_of(tools: Sequence[Any]) -> int:
    """Return the size of a tool list in bytes, as compact JSON."""
    return len(json.dumps(tools, ensure_ascii=False, separators=(",", ":")).encode(errors="replace"))


@check
def check_list(subject: ToolListSubject) -> Iterator[Finding]:
    tools = subject.tools
    hint = _("Export only the tools that agents need, or split them into several providers.")
    definitions = (tool for tool in tools if isinstance(tool, dict))
    size = size_of([[tool.get(key) for key in _SENT_TO_MODEL] for tool in definitions])
    if len(tools) > MAX_TOOLS:
        message = _(
            "The server lists {count:d} tools. The OpenAI API accepts {limit:d} in one request.",
            count=len(tools),
            limit=MAX_TOOLS,
        )
        yield LIST_LARGE.at(subject.where, message, hint)
    elif size > MAX_BYTES:
        message = _(
            "The tool definitions take {size:d} KB of the model's context in every request.",
            size=size // 1000,
        )
        yield LIST_LARGE.at(subject.where, message, hint)


@check
def check_description_length(tool: ToolSubject) -> Iterator[Finding]:
    text = tool.definition.get("description")
    if isinstance(text, str) and len(text) > MAX_DESCRIPTION:
        message = _(
            "The description of tool {tool} has {length:d} characters. Claude Code keeps only {limit:d}.",
            tool=tool.name,
            length=len(text),
            limit=MAX_DESCRIPTION,
        )
        hint = _("Move the details to the descriptions of the arguments, or to a skill.")
        yield DESCRIPTION_LONG.at(tool.where, message, hint)
