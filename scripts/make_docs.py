"""Writes the parts of the manual that come from the program: the rules, the hosts and real reports."""

import io
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from rich.console import Console
from rich.text import Text

from lzcres_cli.author.scaffold.files import DEFAULT_PACKAGE, project_files, write_new
from lzcres_cli.cli.render.rules import by_scope, example_files
from lzcres_cli.core.i18n import set_language
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.hosts.base import SkillLimits
from lzcres_cli.project.hosts.registry import AGENTS, HOSTS
from lzcres_cli.project.rules import examples

ROOT = Path(__file__).resolve().parent.parent
PICTURED = {
    **examples.manifest("  routes:\n    - /mcp=http://web:8000\n"),
    **examples.package("min_os_version: 1.5.2\nimport_resources:\n  - kind: mcp-providers\n"),
    **examples.skill(examples.NAME + "description：整理用户的待办事项\n"),
}


def report(files: Mapping[str, object], language: str, *arguments: str, colour: bool = False) -> str:
    """What `validate` prints on the demo project with these files in it."""
    env = {**os.environ, "PYTHONUTF8": "1", "NO_COLOR": "" if colour else "1", "FORCE_COLOR": "1"}
    command = [sys.executable, "-m", "lzcres_cli", "validate", "--lang", language, *arguments]
    with tempfile.TemporaryDirectory() as folder:
        write_new(Path(folder), project_files("demo", DEFAULT_PACKAGE, "Demo") | dict(files))
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8").stdout


def readme(name: str, language: str) -> str:
    text = (ROOT / name).read_text("utf-8")
    broken = re.findall(r"<!-- broken -->\n```markdown\n(.*?)```", text, re.DOTALL)[0]
    printed = report({examples.SKILL: broken}, language, "resources/skills")
    block = f"<!-- report -->\n```console\n$ lzcres validate resources/skills\n{printed}```"
    return re.sub(r"<!-- report -->\n```console\n.*?```", lambda _match: block, text, flags=re.DOTALL)


def picture(language: str) -> str:
    console = Console(record=True, width=108, file=io.StringIO())
    console.print(Text.from_ansi("$ lzcres validate\n" + report(PICTURED, language, colour=True).rstrip()))
    svg = console.export_svg(title="lzcres", unique_id="report")
    return re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)  # they would be fetched from the web


def rule_section(rule: Rule) -> Iterator[str]:
    flags = f", with `{' '.join(rule.flags)}`" if rule.flags else ""
    yield f"### {rule.name}\n\n**{rule.severity.capitalize()}{flags}.** {rule.summary} {rule.why}\n"
    yield f"Evidence: {rule.evidence}\n"
    for title, example in (("Bad", rule.bad), ("Good", rule.good)):
        parts = [f"# {caption}\n{text.rstrip()}".rstrip() for caption, text in example_files(example)]
        yield f"{title}:\n\n```text\n" + "\n\n".join(parts) + "\n```\n"


def rules_page() -> str:
    lines = [
        "# Rules\n",
        "`lzcres explain RULE` prints the same text, in English or Chinese. A project rule's examples are",
        "files laid over the project that `lzcres init` writes. `scripts/make_docs.py` writes this page.\n",
    ]
    for title, rules in by_scope():
        lines += [f"## {title}\n", "| Rule | Severity | Finds |", "|---|---|---|"]
        lines += [f"| [{rule.name}](#{rule.name}) | {rule.severity} | {rule.summary} |" for rule in rules]
        lines += ["", *(line for rule in rules for line in rule_section(rule))]
    return "\n".join(lines)


def limits_cell(limits: SkillLimits) -> str:
    words = {
        "entry_bytes": "{:,} bytes in `SKILL.md`",
        "file_bytes": "{:,} bytes per file",
        "files": "{:,} files",
        "skills": "{:,} skills",
        "dot_files": "no dot files",
        "multiline_description": "a one-line description",
    }
    fields = limits._asdict().items()
    return "; ".join(
        words[key].format(value) for key, value in fields if value != SkillLimits._field_defaults[key]
    )


def export_page() -> str:
    lines = [
        "| HOST | Skills | MCP entries | Variables that move them | Skill limits | Tested version |",
        "|---" * 6 + "|",
    ]
    for name, agent in AGENTS.items():
        options = (option for location in (agent.skills, *agent.configs) for option in location[:-1])
        variables = sorted({option[1:].partition("/")[0] for option in options})
        lists = ([name], agent.skills[-1:], [location[-1] for location in agent.configs], variables)
        cells = [", ".join(f"`{word}`" for word in words) for words in lists]
        cells += [limits_cell(HOSTS[name].limits), agent.tested_version or "**untested**"]
        lines.append(f"| {' | '.join(cells)} |")
    block = "\n".join(("<!-- hosts -->", *lines, "<!-- /hosts -->"))
    text = (ROOT / "docs/reference/export-to-agents.md").read_text("utf-8")
    return re.sub(r"<!-- hosts -->.*<!-- /hosts -->", lambda _match: block, text, flags=re.DOTALL)


def pages() -> dict[str, str]:
    set_language("en")
    return {
        "README.md": readme("README.md", "en"),
        "README.zh-CN.md": readme("README.zh-CN.md", "zh"),
        "docs/rules.md": rules_page(),
        "docs/reference/export-to-agents.md": export_page(),
        "docs/report.svg": picture("en"),
        "docs/report.zh-CN.svg": picture("zh"),
    }


if __name__ == "__main__":
    for path, content in pages().items():
        (ROOT / path).write_bytes(content.encode())
