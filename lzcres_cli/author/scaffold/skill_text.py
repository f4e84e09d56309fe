"""The text of the skill that describes a generated provider. It says only what is true of this one."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field

from lzcres_cli.author.openapi.document import prose
from lzcres_cli.author.scaffold.main_tasks import main_tasks, main_things
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.formats.yaml.scalars import yaml_string
from lzcres_cli.project.address import lzcx_url
from lzcres_cli.project.project import Project
from lzcres_cli.project.runtime import SKILL_FILE
from lzcres_cli.project.server_file.argument import Argument
from lzcres_cli.project.server_file.operation import Operation

_MAX_LISTED = 15  # tools in SKILL.md itself; more go in reference files
_MAX_GROUPS = 150
_MAX_ARGUMENTS = 15
_PAGING = re.compile(r"(?i)limit|page|per_?page|page_?size|size|count|offset|start|cursor")
_DOWNLOADS = re.compile(r"(?i)download|attachment|\braw\b|下载|附件")
_SAMPLES = {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}


@dataclass(frozen=True, slots=True)
class Subject:
    """What is known about a provider. Another MCP server's tools are known only when it runs."""

    name: str
    about: str = ""
    tools: list[Operation] = field(default_factory=list)
    groups: dict[str, str] = field(default_factory=dict)  # the description of each
    searched: bool = False  # there are too many tools to list


def skill_files(project: Project, skill_id: str, endpoint: str, subject: Subject) -> dict[str, str]:
    tools = subject.tools
    app = _plain(project.metadata.text_at("name") or subject.name, 60) or skill_id
    about = _plain(project.metadata.text_at("description") or "", 240) or _purpose(subject.about)
    about = "" if about == app else about
    groups = _grouped(tools) if len(tools) > _MAX_LISTED else {}
    url = lzcx_url(project.package or "<package>", endpoint)
    description = yaml_string(_description(app, about, tools))
    parts = [
        f"---\nname: {yaml_string(skill_id)}\ndescription: {description}\n---",
        f"# {app}",
        _("Use the tools of this app's MCP provider, at `{url!s}`.", url=url),
        _section(_("Main tasks"), [_task(tool) for tool in (main_tasks(tools) if groups else tools)]),
        _section(_("Finding a tool"), _finding(subject, groups)),
        _section(_("Smaller results"), _narrowing(tools)),
        _section(_("Files"), _files(project.package or "PACKAGE", tools)),
        _section(_("Rules"), _rules(tools)),
    ]
    references = {
        f"references/{name}.md": _reference(name, _plain(subject.groups.get(name, ""), 160), members)
        for name, members in groups.items()
    }
    return {SKILL_FILE: "\n\n".join(filter(None, parts)) + "\n"} | references


def _plain(text: str, limit: int) -> str:
    """Text from a document, without anything that Markdown or an agent would act on."""
    return re.sub(r"[`<>\[\]|$\\]|\{\{|\}\}", "", prose(text, limit)).lstrip("#-=~!* ")


def _summary(text: str, limit: int) -> str:
    text = re.sub(r" \([A-Z]+ /\S*\)", "", text)  # the route, which stands in for a missing description
    return re.split(r"(?<=[.!?]) |(?<=[。！？])", _plain(text, limit))[0]


def _purpose(about: str) -> str:
    """The first sentence of a document's description, unless it is about the API and not the app."""
    first = _summary(about, 240)
    return "" if re.search(r"(?i)\bAPI\b|document|swagger|接口|文档", first) else first


def _description(app: str, about: str, tools: list[Operation]) -> str:
    if about and about[-1] not in ".!?。！？":
        about += "." if about[-1].isascii() else "。"
    lead = f"{app}: {about}" if about and not about.startswith(app) else about
    if len(tools) > _MAX_LISTED:
        things = _(", ").join(_plain(each, 30) for each in main_things(tools))
        when = _(
            "Use when the user wants to find, add or change {things!s} in {app!s}.", things=things, app=app
        )
        if all(tool.read_only for tool in tools):
            when = _("Use when the user wants to look up {things!s} in {app!s}.", things=things, app=app)
    elif tools:
        tasks = _("; ").join(_as_task(tool) for tool in tools[:6])
        when = _("Use for these tasks in {app!s}: {tasks!s}.", app=app, tasks=tasks)
    else:
        when = _("Use when the user asks about {app!s}, or about what they keep in it.", app=app)
    return sentences(lead, when)


def _as_task(tool: Operation) -> str:
    text = _summary(tool.description, 70).rstrip(".。") or tool.name.replace("_", " ")
    return text[0].lower() + text[1:] if text[1:2].islower() else text


def _section(title: str, lines: list[str]) -> str:
    return "\n".join([f"## {title}", "", *(f"- {line}" for line in lines)]) if lines else ""


