"""Keeps files for a while, so that a result can have a link in place of their bytes."""

import base64
import secrets
import tempfile
import time
from typing import IO, NamedTuple
from urllib.parse import quote

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.mcp.protocol.files import File

LIFETIME = 600  # seconds
_MAX_KEPT = 50


class _Kept(NamedTuple):
    user: str
    file: IO[bytes]  # it has no name, so nothing is left behind
    media_type: str
    expires: float


class Links:
    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}  # by URI, oldest first

    def add(self, user: str, file: File, media_type: str) -> JsonObject:
        """A `resource_link` that only this user can read."""
        self.expire(room=1)
        try:
            kept = tempfile.TemporaryFile()  # noqa: SIM115 - `expire` closes it
            kept.write(file.data)
            kept.flush()
        except OSError as error:
            raise CheckFailed(_("Cannot keep the reply: {reason!s}.", reason=os_reason(error))) from None
        uri = f"lzcres://file/{secrets.token_hex(12)}/{quote(file.name, safe='')}"
        self._kept[uri] = _Kept(user, kept, media_type, time.monotonic() + LIFETIME)
        about = _("Fetch it within 10 minutes with `resources/read`, or save it with `lzcres call -o FILE`.")
        return {
            "type": "resource_link",
            "uri": uri,
            "name": file.name,
            "mimeType": media_type,
            "size": len(file.data),
            "description": about,
        }

    def read(self, user: str, uri: str) -> JsonObject | None:
        """The result of `resources/read`. Another user's link is as unknown as one that has expired."""
        self.expire()
        kept = self._kept.get(uri)
        if kept is None or kept.user != user:
            return None
        kept.file.seek(0)
        blob = base64.b64encode(kept.file.read()).decode()
        return {"contents": [{"uri": uri, "mimeType": kept.media_type, "blob": blob}]}

    def expire(self, room: int = 0) -> None:
        for uri, kept in list(self._kept.items()):
            if kept.expires <= time.monotonic() or len(self._kept) + room > _MAX_KEPT:
                self._kept.pop(uri).file.close()

    def close(self) -> None:
        self.expire(room=_MAX_KEPT)
