"""Runs the project's `buildscript`."""

import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.processes import OWN_SCRIPTS, at_terminal, running

_STDERR = 2
_GRACE_SECONDS = 2


def run_script(script: str, folder: Path, environ: Mapping[str, str]) -> None:
    """Run a script with `sh -c`, or `cmd /c` on Windows. Its output goes to stderr."""
    # Let the script call lzcres without activating its virtual environment. Added last to shadow nothing.
    path = environ.get("PATH", os.defpath) + os.pathsep + OWN_SCRIPTS
    environ = {**environ, "PATH": path}
    try:
        with running(
            script, terminal=at_terminal(), grace=_GRACE_SECONDS, cwd=folder, env=environ, stdout=_STDERR
        ) as process:
            while (code := process.poll()) is None:  # on Windows, Ctrl-C cannot interrupt `wait`
                time.sleep(0.01)
    except ValueError:
        message = _("The buildscript or `envs` contains a character that cannot be passed to the shell.")
        raise CheckFailed(message, _("Remove any NUL characters, and use a UTF-8 locale.")) from None
    if code:
        if code > 0:
            message = _("The buildscript failed with exit code {code:d}.", code=code)
        else:
            message = _("The buildscript was terminated by signal {code:d}.", code=-code)
        hint = _("See its output above. No package was built.")
        if sys.platform == "win32":
            hint = sentences(hint, _("Windows runs it with cmd: start a shell script as `sh build.sh`."))
        raise CheckFailed(message, hint)
