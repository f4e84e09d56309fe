"""The skill that describes a generated provider, with a reference file for each group of tools."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby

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
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.runtime import SKILLS
from lzcres_cli.project.server_file import Operation, ServerFile
from lzcres_cli.project.tree import join

_MAX_GROUPS = 150


def add_skill(
    addition: Addition, server_id: str, endpoint: str, file: ServerFile, about: str, record: JsonObject
) -> JsonObject:
    """Write the files that the author has not edited or deleted, and return the new record of them."""
    project, source = addition.project, addition.export_source(SKILLS)
    skill_id = string(record.get("id")) or _free_id(addition, source, server_id)
    folder, hashes = join(source, skill_id), mapping(record.get("files"))
    skill_language = normalise(string(record.get("language"))) or language()
    with _written_in(skill_language):
        files = _render(addition, skill_id, endpoint, file, about)
        for name in hashes.keys() - files.keys():  # an edited SKILL.md may still link to it
            if re.fullmatch(r"references/[\w-]+\.md", name):
                files[name] = _("This group no longer has any tools.") + "\n"
    kept: list[str] = []
    for name, text in files.items():
        path = join(folder, name)
        old = read_source(project.tree, path)[0] if project.tree.exists(path) else None
        if old is None:
            # A deleted reference file is written again only if a generated SKILL.md would link to it.
            if not hashes or (
                project.tree.exists(join(folder, "SKILL.md")) and (name not in hashes or not kept)
            ):
                addition.changes.new[path] = text
        elif (current := old.text.replace("\r\n", "\n")) == text:
            continue
        elif fingerprint(current) == hashes.get(name):
            addition.changes.edited[path] = Source(old.path, text.replace("\n", old.newline), old.bom)
        else:
            kept.append(name)
            if fingerprint(text) != hashes.get(name):
                message = _("Kept your edits in {path!s}. Check that it still matches the tools.", path=path)
                addition.notices.append(message)
    hashes = {name: fingerprint(files[name]) for name in sorted(files)}
    return {"id": skill_id, "language": skill_language, "files": hashes}


@contextmanager
def _written_in(name: str) -> Iterator[None]:
    """Use the skill's language, which may not be that of whoever updates it."""
    previous = language()
    set_language(name)
    try:
        yield
    finally:
        set_language(previous)


def _free_id(addition: Addition, source: str, server_id: str) -> str:
    label = (addition.project.package or "").rpartition(".")[2] + (
        "" if server_id == "default" else f"-{server_id}"
    )
    words = [word for word in re.findall(r"[a-z0-9]+", label.lower()) if word not in ("claude", "anthropic")]
    base = "-".join(words)[:50].rstrip("-") or "app"
    options = (base, f"{base}-api", *(f"{base}-api-{number}" for number in range(2, 1000)))
    taken = {name.removesuffix(".skill") for name in addition.project.tree.listing(source)}
    return next(option for option in options if option not in taken and not windows_problem(option))


def _plain(text: str, limit: int) -> str:
    """Text from a document, without anything that Markdown or an agent would act on."""
    return re.sub(r"[`<>\[\]|$\\]|\{\{|\}\}", "", prose(text, limit)).lstrip("#-=~!* ")


def _render(addition: Addition, skill_id: str, endpoint: str, file: ServerFile, about: str) -> dict[str, str]:
    project = addition.project
    app = _plain(project.metadata.text_at("name") or file.text("name"), 60) or skill_id
    about = _plain(project.metadata.text_at("description") or "", 300) or _plain(about, 300)
    tools = sorted((each for each in file.operations if each.enabled), key=_group)
    groups = {name: list(members) for name, members in groupby(tools, _group)}
    descriptions = file.mapping("groups")
    files, rows = {}, []
    for name, members in list(groups.items())[:_MAX_GROUPS]:
        summary = _plain(descriptions.get(name, ""), 160)
        files[f"references/{name}.md"] = _reference(name, summary, members)
        rows.append(f"| [{name}](references/{name}.md) | {len(members)} | {summary} |")
    largest = sorted(groups, key=lambda name: -len(groups[name]))[:8]
    programs = [_plain(re.split(r"[\[<>=!~ ]", each)[0], 40) for each in file.requirements[:3]]
    topics = _(", ").join([name.replace("-", " ") for name in largest] or programs)
    description = _("Use the MCP tools of {app!s} when a task involves this app.", app=app)
    if topics:
        description = sentences(description, _("Covers {topics!s}.", topics=topics))
    fields = {
        "name_yaml": yaml_string(skill_id),
        "description_yaml": yaml_string(description),
        "app": app,
        "about": f"{about}\n\n" if about and about != app else "",
        "url": lzcx_url(project.package or "<package>", endpoint),
        "groups": "\n".join(rows),
    }
    return render("stdio-skill" if file.command else "api-skill", fields) | files


def _group(tool: Operation) -> str:
    return "-".join(re.findall(r"[^\W_]+", tool.group.lower()))[:40] or "general"


def _reference(name: str, summary: str, tools: list[Operation]) -> str:
    lines = [f"# {name}", "", *([summary, ""] if summary else [])]
    lines += [
        _("A `*` marks a required argument."),
        "",
        _("| Tool | Effect | Arguments | Description |"),
        "|---|---|---|---|",
    ]
    for tool in tools:
        effect = (
            _("read-only") if tool.read_only else _("destructive") if tool.destructive else _("changes data")
        )
        names = sorted(tool.arguments, key=lambda each: each not in tool.required)
        shown = [f"`{each}`" + ("\\*" if each in tool.required else "") for each in names[:15]]
        arguments = ", ".join(shown + (["..."] if len(names) > len(shown) else []))
        lines.append(f"| `{tool.name}` | {effect} | {arguments} | {_plain(tool.description, 200)} |")
    return "\n".join(lines) + "\n"
