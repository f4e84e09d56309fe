"""Installs other people's programs under .tools: python scripts/install.py [NAME...]

With no name, it installs all that the extra tests use. The benchmarks install their peers themselves.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import install_wine
from lzcres_cli.author.package.vendor.npm import NpmPackage, add_tarball
from lzcres_cli.author.package.vendor.packages import our_pins
from lzcres_cli.author.package.vendor.wheels import download
from lzcres_cli.project.vendored import Runtime
from programs import NODE, ROOT, conda, debian, node_path, npm, npm_for_any_node, once, venv, wheels

MEMORY_SERVER = "@modelcontextprotocol/server-memory"


def template_wheels(name: str, template: str) -> None:
    """The Python of a template's image, and the wheels that the template installs in it."""
    project = ROOT / "templates" / template
    version = re.findall(r"image: python:([0-9.]+)", (project / "lzc-manifest.yml").read_text())[0]
    python = conda("image-python", f"python={version}", "pip") / "bin/python3"
    requirements = project / "app/requirements.txt"
    pins = re.findall(r"(?m)^[\w.-]+==\S+", requirements.read_text())

    def fetch(folder: Path) -> None:
        pip = [python, "-m", "pip", "download", "-q", "--only-binary", ":all:"]
        subprocess.run([*pip, "-r", requirements, "-d", folder], check=True)

    once(name, (f"python={version}", *pins), fetch)


def template_tarball(name: str, template: str) -> None:
    """The npm tarballs that a template's build downloads."""
    build = (ROOT / "templates" / template / "lzc-build.yml").read_text()
    specs = re.findall(r"\S+#sha512-\S+", build)

    def fetch(folder: Path) -> None:
        for spec in specs:
            add_tarball(NpmPackage.parse(spec), folder, folder)

    once(name, tuple(specs), fetch)


def box_wheels(name: str) -> None:
    """The wheels that `lzcres vendor` packs for itself, for each Python."""
    pins = our_pins("requirements.txt", "relay.txt")

    def fetch(folder: Path) -> None:
        for runtime in Runtime().choices():
            download(["--no-deps", *pins], runtime, folder)

    once(name, tuple(pins), fetch)


def npm_cache(name: str, *packages: str) -> None:
    """A cache from which npm can install each of these, with no network."""

    def fetch(folder: Path) -> None:
        for number, package in enumerate(packages):
            options = ["--cache", str(folder / "cache"), "--ignore-scripts", "--no-audit", "--loglevel=error"]
            command = ["npm", "install", "--prefix", str(folder / str(number)), *options, *package.split()]
            subprocess.run(command, env={**os.environ, "PATH": node_path()}, check=True)

    once(name, packages, fetch)


def node_template() -> str:
    package = json.loads((ROOT / "templates/node/package.json").read_bytes())
    pins = package["dependencies"] | package["devDependencies"]
    return " ".join(f"{name}@{version}" for name, version in pins.items())


def small_model(name: str, model: str) -> None:
    """A model from Hugging Face, as llama.cpp reads it."""

    def fetch(folder: Path) -> None:
        python = venv("model-tools", "huggingface_hub", "gguf", "safetensors", "ml_dtypes") / "bin/python"
        folder.mkdir()
        subprocess.run([python, ROOT / "scripts/fetch_model.py", model, folder / "model.gguf"], check=True)

    once(name, (model,), fetch)


# Each folder of .tools, with its installer and what that installs.
FOR_TESTS = {
    "node": (conda, NODE),
    # The official SDKs, and the conformance suite
    "mcp1": (venv, "mcp==1.30.0"),
    "ts-sdk": (npm_for_any_node, "@modelcontextprotocol/sdk@1.32.3", "zod@4"),
    "ts-sdk2": (npm_for_any_node, "@modelcontextprotocol/client@2.3.1"),
    "conformance": (npm, "@modelcontextprotocol/conformance@0.2.0-alpha.12"),
    # Agents, each from its maker's package
    "codex": (npm, "@openai/codex@0.177.3"),
    "claude": (npm, "@anthropic-ai/claude-code@2.1.358"),
    "opencode": (npm, "opencode-ai@1.19.5"),
    "openclaw": (npm, "openclaw@2026.9.6"),
    "hermes": (venv, "hermes-agent[mcp]==0.19.0"),
    # Servers and apps
    "nginx": (conda, "nginx=1.31"),
    "fastmcp": (venv, "fastmcp==4.2.10"),
    "mcp-server-time": (venv, "mcp-server-time==2026.10.19"),
    "jupyter": (venv, "jupyter_server==2.21.3"),
    "changedetection": (venv, "changedetection.io==0.60.10"),
    "gitea": (conda, "gitea=1.25"),
    "mailpit": (conda, "mailpit"),
    "syncthing": (conda, "syncthing"),
    "downloaders": (debian, "qbittorrent-nox", "transmission-daemon", "aria2"),
    "datasette": (venv, "datasette>=1.0a20", "datasette-mcp==0.3"),
    # A real model that runs on two cores
    "llama": (conda, "llama.cpp=*=cpu*"),
    "model": (small_model, "HuggingFaceTB/SmolLM2-1.7B-Instruct"),
    # A browser, and the bare Pythons that an image may have
    "chromium": (debian, "chromium"),
    "playwright": (venv, "playwright"),
    **{f"python{version}": (conda, f"python={version}") for version in ("3.11", "3.12", "3.14", "3.15")},
    # What `vendor` and the templates download
    "box-wheels": (box_wheels,),
    "npm-cache": (npm_cache, f"{MEMORY_SERVER}@2026.1.26", f"{MEMORY_SERVER}@2025.11.25", node_template()),
    "template-wheels": (template_wheels, "server"),
    "agent-wheels": (template_wheels, "agent"),
    "opencode-tarball": (template_tarball, "agent-opencode"),
    # What reads our files: the official builder's libraries, editors and CI
    "js-yaml": (npm, "js-yaml@4.3.3", "archiver@7.0.1"),
    "yaml-language-server": (npm, "yaml-language-server@1"),
    "actionlint": (conda, "actionlint"),
    "pre-commit": (venv, "pre-commit>=4,<5"),
    "locked-wheels": (wheels, ROOT / "requirements.lock"),
    "wine": (install_wine.windows_python,),
}
FOR_BENCHMARKS = {
    "bench-jsonschema": (venv, "check-jsonschema==0.40.0"),
    "bench-python": (venv, "agnix==0.59.3", "skills-ref==0.1.1"),
    "bench-skill-check": (npm, "skill-check@1.2.0"),
    "bench-inspector": (npm, "@modelcontextprotocol/inspector@2.12.0"),
}


def install(names: Iterable[str]) -> None:
    known = FOR_TESTS | FOR_BENCHMARKS
    for name in names:
        if name not in known:
            sys.exit(f"There is no program {name}. Choose from {', '.join(known)}.")
        installer, *packages = known[name]
        installer(name, *packages)


if __name__ == "__main__":
    install(sys.argv[1:] or FOR_TESTS)
