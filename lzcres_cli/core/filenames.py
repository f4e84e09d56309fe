"""File names that Windows cannot store. The rules are those of `ntpath.isreserved` in Python 3.13."""

import re

from lzcres_cli.core.i18n import _

_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[1-9¹²³]) *(?:\.|\Z)", re.IGNORECASE)
_FORBIDDEN = re.compile(r'[\0-\x1f<>:"\\|?*]')


def windows_problem(name: str) -> str | None:
    """Return a sentence that says why Windows cannot create a file or folder of this name, or None."""
    if match := _DEVICE.match(name):
        return _("{name} is a reserved device name on Windows.", name=match[1])
    if match := _FORBIDDEN.search(name):
        return _("Windows does not allow {character} in a file name.", character=match[0])
    if name.endswith((" ", ".")) and name not in (".", ".."):
        return _("Windows does not allow a file name to end with a space or a dot.")
    return None
