"""`relay`: a whole session, beside a bridge that only serves the same tools."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from cases.bridge import TOOLS, providers, session
from measure import CLIENTS, LZCRES, Case, Job, Ratio, benchmark, says, sized
from servers import free_port


def _case(folder: Path, count: int) -> Iterator[Case]:
    root = folder / "root"
    home = folder / "home"
    for number in range(count):
        skill = root / f"skills/cloud.lazycat.app.app{number}/guide-{number}"
        skill.mkdir(parents=True)
        text = (
            f"---\nname: guide-{number}\ndescription: Use app {number}.\n---\n" + "Read the records.\n" * 200
        )
        (skill / "SKILL.md").write_text(text)

    def check(output: str) -> bool:
        shutil.rmtree(home)  # so that every run installs the skills
        return says(f"{count} added", "app7__get_record_3", "called")(output)

    port = free_port()
    with providers(root, count) as options:
        pages = sized(100, 2)
        megabytes = sized(200, 1)
        agent = [sys.executable, CLIENTS / "relay_session.py", port, count * len(TOOLS), pages, megabytes]
        route = options[: options.index("--ticket")]
        command = [LZCRES, "relay", "--export", "codex", "--dest", home, "--port", port, *route, "--", *agent]
        name = f"relay: the same, {count} skills, {pages} pages with new tickets, and a {megabytes} MB file"
        yield Case([Ratio(Job(name, command, folder, check), session(folder, count, options))])


@benchmark()
def relay(folder: Path) -> Iterator[Case]:
    """A relay with 20 apps"""
    yield from _case(folder, sized(20, 8))


@benchmark()
def relay_large(folder: Path) -> Iterator[Case]:
    """A relay with 200 apps"""
    yield from _case(folder, sized(200, 8))
