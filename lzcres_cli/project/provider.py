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
        text = self.node.string if self.node and not self.document.errors else None
        return text if text is not None and endpoint_problem(text) is None else None


def read_provider(tree: Tree, folder: str, file: str = PROVIDER_FILE) -> ProviderFile:
    return ProviderFile(folder.rpartition("/")[2], read_document(tree, join(folder, file)))
