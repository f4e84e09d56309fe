"""Shared parts of the examples of server file rules."""

from lzcres_cli.core.i18n import N_
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Example

API = "api: http://web:8000/api\n"
AUTH = 'auth: "Authorization: Bearer {token}"\n'
TOOLS = "tools:\n  - name: get_note\n    method: GET\n    path: /notes/{id}\n"


def example(text: str) -> Example:
    return {
        **ex.build("contentdir: ./content\n"),
        **ex.manifest(),
        "content/notes.server.yml": f"version: 1\n{text}",
    }


EVIDENCE = N_("`lzcres serve` runs the same checks when it starts.")
