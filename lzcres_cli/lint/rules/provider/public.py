"""The rule for an endpoint that needs no login."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import quoted
from lzcres_cli.formats.yaml.edit import append_item
from lzcres_cli.formats.yaml.scalars import double_quoted
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.rules import examples as ex

PUBLIC = Rule(
    "endpoint-public",
    "warning",
    N_("`public_path` makes the endpoint accessible without a login."),
    N_(
        "Anyone who can reach the app's domain can call its tools, unless the server has its own "
        "authentication. Agents on the box do not need a public path."
    ),
    N_("Lazycat's documentation. Real apps export such an endpoint."),
    bad=ex.manifest("  routes:\n    - /=http://web:8000\n  public_path:\n    - /\n"),
    good=ex.manifest('  routes:\n    - /=http://web:8000\n  public_path:\n    - /\n    - "!/mcp"\n'),
)


def check_public(manifest: Manifest, path: str) -> Iterator[Finding]:
    if entry := manifest.routing.public_entry(path):
        message = _("The endpoint {path} is accessible without a login.", path=path)
        hint = _("Remove this entry or add {entry}, unless the server has its own authentication.")
        hint = hint.format(entry=quoted("- " + double_quoted("!" + path)))
        keys = ("application", "public_path")
        edits = append_item(manifest.document, keys, "!" + path) if manifest.editable else ()
        yield PUBLIC.at(entry, message, hint, unsafe_edits=edits)
