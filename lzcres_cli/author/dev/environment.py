"""The environment of the processes that `dev` starts."""

import os
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lzcres_cli.author.dev.shell import needed_variables, own_home, toolchain_folders
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, language
from lzcres_cli.core.processes import OWN_SCRIPTS
from lzcres_cli.mcp.proxy.listener import LOOPBACK
from lzcres_cli.project.manifest.services import CONTENT_MOUNT, Service
from lzcres_cli.project.server_file import HOST_VARIABLE

_BOX_PATH = re.compile(
    r"(?<![\w.~-])/lzcapp(?:(?P<content>/pkg/content)|(?P<resources>/run/resources)|/(?P<data>\w+))?"
    r"(?![\w.-])"
)
_HOME_VARIABLE = re.compile(r"HOME|XDG_\w+_HOME|(?:CLAUDE|CODEX|HERMES|OPENCLAW|OPENCODE)_\w*(?:HOME|DIR)")


@dataclass(frozen=True, slots=True)
class Folders:
    """The local folders that take the place of an instance's `/lzcapp`."""

    data: Path
    resources: Path
    content: Callable[[], Path]  # called only if needed, because an LPK must be unpacked for it

    def localize(self, text: str) -> str:
        """Replace each `/lzcapp` path in a text, and create the folder that a box would provide."""

        def local(match: re.Match[str]) -> str:
            if match["content"]:
                return self.content().as_posix()
            if match["resources"]:
                return self.resources.as_posix()
            folder = self.data / (match["data"] or "")
            folder.mkdir(parents=True, exist_ok=True)
            return folder.as_posix()

        return _BOX_PATH.sub(local, text)


def search_path() -> str:
    """The shell's PATH, with `lzcres` at the end."""
    return os.pathsep.join((os.environ.get("PATH") or os.defpath, OWN_SCRIPTS))


def command_environment(variables: Mapping[str, str]) -> dict[str, str]:
    """The environment of the command after `--`, which acts for the user and so has the shell's."""
    return {**os.environ, "PATH": search_path(), "LZCRES_LANG": language(), **variables}


def server_environment(home: Path) -> dict[str, str]:
    """What a server gets in place of its image: a home of its own, and what it needs to run here."""
    own = {"PATH": search_path(), "LZCRES_LANG": language()}
    return needed_variables() | toolchain_folders() | own_home(home) | own


def service_environment(
    service: Service, box: Mapping[str, str], folders: Folders, private: Path
) -> dict[str, str]:
    """A service's `environment`, adapted to this machine. `private` stands in for the container's disk."""
    found = {}
    for name, value in service.environment.items():
        # A local backend is not set up for the app's domain, as the one on a box is.
        if name not in box and name not in ("PORT", HOST_VARIABLE):
            value = re.sub(r"\$\{(LAZYCAT_\w+)\}", lambda match: box.get(match[1], match[0]), value)
            found[name] = _local_value(name, value, service, folders, private)
    # A server trusts the identity headers, so it must not be reachable from the network.
    if "LISTEN_ADDRESS" in found:
        found["LISTEN_ADDRESS"] = LOOPBACK
    return found


def _local_value(name: str, value: str, service: Service, folders: Folders, private: Path) -> str:
    if name == "PATH":  # the rest of it is in the image
        packed = [folders.localize(part) for part in value.split(":") if part.startswith("/lzcapp/")]
        return os.pathsep.join([*packed, search_path()])
    value = _outside_container(service, value, folders)
    if _is_in_a_home(name, value, service):  # here, that path may be the user's own home
        return (private / posixpath.normpath(value).lstrip("/")).as_posix()
    return folders.localize(value)


def _is_in_a_home(name: str, value: str, service: Service) -> bool:
    if not value.startswith("/") or _BOX_PATH.match(value):
        return False
    home = service.environment.get("HOME", "").rstrip("/") or "/root"
    return bool(_HOME_VARIABLE.fullmatch(name)) or f"{value}/".startswith((f"{home}/", "/root/", "/home/"))


def parse_overrides(texts: Sequence[str]) -> dict[str, str]:
    """Parse `--env`. A name alone stands for the shell's value, which keeps it off the command line."""
    found = {}
    for text in texts:
        name, sign, value = text.partition("=")
        if not re.fullmatch(r"[^\W\d][\w.-]*", name) or not (sign or name in os.environ):
            # The text is not shown, because it may be a secret.
            raise UsageError(_("`--env` must be NAME=VALUE, or the name of a variable that your shell sets."))
        if name == "PORT":
            hint = _("For a server with a fixed port, also pass `--backend`.")
            raise UsageError(_("`--env` cannot set PORT, because `dev` chooses it for each server."), hint)
        found[name] = value if sign else os.environ[name]
    return found


def _outside_container(service: Service, value: str, folders: Folders) -> str:
    """Follow a path through the service's `binds`, back to the `/lzcapp` folder that is mounted there."""
    for target, source in sorted(service.binds.items(), reverse=True):
        if target and source.startswith("/lzcapp/") and f"{value}/".startswith(f"{target}/"):
            if not source.startswith(CONTENT_MOUNT) and ".." not in source:
                Path(folders.localize(source)).mkdir(parents=True, exist_ok=True)
            return source.rstrip("/") + value.removeprefix(target)
    return value
