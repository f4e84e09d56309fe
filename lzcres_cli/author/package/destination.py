"""Chooses the output path, and keeps build output out of the package."""

import os
import re
from pathlib import Path

from lzcres_cli.author.package.items import quoted_path
from lzcres_cli.core.atomic import TEMPORARY_NAME
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.package.archive import check_layout
from lzcres_cli.project.buildfile import BUILD_FILE, Build
from lzcres_cli.project.lpk.archive import open_lpk
from lzcres_cli.project.lpk.member import ArchiveError
from lzcres_cli.project.project import PACKED_MANIFEST, PackedProject

_INVALID_IN_FILE_NAME = re.compile(r'[\0-\x1f/\\:*?"<>|]')


def output_path(root: Path, build: Build, metadata: Node, output: str | None) -> Path:
    """Return the path of the package. `output` is relative to the current folder, not to `root`."""
    if output and not _is_folder(output):
        path = Path(output)
    elif not output and (exact := build.path("lpkPath")):
        path = root / exact
    else:
        name = f"{metadata.text_at('package')}-v{metadata.text_at('version')}.lpk"
        if _INVALID_IN_FILE_NAME.search(name):
            message = _("The package id and version give an invalid file name: {name}.", name=name)
            raise CheckFailed(message, _("Change the id or the version, or set the file name with `-o`."))
        folder = Path(output) if output else root / (build.path("pkgout") or "")
        path = folder / name
    if "\0" in str(path):
        raise CheckFailed(
            _("The output path contains a NUL character."), _("Remove it from `pkgout` or `lpkPath`.")
        )
    _require_replaceable(path)
    return path


def check_output(output: str | None) -> None:
    """Check `-o` early, so that a mistake is reported before a long buildscript runs."""
    if output == "-":
        raise UsageError(_("Cannot write a package to standard output."), _("Pass a file name to `-o`."))
    if output and not _is_folder(output):
        _require_replaceable(Path(output))


def _is_folder(output: str) -> bool:
    return output.endswith(("/", os.sep)) or os.path.isdir(output)


def _require_replaceable(path: Path) -> None:
    """Allow overwriting only a package, so that a mistake such as `-o package.yml` loses nothing."""
    if blocker := next((p for p in path.parents if p.exists() and not p.is_dir()), None):
        message = _("Cannot write the package: {file!s} is not a folder.", file=quoted_path(blocker))
        raise UsageError(message, _("Choose a different output path with `-o`."))
    if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or _is_package(path))):
        message = _("Cannot overwrite {file!s}: it is not a package.", file=quoted_path(path))
        raise UsageError(message, _("Choose a different output path with `-o`, or remove the file first."))


def _is_package(path: Path) -> bool:
    """Whether a file is an LPK. A backup of a project also has `package.yml`, so that is not enough."""
    try:
        with open_lpk(path) as tree:
            if check_layout(tree) or any(map(tree.exists, (BUILD_FILE, "lzc-manifest.yml"))):
                return False
            if Path(os.path.realpath(path)).suffix.lower() == ".lpk":
                return True
            has_content = tree.exists(PACKED_MANIFEST) or tree.exists("exports")
            return has_content and bool(PackedProject(tree).package)
    except ArchiveError:
        return False


class OutputFilter:
    """Recognizes the output of this build and of earlier builds, which must not be packed."""

    def __init__(self, path: Path, pkgout: Path) -> None:
        self._path = _resolved(path)
        self._folders = {_resolved(path.parent), _resolved(pkgout)}
        self._endings = (".lpk", ".tmp", os.path.basename(os.path.realpath(path)))
        self.skipped: list[str] = []  # other packages; reported in case the user meant to include them

    def __call__(self, path: str) -> bool:
        """Return whether to skip `path`. Its parent folder must already be resolved."""
        if not path.endswith(self._endings):
            return False
        folder, name = os.path.split(os.path.normcase(path))
        if os.path.normcase(path) == self._path or TEMPORARY_NAME.fullmatch(name):
            return True
        is_other_package = name.endswith(".lpk") and folder in self._folders and not os.path.isdir(path)
        if is_other_package:
            self.skipped.append(path)
        return is_other_package


def _resolved(path: Path) -> str:
    return os.path.normcase(os.path.realpath(str(path).replace("\0", "")))
