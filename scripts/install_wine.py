"""Installs a Windows Python under Wine, with the locked dependencies, for tests/windows.

lzcres itself is not installed: the tests put the working tree on PYTHONPATH.
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from programs import ROOT, TOOLS, conda, once

LOCK = ROOT / "requirements.lock"
PYTHON = r"C:\venv\Scripts\python.exe"
MISSING = """\
The Windows tests will be skipped: they need {program}, and it could not be installed.
On Debian or Ubuntu (x86-64), run `sudo apt-get install --no-install-recommends wine wine64 binutils`.
Then run `python scripts/install.py wine`."""


def environment(folder: Path = TOOLS / "wine") -> dict[str, str]:
    """The variables that make `wine` a Chinese Windows (code page 936) with our venv on PATH."""
    return {
        "WINEPREFIX": str(folder.resolve() / "prefix"),
        "WINEARCH": "win64",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",  # no .NET, browser or desktop menus
        "WINEPATH": r"C:\venv\Scripts",
        "LOCPATH": str(folder.resolve() / "locales"),
        "LC_ALL": "zh_CN.UTF-8",
    }


def find_missing() -> str | None:
    """Return a required program that is not on PATH, after trying apt if we are root."""

    def missing() -> str | None:
        return next((name for name in ("wine", "ld") if not shutil.which(name)), None)

    if missing() and shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"])
        subprocess.run(
            ["apt-get", "install", "-yqq", "--no-install-recommends", "wine", "wine64", "binutils"]
        )
    return missing()


def requirements() -> list[str]:
    """The lock file without its markers, which pip would evaluate for this system instead of Windows."""
    lines = (line for line in LOCK.read_text().splitlines() if line[:1].isalnum())
    return [line.partition(";")[0].strip() for line in lines if "== 'emscripten'" not in line]


def install(folder: Path) -> None:
    def wine(*command: object) -> None:
        # Through pipes, because Windows Python cannot start with a Unix file as a standard stream.
        env = os.environ | environment(folder)
        done = subprocess.run(["wine", *map(str, command)], env=env, input=b"", capture_output=True)
        if done.returncode:
            sys.exit(f"wine {command[0]} failed:\n{(done.stdout + done.stderr).decode('gbk', 'replace')}")

    python = conda("wine-python", "python=3.12", platform="win-64")
    # Wine takes the code page from the name of the locale, so any UTF-8 locale can stand behind that name.
    (folder / "locales").mkdir(parents=True)
    (folder / "locales/zh_CN.UTF-8").symlink_to(next(Path("/usr/lib/locale").glob("C.[uU]*8")))
    wine("winecfg", "-v", "win10")
    drive = folder / "prefix/drive_c"
    fill_gaps(python, drive)
    wine(python / "python.exe", "-m", "venv", r"C:\venv")
    packages = drive / "venv/Lib/site-packages"
    target = ["--platform", "win_amd64", "--python-version", "3.12", "--only-binary=:all:"]
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target", packages]
    subprocess.run([*pip, *target, *requirements()], check=True)
    # Wine 8 aborts in CopyFile2, and shutil works without it.
    (packages / "wine.pth").write_text("import _winapi; _winapi.__dict__.pop('CopyFile2', 0)\n")
    # The same lzcres.exe that pip would write.
    maker = r"from pip._vendor.distlib.scripts import ScriptMaker as M; M(None, r'C:\venv\Scripts')"
    wine(PYTHON, "-c", f"{maker}.make('lzcres = lzcres_cli.cli.main:main')")


def fill_gaps(python: Path, drive: Path) -> None:
    """Work around two functions that Wine 8 lacks."""
    (python / "DLLs/_wmi.pyd").unlink(missing_ok=True)  # needs VariantToString; `platform` has a fallback
    library = drive / "windows/system32/bcryptprimitives.dll"
    if not library.exists():  # extensions written in Rust get random numbers from it
        exports = drive / "bcryptprimitives.def"
        exports.write_text(f"LIBRARY {library.name}\nEXPORTS ProcessPrng=advapi32.SystemFunction036\n")
        subprocess.run(["ld", "-m", "i386pep", "--shared", "--entry=0", "-o", library, exports], check=True)


def windows_python(name: str) -> None:
    if sys.platform != "linux" or platform.machine() != "x86_64":
        print("The Windows tests need Wine on x86-64 Linux, and will be skipped here.", file=sys.stderr)
    elif program := find_missing():
        print(MISSING.format(program=f"`{program}`"), file=sys.stderr)
    else:
        digest = hashlib.sha256(" ".join(requirements()).encode()).hexdigest()[:12]
        once(name, ("Windows Python", digest), install)
