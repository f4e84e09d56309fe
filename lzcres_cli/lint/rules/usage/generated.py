"""The rule for a generated skill that no longer follows its server file."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, listed
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ToolUseSubject
from lzcres_cli.mcp.protocol.names import fingerprint
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_document, read_source
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Example
from lzcres_cli.project.runtime import SKILL_FILE, SKILLS
from lzcres_cli.project.server_file import RECORD_KEY
from lzcres_cli.project.server_file.rest import RestFile
from lzcres_cli.project.server_file.rules import API, TOOLS, example
from lzcres_cli.project.sidecar import server_file_path
from lzcres_cli.project.tree import join


def _example(body: str) -> Example:
    record = f"{RECORD_KEY}:\n  skill:\n    id: todo-assistant\n    files:\n"
    record += f"      SKILL.md: '{fingerprint(ex.skill_text(body=body))}'\n"
    files = example(API + TOOLS + record)
    files = {path.replace("notes.", "default."): text for path, text in files.items()}
    return {**files, **ex.skill(body=body)}


OUTDATED = Rule(
    "skill-outdated",
    "warning",
    N_("A server file has a tool that its generated skill does not mention."),
    N_("An agent goes by the skill, and may not look for the tool."),
    N_("The skill that `lzcres add mcp` writes names every tool."),
    bad=_example("There are no tools.\n"),
    good=_example("Call `get_note`.\n"),
)


@check
def check_generated_skills(subject: ToolUseSubject) -> Iterator[Finding]:
    project = subject.project
    for provider in project.providers:
        if path := server_file_path(project, provider.id):
            yield from _check(project, provider.id, RestFile(read_document(project.tree, path)))


def _check(project: Project, server_id: str, file: RestFile) -> Iterator[Finding]:
    skill_id = file.top.text_at(RECORD_KEY, "skill", "id")
    folder = next((each.folder for each in project.resources(SKILLS) if each.id == skill_id), None)
    if folder is None:
        return
    hashes = {name: node.raw for name, node in file.top.entries_at(RECORD_KEY, "skill", "files").items()}
    sources = {name: read_source(project.tree, join(folder, name))[0] for name in hashes if ".." not in name}
    texts = {name: source.text.replace("\r\n", "\n") for name, source in sources.items() if source}
    # An author who has edited the skill decides what it mentions.
    if SKILL_FILE not in texts or any(fingerprint(texts.get(name)) != hashes[name] for name in hashes):
        return
    mentioned = set(re.findall(r"`([\w-]+)", "\n".join(texts.values())))
    tools = zip(file.top.items_at("tools"), file.operations, strict=True)
    missing = {
        tool.name: node for node, tool in tools if tool.enabled and tool.name and tool.name not in mentioned
    }
    if missing:
        message = _(
            "The skill {skill} does not mention {names!s}.", skill=skill_id, names=listed(list(missing)[:5])
        )
        hint = _("Run {command} to update it.", command=f"lzcres add mcp {server_id}")
        yield OUTDATED.at(next(iter(missing.values())).entries["name"], message, hint)
