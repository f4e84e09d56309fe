"""Checks the tools of a REST API."""

import re
from collections.abc import Collection, Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean, listed
from lzcres_cli.core.net import HEADER_NAME
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.json_schema import invalid_keywords, walk
from lzcres_cli.formats.yaml.edit import set_text
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.rules.rule import Rule
from lzcres_cli.project.server_file.argument import Argument, header_form, is_reserved_header
from lzcres_cli.project.server_file.auth import Auth
from lzcres_cli.project.server_file.meaning.effects import READ_METHODS
from lzcres_cli.project.server_file.operation import (
    PLACEHOLDER,
    RESERVED_NAMES,
    Operation,
    Route,
    definition_name,
    is_switched_on,
    tool_keys,
    unclear_keys,
)
from lzcres_cli.project.server_file.placeholders import PLACEHOLDERS
from lzcres_cli.project.server_file.rules import (
    API,
    EVIDENCE,
    TOOL_INVALID,
    TOOLS,
    example,
    not_valid,
    unknown_key,
)
from lzcres_cli.project.server_file.send import check_send
from lzcres_cli.project.server_file.values import entries

_METHODS = (
    *READ_METHODS, "POST", "PUT", "PATCH", "DELETE", "PROPPATCH", "MKCOL", "MKCALENDAR", "COPY", "MOVE",
    "LOCK", "UNLOCK", "LIST", "PURGE",
)  # fmt: skip

TOOL_OFF = Rule(
    "server-tool-unclear",
    "error",
    N_("A tool in a server file has an unknown key, or is also listed in `excluded`."),
    N_("This may be meant to restrict the tool, so `lzcres serve` does not offer it."),
    EVIDENCE,
    bad=example(API + TOOLS + "    disabled: false\n"),
    good=example(API + TOOLS + "    enabled: true\n"),
)


def check_operations(
    top: Node, operations: list[Operation], excluded: Collection[Route], auth: Auth
) -> Iterator[Finding]:
    definitions = entries(top, "$defs")
    names = set(RESERVED_NAMES)
    for node, operation in zip(top.items_at("tools"), operations, strict=True):
        yield from _check_switch(node, operation, excluded)
        if not operation.enabled:
            continue
        if operation.name in names:
            message = _("The name {name} is already in use.", name=operation.name)
            hint = _("Give each tool its own name. {names!s} are reserved.", names=listed(RESERVED_NAMES))
            yield TOOL_INVALID.at(node.entries["name"], message, hint)
        names.add(operation.name)
        yield from _check_placeholders(node, operation)
        yield from _check_required(node, operation)
        yield from _check_method(node, operation)
        if send := node.get("send"):
            yield from _check_sent(node, send, operation)
        for name, child in entries(node, "arguments").items():
            argument = operation.arguments[name]
            yield from _check_place(child, operation, argument, auth)
            yield from _check_schema(child, argument.schema, definitions)
    for node in definitions.values():
        yield from _check_schema(node, node.plain(), definitions)


def _check_switch(tool: Node, operation: Operation, excluded: Collection[Route]) -> Iterator[Finding]:
    """Report what keeps a tool from running, other than `enabled: false`."""
    for node in unclear_keys(tool):
        key = node.key.raw if node.key else ""
        if key == "enabled" or key.lower().startswith(("disabl", "exclude", "hid", "deny", "skip")):
            message = _("{key} is not understood here, so the tool does not run.", key=key)
            hint = _("Write `enabled: false` or `enabled: true`, directly under the tool.")
            yield TOOL_OFF.at(node.key_span, message, hint)
        else:
            message = _("Unknown key {key}, so the tool does not run.", key=key)
            yield unknown_key(TOOL_OFF, message, tool, node, nearest(key, tool_keys()))
    if not operation.enabled and operation.route in excluded and is_switched_on(tool):
        message = _("This route is also in `excluded`, so the tool does not run.")
        hint = _("Remove it from `excluded`, or give the tool `enabled: false`.")
        yield TOOL_OFF.at(tool.entries["path"], message, hint)


def _check_placeholders(tool: Node, operation: Operation) -> Iterator[Finding]:
    filled = {each.key for each in operation.arguments.values() if each.place == "path"}
    rest = PLACEHOLDER.sub(lambda match: "x" if match[1] in filled else match[0], operation.path)
    if re.search("[{}]", rest):
        message = _("The path has a placeholder that no argument fills.")
        hint = _("Close the braces, or give the argument `in: path`.")
        yield TOOL_INVALID.at(tool.entries["path"], message, hint)


def _check_required(tool: Node, operation: Operation) -> Iterator[Finding]:
    for item in tool.items_at("required"):
        if item.raw not in operation.arguments:
            message = _("The tool has no argument {name}.", name=item.raw)
            close = nearest(item.raw, operation.arguments)
            hint = did_you_mean(close) if close else _("Add it to `arguments`.")
            yield TOOL_INVALID.at(item, message, hint, unsafe_edits=set_text(item, close))


