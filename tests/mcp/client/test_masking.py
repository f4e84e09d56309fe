"""Secrets are masked however a server escapes them, and masking never breaks JSON."""

import html
import json
from urllib.parse import quote, quote_plus

import pytest

from lzcres_cli.core.masking import HIDDEN
from lzcres_cli.core.secrets import mask, redact
from lzcres_cli.mcp.client.connection import Connection
from support.mock_mcp import mock
from support.project import PACKAGE, run

TICKET = 'ab/cd+ef=="g&h%2B \\z9'
ESCAPES = {
    "plain": str,
    "percent": lambda text: quote(text, safe=""),
    "percent, twice": lambda text: quote(quote_plus(text)),
    "percent, lower case": lambda text: "".join(f"%{ord(c):02x}" for c in text),
    "HTML": html.escape,
    "HTML, twice": lambda text: html.escape(html.escape(text)),
    "HTML, decimal": lambda text: "".join(c if c.isalnum() else f"&#{ord(c)};" for c in text),
    "HTML, hex": lambda text: "".join(f"&#x{ord(c):X};" for c in text),
    "HTML, named": lambda text: text.replace("/", "&sol;").replace("+", "&plus;").replace("=", "&equals;"),
    "JSON": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "JSON, twice": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "JSON, \\u": lambda text: "".join(c if c.isalnum() else f"\\u{ord(c):04X}" for c in text),
}


@pytest.mark.parametrize("name", ESCAPES)
def test_escaped_secret(name):
    echo = ESCAPES[name](TICKET)
    assert mask(f"a%20&amp; [{echo}] and [{echo}]", [TICKET]) == "a%20&amp; [***] and [***]"


@pytest.mark.parametrize("command", ["call", "bridge"])
def test_numbers_are_not_masked(command):
    data = {"order": 91234567, "same": 123456, "key": "is 123456"}
    arguments = ["add_todo", "--format", "json"] if command == "call" else ["--endpoint", "/mcp"]
    line = json.dumps({"jsonrpc": "2.0", "id": 123456, "method": "tools/call"})
    with mock({"tools/call": lambda call: {"content": [], "structuredContent": data}}) as server:
        flags = ["--gateway", server.address, "-H", "X-Api-Key: 123456"]
        done = run(command, PACKAGE, *arguments, *flags, input=line)
    mark = "***" if command == "call" else HIDDEN  # a model must not take it for data
    assert json.loads(done.stdout)["result"]["structuredContent"] == data | {"key": f"is {mark}"}


def test_a_ticket_given_as_the_ticket_file_is_not_shown():
    done = run("probe", "--url", "http://127.0.0.1:1/mcp", "--ticket-file", "ab//cd+ef==0123")
    assert done.returncode == 2 and "takes a path" in done.stderr and "cd+ef" not in done.stderr


def test_a_percent_encoded_bearer_token_is_redacted_to_its_end():
    assert "Zq81kT" not in redact("Authorization: Bearer 9fK2mQx7Lp0aB4cD8eR1%3DZq81kT")


def test_only_the_latest_tickets_are_kept():
    tickets = [f"ticket-{number}" for number in range(100)]
    connection = Connection(ticket=iter(tickets).__next__)
    assert [connection.current_ticket() for _ticket in tickets] == tickets
    assert connection.secrets() == tickets[-64:]
