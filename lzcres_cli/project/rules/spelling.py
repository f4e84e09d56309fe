"""Find keys that look like typos of the keys in a schema."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.yaml.edit import rename_key
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.manifest import UNKNOWN
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Rule
from lzcres_cli.project.schema import mappings

KEY_MISSPELT = Rule(
    "key-misspelt",
    "warning",
    N_("An unknown key looks like a typo of a known key."),
    N_("Unknown keys are silently ignored, so the setting has no effect."),
    N_("The builder's source code. A real app was released with `route` instead of `routes`."),
    bad=ex.manifest("  route:\n    - /=http://web:8000\n"),
    good=ex.manifest(),
)

_meant_key = lru_cache(1000)(nearest)  # the skills in a collection tend to repeat the same unknown keys


def near_misses(node: Node, schema: JsonObject) -> Iterator[tuple[Node, str]]:
    """Yield each value whose key looks like a typo, with the key that was probably intended."""
    known = schema.get("properties", {})
    unknown = [child for key, child in node.entries.items() if key not in known and UNKNOWN not in key]
    for child in unknown[:100]:
        key = child.key.raw if child.key else ""
        meant = _meant_key(key, tuple(known))
        if meant in node.entries:  # already set: require a closer match, and allow `description_zh`
            meant = None if re.match(rf"{meant}[-_.0-9]", key) else _meant_key(key, (meant,), 0.9)
        if meant:
            yield child, meant


def misspelling(node: Node, schema: JsonObject, key: str) -> Node | None:
    """The value whose key looks like a typo of `key`, if there is one."""
    return next((child for child, meant in near_misses(node, schema) if meant == key), None)


def misspelled_keys(root: Node, schema: JsonObject, explained: Iterable[Node] = ()) -> Iterator[Finding]:
    """Report keys that look like typos, except those that another finding has `explained`."""
    for _path, node, rules in mappings(root, schema):
        for child, meant in near_misses(node, rules):
            if child not in explained:
                message = _("Unknown key {key} is ignored.", key=child.key_span.text)
                edits = rename_key(node, child, meant)
                yield KEY_MISSPELT.at(child.key_span, message, did_you_mean(meant), unsafe_edits=edits)
