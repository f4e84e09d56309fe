"""The record of what `lzcres vendor` packed, and the Python that it is for."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.manifest.images import official_image
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.schema import load_schema
from lzcres_cli.project.sidecar import VENDOR_FOLDER
from lzcres_cli.project.tree import Tree, join

RECORD_FILE = "contents.json"
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
LIBCS = ("glibc", "musl")
_DEBIAN_PYTHONS = {"bookworm": "3.11", "trixie": "3.13"}  # in Node's full images


class Runtime(NamedTuple):
    """The Python of an image. What is not known is empty."""

    python: str = ""
    libc: str = ""

    @classmethod
    def of_image(cls, image: str) -> "Runtime":
        """What a name such as `python:3.12-alpine` says. A copy's tag is only its id, and says nothing."""
        official = official_image(image)
        if official and official.name == "node":
            return cls(_DEBIAN_PYTHONS.get(official.tag.rpartition("-")[2], ""), "glibc")
        version = re.search(r"python[:-]?(3\.\d+)", image)
        if "alpine" in image:
            return cls(version[1] if version else "", "musl")
        if version and (official or re.search("slim|bookworm|trixie|bullseye", image)):
            return cls(version[1], "glibc")
        return cls(version[1] if version else "")

    def over(self, other: "Runtime") -> "Runtime":
        return Runtime(self.python or other.python, self.libc or other.libc)

    def choices(self) -> list["Runtime"]:
        """Each runtime that this could be."""
        pythons = [self.python] if self.python else PYTHONS
        return [Runtime(python, libc) for python in pythons for libc in LIBCS if self.libc in ("", libc)]

    def __str__(self) -> str:
        return f"Python {self.python}, {self.libc}"


def stated_runtime(record: object, image: str) -> Runtime:
    """What the author said about an image, from a record that has `image`, `python` and `libc`."""
    if not isinstance(record, dict) or record.get("image") != image:
        return Runtime()
    return Runtime(str(record.get("python") or ""), str(record.get("libc") or ""))


def read_record(tree: Tree, content: str) -> JsonObject:
    """The record in a content folder. It is empty if there is none, or it cannot be read."""
    source, _problems = read_source(tree, join(content, VENDOR_FOLDER, RECORD_FILE))
    try:
        record = json.loads(source.text) if source else {}
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) and record.get("version") == 1 else {}


def digest_of(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()[:16]


def server_keys() -> list[str]:
    """The keys of a server file and of its tools that this lzcres understands."""
    top = load_schema("server")["properties"]
    return sorted({*top, *top["tools"]["items"]["properties"]})


def unknown_python(image: str) -> UsageError:
    message = _("Cannot tell which Python the image {image:.200} has.", image=image)
    hint = _("Pass it, as in `--python 3.13 --libc glibc`. Alpine has `musl`. A copy has its original's.")
    return UsageError(message, hint)


def given_runtime(python: str | None, libc: str | None) -> Runtime:
    """The values of `--python` and `--libc`."""
    if python is not None and not (re.fullmatch(r"3\.\d\d", python) and python >= PYTHONS[0]):
        raise UsageError(
            _("Invalid Python version {version}.", version=python), _("For example, use `3.13`.")
        )
    return Runtime(python or "", libc or "")
