import gc
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import programs
from lzcres_cli.author.scaffold.files import project_files
from lzcres_cli.core.masking import forget_secrets
from support.box import Box
from support.guard import sitecustomize as guard
from support.packed import pip_from
from support.project import PACKAGE, REPOSITORY, SCRIPTS, commit_all, write

pytest_plugins = ["support.importer"]

_SEEDED = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile("quick", _SEEDED, max_examples=40)
settings.register_profile("thorough", _SEEDED, max_examples=500)
settings.load_profile("quick")

_OUTSIDE = (
    "LZCRES_GATEWAY",
    "LZCRES_TICKET",
    "LZCRES_ROOT",
    "LZC_VERSION",
    "LAZYCAT_APP_ID",
    "FORCE_COLOR",
    "COLUMNS",
)


def pytest_configure(config):
    handle, log = tempfile.mkstemp(prefix="lzcres-guard-")
    os.close(handle)
    config.add_cleanup(lambda: os.unlink(log))
    for name in _OUTSIDE:
        os.environ.pop(name, None)
    os.environ.update(
        LZCRES_LANG="en",
        PIP_NO_INDEX="1",  # `lzcres vendor` then warns instead of downloading
        LZCRES_GUARD_LOG=log,
        LZCRES_GUARD_NAMESPACE=guard.namespace(),
        PYTHONPATH=str(Path(guard.__file__).parent),
        PATH=f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}",
    )
    guard.install()
    # A shell ignores SIGINT in a background job, and the processes that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.set_threshold(50_000)  # as the command does


def pytest_collection_finish():
    gc.freeze()  # the collector need not scan the imported modules and the tests again


@pytest.fixture(autouse=True)
def guard_log():
    """Fails a test that tried to leave this machine, even if it caught the error."""
    log = Path(os.environ["LZCRES_GUARD_LOG"])
    yield log
    attempts = log.read_text("utf-8")
    log.write_text("")
    assert not attempts, f"the test tried to leave this machine:\n{attempts}"


@pytest.fixture(autouse=True)
def _own_secrets():
    """One test's secrets must not be masked in the next."""
    yield
    forget_secrets()


@pytest.fixture(scope="session")
def corpus():
    folder = os.environ.get("LZCRES_CORPUS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LZCRES_CORPUS does not name the corpus of real projects")
    return Path(folder).resolve()


@pytest.fixture
def demo(tmp_path):
    """The project that `lzcres init` writes."""
    return write(tmp_path / "demo", project_files("demo", PACKAGE, "Demo App"))


@pytest.fixture(scope="session")
def tool():
    """`tool("nginx/bin/nginx")` is that path under .tools; it skips the test if that is not installed."""

    def find(path):
        if not (programs.TOOLS / path).exists():
            pytest.skip(f"needs {path}, which `python scripts/run.py test-all` installs")
        return programs.TOOLS / path

    return find


@pytest.fixture(scope="session")
def mirrors(tool):
    """Variables that let pip and npm find what a build packs, with no network."""
    wheels = " ".join(str(tool(name)) for name in ("box-wheels", "agent-wheels", "template-wheels"))
    npm = {"npm_config_cache": str(tool("npm-cache/cache")), "npm_config_offline": "true"}
    return pip_from(wheels) | npm | {"PATH": programs.node_path()}


@pytest.fixture
def box(tmp_path, mirrors):
    with Box(tmp_path / "box", mirrors) as box:
        yield box


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A git repository with the files that make up the package and its CI integrations, as they are now."""
    if not shutil.which("git"):
        pytest.skip("needs git")
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("lzcres_cli", "schemas", "templates"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (
        "pyproject.toml",
        "README.md",
        "LICENSE",
        ".gitignore",
        "action.yml",
        ".pre-commit-hooks.yaml",
    ):
        shutil.copy(REPOSITORY / name, folder)
    commit_all(folder)
    return folder
