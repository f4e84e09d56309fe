"""Rules for the text of a skill: placeholders left from a template, and `!` commands."""

import re
from collections.abc import Iterator
from itertools import islice

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import quoted
from lzcres_cli.core.source import line_bounds
from lzcres_cli.lint.rules.policy import Policy
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.markdown import Fences
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.skill import SkillFile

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
_INLINE_COMMAND = re.compile(r"!(?<!\S!)`([^`]{1,2000})`|```!\s([^`]{1,2000})```")


def check_body(skill: SkillFile, policy: Policy) -> Iterator[Finding]:
    yield from islice(_placeholders(skill), 1)
    if "!" in (body := skill.body) and ("!`" in body or "```!" in body):  # one character is found fastest
        yield from _inline_commands(skill, policy)


def _placeholders(skill: SkillFile) -> Iterator[Finding]:
    source, start = skill.source, skill.front.body_start
    if (node := skill.field("description")) and _PLACEHOLDER_DESCRIPTION.match(skill.description or ""):
        hint = _("Say what the skill does and when to use it, and replace the template's text below too.")
        yield PLACEHOLDER.at(node, _("The description is still a placeholder."), hint)
    if source and (lines := list(islice(_PLACEHOLDER_LINE.finditer(source.text, start), 100))):
        fences = Fences(source.text, start)
        for line in (line for line in lines if not fences.block_at(line.end() - 1)):
            where = source.span(*line_bounds(source.text, line.end() - 1))
            hint = _("Replace it with instructions for the agent, or remove it.")
            yield PLACEHOLDER.at(where, _("This line is still the template's placeholder."), hint)


def _inline_commands(skill: SkillFile, policy: Policy) -> Iterator[Finding]:
    if skill.source is None:
        return
    source, start, tools = skill.source, skill.front.body_start, skill.field("allowed-tools")
    fences, runners, noted = Fences(source.text, start), policy.affected("bang"), False
    allowed = re.findall(r"Bash(?:\(([^\s:*)]*)|\b)", str(tools.plain())) if tools else []
    for match in islice(_INLINE_COMMAND.finditer(source.text, start), 100):
        line = source.text[max(start, match.start() - 500) : match.start()].rpartition("\n")[2]
        if line.count("`") % 2 or line.endswith("`` "):
            continue  # inside a code span
        where = source.span(*match.span())
        block = fences.block_at(match.start())
        command = (match[1] or match[2]).strip()
        # A bare block is also how authors format the output of a command that they do want to run.
        intended = (
            not block or block.start == match.start() - len(line) or (not block.language and not line.strip())
        )
        if runners and not intended and not command.startswith(tuple(allowed)):
            message = _("{hosts} runs {command} when it loads the skill, even inside a code block.")
            hint = _(
                "If this is an example, put a space between `!` and the backtick, or describe it in words."
            )
            message = message.format(hosts=runners, command=quoted(command))
            edits = (where.replace("! " + where.text[1:]),) if match[1] else ()
            yield INLINE_COMMAND.at(where, message, hint, unsafe_edits=edits)
        elif not noted and not (runners and policy.host):
            noted = True
            message = _(
                "Only Claude Code runs {command} when it loads the skill. Other agents see it as text.",
                command=command,
            )
            hint = _("To work in every agent, tell the agent to run the command.")
            yield INLINE_COMMAND.at(where, message, hint, severity="note")