def _task(tool: Operation) -> str:
    needed = [
        name for name in tool.required if name in tool.arguments and tool.arguments[name].implied is None
    ]
    call = json.dumps({name: _sample(tool.arguments[name]) for name in needed}, ensure_ascii=False)
    what = _summary(tool.description, 100).rstrip(".。")
    return f"{what}: `{tool.name} {call}`" if what else f"`{tool.name} {call}`"


def _sample(argument: Argument) -> object:
    schema = argument.schema
    if argument.takes_files:
        file = {"name": "notes.txt", "text": "..."}
        return [file] if "items" in schema else file
    choices = [each for each in schema.get("enum") or () if re.fullmatch(r"[\w .-]+", str(each))]
    return choices[0] if choices else _SAMPLES.get(str(schema.get("type")), "...")


def _finding(subject: Subject, groups: dict[str, list[Operation]]) -> list[str]:
    lines = []
    if not subject.tools:
        lines.append(_("Read the tools' descriptions to choose one."))
    if subject.searched:
        line = _(
            "Most tools are not listed. Find one with search_tools, by name or by task. Run it with "
            "call_read_tool if it only reads, and otherwise with call_tool, passing its name and arguments."
        )
        lines.append(line)
    if groups:
        links = _(", ").join(f"[{name}](references/{name}.md)" for name in groups)
        lines.append(_("All tools, by group: {links!s}.", links=links))
    return lines


def _narrowing(tools: list[Operation]) -> list[str]:
    lines = []
    if any(tool.fields for tool in tools):
        lines.append(_('Lists have only their main fields. Name others in _fields, or pass `["*"]` for all.'))
    in_query = (
        each for tool in tools if tool.read_only for each in tool.arguments.values() if each.place != "path"
    )
    paging = Counter(each.name for each in in_query if _PAGING.fullmatch(each.name))
    if paging:
        names = _(", ").join(name for name, _count in paging.most_common(2))
        lines.append(_("Filter in the call, and page through long lists with {names!s}.", names=names))
    return lines


def _files(package: str, tools: list[Operation]) -> list[str]:
    """Models corrupt Base64, so a command has to move the bytes."""
    lines = []
    uploads = [(tool, each) for tool in tools for each in tool.arguments.values() if each.takes_files]
    if uploads:
        main = {tool.group for tool in main_tasks(tools)}
        tool, argument = min(uploads, key=lambda pair: (pair[0].destructive, pair[0].group not in main))
        others = "".join(f" {name}=..." for name in tool.required if name != argument.name)
        command = f"lzcres call {package} {tool.name}{others} {argument.name}=@FILE"
        lines.append(
            _(
                "Never write Base64 yourself. Upload a file of up to 10 MiB with `{command!s}`.",
                command=command,
            )
        )
    if uploads or any(
        _DOWNLOADS.search(f"{tool.name} {tool.description}") for tool in tools if tool.read_only
    ):
        lines.append(
            _("A binary reply is a link. To save it, run the tool with lzcres call, and add `-o FILE`.")
        )
    return lines


def _rules(tools: list[Operation]) -> list[str]:
    lines = []
    if any(each.place == "path" for tool in tools for each in tool.arguments.values()):
        lines.append(_("Look up ids with a tool that lists or searches. Do not guess them."))
    if not tools or any(tool.destructive for tool in tools):
        lines.append(_("Ask the user before you run a tool that deletes or overwrites something."))
    return [
        *lines,
        _("If a call says that a setting is missing or was rejected, tell the user where to enter it."),
    ]


def _grouped(tools: list[Operation]) -> dict[str, list[Operation]]:
    groups: dict[str, list[Operation]] = {}
    for tool in sorted(tools, key=_group):
        name = _group(tool) if _group(tool) in groups or len(groups) < _MAX_GROUPS else "general"
        groups.setdefault(name, []).append(tool)
    return groups


def _group(tool: Operation) -> str:
    return "-".join(re.findall(r"[^\W_]+", tool.group.lower()))[:40] or "general"


def _reference(name: str, summary: str, tools: list[Operation]) -> str:
    rows = [f"| `{tool.name}` | {_effect(tool)} | {_arguments(tool)} | {_about(tool)} |" for tool in tools]
    table = "\n".join([_("| Tool | Effect | Arguments | Description |"), "|---|---|---|---|", *rows])
    paragraphs = [f"# {name}", summary, _("A `*` marks a required argument."), table]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _about(tool: Operation) -> str:
    return _plain(tool.description, 200) or tool.method


def _effect(tool: Operation) -> str:
    if tool.read_only:
        return _("read-only")
    return _("destructive") if tool.destructive else _("changes data")


def _arguments(tool: Operation) -> str:
    names = sorted(tool.arguments, key=lambda name: name not in tool.required)
    shown = [f"`{name}`\\*" if name in tool.required else f"`{name}`" for name in names[:_MAX_ARGUMENTS]]
    if len(names) > _MAX_ARGUMENTS:
        shown.append("...")
    return ", ".join(shown) or "-"
