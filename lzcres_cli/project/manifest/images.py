"""What Docker's official images are known not to contain. Nothing is known about any other image."""

import re
from typing import NamedTuple

_PYTHON = ("python", "python3", "pip", "pip3")
_NODE = ("node", "npm", "npx", "yarn", "pnpm")
_RUNTIMES = {
    "python": _PYTHON,
    "node": _NODE,
    "ruby": ("ruby", "bundle"),
    "php": ("php",),
    "golang": ("go",),
    "eclipse-temurin": ("java",),
    "openjdk": ("java",),
    "alpine": (),
    "busybox": (),
    "debian": (),
    "ubuntu": (),
    "nginx": (),
    "caddy": (),
    "redis": (),
}
_IN_NO_IMAGE = {"uv", "uvx", "pipx", "bun", "bunx", "deno", "dotnet", "docker"}
_PROGRAMS = _IN_NO_IMAGE | {program for programs in _RUNTIMES.values() for program in programs}
# Unless they are `slim` or `alpine`, these have build tools, and with them a `python3` that has no pip.
_WITH_BUILD_TOOLS = ("node", "ruby", "golang", "openjdk")
# A mirror keeps `library/`. `lzc-cli appstore copy-image` adds a user's name, and may replace the tag.
_OFFICIAL = re.compile(
    r"(?:(?:.+/)?library/|docker\.io/|registry\.lazycat\.cloud/[\w.-]+/)?"
    r"(?P<name>[a-z-]+)(?::(?P<tag>[\w.-]+))?(?:@sha256:\w+)?"
)


class OfficialImage(NamedTuple):
    name: str
    tag: str

    def has(self, program: str) -> bool:
        """Whether a program is a part of the language that the image is for."""
        return program in _RUNTIMES[self.name]

    def lacks(self, program: str) -> bool:
        """Whether a well-known program is certainly not in the image."""
        program = re.sub(r"^(python3|pip3)\.\d+$", r"\1", program)
        is_alpine = self.name in ("alpine", "busybox") or "alpine" in self.tag
        if program == "bash":
            return is_alpine
        if program in ("python", "python3") and self.name in _WITH_BUILD_TOOLS:
            return is_alpine or "slim" in self.tag
        return program in _PROGRAMS and program not in _RUNTIMES[self.name]


def official_image(reference: str) -> OfficialImage | None:
    match = _OFFICIAL.fullmatch(reference)
    if match is None or match["name"] not in _RUNTIMES:
        return None
    return OfficialImage(match["name"], match["tag"] or "")
