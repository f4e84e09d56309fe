"""Decides which files are private, so that no command packs or copies them."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from lzcres_cli.core.credentials import find_secrets
from lzcres_cli.core.decode import marked_encoding
from lzcres_cli.core.i18n import _
from lzcres_cli.project.git import is_singled_out
from lzcres_cli.project.tree import FolderTree, Tree, join

_FIRST_BYTES = 60_000  # all of most text files, and little of a large binary one
_MAX_BYTES = 1 << 20
_HISTORY = (".git", ".hg", ".svn")
_DEPENDENCIES = ("node_modules", "bower_components", "site-packages", "dist-packages", "lzcres_cli")

# Most runs never use the patterns that are plain strings, so they are not compiled at start-up.

# File names, in lower case.
_EXAMPLE = r"(?:^|[._-])(?:examples?|sample|template|tmpl|tpl|dist|defaults?|schema)(?:[._-]|$)"
_ENV_FILE = re.compile(r"\.env(?:[._-].+|rc|~)?|.+\.env|\.dev\.vars|\.flaskenv")
_LOGIN_FILE = re.compile(
    r"[._]netrc|\.(?:npmrc|yarnrc(?:\.yml)?|pypirc|git-credentials|pgpass|my\.cnf|s3cfg|boto|dockercfg)"
    r"|(?:pip|rclone)\.(?:conf|ini)|kubeconfig|requirements.*\.txt|.+\.tf(?:state|vars)"
)
_SETTINGS_SUFFIX = r"(?:\.(?:json[c5]?|ya?ml|toml|ini|conf|cfg|properties|txt|xml|csv))"
_SETTINGS_FILE = re.compile(rf".+{_SETTINGS_SUFFIX}|\.?[^.]+")
_CREDENTIAL_FILE = re.compile(
    r"(?:.*[._-])?(?:tokens?|secrets?|credentials?|creds|passwords?|api[_-]?keys?|o?auth|cookies?"
    rf"|service[_-]?account(?:[_-]?key)?)(?:(?:[._-].*)?{_SETTINGS_SUFFIX}|\.pickle)?|.+\.key|\.htpasswd"
)
_KEY_STORE = re.compile(r"(?!.*(?:trust|cacerts)).+\.(?:p12|pfx|jks|keystore|kdbx|ppk)|secring\.gpg")

# Paths.
_LOGIN_FOLDER = re.compile(r"/\.(?:aws|azure|docker|kube|config/(?:gh|gcloud))/")
_TRANSLATION = r"/_?(?:locales?|i18n|l10n|langs?|languages|translations?|messages)/"
# A test folder, or code that is named like a test. A document such as `api-spec.md` is neither.
_TEST_FILE = (
    r"/(?:tests?|__tests__|testdata|fixtures?)/"
    r"|[/._-](?:tests?|spec|fixtures?)(?:[/._-].*)?\.(?:py|[mc]?[jt]sx?|go|rb|rs|java|php|sh|bats)$"
)
_THIRD_PARTY = r"/(?:vendor|_vendor|third[_-]?party)/[^/]+/"

# Contents.
_KEY_FILE = (
    r"(?:\A|(?m:^)|\": ?\")-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s|\\[rn]|[\w-]{1,20}: .{1,80}\n){1,20}[A-Za-z0-9+/]{20}"
)
_ACCOUNT_TOKEN = (
    r"(?<![\w-])(?:sk-(?=[\w-]{0,200}?[A-Za-z0-9]{20})|gh[pousr]_|github_pat_|glpat-|xox[abp]-)[\w-]{20}"
)
_SETTING = r"""(?<![\w.-])([\w.-]{1,100})["']?[ \t]{0,20}[=:][ \t]{0,20}("[^"\n]*"|'[^'\n]*'|[^\s,{\[]*)"""
_SECRET_NAME = (
    r"(?i)(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:^|[_.-])(?:pass|pwd|auth|pat|cookie)"
    r"|(?:api|access|secret|private|encryption|signing|master)[_-]?key(?:[_-]data)?)$"
)
_NOT_A_SECRET = (
    r"(?i)^(?:[$<{\[(%/~=]|\./|\w+://)|\)$|your|example|placeholder|change[_-]?(?:me|it|this)|xxx|\*\*\*|\.\.\."
    r"|^(?:true|false|yes|off|none|null|todo|string|required|optional|basic|bearer|enabled|disabled"
    r"|password|postgres|root|admin|include|same-origin)$|^[a-z]+(?:\.[a-z]+)+(?:\.[0-9]+)?$"
)
_PASSWORD_IN_TEXT = r"://[^\s/:@]{0,100}:([^\s/@]{1,200})@|(?<!\S)password[ \t]+([^\s=:]\S*)"


def is_test_file(path: str) -> bool:
    return bool(re.search(_TEST_FILE, "/" + path))


def is_account_token(text: str) -> bool:
    """Whether a secret has the form of a key to a paid or personal account, which is never public."""
    return bool(re.match(_ACCOUNT_TOKEN, text))


def account_tokens(text: str) -> list[tuple[int, int]]:
    """Where each such key starts and ends."""
    return [(start, end) for start, end in find_secrets(text) if is_account_token(text[start:end])]


def own_files(tree: Tree, folder: str, skip: Callable[[str], bool] = lambda _path: False) -> Iterator[str]:
    """The files and links below a folder, and version control folders, but not installed packages."""
    packages = cache(partial(_python_packages, tree))

    def is_closed(path: str) -> bool:
        parent, _slash, name = path.rpartition("/")
        return name in _HISTORY or name in _DEPENDENCIES or name in packages(parent) or skip(path)

    for path, kind in tree.walk(folder, is_closed):
        if kind in ("file", "link") or posixpath.basename(path) in _HISTORY:
            yield path


def _python_packages(tree: Tree, folder: str) -> set[str]:
    """The folders that `pip install --target` wrote here."""
    records = (join(folder, name, "RECORD") for name in tree.listing(folder) if name.endswith(".dist-info"))
    texts = (read_text(tree, record) for record in records if tree.is_file(record))
    return {line.partition("/")[0] for text in texts for line in text.splitlines()}


def read_text(tree: Tree, path: str) -> str:
    """The start of a text file, or nothing for a binary one. PowerShell's `>` writes UTF-16."""
    data = tree.read(path, _FIRST_BYTES)
    encoding = marked_encoding(data)
    if encoding.startswith("UTF-8") and b"\0" in data[:1024]:
        return ""
    if len(data) > _FIRST_BYTES:
        data = tree.read(path, _MAX_BYTES)
    return data.decode(encoding, "replace")


def may_have_samples(path: str) -> bool:
    """Whether keys in a file are likely to be public samples. `path` starts below the packed folder."""
    return is_test_file(path) or bool(re.search(_THIRD_PARTY, "/" + path))


def why_private(tree: Tree, folder: str, path: str, text: str | None = None) -> str | None:
    """Why an entry below `folder` must not be shared, as a sentence, or None if it may be."""
    inside = "/" + path.removeprefix(folder + "/").lower()
    name = posixpath.basename(inside)
    if name in _HISTORY and tree.is_dir(path):
        return _("It has the repository's whole history, and may have the credentials of its remotes.")
    if text is None:
        if not tree.is_file(path):
            return None
        text = read_text(tree, path)
    has_key = bool(_KEY_STORE.fullmatch(name) or ("PRIVATE KEY" in text and re.search(_KEY_FILE, text)))
    if (has_key or "/.gnupg/private-keys" in inside) and not may_have_samples(inside):
        return _("It contains a private key.")
    if _holds_login(inside, text):
        return _("It contains a password or a token.")
    is_suspect = has_key or _looks_personal(name, text)
    if is_suspect and not re.search(_EXAMPLE, name) and _is_kept_from_git(tree, path):
        return _("Git ignores it, and it looks like your own settings or credentials.")
    return None


def _is_for_credentials(name: str, text: str) -> bool:
    is_program = "." not in name and (not text or text.startswith("#!"))
    return not is_program and bool(_CREDENTIAL_FILE.fullmatch(name))


def _holds_login(path: str, text: str) -> bool:
    """Whether a file is named as one for logins or credentials, and has a value for one."""
    name = path.rpartition("/")[2]
    is_for_logins = bool(
        _ENV_FILE.fullmatch(name) or _LOGIN_FILE.fullmatch(name) or _LOGIN_FOLDER.search(path)
    )
    if not is_for_logins and not _is_for_credentials(name, text):
        return False
    if may_have_samples(path) or re.search(_EXAMPLE, name) or re.search(_TRANSLATION, path):
        return False
    return _has_credential(text, is_for_logins) or _is_bare_secret(name, text)


def _looks_personal(name: str, text: str) -> bool:
    """Weaker signs of a private file, which count only if git ignores it."""
    if _ENV_FILE.fullmatch(name):
        return bool(re.search(_SETTING, text))
    if _is_for_credentials(name, text):
        return True
    if name.partition(".")[0] in ("config", "settings", "local_settings", "secret", "secrets", "credentials"):
        return _has_credential(text)
    return bool(_SETTINGS_FILE.fullmatch(name) and find_secrets(text))


def _is_kept_from_git(tree: Tree, path: str) -> bool:
    if not isinstance(tree, FolderTree):
        return False
    entry = tree.entry(path)
    return entry is not None and entry.size > 0 and is_singled_out(tree.disk_path(path))


def why_target_private(tree: Tree, path: str) -> str | None:
    """Like `why_private`, for the file that a symlink leads to."""
    if not isinstance(tree, FolderTree):
        return None
    target = Path(os.path.realpath(tree.disk_path(path)))
    if not set(_HISTORY).isdisjoint(target.parts):
        return _("It has the repository's whole history, and may have the credentials of its remotes.")
    return why_private(FolderTree(target.parent.parent), "", f"{target.parent.name}/{target.name}")


def _has_credential(text: str, is_for_logins: bool = False) -> bool:
    """Whether settings give a value to a name such as `password`. It need not look random."""
    lines = [line for line in text.splitlines() if not line.lstrip().startswith(("#", ";"))]
    settings = "\n".join(line for line in lines if "PUBLIC" not in line.partition("=")[0])
    values = []
    for match in re.finditer(_SETTING, settings):
        value = match[2].strip("\"'")
        is_long_key = is_for_logins and match[1].upper().endswith("KEY") and len(value) >= 16
        if is_long_key or re.search(_SECRET_NAME, match[1]):
            values.append(value)
    if is_for_logins:
        values += [match[1] or match[2] for match in re.finditer(_PASSWORD_IN_TEXT, settings)]
    else:
        values = [value for value in values if value.isascii() and " " not in value]  # not a label
    has_value = any(len(value) >= 4 and not re.search(_NOT_A_SECRET, value) for value in values)
    return has_value or bool(account_tokens(text))


def _is_bare_secret(name: str, text: str) -> bool:
    """Whether a file is the secret itself, as `token.txt` or `.pgpass` is."""
    words = text.split()
    if name == ".pgpass":
        return bool(words)
    if len(words) != 1 or name == ".htpasswd" or re.search(_NOT_A_SECRET, words[0]):
        return False
    return len(words[0]) >= 16 and not re.match(_SETTING, words[0].rstrip("="))
