"""Read lzc-build.yml as the official builder does, including dev overrides and variables."""

import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple

from lzcres_cli.core.source import Patchwork, Source, Text
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.tree import Tree, join

BUILD_FILE = "lzc-build.yml"
DEV_BUILD_FILE = "lzc-build.dev.yml"
DEFAULT_MANIFEST = "lzc-manifest.yml"
PARAMETERS_FILE = "lzc-deploy-params.yml"
LOCAL_IP = "LocalIP"  # the official builder sets it to the computer's address on the Lazycat network
VARIABLE = re.compile(r"\$\{ *([A-Za-z_][A-Za-z0-9_]*) *(?::-[^}\n]{0,1000})?\}")
_MAX_EXPANSION = 1 << 20


class Build(NamedTuple):
    documents: list[Document]  # the base file, then the dev file
    profile: str
    top: Node  # the merged top-level keys of all documents

    @property
    def parsed(self) -> bool:
        """Whether every file was parsed, so that a key that is not found is really missing."""
        return all(d.root is not None and isinstance(d.root.value, dict | None) for d in self.documents)

    @property
    def script(self) -> str | None:
        return self.top.text_at("buildscript") or None

    @property
    def envs(self) -> dict[str, str]:
        pairs = (node.raw.partition("=") for node in self.top.items_at("envs"))
        return {key.strip(): value for key, sign, value in pairs if sign}

    def path(self, key: str) -> str | None:
        """The value of `key` as a path relative to the project folder."""
        text = self.top.text_at(key)
        return project_path(text) if text else None

    @property
    def manifest_path(self) -> str:
        return self.path("manifest") or DEFAULT_MANIFEST


def project_path(text: str) -> str:
    """Normalize a path from the build file. On Windows, the builder also accepts backslashes."""
    return join(text.replace("\\", "/"))


def read_build(tree: Tree, path: str, variables: Mapping[str, str] | None = None) -> Build:
    """Read a build file. Without `variables`, `${NAME}` is not expanded."""
    dev = posixpath.basename(path) == DEV_BUILD_FILE
    parent = join(posixpath.dirname(path), BUILD_FILE)
    paths = [parent] if dev and tree.exists(parent) else []
    paths += [path] if tree.exists(path) else []
    documents = [read_document(tree, each, lambda source: expand(source, variables or {})) for each in paths]
    entries = {key: node for document in documents for key, node in document.top.entries.items()}
    origin = documents[-1].top.origin if documents else Source(tree.label(path), "")
    return Build(documents, "dev" if dev else "release", Node(entries, origin, 0, 0))


def expand(source: Source, variables: Mapping[str, str]) -> Text:
    """Expand each `${NAME}`. `$NAME` and undefined variables are left for the shell."""
    changes, size = [], 0
    for match in VARIABLE.finditer(source.text):
        if match[1] in variables and (size := size + len(variables[match[1]])) <= _MAX_EXPANSION:
            changes.append((*match.span(), variables[match[1]]))
    return Patchwork.replacing(source, changes) if changes else source
