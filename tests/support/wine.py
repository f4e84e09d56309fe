"""Runs the working tree on a Windows Python under Wine, with code page 936."""

import os
import shutil
import subprocess
import sysconfig
from contextlib import contextmanager
from pathlib import Path

from install_wine import PYTHON, environment
from support.project import REPOSITORY

ENCODING = "gbk"
_PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)  # Windows Python needs pipes here


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Windows:
    """Starts Windows programs. They begin in `folder`, and their user's home folder is `home`."""

    def __init__(self, folder, home):
        self.folder, self.home = folder, home
        # An installed lzcres has its metadata, from which `vendor` takes the license.
        (metadata,) = Path(sysconfig.get_path("purelib")).glob("lzcres-*.dist-info")
        shutil.copytree(metadata, home / "site" / metadata.name)

    @contextmanager
    def start(self, *command, cwd=None, env=None):
        inherited = {k: v for k, v in os.environ.items() if k not in ("PROMPT", "PYTHONDONTWRITEBYTECODE")}
        variables = {
            "PYTHONPATH": ";".join(
                map(windows_path, (REPOSITORY, self.home / "site", os.environ["PYTHONPATH"]))
            ),
            "LZCRES_GUARD_LOG": windows_path(os.environ["LZCRES_GUARD_LOG"]),
            "LZCRES_GUARD_NAMESPACE": "",  # what the network guard sees on Windows
        }
        env = inherited | environment() | variables | (env or {})
        with subprocess.Popen(
            ["wine", *map(str, command)], cwd=cwd or self.folder, env=env, **_PIPES
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *command, input=b"", code=0, **options):
        """Run a program and check its exit code. `stdout` and `stderr` are text; `data` is stdout's bytes."""
        with self.start(*command, **options) as process:
            data, errors = process.communicate(input, timeout=300)
        texts = [text.decode(ENCODING, "replace").replace("\r\n", "\n") for text in (data, errors)]
        done = subprocess.CompletedProcess(command, process.returncode, *texts)
        done.data = data
        assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
        assert "lzcres hit a bug" not in done.stderr, done.stderr
        return done

    def lzcres(self, *arguments, **options):
        return self.run("lzcres.exe", *arguments, **options)

    def python(self, code, *arguments, **options):
        return self.run(PYTHON, "-c", code, *arguments, **options)

    def cmd(self, *lines, **options):
        """Run lines in cmd. Wine sets USERPROFILE itself, so this is also the way to move the home folder."""
        lines = ["@echo off", f'set "USERPROFILE={windows_path(self.home)}"', *lines]
        script = self.home / "lines.bat"
        script.write_bytes("".join(f"{line}\r\n" for line in lines).encode(ENCODING))
        return self.run("cmd", "/c", windows_path(script), **options)
