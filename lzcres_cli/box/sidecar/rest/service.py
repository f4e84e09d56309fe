"""What a call needs to know about a REST API. The parsed file is several times as large, and is not kept."""

from typing import NamedTuple

from lzcres_cli.box.sidecar.source import Backend
from lzcres_cli.project.server_file.operation import Operation, Route


class Service(NamedTuple):
    backend: Backend
    charset: str  # of replies that declare none
    secrets: list[str]  # those that a user enters
    operations: list[Operation]  # also those that are disabled
    excluded: list[Route]
