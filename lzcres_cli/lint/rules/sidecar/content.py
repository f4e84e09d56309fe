"""Finds the server files in a project's content folder, or in a package's content archive."""

from typing import TYPE_CHECKING

from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.project.project import Project
from lzcres_cli.project.server_file import SERVERS_FOLDER
from lzcres_cli.project.server_file.folder import documents_in

if TYPE_CHECKING:
    from lzcres_cli.project.server_file.file import ServerFile


def find_server_files(project: Project) -> list["ServerFile"]:
    documents = _documents(project)
    if not documents:
        return []
    from lzcres_cli.project.server_file.kinds import server_file  # slow to import

    return [server_file(document) for document in documents.values()]


def _documents(project: Project) -> dict[str, Document]:
    if project.packed:
        from lzcres_cli.project.server_file.packed import packed_documents  # only a package needs archives

        return packed_documents(project)
    content = project.build.path("contentdir")
    in_content = {} if content is None else documents_in(project.tree, content)
    # If both folders have a file, the one in the content is a copy.
    return in_content | documents_in(project.tree, SERVERS_FOLDER)
