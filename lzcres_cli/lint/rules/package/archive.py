"""Rules for the LPK archive itself. Its contents are checked by the same rules as a project."""

from collections.abc import Iterator, Sequence

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, ngettext
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import PackageSubject
from lzcres_cli.project.lpk.archive import LpkTree
from lzcres_cli.project.lpk.member import ArchiveError

# The examples show a package as `tar -tf` would list it.
_VALID = {"app.lpk": "manifest.yml\npackage.yml\n"}
_SIGNED = "META/keys/me.pub\nMETA/release.lock\nMETA/signatures/me.sig\nmanifest.yml\npackage.yml\n"

FORMAT = Rule(
    "lpk-format",
    "error",
    N_("The file is not an LPK."),
    N_("An LPK is an uncompressed tar (v2) or a zip (v1). A failed download or a `.tar.gz` is neither."),
    N_("Packages created by the official builder."),
    bad={"app.lpk": "<!doctype html>\n"},
    good=_VALID,
    scope="archive",
)
DAMAGED = Rule(
    "lpk-damaged",
    "error",
    N_("The package is truncated or corrupt."),
    N_("Many tools read a truncated tar without reporting an error, so files are silently lost."),
    N_("The tar and zip formats; observed with Python's `tarfile`."),
    bad={"app.lpk": "manifest.yml\n(truncated)\n"},
    good=_VALID,
    scope="archive",
)
LIMIT = Rule(
    "lpk-limit",
    "error",
    N_("The package exceeds a limit on its entry count, name length or extracted size."),
    N_("A small malicious archive can exhaust the memory or CPU time of the program that opens it."),
    N_("These limits are set by lzcres. The limits on a box are unknown."),
    bad={"app.lpk": "d/" * 101 + "file\nmanifest.yml\npackage.yml\n"},
    good=_VALID,
    scope="archive",
)
UNSAFE_PATH = Rule(
    "lpk-unsafe-path",
    "error",
    N_("An entry has a path that points outside the package."),
    N_("Extracting it could overwrite other files. lzcres skips it and checks the rest of the package."),
    N_("Observed with Python's `tarfile` and `zipfile`."),
    bad={"app.lpk": "../outside\nmanifest.yml\npackage.yml\n"},
    good=_VALID,
    scope="archive",
)
LINK = Rule(
    "lpk-link",
    "error",
    N_("An entry is a link, a pipe or a device."),
    N_("A link can point to any file on the machine that extracts it. Use links only in `content.tar`."),
    N_("The builder rejects links in a resource, and never writes one at the top level of a package."),
    bad={"app.lpk": "icon.png -> /etc/passwd\nmanifest.yml\npackage.yml\n"},
    good=_VALID,
    scope="archive",
)
DUPLICATE = Rule(
    "lpk-duplicate-entry",
    "error",
    N_("The package contains two entries with the same path."),
    N_("Tools differ in which entry they use, so the installed file may not be the one that was checked."),
    N_("The tar and zip formats. lzcres checks the last entry, which is the one that extraction keeps."),
    bad={"app.lpk": "manifest.yml\npackage.yml\npackage.yml\n"},
    good=_VALID,
    scope="archive",
)
LAYOUT = Rule(
    "lpk-layout",
    "error",
    N_("The archive has no `package.yml` or `manifest.yml` at the top level."),
    N_("A box looks for them there. Packing a folder instead of its contents puts them too deep."),
    N_("Lazycat's documentation of the LPK format."),
    bad={"app.lpk": "app/manifest.yml\napp/package.yml\n"},
    good=_VALID,
    scope="archive",
)
DEVSHELL = Rule(
    "lpk-devshell",
    "warning",
    N_("The package was built for a development shell."),
    N_("The app store rejects packages that contain a `devshell` file."),
    N_("The official linter's `lpk-devshell-disallowed` rule, as implemented in a third-party port."),
    bad={"app.lpk": "devshell\nmanifest.yml\npackage.yml\n"},
    good=_VALID,
    scope="archive",
)
SIGNATURE = Rule(
    "lpk-signature",
    "error",
    N_("The package's signature is invalid."),
    N_("The list of file digests, the key or the signature was changed or removed after signing."),
    N_("A package signed by `lzc-cli lpk sign`. It is unknown whether a box verifies signatures."),
    bad={"app.lpk": _SIGNED.replace("META/keys/me.pub\n", "")},
    good={"app.lpk": _SIGNED},
    scope="archive",
)
DIGEST = Rule(
    "lpk-digest",
    "error",
    N_("A file was changed, added or removed after the package was signed."),
    N_("The signature covers a list of every file's digest, and the package no longer matches that list."),
    N_("A package signed by `lzc-cli lpk sign`. It is unknown whether a box verifies signatures."),
    bad={"app.lpk": _SIGNED + "unsigned.txt\n"},
    good={"app.lpk": _SIGNED},
    scope="archive",
)


