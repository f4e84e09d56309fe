"""The ways to install a program under .tools. install.py lists the programs."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = (ROOT / ".tools").resolve()  # installed programs record their own paths
NODE = "nodejs>=24"


def once(name: str, packages: tuple[str, ...], install: Callable[[Path], None]) -> Path:
    """Call `install` with .tools/NAME, unless these packages are already there."""
    folder, stamp = TOOLS / name, TOOLS / f"{name}.installed"
    if not stamp.exists() or stamp.read_text() != " ".join(packages):
        print(f"Installing {' '.join(packages)}", file=sys.stderr, flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        TOOLS.mkdir(exist_ok=True)
        install(folder)
        stamp.write_text(" ".join(packages))
    return folder


def conda(name: str, *packages: str, platform: str = "") -> Path:
    """Programs from conda-forge, in .tools/NAME/bin. `platform` selects another system's, such as win-64."""

    def install(folder: Path) -> None:
        manager = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
        if not manager:
            sys.exit(f"Installing {' '.join(packages)} needs micromamba, mamba or conda on PATH.")
        channel = [
            "--override-channels",
            "-c",
            "conda-forge",
            *(["--platform", platform] if platform else []),
        ]
        subprocess.run([manager, "create", "-q", "-y", "-p", folder, *channel, *packages], check=True)

    return once(name, packages, install)


def debian(name: str, *packages: str) -> Path:
    """Debian's packages and the libraries that this system lacks, unpacked in .tools/NAME without root."""

    def install(folder: Path) -> None:
        if not shutil.which("apt-get"):
            sys.exit(f"Installing {' '.join(packages)} needs Debian or Ubuntu.")
        with tempfile.TemporaryDirectory() as state:
            for part in ("lists", "archives"):
                Path(state, part, "partial").mkdir(parents=True)
            settings = [f"Dir::State::Lists={state}/lists", f"Dir::Cache={state}", "Debug::NoLocking=1"]
            apt = ["apt-get", "-qq", *(f"-o{each}" for each in [*settings, "APT::Sandbox::User=root"])]
            subprocess.run([*apt, "update"], check=True)
            download = ["install", "--download-only", "--reinstall", "--no-install-recommends"]
            subprocess.run([*apt, *download, *packages], check=True)
            for archive in Path(state, "archives").glob("*.deb"):
                subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)

    return once(name, packages, install)


def venv(name: str, *packages: str) -> Path:
    """Python packages in an environment of their own, in .tools/NAME/bin."""

    def install(folder: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", *packages], check=True)

    return once(name, packages, install)


def node_path() -> str:
    """PATH with our own Node first: some of the programs need a recent one."""
    return f"{TOOLS / 'node/bin'}{os.pathsep}{os.environ['PATH']}"


def npm(name: str, *packages: str) -> Path:
    """npm packages that may need a recent Node.js, in .tools/NAME/node_modules."""
    conda("node", NODE)
    return npm_for_any_node(name, *packages)


def npm_for_any_node(name: str, *packages: str) -> Path:
    """npm packages for which the system's Node.js is good enough, if there is one."""

    def install(folder: Path) -> None:
        program = shutil.which("npm", path=node_path()) or conda("node", NODE) / "bin/npm"
        folder.mkdir()
        (folder / "package.json").write_text('{"private": true}')
        command = [str(program), "install", "--no-audit", "--no-fund", "--loglevel=error", *packages]
        subprocess.run(command, cwd=folder, env={**os.environ, "PATH": node_path()}, check=True)

    return once(name, packages, install)


def wheels(name: str, requirements: Path) -> Path:
    """The files of a requirements list, so that a test can install them with no network."""

    def install(folder: Path) -> None:
        subprocess.run(
            [sys.executable, "-m", "pip", "download", "-q", "-d", folder, "-r", requirements], check=True
        )

    return once(
        name, (requirements.name, hashlib.sha256(requirements.read_bytes()).hexdigest()[:12]), install
    )
