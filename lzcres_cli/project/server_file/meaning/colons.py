"""Tells a value such as `nginx:alpine` from a custom method such as `7:export`."""

import re

from lzcres_cli.project.server_file.argument import Argument
from lzcres_cli.project.server_file.meaning import vocabulary
from lzcres_cli.project.server_file.meaning.wording import singular, words

_SAYS_COLONS = re.compile(r"(?i)\b(?:urn|uri|colons?|name:tag|image (?:name|tag|reference))\b|冒号|镜像")


def takes_colons(argument: Argument, collection: str) -> bool:
    """Whether a path argument is for tags, URNs or the like. `collection` is the segment before it."""
    found = words(argument.key)
    if found == ["name"]:
        found = words(collection)
    if not vocabulary.HAS_COLONS.isdisjoint(map(singular, found)):
        return True
    schema = argument.schema
    if schema.get("format") in ("uri", "uri-reference", "iri", "urn"):
        return True
    return bool(_SAYS_COLONS.search(str(schema.get("description", ""))))


def is_action(name: str) -> bool:
    """Whether a name such as `batchDelete` or `export` says what to do."""
    return not vocabulary.ACTIONS.isdisjoint(words(name))
