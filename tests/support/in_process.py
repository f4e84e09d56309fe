"""Runs a command line in the test's own process, which saves starting Python and importing lzcres."""

import asyncio
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import threading
from unittest import mock

from lzcres_cli.cli import main, output
from lzcres_cli.core.masking import forget_secrets

# These own their process: its signals, its standard input and its children.
_SERVERS = ("serve", "relay", "bridge")
# These are read once, when Python starts or a module is imported.
_START_UP_VARIABLES = ("PYTHON", "LC_", "LANG", "SSL_", "_LZCRES_COMPLETE")


def is_possible(arguments, env):
    if any(word in _SERVERS or word.startswith("--lang") for word in arguments):
        return False
    if any(name.startswith(_START_UP_VARIABLES) for name in env):
        return False
    if (os.environ | env).get("LZCRES_LANG") != "en":
        return False
    return threading.current_thread() is threading.main_thread() and not asyncio._get_running_loop()


@contextlib.contextmanager
def _redirected(name, descriptor, mode):
    """Point a standard stream at a new file, also for the processes that the command starts."""
    saved = os.dup(descriptor)
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), descriptor)
        try:
            with (
                open(descriptor, mode, encoding="utf-8", closefd=False) as stream,
                mock.patch.object(sys, name, stream),
            ):
                yield file
        finally:
            os.dup2(saved, descriptor)
            os.close(saved)


def _text(file):
    file.seek(0)
    return io.StringIO(file.read().decode(errors="replace"), newline=None).read()


def run(arguments, cwd, env):
    forget_secrets()
    with (
        contextlib.chdir(cwd or "."),
        mock.patch.dict(os.environ, {name: str(value) for name, value in env.items()}),
        _redirected("stdin", 0, "r"),
        _redirected("stdout", 1, "w") as stdout,
        _redirected("stderr", 2, "w") as stderr,
    ):
        output.prepare_streams()
        code = main.run(arguments)
        sys.stdout.flush()
        sys.stderr.flush()
        return subprocess.CompletedProcess(arguments, code, _text(stdout), _text(stderr))
