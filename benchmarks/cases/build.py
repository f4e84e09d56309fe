"""`build`, beside tar."""

import os
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

import inputs
from measure import LZCRES, Case, Job, Ratio, benchmark, sized

GIGABYTE = 10**9


@benchmark()
def build(folder: Path) -> Iterator[Case]:
    """Build with 1 GB of content"""
    inputs.add_content(inputs.project(folder, "server") / "app", sized(GIGABYTE, 100_000), sized(2000, 10))
    # Only packing is compared, so the step that adds wheels is taken out.
    for name, step in (("lzc-build.yml", "buildscript:.*"), ("lzc-manifest.yml", r"\S+/start\.py ")):
        (folder / name).write_text(re.sub(step, "", (folder / name).read_text()))
    wanted = sum(path.stat().st_size for path in (folder / "app").rglob("*") if path.is_file())
    os.sync()  # or the first runs would pay for writing the input out

    def is_complete(name: str, inner: str | None) -> bool:
        with tarfile.open(folder / name) as outer:
            content = tarfile.open(fileobj=outer.extractfile(inner)) if inner else outer  # noqa: SIM115
            size = sum(member.size for member in content)
        (folder / name).unlink()  # so that no run pays for removing the last one's
        return size == wanted

    command = [LZCRES, "build", "-o", "out.lpk"]
    ours = Job("lzcres build", command, folder, lambda _output: is_complete("out.lpk", "content.tar"))
    tar = Job(
        "tar -cf", ["tar", "-cf", "out.tar", "app"], folder, lambda _output: is_complete("out.tar", None)
    )
    yield Case([Ratio(ours, tar, 2)], megabytes=100)
