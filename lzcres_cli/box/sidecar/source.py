"""What the sources of a sidecar share. There is one for each kind of server file, and `run.py` lists them."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from lzcres_cli.box.sidecar.secrets import Secrets
from lzcres_cli.core.errors import LzcresError, UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.server.source import ToolSource
from lzcres_cli.mcp.server.toolset import Budget
from lzcres_cli.project.server_file.auth import Auth
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.http import HttpFile, api_url_hint, is_api_url
from lzcres_cli.project.server_file.login import Login

BUDGET = Budget(max_tools=40, max_bytes=32_000)


@dataclass(frozen=True, slots=True)
class Setup:
    """What `serve` is given, apart from the file."""

    folder: Path  # where a program starts
    api: str | None  # replaces the file's address
    secrets: Secrets
    log: Callable[[str], None]
    host: str = ""  # the Host header that the app's own route would send, if it is not the backend's


class Backend(NamedTuple):
    """How to reach an app's HTTP server. The parsed file is several times as large, and is not kept."""

    url: str
    timeout: float
    verify_tls: bool
    auth: Auth
    login: Login | None

    @classmethod
    def of(cls, file: HttpFile, setup: Setup) -> Self:
        if setup.api is not None and not is_api_url(setup.api):
            raise UsageError(_("The value of `--api` is not a valid base URL."), api_url_hint())
        return cls(setup.api or file.url, file.timeout, file.verify_tls, file.auth, file.login)

    @property
    def origin(self) -> str:
        return "/".join(self.url.split("/")[:3])

    @property
    def path(self) -> str:
        return self.url.removeprefix(self.origin)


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

    @abstractmethod
    async def check(self, user: str) -> None:
        """Raise LzcresError if the app cannot be used. This runs no tool."""

    async def health(self, user: str) -> Sequence[LzcresError]:
        try:
            await self.check(user)
        except LzcresError as error:
            return [*self.missing_secrets, error]
        return self.missing_secrets
