"""Read the manifest as the box will see it, as far as that is known before installation."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Source, Span, Text
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.project.manifest.directives import resolve_directives
from lzcres_cli.project.manifest.gotemplate import actions, mask_template
from lzcres_cli.project.manifest.routing import Routing, read_routing
from lzcres_cli.project.manifest.services import Service, read_services
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.tree import Tree

_ROUTE = r"=(?:https?|exec|file)://|location *:"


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
        may_hide_routes = self.generates_lines or bool(re.search(_ROUTE, self.skipped_text))
        return read_routing(self.top, complete=self.document.root is not None and not may_hide_routes)


def read_manifest(
    tree: Tree, path: str, profile: str, envs: Mapping[str, str], fill: Callable[[Text], Text] | None = None
) -> Manifest:
    """Read a manifest. `fill` replaces the template actions whose results are known."""
    source, problems = read_source(tree, path)
    if source is None:
        return Manifest(Document(tree.label(path), None, None, problems))
    text, included, directive_problems = resolve_directives(tree, path, source, profile, envs)
    templated = "{{" in text.text
    masked = mask_template(fill(text) if fill else text)
    problems += directive_problems + masked.problems
    root = None
    if not any(problem.kind in ("directive", "template") for problem in problems):
        root, yaml_problems = read_yaml(masked.text)
        problems += _in_template(yaml_problems, text.text) if templated else yaml_problems
    return Manifest(
        Document(tree.label(path), source, root, problems),
        text=text.text,
        included=included,
        templated=templated,
        skipped_text=masked.skipped_text,
        generates_lines=masked.generates_lines,
        template=text if templated else None,
        unchecked=masked.unchecked,
    )


def _in_template(problems: list[ReadProblem], text: str) -> list[ReadProblem]:
    """Adjust the problems of YAML that was read from a masked template."""
    if _has_branches(text):  # mutually exclusive `if` blocks may set the same key
        problems = [problem for problem in problems if problem.kind != "duplicate-key"]
    hint = _(
        "lzcres checks only the first branch of each template condition, so the result on the box may differ."
    )
    return [
        problem._replace(kind="template", hint=hint) if problem.kind == "syntax" else problem
        for problem in problems
    ]


def _has_branches(text: str) -> bool:
    return any(action.keyword in ("if", "with", "range") for action in actions(text))
