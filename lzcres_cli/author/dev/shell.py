"""The little that a server gets from the user's shell and home. On a box it would get nothing."""

import os
import re
import site
import sys
from pathlib import Path

_SYSTEM = (
    "LANG LANGUAGE LC_* TZ TERM COLORTERM NO_COLOR FORCE_COLOR TMPDIR TEMP TMP USER LOGNAME SHELL "
    "LD_LIBRARY_PATH DYLD_* LOCALE_ARCHIVE NIX_* SDKROOT DEVELOPER_DIR CC CXX PKG_CONFIG_PATH "
    "SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY "
    "SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS USERNAME COMPUTERNAME NUMBER_OF_PROCESSORS PROCESSOR_* "
    "PROGRAMDATA PROGRAMFILES* PROGRAMW6432 COMMONPROGRAMFILES* PSMODULEPATH MSYSTEM WINE*"
)
_TOOLCHAINS = (
    "PYTHON* PYENV_* VIRTUAL_ENV CONDA_* MAMBA_* PIP_* PIPX_* UV_* POETRY_* "
    "NODE_PATH NODE_OPTIONS NODE_EXTRA_CA_CERTS NVM_* FNM_* VOLTA_* NPM_CONFIG_* PNPM_HOME COREPACK_* "
    "BUN_INSTALL DENO_DIR GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOENV GOFLAGS GOPROXY GOPRIVATE GOSUMDB "
    "GONOSUMDB GONOPROXY GOTOOLCHAIN GOWORK CGO_* CARGO_* RUSTUP_* RUSTFLAGS JAVA_HOME MAVEN_HOME "
    "GRADLE_USER_HOME DOTNET_ROOT RBENV_* GEM_HOME GEM_PATH ASDF_* MISE_* PLAYWRIGHT_BROWSERS_PATH "
    "DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG"
)
_NAMES = "|".join(f"{_SYSTEM} {_TOOLCHAINS}".replace("*", ".*").split())
# Our own switches, but not the addresses and accounts of other servers.
_NEEDED = re.compile(rf"{_NAMES}|LZCRES_(?!API_|MCP_|MODEL|.*URL).+", re.IGNORECASE)
_SECRET_NAME = re.compile(r"TOKEN|TICKET|SECRET|PASSW|CREDENTIAL|AUTH|KEY$|_PASS$", re.IGNORECASE)
_LOGIN_IN_URL = re.compile(r"[^\s/@]@[\w\[]")

# Where toolchains keep their versions, packages and mirrors, unless the variable says otherwise.
_DEFAULT_PLACES = {
    "PYENV_ROOT": ["{home}/.pyenv"],
    "PIP_CACHE_DIR": ["{cache}/pip"],
    "PIP_CONFIG_FILE": ["{config}/pip/pip.conf", "{config}/pip/pip.ini", "{home}/.pip/pip.conf"],
    "UV_CACHE_DIR": ["{cache}/uv/cache", "{cache}/uv"],
    "UV_PYTHON_INSTALL_DIR": ["{data}/uv/python", "{data}/uv/data/python"],
    "UV_TOOL_DIR": ["{data}/uv/tools", "{data}/uv/data/tools"],
    "UV_CONFIG_FILE": ["{config}/uv/uv.toml"],
    "POETRY_CACHE_DIR": ["{cache}/pypoetry/Cache", "{cache}/pypoetry"],
    "POETRY_CONFIG_DIR": ["{config}/pypoetry"],
    "WORKON_HOME": ["{data}/virtualenvs", "{home}/.virtualenvs"],
    "NVM_DIR": ["{home}/.nvm"],
    "VOLTA_HOME": ["{home}/.volta"],
    "NPM_CONFIG_CACHE": ["{home}/.npm", "{cache}/npm-cache"],
    "NPM_CONFIG_USERCONFIG": ["{home}/.npmrc"],
    "COREPACK_HOME": ["{cache}/node/corepack"],
    "BUN_INSTALL": ["{home}/.bun"],
    "DENO_DIR": ["{cache}/deno"],
    "GOPATH": ["{home}/go"],
    "GOCACHE": ["{cache}/go-build"],
    "GOENV": ["{config}/go/env"],
    "CARGO_HOME": ["{home}/.cargo"],
    "RUSTUP_HOME": ["{home}/.rustup"],
    "GRADLE_USER_HOME": ["{home}/.gradle"],
    "RBENV_ROOT": ["{home}/.rbenv"],
    "ASDF_DATA_DIR": ["{home}/.asdf"],
    "MISE_DATA_DIR": ["{data}/mise"],
    "MISE_CONFIG_DIR": ["{config}/mise"],
    "MISE_STATE_DIR": ["{home}/.local/state/mise"],
    "PLAYWRIGHT_BROWSERS_PATH": ["{cache}/ms-playwright"],
    "DOCKER_CONFIG": ["{home}/.docker"],
}
_WINDOWS_FOLDERS = {"APPDATA": "AppData/Roaming", "LOCALAPPDATA": "AppData/Local"}


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def needed_variables() -> dict[str, str]:
    """The shell's variables that programs need to run here, except any that holds a credential."""
    return {
        name: value
        for name, value in os.environ.items()
        if _NEEDED.fullmatch(name) and not is_secret_name(name) and not _has_login(name, value)
    }


def _has_login(name: str, value: str) -> bool:
    is_address = "://" in value or name.upper().endswith("PROXY")
    return is_address and bool(_LOGIN_IN_URL.search(value))


def toolchain_folders() -> dict[str, str]:
    """Variables that lead toolchains back to their files in the user's home."""
    found = {}
    chosen = {name.upper(): name for name in os.environ}  # npm reads both cases
    bases = _base_folders()
    for name, places in _DEFAULT_PLACES.items():
        paths = (os.path.normpath(place.format(**folders)) for place in places for folders in bases)
        if name in chosen:
            found[chosen[name]] = os.environ[chosen[name]]
        elif path := next(filter(os.path.exists, paths), None):
            found[name] = path
    if os.path.isdir(site.getuserbase()):  # `pip install --user`
        found["PYTHONUSERBASE"] = site.getuserbase()
    return found


def _base_folders() -> list[dict[str, str]]:
    """The user's folders by XDG's convention, then by the system's own. Tools follow either."""
    home = os.path.expanduser("~")
    xdg = {
        "home": home,
        "cache": os.environ.get("XDG_CACHE_HOME") or f"{home}/.cache",
        "config": os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config",
        "data": os.environ.get("XDG_DATA_HOME") or f"{home}/.local/share",
    }
    cache = os.environ.get("LOCALAPPDATA") or f"{home}/Library/Caches"
    settings = os.environ.get("APPDATA") or f"{home}/Library/Application Support"
    return [xdg, {"home": home, "cache": cache, "config": settings, "data": settings}]


def own_home(home: Path) -> dict[str, str]:
    """The variables that make a folder the home. Without the shell's XDG_* and the like, the rest follows."""
    found = {"HOME": str(home)}
    if sys.platform == "win32":
        found["USERPROFILE"] = str(home)
        found |= {name: str(home / folder) for name, folder in _WINDOWS_FOLDERS.items()}
    return found


def make_home(home: Path) -> None:
    for folder in own_home(home).values():
        os.makedirs(folder, exist_ok=True)