def _check_method(tool: Node, operation: Operation) -> Iterator[Finding]:
    """Any method is allowed, but a typo of a usual one is not meant as a new one."""
    method = operation.method
    close = None if method in _METHODS else nearest(method, _METHODS, 0.7)
    if close or method in ("CONNECT", "TRACE"):  # a tunnel, and an echo of the credentials
        node = tool.entries["method"]
        hint = did_you_mean(close) if close else _("Use an HTTP method in capitals, such as `GET`.")
        yield TOOL_INVALID.at(node, not_valid(node, "method"), hint, unsafe_edits=set_text(node, close))


def _check_sent(tool: Node, send: Node, operation: Operation) -> Iterator[Finding]:
    arguments = operation.arguments
    given = {name for name, each in arguments.items() if "default" in each.schema} | set(operation.required)
    mistakes = list(check_send(TOOL_INVALID, send, arguments, given))
    yield from mistakes
    for name, node in entries(tool, "arguments").items():
        if name in PLACEHOLDERS:
            message = _("In `send`, {name} stands for a secret or the caller.", name=f"{{{name}}}")
            yield TOOL_INVALID.at(node.key_span, message, _("Give the argument another name."))
        elif arguments[name].place in ("body", "whole-body") and not mistakes:
            message = _("{name} goes nowhere, because `send` is the whole body.", name=name)
            hint = _("Add {text} to `send`, or give the argument `in: query`.", text=f'"{{{name}}}"')
            yield TOOL_INVALID.at(node.key_span, message, hint)
    is_structured = isinstance(operation.send, dict | list)
    takes_it = r"json|form|\*/\*" if isinstance(operation.send, dict) else r"json|\*/\*"
    if is_structured and not re.search(takes_it, operation.media_type):
        message = _("This cannot be sent as {type}.", type=operation.media_type)
        yield TOOL_INVALID.at(send.key_span, message, _("Write `send` as one text, or change `body`."))


def _check_place(node: Node, operation: Operation, argument: Argument, auth: Auth) -> Iterator[Finding]:
    name = argument.name
    if argument.place == "path" and f"{{{argument.key}}}" not in operation.path:
        message = _("The path has no placeholder for {name}.", name=name)
        hint = _("Add the placeholder to `path`, or name it with `as`.")
    elif _is_reserved(argument, auth):
        message = _("{name} would set a header or parameter that is reserved or invalid.", name=name)
        hint = _("Remove it.")
    elif argument.takes_files and not argument.in_body:
        message = _("{name} is a file, so it can only go in the body.", name=name)
        hint = _("Use `in: body` or `in: whole-body`.")
    elif operation.send is not None:
        return
    elif argument.place == "whole-body" and sum(each.in_body for each in operation.arguments.values()) > 1:
        message = _("{name} is the whole body, but other arguments also go in the body.", name=name)
        hint = _("Set `in` on the other arguments, or use `in: body` for all of them.")
    elif argument.place == "body" and not re.search(r"json|form|\*/\*", operation.media_type):
        message = _("{name} is a field, but the body is not JSON or a form.", name=name)
        hint = _("Use `in: whole-body`.")
    else:
        return
    yield TOOL_INVALID.at(node.key_span, message, hint)


def _is_reserved(argument: Argument, auth: Auth) -> bool:
    key = argument.key
    if argument.place == "header" and (is_reserved_header(key) or not HEADER_NAME.fullmatch(key)):
        return True
    return any(
        credential.place == argument.place and header_form(credential.name) == header_form(key)
        for credential in auth.credentials
    )


def _check_schema(root: Node, schema: object, definitions: dict[str, Node]) -> Iterator[Finding]:
    for path, subschema in walk(schema):
        node = root
        for part in path:
            node = node.items[int(part)] if node.items else node.entries.get(part, node)
        for keyword, valid in invalid_keywords(subschema).items():
            if keyword == "required" and not path:
                hint = _("List the argument in the tool's own `required`.")
            else:
                hint = _("Use this format: {example}.", example=f"{keyword}: {valid}")
            message = _("{key} has an invalid value.", key=keyword)
            yield TOOL_INVALID.at(node.entries.get(keyword, node).key_span, message, hint)
        ref = subschema.get("$ref")
        if isinstance(ref, str) and definition_name(ref) not in definitions:
            message = _("{ref} is not defined in this file.", ref=ref)
            hint = _("Add it to the top-level `$defs`, and refer to it as `#/$defs/NAME`.")
            yield TOOL_INVALID.at(node.entries.get("$ref", node), message, hint)
