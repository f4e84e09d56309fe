"""Rules for the tools in a server file."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean, listed
from lzcres_cli.core.safe import nearest, quoted
from lzcres_cli.formats.json_schema import invalid_keywords, walk
from lzcres_cli.formats.yaml.edit import set_text
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.lint.rules.sidecar.examples import API, EVIDENCE, TOOLS, example
from lzcres_cli.project import server_file as model
from lzcres_cli.project.sensitivity import Reason, why_sensitive
from lzcres_cli.project.server_file import Operation, ServerFile, entries
from lzcres_cli.project.wording import Call

_CREATE_TOKEN = "  - name: create_token\n    method: POST\n    path: /tokens\n"

TOOL_INVALID = Rule(
    "server-tool-invalid",
    "error",
    N_("A tool in a server file cannot be turned into a request."),
    N_("`lzcres serve` does not start, so the provider has no tools."),
    EVIDENCE,
    bad=example(API + TOOLS + "    arguments:\n      note_id: {in: path}\n"),
    good=example(API + TOOLS + "    arguments:\n      note_id: {in: path, as: id}\n"),
)
TOOL_SENSITIVE = Rule(
    "server-tool-sensitive",
    "warning",
    N_("A tool that handles credentials, accounts or the whole configuration is on by default."),
    N_("A model, or text that it reads, can use the tool to take over the app or to leak its secrets."),
    N_("Inferred from the tool's name, path, description and arguments."),
    bad=example(API + TOOLS + _CREATE_TOKEN),
    good=example(API + TOOLS + _CREATE_TOKEN + "    enabled: false\n"),
)


def check_tools(file: ServerFile) -> Iterator[Finding]:
    definitions, names = entries(file.top, "$defs"), set[str]()
    taken = {(each.place, _comparable(each.name)) for each in file.credentials}
    for node, operation in zip(file.top.items_at("tools"), file.operations, strict=True):
        name = operation.name
        if not operation.enabled:
            continue
        if name in names or name in model.RESERVED_NAMES:
            message = _("The name {name} is already in use.", name=name)
            hint = _(
                "Give each tool its own name. {names!s} are reserved.", names=listed(model.RESERVED_NAMES)
            )
            yield TOOL_INVALID.at(node.entries["name"], message, hint)
        names.add(name)
        yield from _check_tool(node, operation)
        if node.get("enabled") is None:
            yield from _check_sensitive(node, operation)
        for key, child in entries(node, "arguments").items():
            if problem := _argument_problem(operation, operation.arguments[key], taken):
                message, hint = problem
                yield TOOL_INVALID.at(child.key_span, message.format(name=quoted(key)), hint)
            yield from _check_schema(child, operation.arguments[key].schema, definitions)
    for node in definitions.values():
        yield from _check_schema(node, node.plain(), definitions)


def _comparable(name: str) -> str:
    return name.lower().replace("_", "-")


def _check_tool(node: Node, operation: Operation) -> Iterator[Finding]:
    filled = {each.key for each in operation.arguments.values() if each.place == "path"}
    rest = model.PLACEHOLDER.sub(lambda match: "x" if match[1] in filled else match[0], operation.path)
    if re.search("[{}]", rest):
        message = _("The path has a placeholder that no argument fills.")
        hint = _("Close the braces, or give the argument `in: path`.")
        yield TOOL_INVALID.at(node.entries["path"], message, hint)
    for item in node.items_at("required"):
        if item.raw not in operation.arguments:
            message = _("The tool has no argument {name}.", name=item.raw)
            close = nearest(item.raw, operation.arguments)
            hint = did_you_mean(close) if close else _("Add it to `arguments`.")
            yield TOOL_INVALID.at(item, message, hint, unsafe_edits=set_text(item, close))


def sensitivity_of(operation: Operation) -> Reason | None:
    """Why a tool should be off, as far as the server file tells."""
    arguments = {argument.key: argument.schema for argument in operation.arguments.values()}
    return why_sensitive(
        Call(operation.method, operation.path, operation.name, operation.description, arguments)
    )


def _check_sensitive(node: Node, operation: Operation) -> Iterator[Finding]:
    if reason := sensitivity_of(operation):
        message = _("{name} is on, but {reason!s}.", name=operation.name, reason=reason)
        hint = _("Set `enabled: false`, or `enabled: true` if agents should have it.")
        yield TOOL_SENSITIVE.at(node.entries["name"], message, hint)


def _argument_problem(
    operation: Operation, argument: model.Argument, taken: set[tuple[str, str]]
) -> tuple[str, str] | None:
    place, key = argument.place, argument.key
    if place == "path" and f"{{{key}}}" not in operation.path:
        hint = _("Add the placeholder to `path`, or name it with `as`.")
        return _("The path has no placeholder for {name}."), hint
    reserved = place == "header" and (model.is_reserved_header(key) or not model.HEADER_NAME.fullmatch(key))
    if reserved or (place, _comparable(key)) in taken:
        return _("{name} would set a header or parameter that is reserved or invalid."), _("Remove it.")
    if place == "whole-body" and sum("body" in each.place for each in operation.arguments.values()) > 1:
        hint = _("Set `in` on the other arguments, or use `in: body` for all of them.")
        return _("{name} is the whole body, but other arguments also go in the body."), hint
    if place == "body" and not re.search(r"json|form|\*/\*", operation.media_type):
        return _("{name} is a field, but the body is not JSON or a form."), _("Use `in: whole-body`.")
    return None


def _check_schema(root: Node, schema: object, definitions: dict[str, Node]) -> Iterator[Finding]:
    for path, each in walk(schema):
        node = root
        for part in path:
            node = node.items[int(part)] if node.items else node.entries.get(part, node)
        for keyword, valid in invalid_keywords(each).items():
            hint = _("Use this format: {example}.", example=f"{keyword}: {valid}")
            if keyword == "required" and not path:
                hint = _("List the argument in the tool's own `required`.")
            message = _("{key} has an invalid value.", key=keyword)
            yield TOOL_INVALID.at(node.entries.get(keyword, node).key_span, message, hint)
        if isinstance(ref := each.get("$ref"), str) and model.definition_name(ref) not in definitions:
            message = _("{ref} is not defined in this file.", ref=ref)
            hint = _("Add it to the top-level `$defs`, and refer to it as `#/$defs/NAME`.")
            yield TOOL_INVALID.at(node.entries.get("$ref", node), message, hint)
