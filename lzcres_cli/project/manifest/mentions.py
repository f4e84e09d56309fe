"""Find the packed files that a manifest or a start script uses, and how it uses them."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.manifest.gotemplate import UNKNOWN
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.routing import APP_SERVICE
from lzcres_cli.project.manifest.services import CONTENT_MOUNT, Service, command_words

# Run directly; run by a shell; run by another interpreter; read; or used only if it exists.
Use = Literal["program", "shell", "script", "file", "optional"]
_MAX_PATH = 4096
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


class Script(NamedTuple):
    """A packed shell script that the manifest runs."""

    mention: Mention
    text: str


def mentions(manifest: Manifest, services: dict[str, Service]) -> Iterator[Mention]:
    for service in services.values():
        for node, word, use in _words(manifest, service):
            if (path := content_path(word, service)) is not None:
                yield Mention(node, path, use, service)
        for node in service.node.items_at("binds"):
            if (path := _below(node.raw.partition(":")[0], CONTENT_MOUNT)) is not None:
                yield Mention(node, path, "file", service)


def _words(manifest: Manifest, service: Service) -> Iterator[tuple[Node, str, Use]]:
    top, folder = service.node, service.node.text_at("workdir") or ""
    before: list[str] = []
    for node in filter(None, (top.get("entrypoint"), top.get("command"))):
        words, seen = command_words(node), set(before)
        yield from ((node, word, use) for word, use in uses(before + words) if word not in seen)
        before = words
    if script := top.get("setup_script"):
        yield from ((script, word, use) for word, use in script_uses(script.raw))
    if service.name != APP_SERVICE:
        return
    for route in manifest.routing.routes:
        node = route.node.get("backend_launch_command") or route.node
        yield from ((node, word, use) for word, use in script_uses(route.command, folder))
        if route.scheme == "file":
            yield route.backend, route.path, "file"
    pages = top.get("handlers", "error_page_templates")
    scripts = (script.get("src") for inject in top.items_at("injects") for script in inject.items_at("do"))
    for node in filter(None, (top.get("workdir"), *scripts, *(pages.entries.values() if pages else ()))):
        yield node, node.raw.removeprefix("file://"), "file"


def script_uses(text: str, folder: str = "", own_folder: str = "") -> Iterator[tuple[str, Use]]:
    """Yield the words of a shell script with their uses. It starts in `folder` and is in `own_folder`."""
    text = _OWN_FOLDER.sub(lambda _match: own_folder or "$", "\n".join(script_lines(text)))
    optional = {posixpath.basename(name) for name in _TESTED.findall(text)}
    words = [*_WORD.findall(text)[:20_000], "\n", "\n"]
    command: list[str] = []
    outer_folders: list[str] = []
    for word, following in pairwise(words):
        if word[0] not in "\n;|&()":
            command.append(re.sub("[\"']", "", word))
            continue
        if command[:1] == ["cd"]:
            folder = posixpath.join(folder, command[-1] if command[1:] else "$HOME")[:_MAX_PATH]
        may_fail = word == "||" and following != "exit"
        for name, use in uses(command):
            relative = use in ("shell", "script") or (use == "program" and "/" in name)
            yield (
                posixpath.join(folder, name) if relative else name,
                "optional" if may_fail or posixpath.basename(name) in optional else use,
            )
        command = []
        if word == "(":
            outer_folders.append(folder)
        elif word == ")" and outer_folders:  # `cd` in a subshell ends with it
            folder = outer_folders.pop()


def script_lines(text: str) -> Iterator[str]:
    """Yield the lines of a shell script that have commands: no comments and no here-documents."""
    delimiter = None
    for line in map(str.strip, re.sub(r"\\\r?\n", " ", text).split("\n")):
        if delimiter:
            delimiter = None if line == delimiter else delimiter
        elif line and not line.startswith("#"):
            delimiter = match[1] if (match := _HERE_DOCUMENT.search(line)) else None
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
            use = "shell" if _SHELL.fullmatch(name) else "script" if _INTERPRETER.fullmatch(name) else "file"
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


def content_path(word: str, service: Service) -> str | None:
    """The packed file that a path in a service's container refers to, if it does."""
    folder = posixpath.normpath(word) if len(word) < _MAX_PATH else ""
    while folder.startswith("/") and folder.strip("/"):
        if (source := service.binds.get(folder)) and (rest := _below(word, folder)) is not None:
            return _below(f"{source}/{rest}", CONTENT_MOUNT)
        folder = posixpath.dirname(folder)
    return _below(word, CONTENT_MOUNT)


def _below(path: str, folder: str) -> str | None:
    """`path` relative to `folder`, or None if it is outside, or has a variable or a wildcard."""
    if not path.startswith("/") or not _NOT_LITERAL.isdisjoint(path):
        return None
    path, folder = posixpath.normpath(path) + "/", folder.rstrip("/") + "/"
    return path[len(folder) :].rstrip("/") if path.startswith(folder) else None
