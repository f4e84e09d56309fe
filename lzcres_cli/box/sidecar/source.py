"""What the sources of a sidecar share. There is one for each kind of server file, and `run.py` lists them."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

from lzcres_cli.box.sidecar.secrets import Secrets
from lzcres_cli.mcp.server.source import ToolSource
from lzcres_cli.project.server_file.file import ServerFile


@dataclass(frozen=True, slots=True)
class Setup:
    """What `serve` is given, apart from the file."""

    folder: Path  # where a program starts
    api: str | None  # replaces the file's address
    secrets: Secrets
    log: Callable[[str], None]


class SidecarSource(ToolSource):
    """A subclass raises UsageError if it cannot work with the setup."""

    reports_health = True

    def __init__(self, file: ServerFile, setup: Setup) -> None:
        super().__init__()
        self.name = file.name or self.name
        self.setup = setup
        self.missing_secrets = setup.secrets.missing(file)

    @abstractmethod
    def running(self) -> AbstractAsyncContextManager[None]:
        """Hold the source's processes and connections while the block runs."""
