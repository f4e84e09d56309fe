"""The one user whom a relay serves."""

import json
from pathlib import Path

from lzcres_cli.core.atomic import make_folders, write_atomic
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.mcp.protocol.messages import at

OWNER_FILE = "lzcres-relay.json"
OWNER_VARIABLE = "LAZYCAT_APP_DEPLOY_UID"
_MAX_BYTES = 1 << 16


class Owner:
    """The instance's user if the box names one. Otherwise the first user to arrive, stored in `folder`."""

    def __init__(self, deployed: str, folder: Path) -> None:
        self.path = folder / OWNER_FILE
        self.user = deployed.strip() or self._read()

    def admits(self, user: str) -> bool:
        """Raises OSError if the first user cannot be stored, because a restart would then admit another."""
        if self.user is None:
            make_folders(self.path.parent)
            write_atomic(self.path, json.dumps({"version": 1, "user": user}).encode() + b"\n")
            self.user = user
        return user == self.user

    def _read(self) -> str | None:
        hint = _("Delete the file. The next user to open the app then becomes its only user.")
        try:
            with self.path.open("rb") as file:
                stored = json.loads(file.read(_MAX_BYTES))
        except FileNotFoundError:
            return None
        except OSError as error:
            message = _("Cannot read {path:.200}: {reason!s}.", path=self.path, reason=os_reason(error))
            raise UsageError(message) from None
        except (ValueError, RecursionError):
            stored = None
        user = at(stored, "user")
        if at(stored, "version") != 1 or not isinstance(user, str) or not user:
            message = _(
                "{path:.200} does not name the relay's user: it is damaged, or from a newer lzcres.",
                path=self.path,
            )
            raise UsageError(message, hint)
        return user
