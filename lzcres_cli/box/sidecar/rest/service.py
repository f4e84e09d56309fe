"""What a call needs to know about a REST API. The parsed file is several times as large, and is not kept."""

from dataclasses import dataclass

from lzcres_cli.box.sidecar.authenticator import Authenticator
from lzcres_cli.project.server_file.operation import Operation, Route


@dataclass(frozen=True, slots=True)
class Service:
    url: str
    timeout: float
    charset: str  # of replies that declare none
    authenticator: Authenticator
    operations: list[Operation]  # also those that are disabled
    excluded: list[Route]
