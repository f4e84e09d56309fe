"""The report of `lzcres vendor`."""

from pathlib import Path

from lzcres_cli.cli.output import echo, print_error
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import printable
from lzcres_cli.project.sidecar import VENDOR_FOLDER

_LARGE = 50 << 20  # GitHub warns about a file past this size, and rejects one of twice that


def show_packed(record: JsonObject, content: Path) -> None:
    for name, packed in record["packages"].items():
        if "failure" in packed:
            _warn_not_packed(name, packed["failure"])
            continue
        runtimes = packed["runtimes"]
        target = runtimes[0] if len(runtimes) == 1 else _("{count:d} kinds of Python", count=len(runtimes))
        echo(
            _(
                "Packed the wheels for {name}: {count:d} ({target!s})",
                name=name,
                count=packed["wheels"],
                target=target,
            )
        )
    for packed in record["npm"].values():
        if "failure" in packed:
            _warn_not_packed(packed["package"], packed["failure"])
            continue
        echo(_("Packed the npm package {name}", name=packed["package"]))
        if packed["scripts"]:
            message = _("The install scripts of {names!s} were not run.", names=listed(packed["scripts"]))
            print_error(message, _("If the server needs them, `lzcres dev` fails as a box would."), "warning")
    if record["tracked"]:
        _show_tracked(content / VENDOR_FOLDER)


def _warn_not_packed(name: str, reason: str) -> None:
    message = _("Cannot download the packages for {name}: {reason!s}", name=name, reason=printable(reason))
    hint = _(
        "The first start on the box will download them, which needs internet access. "
        "To avoid that, build again while online, or point pip or npm to a mirror."
    )
    print_error(message, hint, "warning")


def _show_tracked(folder: Path) -> None:
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    echo(_("Commit {path:.200} ({size:.1f} MB).", path=folder.as_posix(), size=size / 1e6))
    if size > _LARGE:
        message = _("That is more than 50 MB. GitHub rejects a file of more than 100 MB.")
        print_error(message, _("Pack it in the buildscript instead, or use a smaller server."), "warning")
