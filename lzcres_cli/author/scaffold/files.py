"""Writes the files of a new project: all of them or none."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from lzcres_cli.core.assets import asset_folder
from lzcres_cli.core.atomic import make_folders, write_atomic
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.safe import argument_text
from lzcres_cli.core.templates import render
from lzcres_cli.formats.yaml.scalars import yaml_string
from lzcres_cli.mcp.protocol.names import short_hash
from lzcres_cli.project.address import is_package_id, lzcx_host
from lzcres_cli.project.buildfile import DEFAULT_MANIFEST
from lzcres_cli.project.tree import display_path

DEFAULT_PACKAGE = "cloud.lazycat.app.demo"
DEFAULT_NAME = "Demo App"
# The templates of the todo app, and how to start each.
TODO_SERVERS = {"server": "python app/server.py", "node": "node dist/server.cjs"}


def check_package_id(package: str) -> None:
    if not is_package_id(package):
        message = _("{package} is not a valid package id.", package=package)
        hint = _(
            "Use lowercase dot-separated parts that start with a letter, such as `cloud.lazycat.app.my-app`."
        )
        raise UsageError(message, hint)


def host_template(template: str, host: str) -> str:
    """The name of the template that runs an existing agent, such as `agent-opencode`."""
    if template != "agent":
        raise UsageError(_("`--host` only applies with `--template agent`."), _("Add `--template agent`."))
    hosts = sorted(path.name.removeprefix("agent-") for path in asset_folder("templates").glob("agent-*"))
    if host.lower() not in hosts:
        hint = _(
            "There are templates for: {hosts!s}. For another agent, start from one of them and change "
            "the `lzcres relay` command. To write your own agent, leave out `--host`.",
            hosts=listed(hosts),
        )
        message = _("There is no template for the agent {host}.", host=host)
        raise UsageError(message, hint)
    return f"agent-{host.lower()}"


def default_identity(template: str, folder: Path) -> tuple[str, str]:
    """The package id and the name. The specification's demo and the guides use the fixed ones."""
    name = " ".join(argument_text(Path(os.path.abspath(folder)).name).split())
    if template in ("demo", "server") or not name:
        return DEFAULT_PACKAGE, DEFAULT_NAME
    label = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40].rstrip("-")
    if not name.isascii() or not label:  # names that differ only in their Chinese must not share an id
        label = f"{label or 'app'}-{short_hash(name)}"
    return f"cloud.lazycat.app.{label if label[0].isalpha() else f'app-{label}'}", name


def project_files(template: str, package: str, name: str) -> dict[str, str]:
    check_package_id(package)
    fields = {
        "package": package,
        "package_yaml": yaml_string(package),
        "name_yaml": yaml_string(name),
        "host": lzcx_host(package),
        "subdomain_yaml": yaml_string(package.rpartition(".")[2]),
        "run": TODO_SERVERS.get(template, ""),
    }
    shared = render("todo", fields) if template in TODO_SERVERS else {}
    return shared | render(template, fields)


def conflicts(folder: Path, names: Mapping[str, object]) -> list[Path]:
    """The existing paths that prevent creating these files or their parent folders."""
    found = {folder / name for name in names if os.path.lexists(folder / name)}
    parents = {parent for name in names for parent in (folder / name).parents}
    return sorted(found | {path for path in parents if os.path.lexists(path) and not path.is_dir()})


def check_unused(folder: Path, files: Mapping[str, str]) -> None:
    """Reject a folder that has one of these files, or a project."""
    _check_conflicts(folder, files)
    # A new package.yml would silently override the id and version in a legacy project's manifest.
    if os.path.lexists(manifest := folder / DEFAULT_MANIFEST):
        message = _(
            "The folder already contains a project: found {path}. No files were written.",
            path=display_path(manifest),
        )
        raise _folder_in_use(message)


def _check_conflicts(folder: Path, files: Mapping[str, str]) -> None:
    if existing := conflicts(folder, files):
        message = _(
            "These paths already exist: {files!s}. No files were written.",
            files=listed(map(display_path, existing)),
        )
        raise _folder_in_use(message)


def _folder_in_use(message: str) -> UsageError:
    return UsageError(message, _("Choose another folder, or use `lzcres add` to extend an existing project."))


def write_new(folder: Path, files: Mapping[str, str]) -> None:
    """Write all files or none, without overwriting any."""
    with creating(folder, files):
        pass


@contextmanager
def creating(folder: Path, files: Mapping[str, str]) -> Iterator[None]:
    """Like `write_new`, but removes the files again if the block raises."""
    _check_conflicts(folder, files)
    created: list[Path] = []
    try:
        for name, text in files.items():
            created += make_folders((folder / name).parent)
            write_atomic(folder / name, text.encode(), 0o777 if text.startswith("#!") else 0o666)
            created.append(folder / name)
        yield
    except BaseException:
        for path in reversed(created):
            with suppress(OSError):
                if path.is_dir():
                    path.rmdir()
                else:
                    path.unlink()
        raise
