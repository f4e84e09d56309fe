"""Read the manifest as the box will see it, as far as that is known before installation."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Source, Span, Text
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.project.manifest.directives import Preprocessor
from lzcres_cli.project.manifest.gotemplate import MaskedTemplate, mask_template
from lzcres_cli.project.manifest.routing import Routing, read_routing
from lzcres_cli.project.manifest.services import Service, read_services
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.tree import Tree


@dataclass
class Manifest:
    document: Document
    text: str = ""  # with `#@build` resolved, but template actions unchanged
    included: list[Source] = field(default_factory=list)
    templated: bool = False
    skipped_text: str = ""  # template branches that `document` leaves out
    generates_lines: bool = False
    template: Text | None = None  # `text` with its positions, if it has template actions
    unchecked: Span | None = None  # the first template action whose lines `document` leaves out

    @property
    def top(self) -> Node:
        return self.document.top

    @property
    def services(self) -> dict[str, Node]:
        services = self.top.get("services")
        return services.entries if services else {}

    @property
    def editable(self) -> bool:
        """Whether lines can be added to the file without ending up in one branch of a condition."""
        source = self.document.source
        return source is not None and source.text == self.text and not _has_branches(self.text)

    def containers(self, package: str) -> dict[str, Service]:
        """The `app` container and the services, by name."""
        return read_services(self.top, self.routing, package)

    @cached_property
    def routing(self) -> Routing:
        hidden = self.generates_lines or bool(
            re.search(r"=(?:https?|exec|file)://|location *:", self.skipped_text)
        )
        return read_routing(self.top, complete=self.document.root is not None and not hidden)


def read_manifest(
    tree: Tree, path: str, profile: str, envs: Mapping[str, str], fill: Callable[[Text], Text] | None = None
) -> Manifest:
    """Read a manifest. `fill` replaces the template actions whose results are known."""
    source, problems = read_source(tree, path)
    document = Document(tree.label(path), source, None, problems)
    if source is None:
        return Manifest(document)
    preprocessor = Preprocessor(tree, path, profile, envs)
    text = preprocessor.run(source)
    templated = "{{" in text.text
    masked = mask_template(fill(text) if fill else text) if templated else MaskedTemplate(text)
    document.problems += preprocessor.problems + masked.problems
    if not any(problem.kind in ("directive", "template") for problem in document.problems):
        document.root, problems = read_yaml(masked.text)
        if templated:
            # Mutually exclusive `if` blocks may set the same key.
            problems = [p for p in problems if p.kind != "duplicate-key" or not _has_branches(text.text)]
            hint = _(
                "lzcres checks only the first branch of each template condition, "
                "so the result on the box may differ."
            )
            problems = [p._replace(kind="template", hint=hint) if p.kind == "syntax" else p for p in problems]
        document.problems += problems
    return Manifest(
        document,
        text.text,
        preprocessor.included,
        templated,
        masked.skipped_text,
        masked.generates_lines,
        text if templated else None,
        masked.unchecked,
    )


def _has_branches(text: str) -> bool:
    return bool(re.search(r"\{\{-?\s*(?:if|with|range)\b", text))
