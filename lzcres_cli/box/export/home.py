"""Resolves the locations in a host file to paths."""

import os
from dataclasses import dataclass
from pathlib import Path

from lzcres_cli.project.hosts.base import Location


@dataclass(frozen=True, slots=True)
class Home:
    """The user's home folder, or `--dest`. With `--dest`, environment variables are ignored."""

    dest: Path | None = None

    def path(self, location: Location) -> Path:
        *variables, default = location
        if self.dest is None:
            for alternative in variables:
                variable, _slash, rest = alternative.removeprefix("$").partition("/")
                if value := os.environ.get(variable, "").strip():
                    return Path(os.path.abspath(os.path.expanduser(value)), rest)
        return Path(os.path.abspath(self.dest or Path.home()), default.removeprefix("~/"))
