"""The skill that describes a generated provider, with a reference file for each group of tools."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from lzcres_cli.author.openapi.document import mapping, prose, string
from lzcres_cli.author.openapi.identity import fingerprint
from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.core.filenames import windows_problem
from lzcres_cli.core.i18n import _, language, normalise, sentences, set_language
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.source import Source
from lzcres_cli.core.templates import render
from lzcres_cli.formats.yaml.scalars import yaml_string
from lzcres_cli.project.address import lzcx_url
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.runtime import SKILL_FILE, SKILLS
from lzcres_cli.project.server_file.operation import Operation
from lzcres_cli.project.tree import join

_MAX_GROUPS = 150
_MAX_ARGUMENTS = 15


@dataclass(frozen=True, slots=True)
class Subject:
    """What is known about a provider's tools."""

    template: str
    name: str
    about: str = ""
    tools: list[Operation] = field(default_factory=list)
    groups: dict[str, str] = field(default_factory=dict)  # the description of each
    packages: list[str] = field(default_factory=list)  # they hint at tools that only the server can list


def add_skill(
    addition: Addition, server_id: str, endpoint: str, subject: Subject, record: JsonObject
) -> JsonObject:
    """Write the files that the author has not edited or deleted, and return the new record of them."""
    source = addition.export_source(SKILLS)
    skill_id = string(record.get("id")) or _free_id(addition.project, source, server_id)
    old_hashes = mapping(record.get("files"))
    skill_language = normalise(string(record.get("language"))) or language()
    with _written_in(skill_language):
        files = _render(addition.project, skill_id, endpoint, subject)
        for name in old_hashes.keys() - files.keys():  # an edited SKILL.md may still link to it
            if re.fullmatch(r"references/[\w-]+\.md", name):
                files[name] = _("This group no longer has any tools.") + "\n"
    _write(addition, join(source, skill_id), files, old_hashes)
    hashes = {name: fingerprint(files[name]) for name in sorted(files)}
    return {"id": skill_id, "language": skill_language, "files": hashes}


def _write(addition: Addition, folder: str, files: dict[str, str], old_hashes: JsonObject) -> None:
    tree = addition.project.tree
    was_deleted = bool(old_hashes) and not tree.exists(join(folder, SKILL_FILE))
    has_edits = False
    for name, text in files.items():
        path = join(folder, name)
        old = read_source(tree, path)[0] if tree.exists(path) else None
        if old is None:
            # A deleted reference file is written again only if a generated SKILL.md would link to it.
            if not was_deleted and not (name in old_hashes and has_edits):
                addition.changes.new[path] = text
            continue
        current = old.text.replace("\r\n", "\n")
        if current == text:
            continue
        if fingerprint(current) == old_hashes.get(name):
            addition.changes.edited[path] = Source(old.path, text.replace("\n", old.newline), old.bom)
            continue
        has_edits = True
        if fingerprint(text) != old_hashes.get(name):
            message = _("Kept your edits in {path!s}. Check that it still matches the tools.", path=path)
            addition.notices.append(message)


@contextmanager
def _written_in(name: str) -> Iterator[None]:
    """Use the skill's language, which may not be that of whoever updates it."""
    previous = language()
    set_language(name)
    try:
        yield
    finally:
        set_language(previous)


def _free_id(project: Project, source: str, server_id: str) -> str:
    label = (project.package or "").rpartition(".")[2]
    if server_id != "default":
        label += f"-{server_id}"
    words = [word for word in re.findall(r"[a-z0-9]+", label.lower()) if word not in ("claude", "anthropic")]
    base = "-".join(words)[:50].rstrip("-") or "app"
    options = (base, f"{base}-api", *(f"{base}-api-{number}" for number in range(2, 1000)))
    taken = {name.removesuffix(".skill") for name in project.tree.listing(source)}
    return next(option for option in options if option not in taken and not windows_problem(option))


def _plain(text: str, limit: int) -> str:
    """Text from a document, without anything that Markdown or an agent would act on."""
    return re.sub(r"[`<>\[\]|$\\]|\{\{|\}\}", "", prose(text, limit)).lstrip("#-=~!* ")


def _render(project: Project, skill_id: str, endpoint: str, subject: Subject) -> dict[str, str]:
    app = _plain(project.metadata.text_at("name") or subject.name, 60) or skill_id
    about = _plain(project.metadata.text_at("description") or "", 300) or _plain(subject.about, 300)
    groups: dict[str, list[Operation]] = {}
    for tool in sorted(subject.tools, key=_group):
        groups.setdefault(_group(tool), []).append(tool)
    references = {}
    rows = []
    for name, members in list(groups.items())[:_MAX_GROUPS]:
        summary = _plain(subject.groups.get(name, ""), 160)
        references[f"references/{name}.md"] = _reference(name, summary, members)
        rows.append(f"| [{name}](references/{name}.md) | {len(members)} | {summary} |")
    largest = sorted(groups, key=lambda name: -len(groups[name]))[:8]
    topics = [name.replace("-", " ") for name in largest] or [
        _plain(each, 40) for each in subject.packages[:3]
    ]
    description = _("Use the MCP tools of {app!s} when a task involves this app.", app=app)
    if topics:
        description = sentences(description, _("Covers {topics!s}.", topics=_(", ").join(topics)))
    fields = {
        "name_yaml": yaml_string(skill_id),
        "description_yaml": yaml_string(description),
        "app": app,
        "about": f"{about}\n\n" if about and about != app else "",
        "url": lzcx_url(project.package or "<package>", endpoint),
        "groups": "\n".join(rows),
    }
    return render(subject.template, fields) | references


def _group(tool: Operation) -> str:
    return "-".join(re.findall(r"[^\W_]+", tool.group.lower()))[:40] or "general"


def _reference(name: str, summary: str, tools: list[Operation]) -> str:
    rows = [
        f"| `{tool.name}` | {_effect(tool)} | {_arguments(tool)} | {_plain(tool.description, 200)} |"
        for tool in tools
    ]
    table = "\n".join([_("| Tool | Effect | Arguments | Description |"), "|---|---|---|---|", *rows])
    paragraphs = [f"# {name}", summary, _("A `*` marks a required argument."), table]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _effect(tool: Operation) -> str:
    if tool.read_only:
        return _("read-only")
    return _("destructive") if tool.destructive else _("changes data")


def _arguments(tool: Operation) -> str:
    names = sorted(tool.arguments, key=lambda name: name not in tool.required)
    shown = [f"`{name}`\\*" if name in tool.required else f"`{name}`" for name in names[:_MAX_ARGUMENTS]]
    if len(names) > _MAX_ARGUMENTS:
        shown.append("...")
    return ", ".join(shown)