def unreadable(label: str, error: ArchiveError) -> Finding:
    rule = {"format": FORMAT, "damaged": DAMAGED, "limit": LIMIT}[error.cause]
    return rule.at(label, error.reason, error.hint)


def irregular(tree: LpkTree) -> list[str]:
    return [path for path, entry in tree.entries.items() if entry.kind in ("link", "special")]


@check
def check_entries(subject: PackageSubject) -> Iterator[Finding]:
    """Yield one finding for each kind of problem, however many entries have it."""
    tree = subject.tree
    if tree.unsafe:
        message = _("The entry {name} has an unsafe path.", name=tree.unsafe[0])
        hint = _(
            "Rebuild the package. Paths must be relative, use `/` as the separator, and not contain `..`."
        )
        yield UNSAFE_PATH.at(tree.label(""), _more(message, tree.unsafe), hint)
    if paths := irregular(tree):
        message = _more(_("This entry is a link, a pipe or a device, not a regular file."), paths)
        yield LINK.at(
            tree.label(paths[0]), message, _("Replace it with a regular file, then rebuild the package.")
        )
    if paths := list(dict.fromkeys(tree.repeated)):
        message = _more(_("This path appears more than once in the package."), paths)
        yield DUPLICATE.at(
            tree.label(paths[0]), message, _("Rebuild the package instead of appending files to it.")
        )
    if tree.exists("devshell"):
        message = _("This file marks a development shell package, which the app store rejects.")
        yield DEVSHELL.at(
            tree.label("devshell"), message, _("Publish a package built with `lzcres build` instead.")
        )


def check_layout(tree: LpkTree) -> Finding | None:
    required = ("package.yml", "manifest.yml")
    if any(map(tree.exists, required)):
        return None
    message = _("The archive has no `package.yml` or `manifest.yml` at the top level.")
    folders = [folder for folder in tree.listing("") for name in required if tree.exists(f"{folder}/{name}")]
    if folders:
        hint = _("Pack the contents of {folder}, not the folder itself.", folder=folders[0])
    else:
        hint = _("Pass an `.lpk` file. Run `lzcres build` to create one.")
    return LAYOUT.at(tree.label(""), message, hint)


@check
def check_signature(subject: PackageSubject) -> Iterator[Finding]:
    signature = subject.signature
    if signature is None:
        return
    hint = _("Get an unmodified copy, or rebuild the package and sign it with `lzc-cli lpk sign`.")
    for rule, errors in ((SIGNATURE, signature.errors), (DIGEST, signature.mismatches)):
        if errors:
            path, message = errors[0]
            yield rule.at(subject.tree.label(path), _more(message, errors), hint)


def _more(message: str, cases: Sequence[object]) -> str:
    if len(cases) == 1:
        return message
    return ngettext(
        "{message!s} {count:,} more entry has a similar problem.",
        "{message!s} {count:,} more entries have a similar problem.",
        len(cases) - 1,
        message=message,
    )
