"""Finds the examples of tool calls in a skill's text."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from lzcres_cli.core.source import Source, Span
from lzcres_cli.mcp.protocol.fronts import RUNNERS


class Argument(NamedTuple):
    name: Span
    texts: list[Span]  # its value, or the items of its list, where they are literal text
    has_value: bool = True


class Call(NamedTuple):
    tool: Span  # without a server's prefix
    arguments: list[Argument]
    explicit: bool  # its form shows that this is an MCP tool, and not a function or a word


_MAX_LENGTH = 4000  # of one example
_WORD = r"[A-Za-z_][\w.-]*+"
_STRING = r""""(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_TOKEN = re.compile(rf"{_STRING}|(?:#|//) .*|[()\[\]{{}},]|```")
_KEY = re.compile(rf"""(?a)\s*+(?:(?:#|//) .*+\s*+)*+["']?({_WORD})["']?\s*(?::|=(?!=))\s*""")
_TEXTS = re.compile(rf"(?:{_STRING})|\[(?:\s*(?:{_STRING})\s*,?)*+\s*\]")
_NAME_KEYS = ("name", "tool", "tool_name")
_NAMED = re.compile(
    rf"""(?a)\{{\s*["']?(?:{"|".join(_NAME_KEYS)})["']?\s*:\s*["'](?P<tool>{_WORD})["']\s*,"""
)
_ARGUMENT_KEYS = ("arguments", "args", "input", "params")
# Only a word before a bracket or a closing quote can start a call.
_NAME = re.compile(rf"""(?a)(?<![\w./$-]){_WORD}(?=[("'`]|[ \t]*+\{{)""")
_AFTER_NAME = re.compile(r"""(?:["'], *(?:arguments=)?|[ \t]*)(?=\{)""")
_COMMAND = re.compile(r"\blzcres call ((?:\\\r?\n|[^\n`|;#])*+)")
_SHELL_WORD = re.compile(rf"(?:{_STRING}|[^\s\\])++")
# Prose, as in "Call `add_task` with `title` and `priority: high`".
_WITH = re.compile(
    r"`\**(?: tool)?(?:,? (?:with|passing|and pass|and set)(?: the)?(?: arguments?| parameters?)?"
    r"| ?(?:工具)?时?[，,]? ?并?(?:传入参数|传入|参数为|参数是|参数|设置))[:：]?"
    r"(?:\s*```\w*\s*(?=\{)| ?(?:an? |its |the )?(?=`))"
)
_CODE_ARGUMENT = re.compile(
    r"(?a)`(?P<name>[A-Za-z_]\w*)(?: ?[:=] ?(?P<value>[^`\n]+))?`"
    r"(?:(?: (?:set to|=|of) | ?(?:设置?为|为|=) ?)`(?P<set_to>[^`\n]+)`)?"
)
_AND = re.compile(r"(?:,? and |, | ?[、，和] ?)(?:an? |its |the )?(?=`)")
_END_OF_ARGUMENTS = re.compile(
    r"(?m)[.,;:)。，；、）|]| *(?:\||\r?$)| (?:and|to|for|if|when|from|arguments?)\b| ?(?:和|参数)"
)


def example_calls(source: Source, tools: Collection[str]) -> Iterator[Call]:
    """Yield each example. A form that code or prose also has counts only with the name of one of `tools`."""
    text = source.text
    for match in _NAMED.finditer(text):
        yield _request(source, match.start(), _tool_name(source.span(*match.span("tool"))))
    for match in _COMMAND.finditer(text):
        yield from _command(source, *match.span(1), tools)
    for match in _NAME.finditer(text):
        name = _tool_name(source.span(*match.span()))
        after = match.end()
        is_function = text.startswith("(", after)
        if is_function and name.text in RUNNERS:
            yield _request(source, after, name)
        elif name.text not in tools:
            if is_function and "_" in name.text:
                yield Call(name, [], explicit=False)
        elif is_function:
            yield _function(source, name, after)
        elif gap := _AFTER_NAME.match(text, after):
            yield Call(name, _arguments(source, gap.end()), explicit=False)
        elif phrase := _WITH.match(text, after):
            yield Call(name, _prose(source, phrase.end(), tools), explicit=False)


def _tool_name(span: Span) -> Span:
    """Remove a server's prefix, as in `mcp__notes__add_note`."""
    return span.source.span(span.end - len(span.text.rpartition("__")[2]), span.end)


def _parts(source: Source, opening: int) -> list[Span]:
    """What is between the commas inside a bracket. It is empty if the bracket is not closed."""
    parts = []
    depth = 0
    start = opening + 1
    for token in _TOKEN.finditer(source.text, opening, opening + _MAX_LENGTH):
        if token[0] == "```":
            break
        if token[0] in ("(", "[", "{"):
            depth += 1
        elif token[0] in (")", "]", "}"):
            depth -= 1
        if depth == 0 or (depth == 1 and token[0] == ","):
            parts.append(source.span(start, token.start()))
            start = token.end()
        if depth == 0:
            return parts
    return []


def _members(source: Source, opening: int) -> list[tuple[Span, Span]]:
    """The keys and values inside a bracket, written as in JSON, JavaScript or Python."""
    members = []
    for part in _parts(source, opening):
        if key := _KEY.match(source.text, part.start, part.end):
            members.append((source.span(*key.span(1)), source.span(key.end(), part.end)))
    return members


def _arguments(source: Source, opening: int) -> list[Argument]:
    return [Argument(name, _quoted_texts(value)) for name, value in _members(source, opening)]


def _quoted_texts(value: Span) -> list[Span]:
    source = value.source
    if not _TEXTS.fullmatch(value.text.rstrip()):
        return []
    strings = re.compile(_STRING).finditer(source.text, value.start, value.end)
    return [source.span(each.start() + 1, each.end() - 1) for each in strings if "\\" not in each[0]]


def _texts(value: Span) -> list[Span]:
    """Like `_quoted_texts`, for a place where a word needs no quotes."""
    return [value] if re.fullmatch(r"[\w-]+", value.text) else _quoted_texts(value)


def _request(source: Source, opening: int, outer: Span) -> Call:
    """`{"name": "add_task", "arguments": {...}}`, or the same as the arguments of the tool `outer`."""
    members = {name.text: value for name, value in _members(source, opening)}
    names = [text for key in _NAME_KEYS if key in members for text in _quoted_texts(members[key])]
    key = next((key for key in _ARGUMENT_KEYS if key in members), None)
    if not (names and key and members[key].text.startswith("{")):
        return Call(outer, [], explicit=False)
    return Call(_tool_name(names[0]), _arguments(source, members[key].start), explicit=key == "arguments")


def _function(source: Source, name: Span, opening: int) -> Call:
    """`add_task(title="Milk")`, or `add_task({title: "Milk"})`."""
    brace = re.compile(r"\(\s*(?=\{)").match(source.text, opening)
    return Call(name, _arguments(source, brace.end() if brace else opening), explicit=False)


def _command(source: Source, start: int, end: int, tools: Collection[str]) -> Iterator[Call]:
    """`lzcres call [PACKAGE] add_task title=Milk`."""
    tool = None
    arguments: list[Argument] = []
    for word in _SHELL_WORD.finditer(source.text, start, end):
        key, sign, _value = word[0].partition("=")
        if not re.fullmatch(_WORD, key):
            continue
        if sign and tool:
            name = source.span(word.start(), word.start() + len(key))
            arguments.append(Argument(name, _texts(source.span(name.end + 1, word.end()))))
        elif not arguments and not (tool and tool.text in tools):
            tool = source.span(*word.span())
    if tool:
        yield Call(tool, arguments, explicit=bool(arguments) and tool.text.islower())


def _prose(source: Source, at: int, tools: Collection[str]) -> list[Argument]:
    text = source.text
    if brace := re.compile(r"`?(?=\{)").match(text, at):
        return _arguments(source, brace.end())
    arguments = []
    while (code := _CODE_ARGUMENT.match(text, at)) and code["name"] not in tools:
        value = "value" if code["value"] else "set_to"
        name = source.span(*code.span("name"))
        if code[value]:
            arguments.append(Argument(name, _texts(source.span(*code.span(value)))))
        elif _END_OF_ARGUMENTS.match(text, code.end()):
            arguments.append(Argument(name, [], has_value=False))
        separator = _AND.match(text, code.end())
        if separator is None:
            break
        at = separator.end()
    return arguments
