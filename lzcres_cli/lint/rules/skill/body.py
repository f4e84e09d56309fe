"""Rules for the text of a skill: placeholders left from a template, and `!` commands."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.source import Source, Span, line_bounds
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import (
    SkillSubject,
)
from lzcres_cli.project.markdown import Fences
from lzcres_cli.project.rules import examples as ex

PLACEHOLDER = Rule(
    "skill-placeholder",
    "warning",
    N_("A skill still has the placeholder text of its template."),
    N_("Agents choose a skill by its description, and follow its text as written."),
    N_("The templates of `lzcres add skill` and of Anthropic's and OpenAI's skill creators."),
    bad=ex.skill(ex.NAME + "description: Work with Demo. Use when the user asks about it.\n"),
    good=ex.skill(),
)
INLINE_COMMAND = Rule(
    "skill-inline-command",
    "warning",
    N_("Claude Code would run a command that looks like an example."),
    N_(
        "Claude Code runs every backticked command that follows `!` when it loads the skill, even in a "
        "code block, and the skill fails to load if the command fails or is not allowed. "
        "A command that looks intended gets a note, because other agents do not run it."
    ),
    N_("Observed with Claude Code."),
    bad=ex.skill(body="For example:\n\n```markdown\nRelease: !`make version`\n```\n"),
    good=ex.skill(body="Run `make version` to get the release.\n"),
)

# Our own template in both languages, and those of other skill creators.
_PLACEHOLDER_DESCRIPTION = re.compile(
    r"Work with .+\. Use when the user asks about it\.$"
    r"|操作 .+。当用户提出与该应用相关的请求时使用。$"
    r"|Replace with description of the skill|\[TODO\b|\[?(?:TODO|TBD|FIXME|待填写|待补充)\]?(?:[:：]|\.?$)"
)
_PLACEHOLDER_LINES = (
    "Describe which user requests this skill handles, and",
    "Describe the first step, such as listing the app's tools",
    "Link to other files in this folder, and say when",
    "Name the app's MCP provider and the tools to use.",
    "写明这个技能适用于用户的哪些请求",
    "写出第一步，例如列出应用的工具",
    "链接到本文件夹中的其他文件，并说明",
    "写明应用的 MCP 提供方和要用的工具",
    "# Insert instructions below",
    "[TODO: ",
)
_PLACEHOLDER_LINE = re.compile("\n(?:" + "|".join(map(re.escape, _PLACEHOLDER_LINES)) + ")")
_MAX_COMMANDS = 100
_ALLOWED_COMMAND = re.compile(r"Bash(?:\(([^\s:*)]*)|\b)")
_INLINE_COMMAND = re.compile(r"!(?<!\S!)`([^`]{1,2000})`|```!\s([^`]{1,2000})```")


@check
def check_placeholders(subject: SkillSubject) -> Iterator[Finding]:
    """Report the first placeholder only, since the rest has the same cause."""
    skill = subject.skill
    source = skill.source
    if source is None:
        return
    description = skill.field("description")
    if description and _PLACEHOLDER_DESCRIPTION.match(skill.description or ""):
        hint = _("Say what the skill does and when to use it, and replace the template's text below too.")
        yield PLACEHOLDER.at(description, _("The description is still a placeholder."), hint)
        return
    fences = Fences(source.text, skill.front.body_start)
    for line in _PLACEHOLDER_LINE.finditer(source.text, skill.front.body_start):
        if not fences.block_at(line.end() - 1):
            where = source.span(*line_bounds(source.text, line.end() - 1))
            hint = _("Replace it with instructions for the agent, or remove it.")
            yield PLACEHOLDER.at(where, _("This line is still the template's placeholder."), hint)
            return


class _Command(NamedTuple):
    span: Span
    text: str
    looks_intended: bool


@check
def check_inline_commands(subject: SkillSubject) -> Iterator[Finding]:
    skill = subject.skill
    policy = subject.folder.policy
    if skill.source is None:
        return
    runners = policy.affected("bang")
    tools = skill.field("allowed-tools")
    allowed = tuple(_ALLOWED_COMMAND.findall(str(tools.plain()))) if tools else ()
    needs_note = not (runners and policy.host)
    for span, command, looks_intended in _inline_commands(skill.source, skill.front.body_start):
        if runners and not looks_intended and not command.startswith(allowed):
            message = _(
                "{hosts!s} runs {command} when it loads the skill, even inside a code block.",
                hosts=runners,
                command=command,
            )
            hint = _(
                "If this is an example, put a space between `!` and the backtick, or describe it in words."
            )
            edits = (span.replace("! " + span.text[1:]),) if span.text.startswith("!") else ()
            yield INLINE_COMMAND.at(span, message, hint, unsafe_edits=edits)
        elif needs_note:
            needs_note = False
            message = _(
                "Only Claude Code runs {command} when it loads the skill. Other agents see it as text.",
                command=command,
            )
            hint = _("To work in every agent, tell the agent to run the command.")
            yield INLINE_COMMAND.at(span, message, hint, severity="note")


def _inline_commands(source: Source, start: int) -> Iterator[_Command]:
    text = source.text
    if "!`" not in text and "```!" not in text:  # much faster than the pattern
        return
    fences = Fences(text, start)
    for match in islice(_INLINE_COMMAND.finditer(text, start), _MAX_COMMANDS):
        before = text[max(start, match.start() - 500) : match.start()].rpartition("\n")[2]
        if before.count("`") % 2 or before.endswith("`` "):
            continue  # inside a code span
        block = fences.block_at(match.start())
        if block is None or block.start == match.start() - len(before):
            looks_intended = True  # it is in prose, or is a block of its own
        else:  # a bare block is also how authors format the output of a command that they do want to run
            looks_intended = not block.language and not before.strip()
        yield _Command(source.span(*match.span()), (match[1] or match[2]).strip(), looks_intended)
