"""Rules for the scenarios and snapshots in `tests/mcp`."""
