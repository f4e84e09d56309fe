"""What the tests of `lzcres test` share."""

FILE = "tests/mcp/a.yml"
SNAPSHOT = "tests/mcp/default.tools.json"
GUEST = "tk-guest-5b2d4086a1c3"


def returning(**result):
    return {"tools/call": lambda call: {"content": [], **result}}


def text(words):
    return [{"type": "text", "text": words}]
