"""Help pages and usage errors. typer's own are English only, and it wraps Chinese at twice the width."""

import re
import shutil
from collections.abc import Iterator
from enum import Enum
from typing import Any

from typer.core import TyperCommand, TyperGroup

from lzcres_cli.cli.output import echo, paint
from lzcres_cli.cli.table import align
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import N_, _, sentences
from lzcres_cli.core.safe import width

_WIDE = "\u2e80-\u9fff\uff00-\uffef"
_WORD = rf"\s*(?:[^\s{_WIDE}]+|[{_WIDE}])[，。；：、！？）]*"  # slow to compile, so only on use
# The first help page, which must fit 24 lines of 80 columns.
JOBS = {
    N_("Create"): {
        "init": N_("Create a project"),
        "add": N_("Add a skill, an MCP provider or an import"),
    },
    N_("Check"): {
        "validate": N_("Check projects, skills and built packages"),
        "test": N_("Run scenarios, and find breaking changes"),
        "explain": N_("Explain a rule"),
    },
    N_("Packaging"): {
        "build": N_("Build an LPK"),
        "inspect": N_("Show what is in an LPK"),
        "vendor": N_("Pack lzcres and Python wheels into an app"),
    },
    N_("Connect"): {
        "dev": N_("Run apps locally, without a box"),
        "probe": N_("Connect to a provider as agents do"),
        "call": N_("Run one tool"),
    },
    N_("On a box"): {
        "serve": N_("Serve a REST API or a stdio server over MCP"),
        "discover": N_("List the imported skills and providers"),
        "export": N_("Install them into an agent"),
        "bridge": N_("Serve imported providers over stdio"),
        "relay": N_("Run an unmodified agent for one user"),
    },
}
_USAGE_ERRORS = {
    r"No such option:? (?P<name>\S+) \(Possible options: (?P<close>.*)\)": N_(
        "Unknown option {name}. Did you mean {close}?"
    ),
    r"No such option:? (?P<name>\S+)": N_("Unknown option {name}."),
    r"No such command (?P<name>.*)\. Did you mean (?P<close>.*)\?": N_(
        "Unknown command {name}. Did you mean {close}?"
    ),
    r"No such command (?P<name>.*)\.": N_("Unknown command {name}."),
    r"Missing command\.": N_("Missing command."),
    r"Missing argument '(?P<name>[^']*)'\.[\s\S]*": N_("Missing argument {name}."),
    r"Option (?P<name>\S+) requires .*": N_("Option {name} requires a value."),
    r"Option (?P<name>\S+) does not take a value\.": N_("Option {name} does not take a value."),
    r"Got unexpected extra argument\S* \((?P<words>.*)\)": N_("Too many arguments: {words}"),
    r"Invalid value for (?P<name>.*?)(?<!env var): (?P<value>.*) is not one of (?P<choices>.*)\.": N_(
        "{name} must be one of {choices}, not {value}."
    ),
    r"Invalid value for (?P<name>.*?)(?<!env var): (?P<value>.*) is not a valid (?:int|float).*": N_(
        "{name} must be a number, not {value}."
    ),
    r"Invalid value for (?P<name>.*?)(?<!env var): (?P<value>.*) is not in the range (?P<range>.*)\.": N_(
        "{name} must be in the range {range}, not {value}."
    ),
}


def examples(*lines: str) -> str:
    """An epilog of command lines, which are never wrapped."""
    return "\n".join(lines)


def columns() -> int:
    return max(30, min(shutil.get_terminal_size((100, 24)).columns, 100) - 1)


def wrap(text: str, indent: str = "") -> str:
    """Fill by display width. Chinese may break between any two characters, but not before punctuation."""
    lines, room = [""], columns() - len(indent)
    for word in re.findall(_WORD, " ".join(text.split())):
        if lines[-1] and width(lines[-1] + word) > room:
            lines.append("")
        lines[-1] += word if lines[-1] else word.lstrip()
    return "\n".join(indent + line for line in lines)


def usage_error(message: str, command_path: str) -> UsageError:
    for pattern, template in _USAGE_ERRORS.items():
        if match := re.fullmatch(pattern, message):
            message = _(template).format(**match.groupdict())
            break
    return UsageError(message, _("Run `{command!s} --help` for usage.", command=command_path))


def _table(title: str, rows: list[tuple[str, str]]) -> Iterator[str]:
    if not rows:
        return
    yield from ("", paint(title, "bold"))
    margin = min(max(len(name) for name, _text in rows), 24) + 4 if columns() >= 60 else 6
    for name, text in rows:
        filled = wrap(text, " " * margin)
        fits = len(name) + 4 <= margin
        yield "  " + paint(name, "note") + (filled[len(name) + 2 :] if fits else "\n" + filled)


def _value_name(parameter: Any) -> str:
    choices = getattr(parameter.type, "choices", None)
    return str(parameter.metavar or ("|".join(choices) if choices else parameter.name.upper()))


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
        yield from ("", paint(_("Examples:"), "bold"), *(f"  {line}" for line in command.epilog.split("\n")))


def _overview(group: Any, context: Any) -> Iterator[str]:
    yield from (wrap(group.help), "", f"{paint(_('Usage:'), 'bold')} lzcres [OPTIONS] COMMAND", "")
    rows = []
    for job, summaries in JOBS.items():
        for index, name in enumerate(name for name in summaries if name in group.commands):
            rows.append((paint("" if index else _(job), "bold"), paint(name, "note"), _(summaries[name])))
    yield from (*align(rows, ""), "")
    options = ", ".join(_row(p)[0].split(", ")[-1] for p in group.get_params(context) if p.name != "help")
    yield wrap(f"{_('Options:')} {options}")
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
