"""Rules on an MCP provider and on its server."""
