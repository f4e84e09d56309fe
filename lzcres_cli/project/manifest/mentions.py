"""Find the packed files that a manifest or a start script uses, and how it uses them."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.manifest import APP_SERVICE, UNKNOWN
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.services import CONTENT_MOUNT, Service, command_words

# Run directly; run by a shell; run by another interpreter; read; or used only if it exists.
Use = Literal["program", "shell", "script", "file", "optional"]
_MAX_PATH = 4096
_MAX_WORDS = 20_000
_NOT_LITERAL = frozenset("$*?[{` \t\r\n\0,:<>" + UNKNOWN)
_WORD = re.compile(r"""\n|&&|\|\||[;|&()]|(?:[^\s;|&()"']|"[^"\n]*+"|'[^'\n]*+')++""")
_SHELL = re.compile(r"(?:a|ba|da|z)?sh|source|\.")
_INTERPRETER = re.compile(r"python[0-9.]*|node|bun|ruby|perl|php|java")
_BEFORE_PROGRAM = re.compile(r"exec|nohup|env|tini|dumb-init|then|else|do|--|\w+=.*", re.DOTALL)
_CONFIGURATION = (".yml", ".yaml", ".json", ".toml", ".conf", ".ini")
_TESTED = re.compile(r"""(?:\[|test) (?:! )?-[a-z] "?([^\s"]+)""")
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? ?["'\\]?([A-Za-z_]\w*)""")
_OWN_FOLDER = re.compile(r"""\$\(dirname "?\$\{?0\}?"?\)""")


class Mention(NamedTuple):
    node: Node  # where the manifest names the file, or the script that leads to it
    path: str  # relative to the content folder
    use: Use
    service: Service

    @property
    def is_run(self) -> bool:
        return self.use in ("program", "shell", "script")


class Script(NamedTuple):
    """A packed shell script that the manifest runs."""

    mention: Mention
    text: str

    @property
    def last_line(self) -> str:
        """The line that runs the server. Earlier lines may start other programs, such as a proxy."""
        lines = list(script_lines(self.text))
        return lines[-1] if lines else ""


def mentions(manifest: Manifest, services: dict[str, Service]) -> Iterator[Mention]:
    for service in services.values():
        words = list(_command_words(service))
        if service.name == APP_SERVICE:
            words += _application_words(manifest, service.node)
        for node, word, use in words:
            if (path := content_path(word, service)) is not None:
                yield Mention(node, path, use, service)
        for node in service.node.items_at("binds"):
            if (path := _below(node.raw.partition(":")[0], CONTENT_MOUNT)) is not None:
                yield Mention(node, path, "file", service)


def _command_words(service: Service) -> Iterator[tuple[Node, str, Use]]:
    before: list[str] = []  # the entrypoint, whose arguments the command continues
    for node in service.command_nodes:
        words = command_words(node)
        seen = set(before)
        for word, use in uses(before + words):
            if word not in seen:
                yield node, word, use
        before = words
    if script := service.node.get("setup_script"):
        for word, use in script_uses(script.raw):
            yield script, word, use


def _application_words(manifest: Manifest, application: Node) -> Iterator[tuple[Node, str, Use]]:
    folder = application.text_at("workdir") or ""
    for route in manifest.routing.routes:
        node = route.node.get("backend_launch_command") or route.node
        for word, use in script_uses(route.command, folder):
            yield node, word, use
        if route.scheme == "file":
            yield route.backend, route.path, "file"
    files = [application.get("workdir")]
    for inject in application.items_at("injects"):
        files += [script.get("src") for script in inject.items_at("do")]
    if pages := application.get("handlers", "error_page_templates"):
        files += pages.entries.values()
    for node in filter(None, files):
        yield node, node.raw.removeprefix("file://"), "file"


def script_uses(text: str, folder: str = "", own_folder: str = "") -> Iterator[tuple[str, Use]]:
    """Yield the words of a shell script with their uses. It starts in `folder` and is in `own_folder`."""
    text = _OWN_FOLDER.sub(lambda _match: own_folder or "$", "\n".join(script_lines(text)))
    tested = {posixpath.basename(name) for name in _TESTED.findall(text)}
    outer_folders: list[str] = []
    commands = _commands(text)
    for command, following in zip_longest(commands, commands[1:], fillvalue=_Command([], "")):
        if command.words[:1] == ["cd"]:
            target = command.words[-1] if len(command.words) > 1 else "$HOME"
            folder = posixpath.join(folder, target)[:_MAX_PATH]
        may_fail = command.separator == "||" and following.words[:1] != ["exit"]
        for name, use in uses(command.words):
            is_relative = use in ("shell", "script") or (use == "program" and "/" in name)
            is_optional = may_fail or posixpath.basename(name) in tested
            path = posixpath.join(folder, name) if is_relative else name
            yield path, "optional" if is_optional else use
        if command.separator == "(":
            outer_folders.append(folder)
        elif command.separator == ")" and outer_folders:  # `cd` in a subshell ends with it
            folder = outer_folders.pop()


class _Command(NamedTuple):
    words: list[str]  # without their quotes
    separator: str  # what ends it


def _commands(text: str) -> list[_Command]:
    commands = []
    words: list[str] = []
    for word in _WORD.findall(text)[:_MAX_WORDS]:
        if word[0] in "\n;|&()":
            commands.append(_Command(words, word))
            words = []
        else:
            words.append(re.sub("[\"']", "", word))
    commands.append(_Command(words, ""))
    return commands


def script_lines(text: str) -> Iterator[str]:
    """Yield the lines of a shell script that have commands: no comments and no here-documents."""
    delimiter = None
    joined = re.sub(r"\\\r?\n", " ", text)
    for line in map(str.strip, joined.split("\n")):
        if line == delimiter:
            delimiter = None
        elif not delimiter and line and not line.startswith("#"):
            if here_document := _HERE_DOCUMENT.search(line):
                delimiter = here_document[1]
            yield line


def uses(words: list[str]) -> Iterator[tuple[str, Use]]:
    """Yield the words of one command with their uses."""
    use: Use = "program"
    program = ""
    for previous, word in pairwise(["", *words]):
        name = posixpath.basename(word)
        if use == "program":
            if _BEFORE_PROGRAM.fullmatch(word if "=" in word else name):
                continue
            # The image's own entrypoint may take a configuration file as its argument.
            yield word.rpartition("=")[2], "file" if name.endswith(_CONFIGURATION) else use
            program = name
            use = _use_of_argument(name)
        elif use == "shell" and re.fullmatch("-[a-z]*c", previous):
            yield from script_uses(word)
            use = "file"
        elif use == "shell" and (word.startswith("-") or re.fullmatch("-[a-z]*o", previous)):
            continue
        elif use == "script" and word.startswith("-"):
            use = "script" if word in ("-u", "-jar") else "file"
        else:
            # Node adds a missing extension, and Bun also takes the name of a script in package.json.
            resolved = use == "script" and program in ("node", "bun") and "." not in name
            yield word.rpartition("=")[2], "optional" if resolved else use
            use = "file"


def _use_of_argument(program: str) -> Use:
    if _SHELL.fullmatch(program):
        return "shell"
    return "script" if _INTERPRETER.fullmatch(program) else "file"


def content_path(word: str, service: Service) -> str | None:
    """The packed file that a path in a service's container refers to, if it does."""
    folder = posixpath.normpath(word) if len(word) < _MAX_PATH else ""
    while folder.startswith("/") and folder.strip("/"):
        source = service.binds.get(folder)
        if source and (rest := _below(word, folder)) is not None:
            return _below(f"{source}/{rest}", CONTENT_MOUNT)
        folder = posixpath.dirname(folder)
    return _below(word, CONTENT_MOUNT)


def _below(path: str, folder: str) -> str | None:
    """`path` relative to `folder`, or None if it is outside, or has a variable or a wildcard."""
    if not path.startswith("/") or not _NOT_LITERAL.isdisjoint(path):
        return None
    path = posixpath.normpath(path) + "/"
    folder = folder.rstrip("/") + "/"
    return path[len(folder) :].rstrip("/") if path.startswith(folder) else None
