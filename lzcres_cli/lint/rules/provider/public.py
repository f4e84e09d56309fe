"""The rule for an endpoint that needs no login."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.formats.yaml.edit import append_item
from lzcres_cli.formats.yaml.scalars import double_quoted
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProviderSubject
from lzcres_cli.project.project import Project
from lzcres_cli.project.provider import ProviderFile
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


@check
def check_login(subject: ProviderSubject) -> Iterator[Finding]:
    if subject.folder.project:
        yield from check_public(subject.folder.project, subject.provider)


def check_public(project: Project, provider: ProviderFile) -> Iterator[Finding]:
    manifest = project.manifest
    if manifest is None or provider.endpoint is None:
        return
    path = provider.endpoint.partition("?")[0]
    if entry := manifest.routing.public_entry(path):
        exclusion = "!" + path
        message = _("The endpoint {path} is accessible without a login.", path=path)
        hint = _(
            "Remove this entry or add {entry}, unless the server has its own authentication.",
            entry="- " + double_quoted(exclusion),
        )
        keys = ("application", "public_path")
        edits = append_item(manifest.document, keys, exclusion) if manifest.editable else ()
        yield PUBLIC.at(entry, message, hint, unsafe_edits=edits)
