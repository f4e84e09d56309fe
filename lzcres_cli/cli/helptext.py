"""Help pages and usage errors. typer's own are English only, and it wraps Chinese at twice the width."""

import re
import shutil
import textwrap
from collections.abc import Iterator
from enum import Enum
from typing import Any

from typer.core import TyperCommand, TyperGroup

from lzcres_cli.cli.commands import installed_commands
from lzcres_cli.cli.output import echo, paint
from lzcres_cli.cli.table import align
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import N_, _, sentences
from lzcres_cli.core.safe import width

_WIDE = "\u2e80-\u9fff\uff00-\uffef"
_WORD = rf"\s*(?:[^\s{_WIDE}]+|[{_WIDE}])[，。；：、！？）]*"  # slow to compile, so only on use
_USAGE_ERRORS = {
    r"No such option:? (?P<name>\S+) \(Possible options: (?P<close>.*)\)": N_(
        "Unknown option {name!s}. Did you mean {close!s}?"
    ),
    r"No such option:? (?P<name>\S+)": N_("Unknown option {name!s}."),
    r"No such command (?P<name>.*)\. Did you mean (?P<close>.*)\?": N_(
        "Unknown command {name!s}. Did you mean {close!s}?"
    ),
    r"No such command (?P<name>.*)\.": N_("Unknown command {name!s}."),
    r"Missing command\.": N_("Missing command."),
    r"Missing argument '(?P<name>[^']*)'\.[\s\S]*": N_("Missing argument {name!s}."),
    r"Option (?P<name>\S+) requires .*": N_("Option {name!s} requires a value."),
    r"Option (?P<name>\S+) does not take a value\.": N_("Option {name!s} does not take a value."),
    r"Got unexpected extra argument\S* \((?P<words>.*)\)": N_("Too many arguments: {words!s}"),
    r"Invalid value for (?P<name>.*?)(?<!env var): (?P<value>.*) is not one of (?P<choices>.*)\.": N_(
        "{name!s} must be one of {choices!s}, not {value!s}."
    ),
    r"Invalid value for (?P<name>.*?)(?<!env var): (?P<value>.*) is not a valid (?:int|float).*": N_(
        "{name!s} must be a number, not {value!s}."
    ),
    r"Invalid value for (?P<name>.*?)(?<!env var): (?P<value>.*) is not in the range (?P<range>.*)\.": N_(
        "{name!s} must be in the range {range!s}, not {value!s}."
    ),
}


def examples(*lines: str) -> str:
    """An epilog of command lines, which are never wrapped."""
    return "\n".join(lines)


def columns() -> int:
    return max(30, min(shutil.get_terminal_size((100, 24)).columns, 100) - 1)


def wrap(text: str, indent: str = "") -> str:
    """Fill by display width. Chinese may break between any two characters, but not before punctuation."""
    lines = [""]
    room = columns() - len(indent)
    for word in re.findall(_WORD, " ".join(text.split())):
        if lines[-1] and width(lines[-1] + word) > room:
            lines.append("")
        lines[-1] += word if lines[-1] else word.lstrip()
    return "\n".join(indent + line for line in lines)


def usage_error(message: str, command_path: str) -> UsageError:
    for pattern, template in _USAGE_ERRORS.items():
        if match := re.fullmatch(pattern, message):
            message = _(template, **match.groupdict())
            break
    return UsageError(message, _("Run `{command!s} --help` for usage.", command=command_path))


def _table(title: str, rows: list[tuple[str, str]]) -> Iterator[str]:
    if not rows:
        return
    yield ""
    yield paint(title, "bold")
    margin = min(max(len(name) for name, _text in rows), 24) + 4 if columns() >= 60 else 6
    for name, text in rows:
        filled = wrap(text, " " * margin)
        label = "  " + paint(name, "note")
        if len(name) + 4 <= margin:
            yield label + filled[len(name) + 2 :]
        else:
            yield label
            yield filled


def _value_name(parameter: Any) -> str:
    choices = getattr(parameter.type, "choices", None)
    if parameter.metavar:
        return str(parameter.metavar)
    return "|".join(choices) if choices else str(parameter.name.upper())


def _row(parameter: Any) -> tuple[str, str]:
    text = _("Show this help.") if parameter.name == "help" else parameter.help or ""
    if parameter.param_type_name == "argument":
        choices = getattr(parameter.type, "choices", None)
        return _value_name(parameter), f"{text} ({', '.join(choices)})" if choices else text
    default = parameter.default.value if isinstance(parameter.default, Enum) else parameter.default
    if default and not parameter.is_flag and parameter.show_default and not callable(default):
        shown = f"{default:g}" if isinstance(default, float) else default
        text = sentences(text, _("Default: {value!s}.", value=shown))
    names = ", ".join(sorted(parameter.opts, key=len))
    return names if parameter.is_flag else f"{names} {_value_name(parameter)}", text


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=\.)\s|(?<=。)", text)[0]


def _page(command: Any, context: Any) -> Iterator[str]:
    parameters = [p for p in command.get_params(context) if not p.hidden]
    arguments = [_row(p) for p in parameters if p.param_type_name == "argument"]
    commands = [
        (name, _first_sentence(sub.help or "")) for name, sub in getattr(command, "commands", {}).items()
    ]
    words = [
        context.command_path,
        "[OPTIONS]",
        *(name for name, _text in arguments),
        "COMMAND" if commands else "",
    ]
    yield from (wrap(paragraph) + "\n" for paragraph in (command.help or "").split("\n\n"))
    yield f"{paint(_('Usage:'), 'bold')} {' '.join(words).strip()}"
    yield from _table(_("Commands:"), commands)
    yield from _table(_("Arguments:"), arguments)
    yield from _table(_("Options:"), [_row(p) for p in parameters if p.param_type_name == "option"])
    if command.epilog:
        yield ""
        yield paint(_("Examples:"), "bold")
        yield textwrap.indent(command.epilog, "  ")


def _overview(group: Any, context: Any) -> Iterator[str]:
    yield wrap(group.help) + "\n"
    yield f"{paint(_('Usage:'), 'bold')} lzcres [OPTIONS] COMMAND\n"
    rows = []
    last_job = None
    for name, entry in installed_commands().items():
        heading = "" if entry.job == last_job else _(entry.job)
        rows.append((paint(heading, "bold"), paint(name, "note"), _(entry.summary)))
        last_job = entry.job
    yield from align(rows, "")
    yield ""
    options = [_row(parameter)[0] for parameter in group.get_params(context) if parameter.name != "help"]
    yield wrap(f"{_('Options:')} {', '.join(options)}")
    yield wrap(_("Run `{command!s} --help` for usage.", command="lzcres COMMAND"))


class Command(TyperCommand):
    """Pass as `cls` to `app.command`."""

    def get_help(self, ctx: Any) -> str:
        return "\n".join(_page(self, ctx))


class Group(TyperGroup):
    """Pass as `cls` to `typer.Typer`."""

    def get_help(self, ctx: Any) -> str:
        return "\n".join(_page(self, ctx) if ctx.parent else _overview(self, ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args and not ctx.resilient_parsing:
            echo(self.get_help(ctx))
            ctx.exit(2)
        return super().parse_args(ctx, args)
