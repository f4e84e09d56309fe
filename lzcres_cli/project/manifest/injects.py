"""Decide which requests an inject applies to."""

import re

from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.manifest import UNKNOWN

# Parts of `ctx` that cannot answer a request or change where it goes.
_HARMLESS = re.compile(r"\bctx\.(?:headers|body|base64|flow|persist|dump|fs|params|request|safe_uid|id)\b")


def may_divert(inject: Node) -> bool:
    """Whether an inject may answer a request or proxy it. A script that is not inline may do anything."""
    if inject.text_at("on") != "request":
        return False
    scripts = [item.text_at("src") for item in inject.items_at("do")] or [inject.text_at("do")]
    return not all(script and _is_harmless(script) for script in scripts)


def _is_harmless(script: str) -> bool:
    """Whether a script uses `ctx`, and only its harmless parts."""
    rest, count = _HARMLESS.subn("", script)
    return count > 0 and UNKNOWN not in rest and not re.search(r"\bctx\b", rest)


def may_match(inject: Node, target: str) -> bool:
    """Whether an inject may run for a path and query at a `.lzcx` address, which has no domain prefix."""
    return (
        not inject.text_at("prefix_domain")
        and any(UNKNOWN in rule.raw or _matches(rule.raw, target) for rule in inject.items_at("when"))
        and not any(_matches(rule.raw, target) for rule in inject.items_at("unless"))
    )


def _matches(rule: str, target: str) -> bool:
    """Match `PATH[*][?KEY[=VALUE]&...]`. A rule with a `#` part matches only in the browser."""
    if "#" in rule:
        return False
    pattern, _mark, wanted = rule.partition("?")
    path, _mark, query = target.partition("?")
    path_matches = path.startswith(pattern[:-1]) if pattern.endswith("*") else path == pattern
    pairs = query.split("&")
    keys = [pair.partition("=")[0] for pair in pairs]
    return path_matches and all(part in pairs or part in keys for part in wanted.split("&") if part)
