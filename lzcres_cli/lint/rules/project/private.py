"""Rules for what must not ship in `contentdir` and the other folders that are packed whole."""

import os
from collections.abc import Collection, Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, sentences
from lzcres_cli.core.source import Source
from lzcres_cli.lint.rules.resource.exposure import ignore_hint
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project import private
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.files import NOT_CHECKED
from lzcres_cli.project.tree import Tree

_EXTENSION = "extension.zip"
_CONTENT = ex.build("contentdir: ./app\n")

SECRET = Rule(
    "content-secret",
    "error",
    N_("A private file or an account's key would be packed with the app."),
    N_(
        "Everyone who gets the package can read it. The builder has no ignore list, so it packs `.env`, "
        "`.git` and private keys even if git ignores them. `--force` does not override this rule."
    ),
    N_("The builder's source code."),
    bad={**_CONTENT, "app/.env": "MODE=release\nAPI_TOKEN=k7Rw2mQx9\n"},
    good={**_CONTENT, "app/.env": "MODE=release\n"},
)


@check
def check_packed_folders(subject: ProjectSubject) -> Iterator[Finding]:
    """Check everything but the resources."""
    project = subject.project
    if project.packed:
        yield from _check_package(project.tree)
        return
    resources = {resource.folder for resource in project.resources()}
    for key in ("contentdir", "ai-pod-service", "browser-extension"):
        folder = project.build.path(key)
        if folder is not None and not project.tree.escapes(folder):
            yield from _check_folder(project.tree, folder, skipped=resources)


def _check_package(tree: Tree) -> Iterator[Finding]:
    # The archive readers are slow to import, and a project folder does not need them.
    from lzcres_cli.project.lpk.content import CONTENT_FILES, open_content

    yield from _check_folder(tree, "ai-pod-service")
    for name in (*CONTENT_FILES, _EXTENSION):
        if content := open_content(tree, name):
            with content:
                yield from _check_folder(content, "")
        elif name == _EXTENSION and tree.exists(name):  # `check_unknown_content` reports the others
            message = _("The content was not checked: it cannot be read, or is larger than 256 MiB.")
            yield NOT_CHECKED.at(tree.place(name), message, _("Run `lzcres validate` on the project."))


def _check_folder(tree: Tree, folder: str, skipped: Collection[str] = ()) -> Iterator[Finding]:
    for path in private.own_files(tree, folder, lambda path: path in skipped):
        parent, _slash, name = path.rpartition("/")
        kind = tree.listing(parent)[name]
        if kind == "link":
            yield from _check_link(tree, path)
            continue
        text = private.read_text(tree, path) if kind == "file" else ""
        if reason := private.why_private(tree, folder, path, text):
            message = sentences(_("This is packed, so everyone who gets the package can read it."), reason)
            hint = _("Move it out of the packed folder, and ask for secrets with deploy parameters.")
            if not folder or kind == "dir":
                hint = _("Put the files that the app needs in a folder of their own, and pack only that.")
            yield SECRET.at(tree.place(path), message, sentences(hint, ignore_hint(SECRET)))
        elif not private.may_have_samples(path.removeprefix(folder + "/")):
            yield from _check_text(Source(tree.label(path), text))


def _check_link(tree: Tree, path: str) -> Iterator[Finding]:
    """A link to an absolute path is meant for the box, where it leads to another file."""
    label = tree.label(path)
    if not os.path.islink(label) or os.path.isabs(os.readlink(label)):
        return
    if reason := private.why_target_private(tree, path):
        message = sentences(_("This symlink leads to a private file, which a package must not need."), reason)
        hint = _("Move it out of the packed folder, and ask for secrets with deploy parameters.")
        yield SECRET.at(tree.place(path), message, sentences(hint, ignore_hint(SECRET)))


def _check_text(source: Source) -> Iterator[Finding]:
    for start, end in private.account_tokens(source.text)[:20]:
        message = _("This is the key of an account, and everyone who gets the package can read it.")
        hint = _("Remove the secret and revoke it. Let the user or the app's server provide it instead.")
        yield SECRET.at(source.span(start, end), message, hint)
