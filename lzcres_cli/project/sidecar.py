"""A sidecar: a service that runs `lzcres serve` from the files that `lzcres vendor` packed."""

from collections.abc import Iterator
from typing import NamedTuple

from lzcres_cli.project.manifest.services import CONTENT_MOUNT
from lzcres_cli.project.project import Project
from lzcres_cli.project.server_file import SERVERS_FOLDER, SUFFIX
from lzcres_cli.project.tree import join

ACTION_FILE = ".github/lazycat-action.yml"
HEALTH_EXEMPTION = "disable_auto_health_checking"
VENDOR_FOLDER = "lzcres-vendor"  # inside the content folder
START_SCRIPT = f"{CONTENT_MOUNT}/{VENDOR_FOLDER}/start.py"


class Sidecar(NamedTuple):
    service: str
    id: str
    path: str | None  # of its server file in the project; None if that is missing or inside an LPK


def sidecar_command(server_id: str) -> str:
    return f"python3 {START_SCRIPT} {CONTENT_MOUNT}/{server_id}{SUFFIX}"


def server_file_path(project: Project, server_id: str) -> str | None:
    """Find the server file that the author edits."""
    folders = (SERVERS_FOLDER, project.build.path("contentdir"))
    paths = (join(folder, server_id + SUFFIX) for folder in folders if folder is not None)
    return next(filter(project.tree.exists, paths), None)


def sidecars(project: Project) -> Iterator[Sidecar]:
    for name, service in project.services.items():
        words = service.command
        if START_SCRIPT not in words[:-1]:
            continue
        file = words[words.index(START_SCRIPT) + 1]
        if file.endswith(SUFFIX):
            server_id = file.removeprefix(f"{CONTENT_MOUNT}/").removesuffix(SUFFIX)
            yield Sidecar(name, server_id, server_file_path(project, server_id))


def is_released_by_action(project: Project) -> bool:
    """Whether ca-x/lazycat-github-action builds the releases. Its runner has no lzcres."""
    return project.tree.is_file(ACTION_FILE)
