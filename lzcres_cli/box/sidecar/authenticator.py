"""Gives each request to an app its credentials."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from lzcres_cli.box.sidecar.secrets import Secrets
from lzcres_cli.project.server_file.auth import Auth

T = TypeVar("T")


class Authenticator:
    """Fills in `auth`. A credential whose secret is not set is left out."""

    def __init__(self, auth: Auth, secrets: Secrets) -> None:
        self._credentials = [each for each in auth.credentials if secrets.can_fill(each.value)]
        self._secrets = secrets

    async def send(self, user: str, attempt: Callable[[Auth], Awaitable[T]]) -> T:
        """Run `attempt`, which builds and sends a request, with the credentials for this user."""
        filled = [each._replace(value=self._secrets.fill(each.value, user)) for each in self._credentials]
        return await attempt(Auth(tuple(filled)))
