"""The text output of `lzcres inspect`. Lines are never wrapped, so that paths and URLs can be copied."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from lzcres_cli.author.package.inspect import ExportedResource, Inspection, PackedFile
from lzcres_cli.cli.output import paint
from lzcres_cli.cli.render.findings import render_findings
from lzcres_cli.cli.table import align
from lzcres_cli.core.i18n import _, ngettext
from lzcres_cli.core.safe import printable
from lzcres_cli.project.lpk.signature import Signature
from lzcres_cli.project.runtime import PROVIDERS, SKILL_FILE, SKILLS

MAX_FILES = 20


def size_text(size: int) -> str:
    if size < 1024:
        return f"{size} B"
    value = size / 1024
    for unit in ("KiB", "MiB"):
        if round(value, 1) < 1024:
            return f"{value:,.1f} {unit}"
        value /= 1024
    return f"{value:,.1f} GiB"


def format_name(format: str) -> str:
    return "v1 zip" if format == "v1" else "v2 tar"


def render(inspection: "Inspection") -> str:
    shape = f"{size_text(inspection.size)}, {format_name(inspection.format)}"
    title = f"{paint(printable(inspection.path), 'bold')} ({shape})"
    sections = [
        [title, *_rows(_metadata_rows(inspection), "  ")],
        [paint(_("Exports"), "bold"), *_exports(inspection)],
        [paint(_("Other files"), "bold"), *_files(inspection.files, "  ")],
        [paint(_("Signature"), "bold"), *_signature(inspection.signature)],
        [render_findings(inspection.findings)],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections).rstrip("\n")


def _rows(rows: Iterable[tuple[str, str | None]], indent: str) -> list[str]:
    return align(((paint(label, "dim"), printable(value)) for label, value in rows if value), indent)


def _metadata_rows(inspection: "Inspection") -> Iterator[tuple[str, str | None]]:
    fields = {key: " ".join((value or "").split()) for key, value in inspection.metadata.items()}
    unknown = _("unknown (run `lzcres validate` for details)")
    yield _("Package"), fields["package"] or unknown
    yield _("Version"), fields["version"] or unknown
    yield _("Name"), fields["name"]
    yield _("Description"), fields["description"]
    yield _("Author"), fields["author"]
    yield _("License"), fields["license"]
    yield _("Homepage"), fields["homepage"]
    yield _("Minimum lzcos"), fields["min_os_version"]
    yield _("Type"), _("resource-only (no services)") if inspection.resource_only else _("app")
    yield _("Subdomain"), inspection.subdomain
    optional = (_("{id!s} (optional)", id=name) for name in inspection.permissions["optional"])
    yield _("Permissions"), ", ".join([*inspection.permissions["required"], *optional]) or _("none")
    yield _("Imports"), ", ".join(inspection.imports) or _("none")


def _exports(inspection: "Inspection") -> Iterator[str]:
    if not inspection.exports:
        yield "  " + _("none")
    for kind, group in groupby(inspection.exports, lambda exported: exported.kind):
        yield f"  {printable(kind)}/"
        for exported in group:
            yield f"    {paint(printable(exported.id) + '/', 'good')}  {size_text(exported.size)}"
            yield from _rows(_details(exported, inspection.resource_only), " " * 6)
            yield from _files(exported.files, " " * 8)


def _details(exported: "ExportedResource", resource_only: bool) -> Iterator[tuple[str, str | None]]:
    unknown = _("unknown (run `lzcres validate` for details)")
    path = exported.runtime_path
    if exported.kind == SKILLS and exported.name is None:
        yield _("Warning"), _("SKILL.md is missing, so agents cannot find this skill.")
    elif exported.kind == SKILLS:
        path = path and f"{path}/{SKILL_FILE}"
        yield _("Name"), exported.name if exported.name != exported.id else None
        yield _("Description"), exported.description or unknown
    elif exported.kind == PROVIDERS:
        yield _("Address"), exported.url or unknown
        if resource_only and exported.url:
            yield _("Warning"), _("The package has no services, so this address will not respond.")
    yield _("Runtime path"), path


def _files(files: Sequence["PackedFile"], indent: str) -> Iterator[str]:
    # In a long list, show the least deeply nested files.
    first = set(sorted(files, key=lambda file: file.path.count("/"))[:MAX_FILES])
    for file in files:
        if file in first:
            mark = "  " + paint(_("executable"), "dim") if file.executable else ""
            yield f"{indent}{size_text(file.size):>10}  {printable(file.path)}{mark}"
    count = len(files) - len(first)
    if count:
        message = ngettext(
            "and {count:,} more file (use `--format json` to list all)",
            "and {count:,} more files (use `--format json` to list all)",
            count,
        )
        yield indent + paint(message, "dim")


def _signature(signature: "Signature | None") -> Iterator[str]:
    if signature is None:
        yield "  " + _("none")
        return
    if signature.valid:
        yield "  " + paint(_("The signature is valid, and all files match it."), "good")
    elif signature.errors:
        yield "  " + paint(_("The signature is invalid."), "error")
    else:
        yield "  " + paint(_("The signature is valid, but the files no longer match it."), "error")
    yield from _rows(
        ((_("Key"), f"{key.id}  {key.fingerprint or ''}".strip()) for key in signature.keys), "  "
    )
    if signature.valid:
        yield "  " + _("The key is included in the package, so this does not prove who published it.")
