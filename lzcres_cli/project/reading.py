"""Read a file in a tree as text or YAML. Problems are returned, not raised."""

from collections.abc import Callable

from lzcres_cli.core.decode import decode
from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.core.source import Source, Text
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.project.tree import Tree

MAX_FILE_BYTES = 1 << 20


def read_source(tree: Tree, path: str) -> tuple[Source | None, list[ReadProblem]]:
    label = tree.label(path)
    try:
        data = tree.read(path, MAX_FILE_BYTES)
    except OSError as error:
        return None, [_unreadable(tree, path, error)]
    if len(data) > MAX_FILE_BYTES:
        message = _("The file is larger than 1 MiB, the maximum size that lzcres reads.")
        hint = _("Move some of the content to other files.")
        return None, [ReadProblem("too-large", tree.place(path), message, hint)]
    source, problem = decode(label, data)
    return source, [problem] if problem else []


def _unreadable(tree: Tree, path: str, error: OSError) -> ReadProblem:
    entry = tree.entry(path)
    hint = _("Replace it with a readable regular file.")
    if entry is None and tree.exists(path):
        message = _("The symlink is broken or forms a loop.")
    elif entry and entry.kind != "file":
        message = _("This is a folder, a pipe or a device, not a regular file.")
    else:
        message = _("Cannot read the file: {reason!s}.", reason=os_reason(error))
    return ReadProblem("unreadable", tree.place(path), message, hint)


def read_document(tree: Tree, path: str, prepare: Callable[[Source], Text] | None = None) -> Document:
    source, problems = read_source(tree, path)
    if source is None:
        return Document(tree.label(path), None, None, problems)
    root, yaml_problems = read_yaml(prepare(source) if prepare else source)
    return Document(tree.label(path), source, root, problems + yaml_problems)
