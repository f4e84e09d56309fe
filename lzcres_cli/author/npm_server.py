"""Installs an MCP server from npm, for `vendor` to pack and for `dev` to run."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from lzcres_cli.core.errors import CheckFailed, LzcresError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.processes import running
from lzcres_cli.core.safe import printable
from lzcres_cli.core.secrets import redact
from lzcres_cli.project.server_file.stdio import Npx

_NO_NETWORK = re.compile(r"code (?:ENOTFOUND|EAI_AGAIN|ECONN\w+|ETIMEDOUT|ENET\w+|EHOST\w+|ENOTCACHED|E50\d)")


class Unavailable(LzcresError):
    """npm or its registry cannot be reached, which says nothing about the package."""


def install(package: Npx, folder: Path, *options: str) -> str:
    """Install the package in `folder`, and return the path of its program below that."""
    npm = shutil.which("npm")
    if npm is None:
        raise Unavailable(_("npm is not installed"))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "package.json").write_bytes(b'{"private": true}\n')
    command = [
        npm,
        "install",
        "--prefix",
        str(folder),
        "--omit=dev",
        "--no-bin-links",
        "--no-audit",
        "--no-fund",
    ]
    # An install script would build for this machine, and it is a stranger's code.
    command += ["--ignore-scripts", "--fetch-retries=0", "--loglevel=error", *options, "--", str(package)]
    with running(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        errors = process.communicate()[1].decode(errors="replace")
    if process.returncode == 0:
        return _program(package, folder)
    lines = (re.sub(r"^npm (?:error|ERR!) ?|(?<=//)[^/\s]*@", "", line) for line in errors.splitlines())
    reason = printable(redact(" ".join(filter(None, lines))[:300]))
    if _NO_NETWORK.search(errors):
        raise Unavailable(reason)
    message = _("Cannot install {packages!s}: {reason!s}", packages=package, reason=reason)
    raise CheckFailed(message, _("Check the package's name and version in `command`."))


def needing_scripts(folder: Path) -> list[str]:
    """The installed packages whose install script was skipped."""
    lock = folder / "node_modules/.package-lock.json"
    packages = json.loads(lock.read_bytes())["packages"] if lock.is_file() else {}
    return [
        path.rpartition("node_modules/")[2] for path, each in packages.items() if each.get("hasInstallScript")
    ]


def _program(package: Npx, folder: Path) -> str:
    """As npx chooses: the only program, or the one that is named after the package."""
    own = f"node_modules/{package.name}"
    name = package.name.rpartition("/")[2]
    written = json.loads((folder / own / "package.json").read_bytes()).get("bin") or {}
    programs = {name: written} if isinstance(written, str) else written
    if len(set(programs.values())) == 1:
        name = next(iter(programs))
    if name not in programs:
        message = _("The npm package {name} has no program that `npx` would run.", name=package.name)
        raise CheckFailed(message, _("Check the package's name and version in `command`."))
    return f"{own}/{programs[name].removeprefix('./')}"
