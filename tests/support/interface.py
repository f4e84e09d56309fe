"""Describes the public interface as lines of text, so that two releases can be compared.

`python -m support.interface > released/interface.txt`, run in tests/, records a new release.
"""

import dataclasses
import inspect
import json
import tempfile
from pathlib import Path

import lzcres_cli
from lzcres_cli.cli.commands import COMMANDS
from lzcres_cli.cli.main import load_command, root_command
from lzcres_cli.lint.rules.catalog import all_rules
from support.project import PACKAGE, run, write
from support.servers import TICKET, free_port, guarded, sdk_app, serve


def command_line(command=None, path="lzcres"):
    if command is None:
        command = root_command()
        command.commands = {name: load_command(name) for name in COMMANDS}
    yield f"command {path}"
    for parameter in command.params:
        if parameter.param_type_name == "option":
            value = "" if parameter.is_flag else " VALUE..." if parameter.multiple else " VALUE"
            yield from (f"flag {path} {name}{value}" for name in parameter.opts + parameter.secondary_opts)
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from command_line(subcommand, f"{path} {name}")


def rule_names():
    return (f"rule {name}" for name in all_rules())


def _signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty and p.kind < p.VAR_KEYWORD]
    yield f"python {name} requires ({', '.join(required)})"
    for index, parameter in enumerate(parameters):
        position = "by keyword" if parameter.kind is parameter.KEYWORD_ONLY else f"at {index}"
        yield f"python {name} takes {parameter.name} {position}"


def python_names():
    for name in lzcres_cli.__all__:
        value = getattr(lzcres_cli, name)
        yield f"python {name}"
        if not inspect.isclass(value):
            yield from _signature(name, value)
            continue
        if dataclasses.is_dataclass(value):
            yield from _signature(name, value)
        for member, attribute in vars(value).items():
            if not member.startswith("_"):
                yield f"python {name}.{member}"
                if inspect.isfunction(attribute):
                    yield from _signature(f"{name}.{member}", attribute)


def _fields(value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, f"{path}.{key}")
    elif isinstance(value, list):
        yield f"{path} list"
        for inner in value:
            yield from _fields(inner, f"{path}[]")
    elif path.endswith((".cause", ".stage", ".rule", ".severity", ".ok")):
        yield f"{path} = {json.dumps(value)}"
    else:
        yield f"{path} {'number' if type(value) in (int, float) else type(value).__name__}"


def _outcome(label, *arguments, **options):
    done = run(*arguments, **options)
    yield f"exit {label}: {done.returncode}"
    if done.stdout.startswith(("{", "[")):
        yield from (f"json {label}: {field}" for field in _fields(json.loads(done.stdout)))


def outcomes(folder):
    """Exit codes and JSON fields, from real runs."""
    good, bad, root = folder / "good", folder / "bad", folder / "root"
    for project in (good, bad):
        yield from _outcome("init", "init", project)
    write(bad, {"resources/mcp-providers/default/mcp.yml": "endpoint: mcp\n"})
    skill = "---\nname: todo\ndescription: Keep a list of tasks.\n---\nCall `add_todo`.\n"
    write(root / "skills" / PACKAGE, {"todo/SKILL.md": skill, "broken/SKILL.md": "---\n["})
    write(root / "mcp-providers" / PACKAGE, {"default/mcp.yml": "endpoint: /mcp\n"})
    as_json, lpk = ("--format", "json"), folder / "good.lpk"
    yield from _outcome("init over a project", "init", good)
    yield from _outcome("add skill", "add", "skill", "notes", cwd=bad)
    yield from _outcome("unknown flag", "validate", "--no-such-flag")
    yield from _outcome("unknown rule", "explain", "no-such-rule")
    yield from _outcome("validate nothing", "validate", folder / "missing")
    yield from _outcome("validate", "validate", good, "--strict", *as_json)
    yield from _outcome("validate an error", "validate", bad, *as_json)
    yield from _outcome("validate as SARIF", "validate", bad, "--format", "sarif")
    yield from _outcome("build an error", "build", bad)
    yield from _outcome("build", "build", good, "-o", lpk)
    yield from _outcome("inspect", "inspect", lpk, *as_json)
    with serve(guarded(sdk_app())) as server:
        route = ("--gateway", server.address)
        target = (PACKAGE, *route, "--ticket", TICKET, *as_json)
        closed = ("--gateway", f"127.0.0.1:{free_port()}")
        yield from _outcome("probe", "probe", *target)
        yield from _outcome("probe a dry run", "probe", *target, "--dry-run")
        yield from _outcome("probe without a ticket", "probe", PACKAGE, *route, *as_json)
        yield from _outcome("probe a closed port", "probe", PACKAGE, *closed, *as_json)
        yield from _outcome("call", "call", *target, "add", "a=1", "b=2")
        yield from _outcome("call a failing tool", "call", *target, "fail")
        yield from _outcome("call an unknown tool", "call", *target, "subtract")
        yield from _outcome("discover", "discover", "--root", root, *as_json)
        tools = ("--format", "openai-tools", "--ticket", TICKET)
        yield from _outcome("discover tools", "discover", "--root", root, *route, *tools)
        yield from _outcome("export json", "export", "json", "--root", root, *route)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        lines = {*command_line(), *rule_names(), *python_names(), *outcomes(Path(temporary))}
    print("\n".join(sorted(lines)))
