"""The `mcpServers` JSON that most other agents accept."""

from lzcres_cli.project.hosts.base import EntryFormat

ENTRY_FORMAT = EntryFormat(
    http=lambda server: {"type": "http", "url": server.url, **server.all_headers()},
    stdio=lambda server: {"command": server.command, "args": server.args, **server.env()},
    sends_host=False,  # agents built on `fetch` cannot
)
