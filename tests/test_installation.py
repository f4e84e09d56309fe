"""Every way of installing gives a working command outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from lzcres_cli import __version__
from lzcres_cli.cli.commands import COMMANDS
from support.project import REPOSITORY, run


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def requirement(kind, checkout, folder):
    if kind == "git":
        return f"git+{checkout.as_uri()}"
    call(sys.executable, "-m", "build", "--no-isolation", f"--{kind}", "--outdir", folder, checkout)
    return next(folder.iterdir())


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_installs_with_schemas_templates_and_translations(kind, checkout, tmp_path):
    site = tmp_path / "site"
    source = requirement(kind, checkout, tmp_path / "dist")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation"]
    call(*pip, "--target", site, source)
    options = {
        "cwd": tmp_path,
        "env": {**os.environ, "PYTHONPATH": f"{site}{os.pathsep}{os.environ['PYTHONPATH']}"},
    }
    where = call(
        sys.executable,
        "-c",
        "from lzcres_cli.core.assets import *; print(asset_folder('schemas'))",
        **options,
    )
    assert where.strip() == str(site / "lzcres_cli/schemas")
    for template in ("demo", "server", "node", "agent"):
        call(site / "bin/lzcres", "init", template, "--template", template, **options)
    assert (tmp_path / "server/.github").is_dir()
    assert "3 个项目" in call(
        site / "bin/lzcres", "validate", "--strict", "--lang", "zh", "demo", "server", "agent", **options
    )
    assert call(sys.executable, "-m", "lzcres_cli", "--version", **options) == f"lzcres {__version__}\n"


@pytest.mark.parametrize(
    "command", [*COMMANDS, "add skill", "add mcp", "add import", "add ci", "add instructions"]
)
def test_help_shows_examples(command):
    done = run(*command.split(), "--help")
    assert done.returncode == 0
    assert f"lzcres {command}" in done.stdout.partition("Examples:")[2]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_shell_completion():
    script = run(env={"_LZCRES_COMPLETE": "source_bash"}).stdout
    ask = 'COMP_WORDS=({}); COMP_CWORD={}; _lzcres_completion lzcres; echo "${{COMPREPLY[@]}}"'
    for words, answer in (
        ("lzcres val", "validate"),
        ("lzcres validate --stri", "--strict"),
        ("lzcres explain skill-bo", "skill-bom"),
    ):
        assert call("bash", "-c", script + "\n" + ask.format(words, words.count(" "))).strip() == answer


def test_the_lock_file_names_no_host():
    assert "://" not in (REPOSITORY / "requirements.lock").read_text()
