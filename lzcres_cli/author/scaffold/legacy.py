"""Creates package.yml for a legacy project, which has its metadata in the manifest."""

import re

from lzcres_cli.core.source import Patchwork, Source, Span, line_bounds
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.project.project import STATIC_FIELDS


def split_manifest(manifest: Document) -> tuple[str, Source] | None:
    """Return the text of package.yml and the remaining manifest, or None if the move is unsafe."""
    source = manifest.source
    fields = {key: node for key, node in manifest.top.entries.items() if key in STATIC_FIELDS}
    if (
        source is None
        or manifest.top.style
        or any(node.span.source is not source for node in fields.values())
    ):
        return None
    lines = [_whole_lines(source, node.key_span.start, node.span.end) for node in fields.values()]
    text = "".join(span.text.rstrip("\r\n") + source.newline for span in lines)
    root, problems = read_yaml(Source("", text))
    same = root and not problems and root.plain() == {key: node.plain() for key, node in fields.items()}
    written = re.findall(rf"(?m)^(?:{'|'.join(STATIC_FIELDS)}) *:", source.text)  # in inactive branches too
    if (
        not same
        or len(written) > len(fields)
        or re.search(r"\{\{|(?:^|\s)&\w", text)
        or any(map(is_conditional, lines))
    ):
        return None
    rest = Patchwork.replacing(source, [(span.start, span.end, "") for span in lines])
    return text, Source(source.path, rest.text, source.bom)


def _whole_lines(source: Source, start: int, end: int) -> Span:
    end = line_bounds(source.text, len(source.text[:end].rstrip()))[1]
    return source.span(start, min(end + len(source.newline), len(source.text)))


def is_conditional(span: Span) -> bool:
    """Whether the span is inside a `#@build if` block or a template block."""
    before = span.source.text[: span.start]
    opened = re.findall(r"#@build +if\b|\{\{-?\s*(?:if|with|range)\b", before)
    return len(opened) > len(re.findall(r"#@build +end\b|\{\{-?\s*end\b", before))
