"""The rules that several checks report, and the parts that the examples of all rules share."""

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.formats.yaml.edit import rename_key
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Example, Rule

API = "api: http://web:8000/api\n"
AUTH = 'auth: "Authorization: Bearer {token}"\n'
TOOLS = "tools:\n  - name: get_note\n    method: GET\n    path: /notes/{id}\n"
EVIDENCE = N_("`lzcres serve` runs the same checks when it starts.")


def example(text: str) -> Example:
    return {
        **ex.build("contentdir: ./content\n"),
        **ex.manifest(),
        "content/notes.server.yml": f"version: 1\n{text}",
    }


INVALID = Rule(
    "server-file-invalid",
    "error",
    N_("A setting in a server file is invalid."),
    N_("`lzcres serve` does not start, so the provider has no tools."),
    EVIDENCE,
    bad=example(API + 'auth: "Bearer {token}"\n' + TOOLS),
    good=example(API + AUTH + TOOLS),
)
TOOL_INVALID = Rule(
    "server-tool-invalid",
    "error",
    N_("A tool in a server file cannot be turned into a request."),
    N_("`lzcres serve` does not start, so the provider has no tools."),
    EVIDENCE,
    bad=example(API + TOOLS + "    arguments:\n      note_id: {in: path}\n"),
    good=example(API + TOOLS + "    arguments:\n      note_id: {in: path, as: id}\n"),
)


def not_valid(node: Node, key: str) -> str:
    return _("{value} is not a valid value for {key}.", value=node.raw, key=key)


def unknown_key(rule: Rule, message: str, parent: Node, node: Node, meant: str | None) -> Finding:
    """Report the key of `node`, with a fix if it is a typo of `meant`."""
    if not meant or meant in parent.entries:
        return rule.at(
            node.key_span, message, _("Remove it. To keep it as a note, start its name with `x-`.")
        )
    edits = rename_key(parent, node, meant) if node in parent.entries.values() else ()
    return rule.at(node.key_span, message, did_you_mean(meant), unsafe_edits=edits)
