"""Read lzc-build.yml as the official builder does, including dev overrides and variables."""

import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple

from lzcres_cli.core.source import Patchwork, Source, Text
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.project.reading import read_document, read_source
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
        return all(
            document.root is not None and isinstance(document.root.value, dict | None)
            for document in self.documents
        )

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
    is_dev = posixpath.basename(path) == DEV_BUILD_FILE
    layers = [join(posixpath.dirname(path), BUILD_FILE), path] if is_dev else [path]
    paths = [each for each in layers if tree.exists(each)]
    documents = [read_document(tree, each, lambda source: expand(source, variables or {})) for each in paths]
    entries = {key: node for document in documents for key, node in document.top.entries.items()}
    origin = documents[-1].top.origin if documents else Source(tree.label(path), "")
    return Build(documents, "dev" if is_dev else "release", Node(entries, origin, 0, 0))


def expand(source: Source, variables: Mapping[str, str]) -> Text:
    """Expand each `${NAME}`. `$NAME` and undefined variables are left for the shell."""
    changes = []
    size = 0
    for match in VARIABLE.finditer(source.text):
        value = variables.get(match[1])
        if value is None:
            continue
        size += len(value)
        if size > _MAX_EXPANSION:
            break
        changes.append((match.start(), match.end(), value))
    return Patchwork.replacing(source, changes) if changes else source


def script_text(tree: Tree, script: str) -> str:
    """The text of a buildscript and of the project's scripts that it mentions. Nothing is run."""
    named = {project_path(word) for word in re.findall(r"[\w./-]+", script)[:200]}
    if "make" in named:
        named.add("Makefile")
    if named & {"npm", "pnpm", "yarn"}:
        named.add("package.json")
    texts = [script]
    for path in sorted(named):
        if not path.startswith("/") and tree.is_file(path):
            source, _problems = read_source(tree, path)
            if source:
                texts.append(source.text)
    return "\n".join(texts)
