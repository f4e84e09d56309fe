"""Prepares a sidecar to run locally: finds its server file, and installs a stdio server's packages."""

import json
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

import anyio.to_thread

from lzcres_cli.author import npm_server
from lzcres_cli.author.dev.apps import App
from lzcres_cli.author.dev.environment import Folders, search_path
from lzcres_cli.author.dev.events import Emit, Notice
from lzcres_cli.author.dev.shell import toolchain_folders
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.processes import open_process
from lzcres_cli.core.safe import printable
from lzcres_cli.core.secrets import map_strings, redact
from lzcres_cli.mcp.protocol.names import short_hash
from lzcres_cli.mcp.proxy.listener import LOOPBACK
from lzcres_cli.project.server_file import SUFFIX
from lzcres_cli.project.server_file.http import HttpFile
from lzcres_cli.project.server_file.kinds import load
from lzcres_cli.project.server_file.stdio import Npx, StdioFile
from lzcres_cli.project.sidecar import Sidecar

_API = re.compile(r"(?i:https?)://(?:[^/@]*@)?(\[[^\]]*\]|[^/:?#]*)[^/?#]*(.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class LocalSidecar:
    declared: Sidecar
    file: Path
    api_host: str | None  # None for a stdio server
    api_path: str
    variables: dict[str, str]

    @property
    def service(self) -> str:
        return self.declared.service

    async def command(self, api_origin: str, folders: Folders, home: Path) -> list[str]:
        serve = [sys.executable, "-P", "-m", "lzcres_cli", "serve", "--listen", LOOPBACK]
        if self.api_host is not None:
            return [*serve, "--api", api_origin + self.api_path, str(self.file)]
        return [*serve, "--cwd", str(self.file.parent), str(await self._localized(folders, home))]

    async def _localized(self, folders: Folders, home: Path) -> Path:
        """The server file, or a copy whose `command` and `env` have this machine's paths."""
        file = StdioFile(load(self.file).document)
        written = {"command": file.command, "env": file.env}
        # `serve` passes on few variables, and a tool such as npx finds nothing in the service's home.
        local = map_strings(written | {"env": toolchain_folders() | file.env}, folders.localize)
        if file.npx:  # in the service's home, as on a box, because a server may keep its data beside its code
            program = await anyio.to_thread.run_sync(_install_npm, file.npx, home / ".lzcres-server")
            local["command"] = ["node", program, *list(local["command"])[file.npx.words :]]
        if local == written:
            return self.file
        folders.data.mkdir(parents=True, exist_ok=True)
        copy = folders.data / self.file.name
        copy.write_text(json.dumps(file.top.plain() | local, ensure_ascii=False), "utf-8")
        return copy


async def prepare(app: App, sidecar: Sidecar, content: Callable[[], Path], emit: Emit) -> LocalSidecar:
    name = sidecar.id + SUFFIX
    path = app.path.absolute() / sidecar.path if sidecar.path else content() / name
    if not path.is_file():
        message = _(
            "Cannot start the service {service}: its server file {name} is not in the content folder.",
            service=sidecar.service,
            name=name,
        )
        hint = _("Create one with `lzcres add mcp`.")
        raise CheckFailed(message, hint)
    file = load(path)
    if isinstance(file, HttpFile):
        # `--api` is always passed, so that the host in the file is never contacted.
        api = _API.fullmatch(file.url.strip())
        host, rest = (api[1].lower(), api[2]) if api else ("", "")
        return LocalSidecar(sidecar, path, host.removesuffix(f".{app.package}.lzcapp"), rest, {})
    assert isinstance(file, StdioFile)
    variables = {}
    program = "".join(file.command[:1])
    if file.requirements and (program.startswith("python") or not shutil.which(program, path=search_path())):
        variables["PATH"] = await _install(file, path.parent, emit) + os.pathsep + search_path()
    return LocalSidecar(sidecar, path, None, "", variables)


def _install_npm(package: Npx, folder: Path) -> str:
    """Return the path of its program. It is installed again only if the package has changed."""
    done = folder / ".installed"
    name, _space, program = done.read_text("utf-8").partition(" ") if done.exists() else ("", "", "")
    if name != str(package):
        try:
            program = npm_server.install(package, folder, "--prefer-offline")
        except npm_server.Unavailable as error:
            message = _("Cannot install {packages!s}: {reason!s}", packages=package, reason=error.message)
            raise UsageError(message) from None
        done.write_text(f"{package} {program}", "utf-8")
    return str(folder / program)


async def _install(file: StdioFile, cwd: Path, emit: Emit) -> str:
    """Install the `with` packages in a venv that later runs reuse, and return its folder of commands."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    venv = Path(cache, "lzcres", "servers", short_hash(sys.version, *file.requirements)).absolute()
    scripts = sysconfig.get_path("scripts", "venv", {"base": str(venv)})
    done = venv / "installed"
    if done.exists():
        return scripts
    packages = listed(map(redact, file.requirements))
    emit(Notice(_("Installing {packages!s} in {folder!s}", packages=packages, folder=venv)))
    pip = [os.path.join(scripts, "python"), "-I", "-m", "pip", "--disable-pip-version-check", "--no-input"]
    for command in (
        [sys.executable, "-I", "-m", "venv", "--clear", str(venv)],
        [*pip, "install", "--quiet", "--", *file.requirements],
    ):
        async with open_process(command, cwd=cwd, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT) as process:
            assert process.stdout
            output = b"".join([chunk async for chunk in process.stdout])
            code = await process.wait()
        if code:
            last_line = output.decode(errors="replace").strip().rpartition("\n")[2]
            reason = printable(redact(last_line))
            message = _("Cannot install {packages!s}: {reason!s}", packages=packages, reason=reason)
            raise CheckFailed(message, _("Check `with` in the server file, or put the server on PATH."))
    done.touch()
    return scripts
