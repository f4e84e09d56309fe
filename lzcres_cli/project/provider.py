"""An MCP provider: a folder with an mcp.yml."""

from typing import NamedTuple

from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.project.address import endpoint_problem
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.runtime import PROVIDER_FILE
from lzcres_cli.project.tree import Tree, join


class ProviderFile(NamedTuple):
    id: str
    document: Document

    @property
    def node(self) -> Node | None:
        return self.document.top.get("endpoint")

    @property
    def endpoint(self) -> str | None:
        """The endpoint, or None if the file has errors or the endpoint is not a valid path."""
        if self.node is None or self.node.string is None or self.document.errors:
            return None
        return None if endpoint_problem(self.node.string) else self.node.string


def read_provider(tree: Tree, folder: str, file: str = PROVIDER_FILE) -> ProviderFile:
    return ProviderFile(folder.rpartition("/")[2], read_document(tree, join(folder, file)))
