"""The types and errors that the tar and zip readers share."""

from collections.abc import Callable
from typing import IO, Literal, NamedTuple

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.project.tree import Entry

ArchiveProblem = Literal["format", "damaged", "limit"]


class Member(NamedTuple):
    name: str  # exactly as stored in the archive
    entry: Entry
    open: Callable[[], IO[bytes]]


class ArchiveError(CheckFailed):
    """The file cannot be read as a package. `message` includes the file name; `reason` does not."""

    def __init__(self, cause: ArchiveProblem, reason: str, hint: str) -> None:
        super().__init__(reason, hint)
        self.cause = cause
        self.reason = reason


def damaged(reason: str) -> ArchiveError:
    return ArchiveError("damaged", reason, _("Download, copy or build the package again."))


def over_limit(reason: str) -> ArchiveError:
    hint = _("Normal packages do not reach this limit. Do not install it unless you trust its source.")
    return ArchiveError("limit", reason, hint)
