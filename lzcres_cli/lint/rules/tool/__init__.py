"""Rules for the tools that an MCP server lists."""
